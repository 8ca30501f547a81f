package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hopring/edge/internal/core/cache"
	"hopring/internal/linkkey"
	"hopring/store"
)

const (
	// More reads in flight would only queue inside the store, and delay the journal's.
	maxReads = 128
	// maxDoubtfulReads is for codes that the filter denies while syncs fail. They are mostly junk,
	// and must not crowd out real links (rule 1).
	maxDoubtfulReads = 16
	readQueueTime    = 250 * time.Millisecond
	readTimeout      = 2 * time.Second
)

// A flight is one store read, shared by the requests that miss on its key meanwhile.
type flight struct {
	done chan struct{}
	// edited is set if a region's own replicas may be behind on the link.
	edited bool
	target Target
	err    error
}

// flights holds the reads that may be joined, and whose results may be cached.
type flights struct {
	sync.Mutex
	open map[string]*flight
}

// spoil closes a key's flight to later requests and to the cache (rule 5).
func (f *flights) spoil(key string) {
	f.Lock()
	defer f.Unlock()
	delete(f.open, key)
}

func (f *flights) spoilAll() {
	f.Lock()
	defer f.Unlock()
	clear(f.open)
}

// read gets a link from the store, caches it in into, and appends it to buf.
func (c *Core) read(into *cache.Cache, budget *gate, hash uint64, key, buf []byte) (Target, error) {
	for first := true; ; first = false {
		f, leading := c.board(key)
		if leading {
			c.fly(f, into, budget, hash, key)
		}
		<-f.done
		if f.err != nil {
			return nil, f.err
		}
		// A read that was under way when this request came may predate the link. Any later read
		// began after the request did (rule 4).
		if leading || !first || !f.target.absent() {
			return append(buf, f.target...), nil
		}
	}
}

func (c *Core) board(key []byte) (f *flight, leading bool) {
	c.view.RLock()
	defer c.view.RUnlock()
	c.flights.Lock()
	defer c.flights.Unlock()
	if f := c.flights.open[string(key)]; f != nil {
		return f, false
	}
	// Under this lock, an edit has either left its mark or will spoil the flight (rule 21).
	f = &flight{done: make(chan struct{}), edited: c.mayBeEdited(key)}
	// During a replay, entries for this key may be far ahead of the cursor (rule 7).
	if c.view.complete {
		if c.flights.open == nil {
			c.flights.open = map[string]*flight{}
		}
		c.flights.open[string(key)] = f
	}
	return f, true
}

func (c *Core) fly(f *flight, into *cache.Cache, budget *gate, hash uint64, key []byte) {
	defer close(f.done)
	// An earlier flight may have landed since this request missed.
	value, ok := into.Peek(hash, key, nil)
	if f.target = value; !ok || f.target.absent() || f.target.age(c.now()) > revalidateAfter {
		f.target, f.err = c.climb(budget, key, f.edited)
	}

	// The view's lock keeps a sync from passing between the check and the Put.
	c.view.RLock()
	defer c.view.RUnlock()
	c.flights.Lock()
	defer c.flights.Unlock()
	if c.flights.open[string(key)] != f {
		return
	}
	delete(c.flights.open, string(key))
	switch {
	case f.err != nil || c.view.outdates(key, f.target):
	case f.target.absent() && (!c.view.filter.Has(key) || c.view.mayHaveBlockOf(key)):
		// Such an absence would never be consulted, and junk must not evict links.
		into.DeleteIf(hash, key, func([]byte) bool { return true })
	default:
		into.Put(hash, key, f.target)
	}
}

// readStore is a read at R, in the node's own region.
func (c *Core) readStore(budget *gate, key []byte) (Target, error) {
	return c.readThrough(budget, key, func(ctx context.Context, key store.Key) (store.Link, error) {
		c.counts.linkReads.Add(1)
		began := time.Now()
		link, err := c.store.Get(ctx, key)
		c.room.observe(time.Since(began))
		return link, err
	})
}

func (c *Core) readThrough(budget *gate, key []byte, get func(context.Context, store.Key) (store.Link, error)) (Target, error) {
	if c.storeWithheld.Load() {
		c.counts.failedReads.Add(1)
		return nil, errUnchecked
	}
	if err := budget.enter(); err != nil {
		return nil, err
	}
	defer budget.leave()
	ctx, cancel := context.WithTimeout(c.life, readTimeout)
	defer cancel()
	c.counts.lookupReads.Add(1)
	link, err := get(ctx, linkkey.Unflatten(string(key)))
	if errors.Is(err, store.ErrNotFound) {
		link = store.Link{}
	} else if err != nil {
		c.counts.failedReads.Add(1)
		return nil, fmt.Errorf("reading the link: %w", err)
	}
	return appendTarget(make([]byte, 0, targetHeader+len(link.LongURL)), link, c.now()), nil
}
