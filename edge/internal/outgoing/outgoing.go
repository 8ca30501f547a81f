// Package outgoing makes the requests whose address a user chose: those of webhooks and the link checker.
package outgoing

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"

	"hopring/edge/internal/web/clientip"
)

const (
	connectTimeout = 10 * time.Second
	idleTimeout    = 30 * time.Second
	maxIdle        = 256
	maxHeaderBytes = 64 << 10
)

// ErrNotPublic is wrapped by the error of a request that was refused its address.
var ErrNotPublic = errors.New("the address is not public, and --allow-outgoing does not list it")

var (
	public = ssrf.New()
	// nat64 holds IPv4 addresses, for a host that has only IPv6.
	nat64 = ssrf.IPv6NAT64Prefix
)

// A Dialer connects only to public addresses, and to those in Allowed.
type Dialer struct {
	Allowed []netip.Prefix
}

// New reads CIDRs and single addresses.
func New(allowed []string) (d Dialer, err error) {
	for _, text := range allowed {
		prefix, ok := clientip.ParseNetwork(strings.TrimSpace(text))
		if !ok {
			return d, fmt.Errorf("--allow-outgoing: %q is not an address or a CIDR such as 10.0.0.0/8", text)
		}
		d.Allowed = append(d.Allowed, prefix)
	}
	return d, nil
}

// Allows reports whether the dialer would connect to an address.
func (d Dialer) Allows(addr netip.Addr) bool {
	if addr = addr.Unmap(); nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	listed := slices.ContainsFunc(d.Allowed, func(p netip.Prefix) bool { return p.Contains(addr) })
	return listed || addr.IsValid() && public.SafeAddr(addr) == nil
}

// DialContext checks each address just before it connects, so a name's answer cannot change in between.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if to, _ := netip.ParseAddrPort(address); !d.Allows(to.Addr()) {
			return ErrNotPublic
		}
		return nil
	}}
	return dialer.DialContext(ctx, network, address)
}

// Client keeps up to idlePerHost connections to a host open. It follows no redirect, and uses no proxy,
// which would connect where the dialer cannot see. Callers bound each request's time and body.
func (d Dialer) Client(idlePerHost int) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: d.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: connectTimeout,
			MaxIdleConns: maxIdle, MaxIdleConnsPerHost: idlePerHost, IdleConnTimeout: idleTimeout, MaxResponseHeaderBytes: maxHeaderBytes,
		},
	}
}
