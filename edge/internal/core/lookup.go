package core

import (
	"errors"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/cache"
	"hopring/store"
)

const (
	// revalidateAfter bounds the life of an entry that missed a write which was never journalled.
	revalidateAfter  = time.Hour
	maxRevalidations = 4
	// absenceLifetime bounds the harm of a read below quorum that missed a link.
	absenceLifetime = time.Minute
)

// Lookup finds what to answer for a flat key, and appends it to buf. An error means that the store
// was needed and could not answer. A hit allocates nothing.
func (c *Core) Lookup(key, buf []byte, now time.Time) (Target, error) {
	hash := xxhash.Sum64(key)
	target, source, err := c.lookup(hash, key, buf, now)
	if err == nil {
		c.counts.answered(hash, source)
	}
	return target, err
}

// Recall is Lookup as far as it goes without waiting.
func (c *Core) Recall(key, buf []byte, now time.Time) (Target, bool) {
	hash := xxhash.Sum64(key)
	target, source := c.recall(hash, key, buf, now)
	if target != nil {
		c.counts.answered(hash, source)
	}
	return target, target != nil
}

// RecallLive returns a link that is in memory and sends everyone to its URL now, or else nil.
func (c *Core) RecallLive(key, buf []byte, now time.Time) Target {
	hash := xxhash.Sum64(key)
	target, source := c.cached(hash, key, buf, now)
	if target == nil || target.State(now) != Live || target.Decides() {
		return nil
	}
	c.counts.answered(hash, source)
	return target
}

func (c *Core) cached(hash uint64, key, buf []byte, now time.Time) (Target, Source) {
	if target, ok := c.hit(c.own, hash, key, buf, now); ok {
		return target, FromLocal
	}
	if target, ok := c.hit(c.near, hash, key, buf, now); ok {
		return target, FromNear
	}
	if target, ok := c.firstVisit(hash, key, buf, now); ok {
		return target, FromLocal
	}
	return nil, 0
}

func (c *Core) recall(hash uint64, key, buf []byte, now time.Time) (Target, Source) {
	if target, source := c.cached(hash, key, buf, now); target != nil {
		return target, source
	}
	if c.atEnd() && c.ruledOut(hash, key, buf, now) {
		return appendTarget(buf, store.Link{}, now), FromFilter
	}
	return nil, 0
}

func (c *Core) lookup(hash uint64, key, buf []byte, now time.Time) (Target, Source, error) {
	if target, source := c.recall(hash, key, buf, now); target != nil {
		return target, source, nil
	}
	behind := c.regions != nil && !c.Current()
	absent, budget := c.consultFilter(hash, key, now)
	if absent {
		return appendTarget(buf, store.Link{}, now), FromFilter, nil
	}
	// Even a node that cannot sync asks the owner, whose cache is all there is in an outage.
	if owner := c.owner(hash); owner != nil {
		if target, err := c.ask(owner, hash, key, buf); !errors.Is(err, errAskTheStore) {
			return target, FromPeer, err
		}
	}
	target, err := c.read(c.own, budget, hash, key, buf)
	if behind && errors.Is(err, errUnconfirmed) {
		target, err = c.readOwnCopy(budget, key, buf)
	}
	return target, FromStore, err
}

func (c *Core) hit(in *cache.Cache, hash uint64, key, buf []byte, now time.Time) (Target, bool) {
	value, ok := in.Get(hash, key, buf)
	target := Target(value)
	if !ok || target.absent() {
		return nil, false
	}
	if target.age(now) > revalidateAfter && c.Current() {
		c.revalidate(in, hash, key)
	}
	return target, true
}

// consultFilter reports whether the link surely does not exist, and if not, which budget pays for
// reading it.
//
// A "no" may only mean that this node has not heard of the link yet. But its creator journalled it
// before answering 201, so a sync that begins now will find it (rule 1).
func (c *Core) consultFilter(hash uint64, key []byte, now time.Time) (absent bool, budget *gate) {
	if !c.ruledOut(hash, key, nil, now) {
		return false, c.reads
	}
	if c.Sync() != nil {
		return false, c.doubtfulReads
	}
	return c.ruledOut(hash, key, nil, now), c.reads
}

// ruledOut reports whether, as of the last sync, the link did not exist.
func (c *Core) ruledOut(hash uint64, key, buf []byte, now time.Time) bool {
	c.view.RLock()
	defer c.view.RUnlock()
	// A generated link has no journal entry to drop a cached absence, so its block decides (rule 3).
	if !c.view.complete || c.view.mayHaveBlockOf(key) {
		return false
	}
	if !c.view.filter.Has(key) {
		return true
	}
	value, ok := c.own.Peek(hash, key, buf)
	return ok && Target(value).absent() && Target(value).age(now) < absenceLifetime
}

// revalidate reads a link again in the background. If that fails, the old entry stays.
func (c *Core) revalidate(in *cache.Cache, hash uint64, key []byte) {
	select {
	case c.revalidations <- struct{}{}:
	default:
		return
	}
	kept := string(key)
	go func() {
		defer func() { <-c.revalidations }()
		_, _ = c.read(in, c.reads, hash, []byte(kept), nil)
	}()
}

// MayHave reports whether a link could exist, as of the last sync. It never waits, and works in
// buf, which is empty.
func (c *Core) MayHave(key, buf []byte, now time.Time) bool {
	return !c.ruledOut(xxhash.Sum64(key), key, buf, now)
}
