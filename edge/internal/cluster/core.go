package cluster

import "hopring/edge/internal/core"

// CacheOf presents a core as a Cache.
func CacheOf(c *core.Core) Cache { return coreCache{c} }

type coreCache struct{ *core.Core }

func (c coreCache) Hottest(want func(hash uint64) bool) Export { return c.Core.Hottest(want) }

func (c coreCache) Stats() Stats {
	s := c.Core.Stats()
	stats := Stats{Reads: s.LookupReads, Links: s.CachedLinks, Bytes: s.CacheBytes, Capacity: s.CacheCapacity, JournalLag: c.Lag()}
	for _, n := range s.Lookups {
		stats.Requests += n
	}
	stats.Answered = stats.Requests - s.Lookups[core.FromPeer] + s.PeerLookups
	return stats
}
