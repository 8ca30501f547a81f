package core

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrBusy means that too much work is already waiting for the store.
var ErrBusy = errors.New("too many requests are waiting for the store")

// maxQueued bounds the callers that wait at one gate.
const maxQueued = 4096

// A gate bounds work in flight. A burst may queue briefly. Once the queue proves too slow, the
// excess is refused at once for a while, since waiting would only delay the refusal.
type gate struct {
	slots    chan struct{}
	patience time.Duration
	queued   atomic.Int64
	born     time.Time
	// shedUntil is a time since born.
	shedUntil atomic.Int64
	refused   atomic.Int64
}

func newGate(slots int, patience time.Duration) *gate {
	return &gate{slots: make(chan struct{}, slots), patience: patience, born: time.Now()}
}

func (g *gate) enter() error {
	select {
	case g.slots <- struct{}{}:
		return nil
	default:
	}
	queued := g.queued.Add(1)
	defer g.queued.Add(-1)
	if queued <= maxQueued && int64(time.Since(g.born)) >= g.shedUntil.Load() {
		select {
		case g.slots <- struct{}{}:
			return nil
		case <-time.After(g.patience):
			g.shedUntil.Store(int64(time.Since(g.born) + time.Second))
		}
	}
	g.refused.Add(1)
	return ErrBusy
}

// wait is enter for work that would rather be late than refused. It waits as long as ctx lasts.
func (g *gate) wait(ctx context.Context) error {
	defer g.queued.Add(-1)
	if g.queued.Add(1) > maxQueued {
		return ErrBusy
	}
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) leave() { <-g.slots }
