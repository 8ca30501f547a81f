// Package hostname reads and spells the names of short domains.
package hostname

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	// Default stands for the domain of the base URL, whose namespace is the empty one.
	Default = "default"
	// Max bounds a name in ASCII.
	Max = 253
)

var (
	// profile maps a name as browsers do.
	profile = idna.New(idna.MapForLookup(), idna.Transitional(false), idna.BidiRule(), idna.CheckHyphens(false))
	label   = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	// Browsers take a name that ends in a number for an address.
	endsInNumber = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
	// So does the URL parser with a few more, such as 0-1, and it would then miss links to that domain.
	nearlyNumber = regexp.MustCompile(`(^|\.)\d[^.]*$`)
)

// Parse returns a name as it is stored: in ASCII and lower case, without a final dot. Its errors are
// for the caller to put after the name of a field.
func Parse(raw string) (string, error) {
	switch raw = strings.TrimSpace(raw); {
	case raw == "":
		return "", errors.New("a name is required, such as go.example.com")
	case len(raw) > Max*utf8.UTFMax: // Punycode takes quadratic time
		return "", fmt.Errorf("is longer than %d characters", Max)
	case strings.ContainsAny(raw, "/?#@"):
		return "", fmt.Errorf("%.100q is a URL; give the name alone, such as go.example.com", raw)
	case strings.Contains(raw, "*"):
		return "", fmt.Errorf("%.100q is a wildcard; add each name by itself", raw)
	case strings.Count(raw, ":") > 1:
		return "", fmt.Errorf("%.100q is an IP address, and a domain needs a name", raw)
	case strings.Contains(raw, ":"):
		return "", fmt.Errorf("%.100q has a port; give the name alone, which then works on every port", raw)
	}
	name, err := profile.ToASCII(raw)
	if name = strings.TrimSuffix(name, "."); err != nil || !utf8.ValidString(raw) {
		return "", fmt.Errorf("%.100q is not a host name; use letters of any script, digits, hyphens and dots", raw)
	}
	for part := range strings.SplitSeq(name, ".") {
		if !label.MatchString(part) {
			return "", fmt.Errorf("%.100q is not a host name; each part has 1 to 63 characters, and no hyphen at either end", raw)
		}
	}
	switch {
	case len(name) > Max:
		return "", fmt.Errorf("is longer than %d characters", Max)
	case endsInNumber.MatchString(name):
		return "", fmt.Errorf("%.100q is an IP address, and a domain needs a name", raw)
	case nearlyNumber.MatchString(name) && parsedHost("http://"+name) != name:
		return "", fmt.Errorf("%.100q ends in what could be read as a number; start its last part with a letter", raw)
	}
	return name, nil
}

// Display returns a stored name in its own script.
func Display(name string) string {
	if shown, err := profile.ToUnicode(name); err == nil {
		return shown
	}
	return name
}

// OfHeader returns the name in a Host header whose ASCII letters are in lower case, or nothing for an
// IP address. It allocates only for a name that is not ASCII, which no browser sends.
func OfHeader(host []byte) []byte {
	var bits byte
	for i, c := range host {
		if c == ':' || c == '[' {
			host = host[:i]
			break
		}
		bits |= c
	}
	if bits >= utf8.RuneSelf {
		name, _ := Parse(string(host))
		return []byte(name)
	}
	host = bytes.TrimSuffix(host, []byte("."))
	for i := len(host) - 1; i >= 0 && host[i] != '.'; i-- {
		if host[i] < '0' || host[i] > '9' {
			return host
		}
	}
	return nil
}

// BaseURL returns what the short URLs of a namespace start with. An added domain has the scheme and
// the port of base, which is the default domain's, and no path.
func BaseURL(base, namespace string) string {
	if namespace == "" {
		return base
	}
	u, err := url.Parse(base)
	if err != nil {
		return "https://" + namespace
	}
	return strings.TrimSuffix(u.Scheme+"://"+namespace+":"+u.Port(), ":")
}

// Shown returns how the API names a namespace.
func Shown(namespace string) string {
	if namespace == "" {
		return Default
	}
	return namespace
}

// Namespace reverses Shown.
func Namespace(name string) string {
	if name == Default {
		return ""
	}
	return name
}
