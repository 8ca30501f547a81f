package edge

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"hopring/edge/internal/api"
	"hopring/edge/internal/policy/signin"
)

// OIDCConfig describes signing in to the console through OpenID Connect. Each field is one of the
// --oidc flags in docs/reference.md, with the same default. The store must be a store.Archive.
type OIDCConfig signin.Config

func (c APIConfig) checkOIDC() error {
	if c.OIDC.Issuer != "" && c.Listen != "" && len(c.OIDC.ConsoleURLs) == 0 {
		return errors.New("--oidc-issuer with --api-listen needs --oidc-console-url, as the console is then not under --base-url")
	}
	return signin.Config(c.OIDC).Check()
}

func (n *Node) oidcConfig() (signin.Config, error) {
	cfg := signin.Config(n.cfg.API.OIDC)
	if cfg.Issuer != "" && !n.core.HasArchive() {
		return cfg, errors.New("--oidc-issuer needs a store with an archive, where it can record that a session has ended")
	}
	if len(cfg.ConsoleURLs) == 0 {
		cfg.ConsoleURLs = []string{n.baseURL + "/console/"}
	}
	return cfg, nil
}

func (n *Node) clientAddress(r *api.Request) netip.Addr { return n.policy.proxies.Client(r.HTTP) }

// sharedSettings is this part of the node's.
func (c OIDCConfig) sharedSettings() map[string]string {
	cfg := signin.Config(c).WithDefaults()
	return map[string]string{
		"oidc-issuer": cfg.Issuer, "oidc-client-id": cfg.ClientID, "oidc-client-secret": cfg.ClientSecret,
		"oidc-console-url": setOf(cfg.ConsoleURLs, strconv.Quote), "oidc-scopes": setOf(cfg.Scopes, strconv.Quote),
		"oidc-role-claim": cfg.RoleClaim, "oidc-owner-claim": cfg.OwnerClaim, "oidc-session": fmt.Sprint(cfg.Session),
		"oidc-admins": setOf(cfg.Admins, strconv.Quote), "oidc-users": setOf(cfg.Users, strconv.Quote), "oidc-viewers": setOf(cfg.Viewers, strconv.Quote),
	}
}
