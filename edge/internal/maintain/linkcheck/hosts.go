package linkcheck

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// maxRequests are in flight in the whole ring.
	maxRequests = 128
	// A host's queue in memory takes this much work, or maxQueued checks, for each step of a rank.
	horizon   = 30 * time.Second
	maxQueued = 64
	// A 429 that names no time shuts its host for busyWait. No Retry-After shuts it for more than maxShut.
	busyWait = time.Minute
	maxShut  = 30 * 24 * time.Hour
	// remembered bounds the idle hosts, and the URLs, that the leader knows of without the store.
	remembered = 1 << 16
)

// A rank is a link's claim to a place in a host's queue.
type rank byte

const (
	// found in the store.
	found rank = 1 + iota
	// awaited has had its wait in the agenda.
	awaited
	// urgent is much clicked, or failing.
	urgent
)

// A host has one request at a time, from whoever holds its turn.
type host struct {
	name string
	turn chan struct{}
	// These belong to whoever holds the turn. Recalled is set once shut has what earlier leaders were told.
	recalled   bool
	ended      time.Time
	afterwards time.Duration

	// The rest is under the lock of hosts.
	users, waiting int
	queue          []*check
	// pace is how long a check usually takes.
	pace time.Duration
	// shut is until when the host has asked to be left alone.
	shut time.Time
	// The agenda has the host's links up to these times. Urgent ones do not wait behind the others.
	planned, plannedUrgent time.Time
}

// busyError puts a check off, for want of a host's turn.
type busyError struct{ host string }

func (busyError) Error() string { return "the host is busy" }

type hosts struct {
	*Checker
	archive  archive
	requests chan struct{}

	mu     sync.Mutex
	active map[string]*host
	idle   *simplelru.LRU[string, *host]
}

func newLRU[K comparable, V any](size int) *simplelru.LRU[K, V] {
	lru, _ := simplelru.NewLRU[K, V](size, nil) // fails only for a size of 0
	return lru
}

// use keeps a host from being forgotten until done. The lock is held for both.
func (hs *hosts) use(name string) *host {
	h := hs.active[name]
	if h == nil {
		if h, _ = hs.idle.Peek(name); !hs.idle.Remove(name) {
			h = &host{name: name, turn: make(chan struct{}, 1), pace: hs.Pause}
		}
		hs.active[name] = h
	}
	h.users++
	return h
}

func (hs *hosts) done(h *host) {
	if h.users--; h.users == 0 {
		delete(hs.active, h.name)
		hs.idle.Add(h.name, h)
	}
}

func (hs *hosts) with(name string, work func(*host)) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.use(name)
	defer hs.done(h)
	work(h)
}

func (h *host) takes(ahead int, r rank) bool {
	return ahead < maxQueued*int(r) && time.Duration(ahead)*h.pace < horizon*time.Duration(r) && time.Until(h.shut) <= horizon
}

func (hs *hosts) hasRoom(name string, r rank) (room bool) {
	hs.with(name, func(h *host) { room = h.takes(len(h.queue), r) })
	return room
}

// plan returns when the host should have time for one more check.
func (hs *hosts) plan(name string, r rank) (at time.Time) {
	hs.with(name, func(h *host) {
		planned := &h.planned
		if r == urgent {
			planned = &h.plannedUrgent
		}
		at = latest(*planned, h.shut, time.Now().Add(min(time.Duration(len(h.queue))*h.pace, horizon)))
		*planned = at.Add(max(h.pace, hs.Pause))
	})
	return at
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// enqueue returns the host if its queue was empty. The caller must then drain it.
func (hs *hosts) enqueue(c *check) (toDrain *host) {
	hs.with(c.page.host, func(h *host) {
		if h.queue = append(h.queue, c); len(h.queue) == 1 {
			toDrain = hs.use(h.name)
		}
	})
	return toDrain
}

// drain runs a host's checks in order. Run reports whether the time that it took says anything of the host.
func (hs *hosts) drain(h *host, run func(*check) (paced bool)) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for ; len(h.queue) > 0; h.queue = h.queue[1:] {
		next, began := h.queue[0], time.Now()
		hs.mu.Unlock()
		paced := run(next)
		if hs.mu.Lock(); paced {
			h.pace += (time.Since(began) - h.pace) / 4
		}
	}
	h.queue = nil
	hs.done(h)
}

// inTurn makes one request to a host, with at least delay before and after it.
func (hs *hosts) inTurn(ctx context.Context, name string, delay time.Duration, request func() answer) (answer, error) {
	hs.mu.Lock()
	h := hs.use(name)
	admitted := h.takes(h.waiting, urgent)
	h.waiting++
	hs.mu.Unlock()
	defer hs.with(name, func(*host) {
		h.waiting--
		hs.done(h)
	})
	if !admitted {
		return answer{}, busyError{name}
	}
	if !enter(ctx, h.turn) {
		return answer{}, ctx.Err()
	}
	defer func() { <-h.turn }()
	delay = max(delay, hs.Pause)
	if err := hs.await(ctx, h, h.ended.Add(max(delay, h.afterwards))); err != nil {
		return answer{}, err
	}
	if !enter(ctx, hs.requests) {
		return answer{}, ctx.Err()
	}
	var a answer
	if hs.awaitLease(ctx) {
		a = request()
	}
	<-hs.requests
	h.ended, h.afterwards = time.Now(), delay

	wait := time.Duration(a.WaitSeconds) * time.Second
	if wait == 0 && a.busy() {
		wait = busyWait
	}
	hs.with(name, func(*host) { h.shut = h.ended.Add(wait) })
	// The next leader waits that long in any case.
	if wait = max(wait, delay); wait > hs.Timeout+hs.Pause {
		if err := hs.archive.put(ctx, store.Item{Group: hostGroup(name), Key: soleKey, Until: h.ended.Add(wait)}); err != nil {
			return a, err
		}
	}
	return a, ctx.Err()
}

// await returns when the host may be asked again, which is no sooner than least.
func (hs *hosts) await(ctx context.Context, h *host, least time.Time) error {
	var shut time.Time
	if !h.recalled {
		items, err := hs.archive.sole(ctx, []string{hostGroup(h.name)})
		if err != nil {
			return err
		}
		shut, h.recalled = items[hostGroup(h.name)].Until, true
	}
	hs.with(h.name, func(*host) {
		h.shut = latest(h.shut, shut)
		shut = h.shut
	})
	if time.Until(shut) > horizon {
		return busyError{h.name}
	}
	retry.Sleep(ctx, time.Until(latest(shut, least)))
	return ctx.Err()
}

func enter(ctx context.Context, places chan<- struct{}) bool {
	select {
	case places <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
