package safebrowsing

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// A URL has up to so many host suffixes, and so many path prefixes, beside its own host and path.
const maxVariants = 4

// A hash is the first half of an expression's SHA-256, which no other has. Only its prefix may leave
// the installation.
type hash [16]byte

func (h hash) prefix() uint32 { return binary.BigEndian.Uint32(h[:]) }

// hashesOf returns those under which Google could list a destination.
func hashesOf(destination string) (hashes []hash) {
	for _, expression := range expressions(destination) {
		sum := sha256.Sum256([]byte(expression))
		hashes = append(hashes, hash(sum[:]))
	}
	return hashes
}

// expressions starts with those of whole sites.
func expressions(destination string) (all []string) {
	c, ok := canonicalize(destination)
	if !ok {
		return nil
	}
	hosts := hostSuffixes(c.host)
	for _, path := range pathPrefixes(c) {
		for _, host := range hosts {
			all = append(all, host+path)
		}
	}
	return all
}

func hostSuffixes(host string) []string {
	hosts := []string{host}
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return hosts
	}
	for dot := len(host) - len(registry(host)) - 1; dot > 0 && len(hosts) <= maxVariants; {
		if dot = strings.LastIndexByte(host[:dot], '.'); dot > 0 {
			hosts = append(hosts, host[dot+1:])
		}
	}
	return hosts
}

// registry is a host's public suffix. Like Chromium, it passes over private ones such as github.io,
// which Google may list whole.
func registry(host string) string {
	for {
		suffix, icann := publicsuffix.PublicSuffix(host)
		_, parent, hasParent := strings.Cut(suffix, ".")
		if icann || !hasParent {
			return suffix
		}
		host = parent
	}
}

func pathPrefixes(c canonical) (paths []string) {
	for i := 0; i < len(c.path) && len(paths) < maxVariants; i++ {
		if c.path[i] == '/' {
			paths = append(paths, c.path[:i+1])
		}
	}
	return slices.Compact(append(paths, c.path, c.path+c.query))
}
