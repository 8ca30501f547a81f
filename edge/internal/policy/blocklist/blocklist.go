// Package blocklist matches destinations against a list of domains.
package blocklist

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"net"
	"net/netip"
	"strings"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/policy/reload"
	"hopring/internal/hostname"
)

// List is a set of domains and addresses. A nil List blocks nothing.
type List struct {
	// Hashes leave the garbage collector nothing to walk. With a million entries, one host in
	// 10^13 collides, and the random seed keeps anyone from aiming for that.
	hashes map[uint64]struct{}
	seed   maphash.Seed
	sum    uint64
}

func newList() *List { return &List{hashes: map[uint64]struct{}{}, seed: maphash.MakeSeed()} }

// Of makes a list of hosts that are spelled as Host does.
func Of(hosts []string) *List {
	list := newList()
	for _, host := range hosts {
		list.add([]byte(host))
	}
	return list
}

// Parse makes a list of what Hosts reads.
func Parse(data []byte) (*List, error) {
	list := newList()
	if err := Hosts(data, list.add); err != nil {
		return nil, err
	}
	return list, nil
}

// Hosts reads a hosts file, or a domain on each line.
func Hosts(data []byte, visit func(host []byte)) error {
	return reload.Lines(data, func(line string) error {
		names := strings.Fields(line)
		_, err := netip.ParseAddr(names[0])
		hostsLine := err == nil && len(names) > 1
		if hostsLine {
			names = names[1:]
		} else if len(names) > 1 {
			return fmt.Errorf("%.80q is neither one domain nor a hosts line; a comment starts with #", line)
		}
		for _, name := range names {
			if hostsLine && namesThisMachine(name) {
				continue
			}
			host := hostname.OfSite(name)
			if host == nil {
				return fmt.Errorf("%.80q is not a domain or an IP address", name)
			}
			visit(host)
		}
		return nil
	})
}

// Host spells a site's name as the stored list has it.
func Host(name string) (string, error) {
	host := hostname.OfSite(strings.TrimSpace(name))
	if host == nil && strings.ContainsAny(name, "/?:") {
		return "", fmt.Errorf("%.80q is more than a host; a block covers a whole site, so leave out any port or path", name)
	} else if host == nil || len(host) > hostname.Max {
		return "", fmt.Errorf("%.80q is not a domain or an IP address", name)
	}
	return string(host), nil
}

// URLOf returns a destination on a host.
func URLOf(host string) []byte { return []byte("http://" + net.JoinHostPort(host, "80")) }

func (l *List) add(host []byte) {
	before := len(l.hashes)
	if l.hashes[maphash.Bytes(l.seed, host)] = struct{}{}; len(l.hashes) > before {
		l.sum += xxhash.Sum64(host)
	}
}

// Len counts the entries.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return len(l.hashes)
}

// Sum is equal for lists with the same entries, in any order and however they are written.
func (l *List) Sum() uint64 {
	if l == nil {
		return 0
	}
	return l.sum
}

// namesThisMachine recognises the lines with which every hosts file starts.
func namesThisMachine(name string) bool {
	name = strings.ToLower(name)
	return !strings.Contains(name, ".") || name == "localhost.localdomain" || name == "0.0.0.0"
}

// Blocks reports whether a browser sent to destination would visit a listed host, or a subdomain of
// one. It allocates nothing for an http or https URL with a plainly written host.
func (l *List) Blocks(destination []byte) bool {
	if l.Len() == 0 {
		return false
	}
	var buf [256]byte
	return l.blocker(buf[:0], destination) != nil
}

// Blocker returns the narrowest entry that blocks a destination, or "".
func (l *List) Blocker(destination []byte) string {
	if l.Len() == 0 {
		return ""
	}
	var buf [256]byte
	return string(l.blocker(buf[:0], destination))
}

func (l *List) blocker(buf, destination []byte) []byte {
	for host := hostname.OfURL(buf, destination); len(host) > 0; _, host, _ = bytes.Cut(host, []byte(".")) {
		if _, listed := l.hashes[maphash.Bytes(l.seed, host)]; listed {
			return host
		}
	}
	return nil
}
