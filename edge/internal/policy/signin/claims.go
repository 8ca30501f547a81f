package signin

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
)

const (
	emailClaim = "email"
	// ownPrefix marks a name that is no verified address. People may choose such a name themselves, and
	// must not become admin, anonymous or a key's owner by it.
	ownPrefix = "sso:"
)

type claims map[string]any

// get takes a name as it is, since some are URLs, or else as a path such as realm_access.roles.
func (c claims) get(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[first].(map[string]any); ok {
		return claims(inner).get(rest)
	}
	return nil
}

// A person is described by the ID token, and perhaps also by the userinfo endpoint.
type person struct {
	subject string
	sources []claims
}

func (p person) claim(name string) any {
	for _, source := range p.sources {
		if value := source.get(name); value != nil {
			return value
		}
	}
	return nil
}

func (p person) text(name string) string {
	text, _ := p.claim(name).(string)
	return text
}

// email is empty unless one source has both an address and its verification.
func (p person) email() string {
	for _, source := range p.sources {
		address, _ := source[emailClaim].(string)
		// Some providers send the word in quotes.
		if verified := source["email_verified"]; (verified == true || verified == "true") && strings.Index(address, "@") > 0 {
			return lower(address)
		}
	}
	return ""
}

// lower keeps to ASCII. Lowering other letters would merge addresses: the Kelvin sign becomes a k.
func lower(address string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, address)
}

// SpellOwner returns an owner as a sign-in would give it, or false if none could.
func SpellOwner(owner string) (_ string, ok bool) {
	if strings.HasPrefix(owner, ownPrefix) {
		return owner, true
	}
	return lower(owner), strings.Contains(owner, "@")
}

func (c Config) role(p person) string {
	values, isList := p.claim(c.RoleClaim).([]any)
	if !isList {
		values = []any{p.claim(c.RoleClaim)}
	}
	has := func(wanted string) bool { return slices.Contains(values, any(wanted)) }
	if c.RoleClaim == emailClaim {
		has = func(wanted string) bool { return lower(wanted) == p.email() }
	}
	switch {
	case slices.ContainsFunc(c.Admins, has):
		return wire.RoleAdmin
	case slices.ContainsFunc(c.Users, has):
		return wire.RoleUser
	case slices.ContainsFunc(c.Viewers, has):
		return wire.RoleViewer
	}
	return ""
}

func (c Config) owner(p person) string {
	if c.OwnerClaim == emailClaim {
		return p.email()
	}
	return prefixed(p.text(c.OwnerClaim))
}

func prefixed(name string) string {
	if name == "" {
		return ""
	}
	return ownPrefix + name
}

func (c Config) knowsEnough(p person) bool { return c.role(p) != "" && c.owner(p) != "" }

// identify refuses someone who has no role, or cannot be an owner.
func (c Config) identify(p person) (wire.Identity, error) {
	id := sha256.Sum256([]byte(c.Issuer + "\x00" + p.subject))
	who := wire.Identity{ID: "sso-" + hex.EncodeToString(id[:10]), Role: c.role(p), Owner: c.owner(p)}
	refuse := func(format string, args ...any) (wire.Identity, error) {
		return wire.Identity{}, wire.Problemf(http.StatusForbidden, format, args...)
	}
	switch err := validate.Owner(who.Owner); {
	case who.Role == "":
		return refuse("your account has no role here, as its claim %q has no value that gives one; ask an admin", c.RoleClaim)
	case who.Owner == "" && c.OwnerClaim == emailClaim:
		return refuse("your account has no verified e-mail address; verify it with the provider, or ask an admin about --oidc-owner-claim")
	case who.Owner == "":
		return refuse("your account has no text in the claim %q, which names the owner of your links; ask an admin", c.OwnerClaim)
	case err != nil:
		return refuse("your account's claim %q cannot name an owner: %v", c.OwnerClaim, err)
	}
	if who.Name = cmp.Or(p.email(), prefixed(p.text("preferred_username"))); validate.Owner(who.Name) != nil {
		who.Name = who.Owner
	}
	return who, nil
}
