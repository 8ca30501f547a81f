package cluster

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"hopring/edge/internal/cluster/membership"
	"hopring/internal/wire"
)

// maxSeedFaults bounds a report, since one name in --join may stand for a whole ring.
const maxSeedFaults = 8

// seedFaults remembers why each seed could not be joined at the latest try.
type seedFaults struct {
	mu     sync.Mutex
	byName map[string]error // names that do not resolve
	byAddr map[netip.AddrPort]error
}

// resolveSeeds looks every seed up, and forgets the addresses that are seeds no more.
func (c *Cluster) resolveSeeds() (addrs []netip.AddrPort, err error) {
	unresolved := map[string]error{}
	for _, s := range c.seeds {
		found, failure := s.resolve(c.ctx)
		if addrs, err = append(addrs, found...), errors.Join(err, failure); failure != nil {
			unresolved[s.host] = failure
		}
	}
	f := &c.seedFaults
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byName = unresolved
	maps.DeleteFunc(f.byAddr, func(addr netip.AddrPort, _ error) bool { return !slices.Contains(addrs, addr) })
	return addrs, err
}

// meetSeed is meet, with a note of how it went.
func (c *Cluster) meetSeed(addr netip.AddrPort) error {
	err := c.meet(c.at(addr), addr)
	f := &c.seedFaults
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byAddr[addr] = err; err == nil || errors.Is(err, errSelf) || errors.Is(err, errUnheard) {
		delete(f.byAddr, addr)
	}
	return err
}

// unreachedSeeds leaves out the addresses of members, living or not, whose state says more.
func (c *Cluster) unreachedSeeds(v *view) (seeds []wire.RingSeed) {
	known := slices.Concat(v.members, c.list.Dead(), c.list.Left())
	f := &c.seedFaults
	f.mu.Lock()
	defer f.mu.Unlock()
	faults := map[string]error{}
	maps.Copy(faults, f.byName)
	for addr, err := range f.byAddr {
		if !slices.ContainsFunc(known, func(m membership.Member) bool { return m.Addr == addr }) {
			faults[addr.String()] = err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(faults))[:min(len(faults), maxSeedFaults)] {
		seeds = append(seeds, wire.RingSeed{Address: name, Error: faults[name].Error()})
	}
	return seeds
}
