package core

import (
	"context"
	"sync/atomic"

	"hopring/store"
)

// Source is where a client's lookup was answered.
type Source uint8

// The sources, in the order that a lookup tries them.
const (
	FromLocal Source = iota
	FromNear
	FromFilter
	FromPeer
	FromStore
	Sources
)

func (s Source) String() string {
	return [Sources]string{"local", "near", "filter", "peer", "store"}[s]
}

// Stats is a snapshot of a node's counters and sizes.
type Stats struct {
	// Lookups counts clients' lookups by where they were answered.
	Lookups [Sources]int64
	// PeerLookups counts lookups answered for other nodes.
	PeerLookups             int64
	LinkReads, JournalReads int64
	// LookupReads are the LinkReads that were for lookups, and not for the API.
	LookupReads int64
	// FailedReads got no answer from the store. ShedReads and ShedWrites were never sent.
	FailedReads, ShedReads, ShedWrites int64
	// WideReads are the LookupReads that went to other regions. Unconfirmed counts the lookups that got
	// a copy which may have been edited since.
	WideReads, Unconfirmed int64
	// The cache of the node's own slots.
	CachedLinks, CacheBytes, CacheCapacity int64
	// The near cache.
	NearLinks, NearBytes, NearCapacity int64
	// The part that is set aside for new links.
	FreshLinks, FreshBytes, FreshCapacity int64
	FilterBytes                           int64
	JournalRows                           int64
	ReadyBlocks                           int
	// ClickClaims counts the writes for click limits, and SpareClicks are those claimed ahead.
	ClickClaims, SpareClicks int64
	// Room is what visitors leave for the work that yields to them.
	Room float64
}

type counts struct {
	// Striped by hash, a cache line each, so that cores do not queue for one counter.
	lookups                                           [16][8]atomic.Int64
	peerLookups, linkReads, journalReads, failedReads atomic.Int64
	lookupReads                                       atomic.Int64
}

func (c *counts) answered(hash uint64, source Source) { c.lookups[hash>>60][source].Add(1) }

// Stats takes each cache shard's lock in turn, so it is not for a request's path.
func (c *Core) Stats() Stats {
	own, near, fresh := c.own.Usage(), c.near.Usage(), c.fresh.Usage()
	s := Stats{
		PeerLookups:  c.counts.peerLookups.Load(),
		LinkReads:    c.counts.linkReads.Load(),
		LookupReads:  c.counts.lookupReads.Load(),
		JournalReads: c.counts.journalReads.Load(),
		FailedReads:  c.counts.failedReads.Load(),
		ShedReads:    c.reads.refused.Load() + c.doubtfulReads.refused.Load(),
		ShedWrites:   c.turns.Usage().Full,
		CachedLinks:  own.Entries, CacheBytes: own.Bytes, CacheCapacity: own.Capacity,
		NearLinks: near.Entries, NearBytes: near.Bytes, NearCapacity: near.Capacity,
		FreshLinks: fresh.Entries, FreshBytes: fresh.Bytes, FreshCapacity: fresh.Capacity,
		ReadyBlocks: c.pool.Ready(), Room: c.room.get(false),
	}
	s.ClickClaims, s.SpareClicks = c.teller.Writes(), c.allowances.Spare()
	if r := c.regions; r != nil {
		s.WideReads, s.Unconfirmed = r.wideReads.Load(), r.unconfirmed.Load()
		s.ShedReads, s.ShedWrites = s.ShedReads+r.reads.refused.Load(), s.ShedWrites+r.turns.Usage().Full
	}
	for stripe := range c.counts.lookups {
		for source := range s.Lookups {
			s.Lookups[source] += c.counts.lookups[stripe][source].Load()
		}
	}
	c.view.RLock()
	defer c.view.RUnlock()
	s.FilterBytes, s.JournalRows = c.view.filter.Bytes(), c.view.cursor.Next
	return s
}

type countedJournal struct {
	store.Journal
	reads *atomic.Int64
}

func (j countedJournal) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	j.reads.Add(1)
	return j.Journal.ReadJournal(ctx, seq, limit)
}
