package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"hopring/internal/retry"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/internal/wire"
)

// drive carries out this node's own changes, until it has left. A join, a drain and a new weight
// are all one thing: the node's weight goes to its target.
func (c *Cluster) drive() {
	for c.ctx.Err() == nil {
		self := c.refresh().self
		c.announce()
		switch {
		case self.Changing():
			c.change(self.Target)
		case self.Target == 0:
			return
		default:
			if !closed(c.joined) {
				close(c.joined)
			}
			c.await(c.ctx, func(v *view) bool { return v.self != self })
		}
	}
}

// await reports whether the view came to satisfy done before ctx ended.
func (c *Cluster) await(ctx context.Context, done func(*view) bool) bool {
	for v := c.view.Load(); !done(v); v = c.view.Load() {
		// A peer falls silent without a new view.
		if !retry.SleepUnless(ctx, 250*time.Millisecond, v.replaced) {
			return false
		}
	}
	return true
}

// change warms the caches that a new weight affects, then takes that weight. It gives up if the
// target changes meanwhile.
func (c *Cluster) change(target int) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(c.ctx, c.cfg.HandoverTimeout)
	defer cancel()
	c.running.Go(func() {
		c.await(ctx, func(v *view) bool { return v.self.Target != target })
		cancel()
	})

	var moved wire.Handover
	if c.cfg.HandoverRate > 0 && c.worthWarming() {
		c.awaitTurn(ctx)
		// If another member moves slots meanwhile, what is now missing is pulled too.
		for prepared := (*placement)(nil); ctx.Err() == nil && prepared != c.refresh().placement; {
			v := c.view.Load()
			prepared, moved = v.placement, c.prepare(ctx, v, target, moved)
		}
	}
	defer c.progress.Store(nil)
	if c.ctx.Err() != nil || c.list.Self().Target != target {
		return
	}
	if ctx.Err() != nil {
		c.log.Warn("the hand-over ran out of time; raise --handover-timeout or --handover-rate to move the coldest links too")
	}
	c.list.Update(func(self *membership.Member) { self.Arrive(target, moved) })
	c.log.Info("slots moved", "weight", target, "links", moved.Links, "took", time.Since(began).Round(time.Millisecond))
}

// worthWarming is false while a whole ring starts or stops, which would otherwise go node by node.
func (c *Cluster) worthWarming() bool {
	v := c.view.Load()
	staying := slices.ContainsFunc(v.members, func(m membership.Member) bool { return m.Name != v.self.Name && m.Target > 0 })
	return staying && slices.ContainsFunc(c.accounts(v), func(a *account) bool { return a == nil || a.CachedLinks > 0 })
}

// awaitTurn lets earlier changes finish, so that no link is handed to a node that will not own it.
// Nothing rests on the turns, so a stuck member holds others up for only a part of their time.
func (c *Cluster) awaitTurn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.HandoverTimeout/2)
	defer cancel()
	c.await(ctx, func(v *view) bool {
		first := v.self
		for _, m := range v.members {
			if m.Changing() && !v.lost(m.Name) && cmp.Or(cmp.Compare(m.Since, first.Since), cmp.Compare(m.Name, first.Name)) < 0 {
				first = m
			}
		}
		if first == v.self {
			return true
		}
		c.progress.Store(&wire.Handover{WaitingFor: first.Name})
		return false
	})
}

// prepare has every member that would gain slots pull them, and adds the links that they took to sum.
// Bounded loads also move slots between members that do not change.
func (c *Cluster) prepare(ctx context.Context, v *view, target int, sum wire.Handover) wire.Handover {
	members := slices.Clone(v.members)
	members[slices.Index(members, v.self)].Weight = target
	id, gains := newID(), v.moves(place(weights(members)))

	var mu sync.Mutex
	c.progress.Store(new(sum))
	each(slices.Collect(maps.Keys(gains)), func(_ int, name string) {
		request := preparation{Driver: v.self.Name, Change: id, Sources: gains[name]}
		for last := (pullProgress{}); !last.Done && ctx.Err() == nil; {
			now, err := call[pullProgress](c.patiently(ctx, name), peer.Prepare, request)
			if err != nil {
				if ctx.Err() == nil {
					c.log.Warn("a member will get its new slots cold", "member", name, "error", err)
				}
				return
			}
			mu.Lock()
			sum.Links, sum.Total, last = sum.Links+now.Links-last.Links, sum.Total+now.Total-last.Total, now
			c.progress.Store(new(sum))
			mu.Unlock()
		}
	})
	return sum
}
