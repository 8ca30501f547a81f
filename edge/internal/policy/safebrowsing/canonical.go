package safebrowsing

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hopring/internal/hostname"
)

// A canonical is a URL in the form that Google lists. Its query includes the question mark.
type canonical struct{ host, path, query string }

var (
	schemeSyntax = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	webSchemes   = []string{"http:", "https:", "ftp:", "ws:", "wss:"}
	lineBreaks   = strings.NewReplacer("\t", "", "\r", "", "\n", "")
	nat64        = netip.MustParsePrefix("64:ff9b::/96")
)

// canonicalize reports false for a URL that leads to no site, such as a mailto:.
//
// The reference unescapes a URL before it looks for the host, and so would take
// http://good.example%2F@bad.example for good.example. It also assumes a client that has parsed the URL
// already. So this first reads the URL as a browser does, and applies the reference to the parts.
func canonicalize(raw string) (c canonical, ok bool) {
	raw, _, _ = strings.Cut(lineBreaks.Replace(strings.TrimFunc(raw, func(r rune) bool { return r <= ' ' })), "#")
	scheme := schemeSyntax.FindString(raw)
	if scheme != "" && !slices.Contains(webSchemes, strings.ToLower(scheme)) {
		return c, false
	}
	authority, rest := cutBefore(strings.TrimLeft(raw[len(scheme):], `/\`), `/\?`)
	c.host = canonicalHost(authority[strings.LastIndexByte(authority, '@')+1:])
	c.path, c.query = cutBefore(rest, "?")
	c.path, c.query = cutBefore(unescape(visitedPath(c.path)+c.query), "?")
	c.path, c.query = escape(cleanPath(c.path)), escape(c.query)
	return c, c.host != ""
}

func cutBefore(text, marks string) (before, rest string) {
	if i := strings.IndexAny(text, marks); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func canonicalHost(hostAndPort string) string {
	host := visitedHost(hostAndPort)
	if host == "" {
		host, _, _ = strings.Cut(unescape(hostAndPort), ":")
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		if nat64.Contains(addr) {
			return netip.AddrFrom4([4]byte(addr.AsSlice()[12:])).String()
		} else if addr.Is6() {
			return "[" + host + "]"
		}
	}
	labels := strings.FieldsFunc(host, func(r rune) bool { return r == '.' })
	host = strings.Join(labels, ".")
	// Stray dots may have hidden an address.
	if again := visitedHost(host); again != "" && !strings.ContainsAny(host, `/\?#@`) {
		return again
	}
	lower := []byte(host)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return escape(string(lower))
}

// visitedHost is empty for one that browsers refuse.
func visitedHost(authority string) string {
	return string(hostname.OfURL(nil, []byte("http://"+authority+"/")))
}

// visitedPath resolves backslashes and dots as a browser does: before it knows what an escaped slash hides.
func visitedPath(written string) string {
	if !strings.Contains(written, `\`) && !strings.Contains(written, "/.") && !strings.Contains(written, "/%2") {
		return written
	}
	// The parser would trim spaces at the end, and replace bytes that are not UTF-8.
	u, err := whatwg.Parse("http://host" + escapeIf(written, func(b byte) bool { return b <= ' ' || b > '~' }))
	if err != nil {
		return written
	}
	return u.Pathname()
}

func cleanPath(p string) string {
	clean := path.Clean("/" + p)
	if last := p[strings.LastIndexByte(p, '/')+1:]; clean != "/" && (last == "" || last == "." || last == "..") {
		clean += "/"
	}
	return clean
}

// unescape leaves no escape. It takes one pass, where the reference's repeats would be quadratic.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		out = append(out, text[i])
		for n := len(out); n >= 3 && out[n-3] == '%'; n = len(out) {
			var b [1]byte
			if _, err := hex.Decode(b[:], out[n-2:]); err != nil {
				break
			}
			out = append(out[:n-3], b[0])
		}
	}
	return string(out)
}

func escape(text string) string {
	return escapeIf(text, func(b byte) bool { return b <= ' ' || b > '~' || b == '#' || b == '%' })
}

func escapeIf(text string, needs func(byte) bool) string {
	out := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		if needs(b) {
			out = fmt.Appendf(out, "%%%02X", b)
		} else {
			out = append(out, b)
		}
	}
	return string(out)
}
