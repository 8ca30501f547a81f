package core

import (
	"sync/atomic"
	"time"

	"hopring/internal/fair"
)

// ErrBusy means that too much work is already waiting for the store.
var ErrBusy = fair.ErrFull

// maxQueued bounds the callers that wait at one gate.
const maxQueued = 4096

// A gate bounds visitors' reads in flight. A burst may queue briefly. Once the queue proves too slow, the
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

func (g *gate) leave() { <-g.slots }
