package signin

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/policy/auth"
)

// Config describes a provider, and whom it lets in.
type Config struct {
	// Issuer is the provider's URL, exactly as it spells it. If it is empty, nobody signs in.
	Issuer                 string
	ClientID, ClientSecret string
	// ConsoleURLs are where the provider may send a browser back to.
	ConsoleURLs []string
	// Scopes are asked for besides openid. If there are none, the provider's own list decides.
	Scopes []string
	// Admins, Users and Viewers are values of RoleClaim. The first with a match gives the role.
	RoleClaim              string
	Admins, Users, Viewers []string
	OwnerClaim             string
	// Session is how long a sign-in lasts.
	Session time.Duration
}

// WithDefaults fills in what is left out, apart from the URLs and the scopes.
func (c Config) WithDefaults() Config {
	c.RoleClaim, c.OwnerClaim, c.Session = cmp.Or(c.RoleClaim, "groups"), cmp.Or(c.OwnerClaim, emailClaim), cmp.Or(c.Session, 12*time.Hour)
	return c
}

// Check reports a mistake that shows without asking the provider.
func (c Config) Check() error {
	values := slices.Concat(c.Admins, c.Users, c.Viewers)
	switch {
	case c.Issuer == "" && (c.ClientID+c.ClientSecret+c.RoleClaim+c.OwnerClaim != "" || c.Session != 0 || len(values)+len(c.ConsoleURLs)+len(c.Scopes) > 0):
		return errors.New("the other --oidc flags need --oidc-issuer")
	case c.Issuer == "":
		return nil
	case !secure(c.Issuer) || strings.ContainsAny(c.Issuer, "?#"):
		return errors.New("--oidc-issuer must be a plain https URL, such as https://login.example.com, or http on loopback")
	case c.ClientID == "" || c.ClientSecret == "":
		return errors.New("--oidc-issuer needs --oidc-client-id and --oidc-client-secret (or HOPRING_OIDC_CLIENT_SECRET)")
	case len(values) == 0 || slices.Contains(values, ""):
		return errors.New("--oidc-issuer needs --oidc-admins, --oidc-users or --oidc-viewers, with no empty value, as anyone without a role is refused")
	case c.Session != 0 && c.Session < time.Minute || c.Session > auth.MaxSessionLife:
		return errors.New("--oidc-session must be from 1m to 7d")
	}
	for _, console := range c.ConsoleURLs {
		u, err := url.Parse(console)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(console, "@?# ") || !strings.HasSuffix(u.Path, "/console/") {
			return fmt.Errorf("--oidc-console-url %q must be an address of the console, such as https://go.example.com/console/", console)
		}
	}
	return nil
}

// secure reports whether a secret may be sent to a URL.
func secure(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // the zero address is no loopback
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}
