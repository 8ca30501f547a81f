package hostname

import (
	"bytes"
	"net/netip"
	"strings"
	"unsafe"

	"github.com/nlnwa/whatwg-url/url"
)

// OfURL appends to buf the host that a browser would look up: in lower case and punycode,
// without final dots. It is empty if there is none.
func OfURL(buf, destination []byte) []byte {
	if host, ok := plainHost(buf, destination); ok {
		return host
	}
	return append(buf, parsedHost(string(destination))...)
}

func parsedHost(destination string) string {
	parsed, err := url.Parse(destination)
	if err != nil {
		return ""
	}
	host := strings.ToLower(parsed.Hostname())
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimRight(host, ".")
}

// plainHost handles the usual destination, at a small part of a full parser's cost.
// It gives up on whatever a browser would decode or reinterpret.
func plainHost(buf, destination []byte) ([]byte, bool) {
	rest, ok := bytes.CutPrefix(destination, []byte("https://"))
	if !ok {
		if rest, ok = bytes.CutPrefix(destination, []byte("http://")); !ok {
			return nil, false
		}
	}
	written := rest
	for ; len(rest) > 0 && inName(rest[0]); rest = rest[1:] {
		c := rest[0]
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		buf = append(buf, c)
	}
	if port, ok := bytes.CutPrefix(rest, []byte(":")); ok {
		rest = bytes.TrimLeft(port, "0123456789")
	}
	if len(rest) > 0 && rest[0] != '/' && rest[0] != '?' && rest[0] != '#' {
		return nil, false
	}
	last := buf[bytes.LastIndexByte(buf, '.')+1:]
	if len(last) == 0 {
		return nil, false
	}
	// A final number makes the host an address, which has octal, hex and short spellings too.
	if '0' <= last[0] && last[0] <= '9' {
		_, err := netip.ParseAddr(unsafe.String(&written[0], len(buf)))
		return buf, err == nil
	}
	return buf, true
}

func inName(c byte) bool {
	return 'a' <= c && c <= 'z' || c == '.' || '0' <= c && c <= '9' || c == '-' || 'A' <= c && c <= 'Z' || c == '_'
}

// OfSite is OfURL for a site as people name one, or nil. A name with a path is refused, since its
// author did not mean the whole site.
func OfSite(name string) []byte {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "https://"), "http://")
	name = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(name, "/"), "*"), ".")
	if addr, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil && addr.Is6() {
		return OfURL(nil, []byte("http://["+addr.String()+"]"))
	}
	if strings.ContainsAny(name, `/\?@:`) {
		return nil
	}
	host := OfURL(nil, []byte("http://"+name))
	if len(host) == 0 || bytes.ContainsFunc(host, func(r rune) bool { return !inName(byte(r)) }) {
		return nil
	}
	return host
}
