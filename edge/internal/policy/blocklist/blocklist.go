// Package blocklist matches destinations against a list of domains.
package blocklist

import (
	"bytes"
	"fmt"
	"hash/maphash"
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

// Parse reads a hosts file, or a domain on each line.
func Parse(data []byte) (*List, error) {
	list := &List{hashes: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	err := reload.Lines(data, func(line string) error {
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
			list.add(host)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func (l *List) add(host []byte) {
	before := len(l.hashes)
	if l.hashes[maphash.Bytes(l.seed, host)] = struct{}{}; len(l.hashes) > before {
		l.sum += xxhash.Sum64(host)
	}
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
	if l == nil || len(l.hashes) == 0 {
		return false
	}
	var buf [256]byte
	for host := hostname.OfURL(buf[:0], destination); len(host) > 0; _, host, _ = bytes.Cut(host, []byte(".")) {
		if _, listed := l.hashes[maphash.Bytes(l.seed, host)]; listed {
			return true
		}
	}
	return false
}
