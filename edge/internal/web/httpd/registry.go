package httpd

import (
	"cmp"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// tick is the resolution of timeouts.
	tick = 250 * time.Millisecond
	// spareFiles are kept for the store, peers and the ops listener.
	spareFiles = 512
)

// The registry holds the open connections. It times them out, and when there are too many it closes
// those that have waited longest for their client.
type registry struct {
	limit int
	// clock counts milliseconds, a tick at a time.
	clock atomic.Int64
	// stopped is closed when the last of the servers stops.
	servers atomic.Int32
	stopped chan struct{}

	mu      sync.Mutex
	open    map[*conn]struct{}
	evicted int64
	// fruitless is when evict last found nothing, so that a flood does not repeat the search.
	fruitless int64
}

func newRegistry(limit int) *registry {
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil && files.Cur < uint64(limit+spareFiles) {
		limit = min(limit, max(int(files.Cur)-spareFiles, int(files.Cur)/2))
	}
	r := &registry{limit: limit, stopped: make(chan struct{}), open: map[*conn]struct{}{}}
	r.clock.Store(requestTimeout.Milliseconds()) // keeps backdated times positive
	go r.watch()
	return r
}

func (r *registry) stop() {
	if r.servers.Add(-1) <= 0 {
		close(r.stopped)
	}
}

// watch counts ticks, not time, so that a node which was frozen does not blame its clients.
func (r *registry) watch() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.stopped:
			return
		}
		if r.clock.Add(tick.Milliseconds())%1000 == 0 {
			r.interrupt(func(p phase, waited time.Duration) bool { return p != working && waited > patience[p] })
		}
	}
}

func (r *registry) interrupt(due func(phase, time.Duration) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.open {
		if p, waited := c.waiting(); due(p, waited) {
			c.interrupt(p)
		}
	}
}

// interruptIdle ends the connections that have no request, or one that has stalled.
func (r *registry) interruptIdle() {
	r.interrupt(func(p phase, waited time.Duration) bool {
		return p == idle || p == fresh || p == reading && waited > 2*time.Second
	})
}

func (r *registry) cutAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.open {
		c.cut()
	}
}

// admit returns nil if every connection is busy and there is no room for another.
func (r *registry) admit(accepted net.Conn) *conn {
	if open, _ := r.counts(); open >= int64(r.limit) && r.evict() == 0 {
		return nil
	}
	c := &conn{Conn: accepted, clock: &r.clock}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[c] = struct{}{}
	return c
}

func (r *registry) release(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, c)
}

// evict closes up to a sixteenth of the connections. Those that never sent a whole request go
// first, so that a flood of them does not cost a load balancer its pool.
func (r *registry) evict() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Load()
	if r.fruitless == now {
		return 0
	}
	type candidate struct {
		conn *conn
		rank time.Duration
	}
	var candidates []candidate
	for c := range r.open {
		switch p, waited := c.waiting(); {
		case p == idle && waited > tick:
			candidates = append(candidates, candidate{c, waited})
		case p != idle && p != working && (p != writing || waited > tick):
			candidates = append(candidates, candidate{c, waited + idleTimeout*min(waited/tick, 1)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.rank, a.rank) })
	candidates = candidates[:min(len(candidates), len(r.open)/16+1)]
	for _, victim := range candidates {
		delete(r.open, victim.conn)
		victim.conn.cut()
	}
	if r.evicted += int64(len(candidates)); len(candidates) == 0 {
		r.fruitless = now
	}
	return len(candidates)
}

func (r *registry) counts() (open, evicted int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return int64(len(r.open)), r.evicted
}
