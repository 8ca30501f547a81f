package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"hopring/internal/feature"
	"hopring/internal/role"

	"github.com/valyala/fasthttp"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hopring/edge/internal/api"
	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/maintain"
	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/web/httpd"
	"hopring/internal/wire"
)

// APIConfig describes the HTTP API.
type APIConfig struct {
	// Listen, if it is not empty, is the only address that has the API and the console.
	Listen string
	// AdminKey has every right, and works even while the store is down. If it is empty, only the
	// API keys in the store work.
	AdminKey string
	// BaseURL is the prefix of short URLs, by default the listener's.
	BaseURL string
	// Schemes are those that a destination may have, by default http and https.
	Schemes []string
	// Anonymous lets callers without a key create links.
	Anonymous bool
	// ReadOnly answers 503 to whatever would change the store, and orders no certificates.
	ReadOnly bool
	OIDC     OIDCConfig
}

// Check reports what Start would refuse, for a caller that has yet to open its store.
func (c APIConfig) Check() error {
	if strings.ContainsFunc(c.AdminKey, func(r rune) bool { return r < ' ' || r > '~' }) || c.AdminKey != strings.TrimSpace(c.AdminKey) {
		return errors.New("--admin-key must be printable ASCII with no space at either end, as it travels in a header")
	}
	if err := c.checkOIDC(); err != nil {
		return err
	}
	if c.BaseURL == "" {
		_, err := c.destinations()
		return err
	}
	u, err := url.Parse(c.BaseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(c.BaseURL, "@?# ") {
		return fmt.Errorf("--base-url %q must be a plain URL, such as https://go.example.com", c.BaseURL)
	}
	_, err = c.destinations(c.BaseURL)
	return err
}

func (c APIConfig) destinations(self ...string) (*validate.Destinations, error) {
	if len(c.Schemes) == 0 {
		c.Schemes = []string{"http", "https"}
	}
	return validate.NewDestinations(c.Schemes, self...)
}

// URL is where this machine reaches the node.
func (n *Node) URL() string { return n.public.url() }

// APIURL is where this machine reaches the node's API and console.
func (n *Node) APIURL() string { return n.managing.url() }

// nodeSite is where the node's short links live.
type nodeSite struct {
	// Neither baseURL nor prefix, which is its escaped path, ends in a slash.
	baseURL, prefix string
	// host is its name as package hostname spells it, or its address.
	host         string
	destinations *validate.Destinations
}

func (n *Node) readBaseURL() (err error) {
	cfg := n.cfg.API
	if err := cfg.Check(); err != nil {
		return err
	}
	if cfg.BaseURL == "" && n.public.addr().IP.IsUnspecified() {
		n.log.Warn("short URLs will work only on this machine; set --base-url", "base_url", n.URL())
	}
	n.baseURL = strings.TrimRight(cmp.Or(cfg.BaseURL, n.URL()), "/")
	if n.destinations, err = cfg.destinations(n.ownURLs()...); err != nil {
		return err
	}
	site, _ := whatwg.Parse(n.baseURL) // destinations has parsed it
	n.host, n.prefix = strings.TrimSuffix(site.Hostname(), "."), strings.TrimRight(site.Pathname(), "/")
	return nil
}

// ownURLs are those that count as the service itself, the base URL first.
func (n *Node) ownURLs() []string {
	own := []string{n.baseURL, n.URL()}
	if base, err := url.Parse(n.baseURL); err == nil && n.https.port != nil {
		// With no proxy in front, the default domain is at both ports.
		for _, p := range []*port{n.public, n.https.port} {
			base.Scheme, base.Host = p.scheme(), net.JoinHostPort(base.Hostname(), strconv.Itoa(p.addr().Port))
			own = append(own, base.String())
		}
		own = append(own, n.https.port.url())
	}
	return own
}

func (n *Node) startAPI(context.Context) (err error) {
	if err := n.checkDomains(); err != nil {
		return err
	}
	oidc, err := n.oidcConfig()
	if err != nil {
		return err
	}
	n.api, err = api.New(api.Config{
		Core: n.core, Features: feature.Known, Log: n.log, Metrics: n.registry, Destinations: n.destinations,
		BaseURL: n.baseURL, Host: n.host, Prefix: n.prefix, RootURL: n.cfg.RootURL, OIDC: oidc,
		AdminKey: n.cfg.API.AdminKey, Anonymous: n.cfg.API.Anonymous, ReadOnly: n.cfg.API.ReadOnly, ReadBody: n.readBody,
		Senses: n.senses, Passwords: n.policy.passwords, Loading: maintain.Filling(n.cfg.Store),
		ClickFlush: cmp.Or(n.cfg.Clicks.Flush, storeFlush),
	})
	if err != nil {
		return err
	}
	n.onStop(n.api.Close)
	n.handlers[peer.Limit] = n.policy.limiter.Handler()
	n.api.Hooks = api.Hooks{Limit: n.limitAPI, Address: n.clientAddress, Blocked: n.hostBlocked, BlocklistFile: n.policy.blocklist.Load}
	n.api.MountTransfer()
	// Elsewhere the first search starts it, once the ring shows that no node lacks the index.
	if _, alone := role.Of[role.Exclusive](n.cfg.Store); alone {
		n.core.BuildIndex()
	}
	return nil
}

func (n *Node) readBody(ctx *fasthttp.RequestCtx, limit int) (done func(), err error) {
	done, err = n.managing.server.ReadBody(ctx, limit)
	if unread, ok := errors.AsType[*httpd.BodyError](err); ok {
		return done, wire.Problemf(unread.Status, "%s", unread.Cause)
	}
	return done, err
}
