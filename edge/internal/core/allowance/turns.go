package allowance

import (
	"context"
	"errors"
	"sync"
	"time"
)

// maxQueued keeps waiting nodes to a small part of the calls that a peer serves at once.
const maxQueued = 256

var errQueueFull = errors.New("too many nodes are waiting to claim clicks")

// Turns lets a ring's nodes claim from a counter one at a time, in order of arrival, because rival
// conditional writes starve each other. Only speed rests on it. The zero value is ready.
type Turns struct {
	mu       sync.Mutex
	counters map[string]*queue
	queued   int
}

type queue struct {
	// taken has an item while a node has the turn.
	taken  chan struct{}
	ticket uint64
	lease  *time.Timer
	users  int
}

// Take waits for a counter's turn, which lasts until Leave or the end of the lease. The ticket is not 0.
func (t *Turns) Take(ctx context.Context, kind string, ticket uint64, lease time.Duration) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.counters[kind]
	if q == nil {
		if q = (&queue{taken: make(chan struct{}, 1)}); t.counters == nil {
			t.counters = map[string]*queue{}
		}
		t.counters[kind] = q
	} else if t.queued >= maxQueued {
		return errQueueFull
	}
	q.users++
	t.queued++
	t.mu.Unlock()
	var err error
	select {
	case q.taken <- struct{}{}:
	case <-ctx.Done():
		err = ctx.Err()
	}
	t.mu.Lock()
	if t.queued--; err != nil {
		t.forget(kind, q)
		return err
	}
	q.ticket, q.lease = ticket, time.AfterFunc(lease, func() { t.Leave(kind, ticket) })
	return nil
}

// Leave does nothing unless the ticket has the turn.
func (t *Turns) Leave(kind string, ticket uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q := t.counters[kind]; q != nil && q.ticket == ticket && ticket != 0 {
		q.lease.Stop()
		q.ticket = 0
		<-q.taken
		t.forget(kind, q)
	}
}

func (t *Turns) forget(kind string, q *queue) {
	if q.users--; q.users == 0 {
		delete(t.counters, kind)
	}
}
