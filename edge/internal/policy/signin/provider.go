package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	callTimeout = 5 * time.Second
	maxAnswer   = 1 << 20
	// What the provider says of itself is kept for so long, and so is its failure to say it.
	keepDiscovery, keepFailure = time.Hour, 2 * time.Second
)

// A provider is what discovery has found.
type provider struct {
	*oidc.Provider
	client   oauth2.Config
	verifier *oidc.IDTokenVerifier
}

// discovery asks the provider only when someone signs in, so a node never waits for it.
type discovery struct {
	mu    sync.Mutex // held for one call at most, as its outcome is kept
	found *provider
	err   error
	until time.Time
}

func (f *Flow) provider() (*provider, error) {
	d := &f.discovery
	d.mu.Lock()
	defer d.mu.Unlock()
	if f.now().After(d.until) {
		found, err := f.discover()
		if d.err, d.until = err, f.now().Add(keepFailure); err == nil {
			d.found, d.until = found, f.now().Add(keepDiscovery)
		}
	}
	if d.found == nil {
		return nil, d.err
	}
	return d.found, nil
}

func (f *Flow) discover() (*provider, error) {
	found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), f.http), f.cfg.Issuer)
	if err != nil {
		return nil, err
	}
	var about struct {
		Keys    string   `json:"jwks_uri"`
		Scopes  []string `json:"scopes_supported"`
		Methods []string `json:"token_endpoint_auth_methods_supported"`
	}
	if err := found.Claims(&about); err != nil {
		return nil, err
	}
	endpoint := found.Endpoint()
	if !secure(endpoint.AuthURL) || !secure(endpoint.TokenURL) || !secure(about.Keys) || found.UserInfoEndpoint() != "" && !secure(found.UserInfoEndpoint()) {
		return nil, errors.New("one of its endpoints is missing, or is not an https URL")
	}
	// Left to itself, the library would send every refused code a second time.
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if slices.Contains(about.Methods, "client_secret_post") && !slices.Contains(about.Methods, "client_secret_basic") {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &provider{
		Provider: found, verifier: found.Verifier(&oidc.Config{ClientID: f.cfg.ClientID, Now: f.now}),
		client: oauth2.Config{ClientID: f.cfg.ClientID, ClientSecret: f.cfg.ClientSecret, Endpoint: endpoint, Scopes: f.scopes(about.Scopes)},
	}, nil
}

// scopes has one for the role's claim only if that is offered. Some providers need it, and others refuse it.
func (f *Flow) scopes(offered []string) []string {
	scopes := slices.Clone(f.cfg.Scopes)
	if len(scopes) == 0 {
		scopes = []string{"email", "profile"}
		if slices.Contains(offered, f.cfg.RoleClaim) {
			scopes = append(scopes, f.cfg.RoleClaim)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(scopes, oidc.ScopeOpenID))))
}

// newClient follows no redirect, as that could take a secret elsewhere.
func newClient() *http.Client {
	return &http.Client{
		// Calls are rare, and a connection that was kept would need an owner to close it.
		Transport:     bounded{&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}},
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("it answered with a redirect") },
	}
}

// bounded limits each answer's size. It also turns a fault of the provider's into an error, which the
// libraries would take for a refusal.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		resp.Body.Close()
		return nil, fmt.Errorf("it answered %d", resp.StatusCode)
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswer)
	return resp, nil
}
