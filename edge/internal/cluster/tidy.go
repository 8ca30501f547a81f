package cluster

import (
	"slices"
	"time"

	"hopring/edge/internal/cluster/membership"
)

const (
	// A node evicts what it no longer owns after settleChecks calm checks in a row.
	settleInterval = 500 * time.Millisecond
	settleChecks   = 10
	// A journal lag above healthyLag means that the store may be unreachable.
	healthyLag = time.Second
)

// calmness counts the checks for which a view has been at rest.
type calmness struct {
	view   *view
	checks int
}

// tidy makes room by evicting the links of other owners, once nobody can need them from here.
func (c *Cluster) tidy(calm *calmness) {
	v, t := c.view.Load(), &c.taker
	// What a node reads in a silent owner's place, it caches.
	silent := len(v.silentPeers()) > 0
	if silent {
		t.untidy.Store(true)
	}
	// A node that is leaving saves its cache for its next start.
	if v.self.Target == 0 || c.giver.busy() || silent || v != calm.view || len(v.placed) == 0 ||
		slices.ContainsFunc(v.members, membership.Member.Changing) || c.cfg.Cache.Stats().JournalLag > healthyLag {
		*calm = calmness{view: v}
		return
	}
	if calm.checks++; calm.checks < settleChecks || !t.untidy.Swap(false) {
		return
	}
	t.mu.Lock()
	t.prepared = slotSet{}
	t.mu.Unlock()
	// A change that begins during the sweep ends it.
	owned := v.slotsOf(v.self.Name)
	if n := c.cfg.Cache.Evict(func(hash uint64) bool { return !owned.holds(hash) && c.view.Load() == v }); n > 0 {
		c.log.Info("evicted links that other nodes own", "links", n)
	}
	if c.view.Load() != v {
		t.untidy.Store(true)
	}
}
