package api

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const testClient, testSecret, testConsole = "hopring", "a-client-secret", "https://sho.rt/console/"

type claims = map[string]any

// A grant is what a mockProvider says of one sign-in. A nil claim is left out.
type grant struct {
	token, info claims
	// sign replaces the provider's own signature.
	sign    func(payload string) string
	request url.Values
}

// A mockProvider says whatever a test asks for, which no real one would.
type mockProvider struct {
	*httptest.Server
	key    *ecdsa.PrivateKey
	grants sync.Map // by code
	// faults answer in place of a path.
	faults sync.Map
	calls  atomic.Int64
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newMockProvider(t *testing.T) *mockProvider {
	p := &mockProvider{key: newKey()}
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "k", Algorithm: oidc.ES256}}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.calls.Add(1)
		if fault, ok := p.faults.Load(r.URL.Path); ok {
			fault.(func(http.ResponseWriter, *http.Request))(w, r)
			return
		}
		switch r.URL.Path {
		case discoveryPath:
			answer(w, 200, p.about())
		case "/token":
			p.token(w, r)
		case "/userinfo":
			g, _ := p.grants.Load(r.Header.Get("Authorization"))
			answer(w, 200, with(claims{"sub": "1"}, g.(grant).info))
		default:
			keys.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

const discoveryPath = "/.well-known/openid-configuration"

func (p *mockProvider) about() claims {
	return claims{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/auth", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
		"userinfo_endpoint": p.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{oidc.ES256, "none", "HS256"},
	}
}

func (p *mockProvider) token(w http.ResponseWriter, r *http.Request) {
	found, ok := p.grants.LoadAndDelete(r.FormValue("code"))
	g, _ := found.(grant)
	if id, secret, _ := r.BasicAuth(); id != testClient || secret != testSecret {
		answer(w, 401, claims{"error": "invalid_client", "error_description": "not " + secret})
	} else if !ok || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != g.request.Get("code_challenge") || r.FormValue("redirect_uri") != g.request.Get("redirect_uri") {
		answer(w, 400, claims{"error": "invalid_grant"})
	} else {
		access := rand.Text()
		p.grants.Store("Bearer "+access, g)
		answer(w, 200, claims{"access_token": access, "token_type": "Bearer", "id_token": p.idToken(g)})
	}
}

func (p *mockProvider) idToken(g grant) string {
	payload := string(must(json.Marshal(with(claims{
		"iss": p.URL, "aud": testClient, "sub": "1", "nonce": g.request.Get("nonce"), "exp": time.Now().Add(48 * time.Hour).Unix(),
		"email": "ann@example.com", "email_verified": true, "groups": []string{"staff"},
	}, g.token))))
	if g.sign != nil {
		return g.sign(payload)
	}
	return oidctest.SignIDToken(p.key, "k", oidc.ES256, payload)
}

func with(usual, changes claims) claims {
	maps.Copy(usual, changes)
	maps.DeleteFunc(usual, func(_ string, value any) bool { return value == nil })
	return usual
}

func answer(w http.ResponseWriter, status int, body claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a loss fails the sign-in
}
