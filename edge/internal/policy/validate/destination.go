// Package validate decides what a link may hold. Its errors name the rule, for the caller to put
// after the name of a field.
package validate

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

const (
	// MaxDestination bounds a destination, in bytes as they are sent.
	MaxDestination = 8192
	// No real host comes near it, and Punycode takes quadratic time.
	maxAuthority = 1024
)

var (
	schemeSyntax = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*$`)
	// Browsers find a host in these however many slashes are written, or in none.
	webSchemes = []string{"http", "https", "ws", "wss", "ftp"}
	// These carry the page itself, which would then seem to come from the short domain.
	scriptSchemes = []string{"javascript", "vbscript", "data", "blob"}
	// What people leave of a URL when they drop its scheme.
	bareHost = regexp.MustCompile(`^(//)?(localhost|[\pL\pN_-]+(\.[\pL\pN_-]+)+)(:\d+)?([/?#]|$)`)
)

// Destinations checks where links lead.
type Destinations struct {
	// Added, if set, reports whether a name is that of an added domain.
	Added func(name string) bool

	schemes []string
	self    []*whatwg.Url
}

// NewDestinations allows the given schemes, and refuses whatever lies under the URLs in self.
func NewDestinations(schemes []string, self ...string) (*Destinations, error) {
	d := new(Destinations)
	for _, scheme := range schemes {
		scheme = strings.ToLower(strings.TrimRight(strings.TrimSpace(scheme), ":/"))
		if !schemeSyntax.MatchString(scheme) {
			return nil, fmt.Errorf("--allow-scheme: %q is not a scheme; give names such as https,mailto", scheme)
		}
		if slices.Contains(scriptSchemes, scheme) {
			return nil, fmt.Errorf("--allow-scheme: %s: runs in the visitor's browser, and cannot be allowed", scheme)
		}
		d.schemes = append(d.schemes, scheme)
	}
	for _, raw := range self {
		u, err := whatwg.Parse(raw)
		if err != nil {
			return nil, fmt.Errorf("--base-url: a browser would not accept %q", raw)
		}
		d.self = append(d.self, u)
	}
	return d, nil
}

// ErrSelf refuses a destination under the service's own URL.
var ErrSelf = errors.New("leads to this service itself; give the final destination")

// Check returns raw as it goes in a Location header: unchanged, but for what a header cannot carry.
func (d *Destinations) Check(raw string) (string, error) {
	out, own, err := d.CheckOwn(raw)
	if own.Path != "" {
		return "", ErrSelf
	}
	return out, err
}

// Own is a place in the service.
type Own struct {
	Namespace string
	// Path is what the node would be asked for. It starts with a slash, and is empty for another site.
	Path string
}

// CheckOwn is Check, but it allows a destination in the service itself.
func (d *Destinations) CheckOwn(raw string) (out string, own Own, err error) {
	out, site, err := d.normalize(raw)
	if site == nil {
		return out, own, err
	}
	if name := strings.TrimSuffix(site.Hostname(), "."); d.Added != nil && d.Added(name) && d.OwnPort(site.Port()) {
		return out, Own{name, under(site, site, out)}, nil
	}
	for i := 0; own.Path == "" && i < len(d.self); i++ {
		own.Path = under(d.self[i], site, out)
	}
	return out, own, nil
}

// OwnPort reports whether an added domain counts as the service on a port, which is empty for the usual one.
func (d *Destinations) OwnPort(port string) bool {
	return usualPort(port) || slices.ContainsFunc(d.self, func(u *whatwg.Url) bool { return u.Port() == port })
}

func usualPort(port string) bool { return port == "" || port == "80" || port == "443" }

// normalize also returns the site of a web destination.
func (d *Destinations) normalize(raw string) (string, *whatwg.Url, error) {
	raw = strings.Trim(raw, " \t\r\n")
	switch {
	case raw == "":
		return "", nil, errors.New("a destination is required")
	case len(raw) > MaxDestination:
		return "", nil, fmt.Errorf("has %d bytes, and the limit is %d", len(raw), MaxDestination)
	}
	if err := plainText(raw, ""); err != nil {
		return "", nil, err
	}
	scheme, rest, err := d.cutScheme(raw)
	if err != nil {
		return "", nil, err
	}
	web := slices.Contains(webSchemes, strings.ToLower(scheme))
	head := scheme + ":"
	var site *whatwg.Url
	if tail, ok := strings.CutPrefix(rest, "//"); ok {
		var authority string
		authority, rest = cutAny(tail, "/?#")
		if site, authority, err = parseAuthority(scheme, authority, web); err != nil {
			return "", nil, err
		}
		head += "//" + authority
	} else if web {
		// In a Location header, https:/path would be taken as relative to the short link.
		return "", nil, fmt.Errorf("must have // and a host, as in %s://example.com", scheme)
	} else if !strings.HasPrefix(rest, "/") {
		// Browsers leave the spaces of an opaque path, as in tel:+1 555 0100.
		var opaque string
		opaque, rest = cutAny(rest, "?#")
		head += escape(opaque, false)
	}
	out := head + escape(rest, true)
	if len(out) > MaxDestination {
		return "", nil, fmt.Errorf("has %d bytes once it is percent-encoded, and the limit is %d", len(out), MaxDestination)
	}
	if !web {
		site = nil
	}
	return out, site, nil
}

func (d *Destinations) cutScheme(raw string) (scheme, rest string, err error) {
	scheme, rest, found := strings.Cut(raw, ":")
	lower := strings.ToLower(scheme)
	switch {
	case found && slices.Contains(d.schemes, lower):
		return scheme, rest, nil
	case found && slices.Contains(scriptSchemes, lower):
		return "", "", fmt.Errorf("the scheme %s: is never allowed", lower)
	case bareHost.MatchString(raw):
		return "", "", fmt.Errorf("has no scheme; did you mean https://%.200s", strings.TrimPrefix(raw, "//"))
	case found && schemeSyntax.MatchString(scheme):
		return "", "", fmt.Errorf("the scheme %.40s: is not allowed; --allow-scheme has %s", lower, strings.Join(d.schemes, ","))
	}
	return "", "", errors.New("is not a URL; it must start with a scheme such as https://")
}

// parseAuthority returns the site that a browser would visit, and its authority in ASCII. Nothing
// after the authority can make a URL invalid, so the slow parser sees no more than that.
func parseAuthority(scheme, authority string, web bool) (*whatwg.Url, string, error) {
	switch {
	case len(authority) > maxAuthority:
		return nil, "", errors.New("its host is too long")
	case web && authority == "":
		return nil, "", fmt.Errorf("must have a host right after %s://", scheme)
	case web && strings.Contains(authority, "@"):
		return nil, "", errors.New("has a user name before its host (…@), which hides where it leads")
	case strings.Contains(authority, `\`):
		return nil, "", errors.New(`has a \ in its host, which browsers and other clients read differently`)
	}
	site, err := whatwg.Parse(scheme + "://" + authority + "/")
	if err != nil {
		return nil, "", fmt.Errorf("%.100q is not a valid host and port", authority)
	}
	user := authority[:strings.LastIndexByte(authority, '@')+1]
	host, port := cutAny(authority[len(user):], ":")
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		host = site.Hostname()
	}
	return site, escape(user, true) + host + port, nil
}

// under returns the path below self of destination, which is on site, or "" if it lies elsewhere.
// HTTP and HTTPS on their usual ports count as one site, since one commonly redirects to the other.
func under(self, site *whatwg.Url, destination string) string {
	if machine(self) != machine(site) || self.Port() != site.Port() && (!usualPort(self.Port()) || !usualPort(site.Port())) {
		return ""
	}
	u, err := whatwg.Parse(destination)
	if err != nil {
		return "/"
	}
	if rest, ok := strings.CutPrefix(u.Pathname()+"/", strings.TrimSuffix(self.Pathname(), "/")+"/"); ok {
		return "/" + strings.TrimSuffix(rest, "/")
	}
	return ""
}

// machine gives one name to the spellings of a host.
func machine(u *whatwg.Url) string {
	host := strings.TrimSuffix(u.Hostname(), ".")
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		if addr = addr.Unmap(); addr.IsLoopback() || addr.IsUnspecified() {
			return "localhost"
		}
		return addr.String()
	}
	return host
}

// cutAny splits s before the first of chars.
func cutAny(s, chars string) (before, from string) {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// escape percent-encodes what is not ASCII, and spaces if asked.
func escape(s string, spaces bool) string {
	const hex = "0123456789ABCDEF"
	out := make([]byte, 0, len(s))
	for _, c := range []byte(s) {
		if c >= utf8.RuneSelf || spaces && c == ' ' {
			out = append(out, '%', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
