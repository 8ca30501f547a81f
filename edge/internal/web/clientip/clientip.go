// Package clientip finds the address of the client behind trusted proxies.
package clientip

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"unsafe"

	"github.com/valyala/fasthttp"
)

// Proxies are the networks whose X-Forwarded-For counts. The zero value trusts nobody.
type Proxies []netip.Prefix

// Parse reads CIDRs and single addresses.
func Parse(networks []string) (Proxies, error) {
	var proxies Proxies
	for _, text := range networks {
		prefix, ok := ParseNetwork(strings.TrimSpace(text))
		if !ok {
			return nil, fmt.Errorf("--trusted-proxies: %q is not an address or a CIDR such as 10.0.0.0/8", text)
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}

// ParseNetwork reads a CIDR or a single address, in the form that contains what Client returns.
func ParseNetwork(text string) (netip.Prefix, bool) {
	prefix, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
		prefix, err = addr.Prefix(addr.BitLen())
	}
	if addr := prefix.Addr(); addr.Is4In6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(addr.Unmap(), prefix.Bits()-96)
	}
	return prefix.Masked(), err == nil
}

// Trusts reports whether addr is one of the proxies.
func (p Proxies) Trusts(addr netip.Addr) bool {
	for _, prefix := range p {
		if prefix.Contains(addr) {
			return true
		}
	}
	return false
}

// Peer returns the other end of the request's connection, or the zero Addr if that is not TCP.
func Peer(ctx *fasthttp.RequestCtx) netip.Addr {
	tcp, ok := ctx.RemoteAddr().(*net.TCPAddr)
	if !ok {
		return netip.Addr{}
	}
	addr, _ := netip.AddrFromSlice(tcp.IP)
	return addr.Unmap()
}

// Client returns the nearest hop that is not a trusted proxy. It reads X-Forwarded-For from the
// right, because a client can put anything on the left. It allocates nothing for a valid header.
func (p Proxies) Client(ctx *fasthttp.RequestCtx) netip.Addr {
	client := Peer(ctx)
	if !p.Trusts(client) {
		return client
	}
	// Some proxies add a header line of their own instead of extending the last one.
	lines := ctx.Request.Header.PeekAll(fasthttp.HeaderXForwardedFor)
	for i := len(lines) - 1; i >= 0; i-- {
		for rest := lines[i]; len(rest) > 0; {
			comma := bytes.LastIndexByte(rest, ',')
			hop, ok := parseHop(bytes.TrimSpace(rest[comma+1:]))
			if !ok {
				return client
			}
			if client = hop; !p.Trusts(client) {
				return client
			}
			rest = rest[:max(comma, 0)]
		}
	}
	return client
}

// parseHop reads an address, with or without a port.
func parseHop(hop []byte) (netip.Addr, bool) {
	if inner, bracketed := bytes.CutPrefix(hop, []byte("[")); bracketed {
		hop, _, _ = bytes.Cut(inner, []byte("]"))
	} else if host, port, _ := bytes.Cut(hop, []byte(":")); bytes.IndexByte(port, ':') < 0 {
		hop = host
	}
	// Without a zone, the result keeps no reference to the request's bytes.
	hop, _, _ = bytes.Cut(hop, []byte("%"))
	addr, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(hop), len(hop)))
	return addr.Unmap(), err == nil
}

// Subscriber returns what stays the same of a client's address. One IPv6 subscriber has a whole /64.
func Subscriber(addr netip.Addr) [16]byte {
	wide := addr.As16()
	if addr.Is6() {
		clear(wide[8:])
	}
	return wide
}
