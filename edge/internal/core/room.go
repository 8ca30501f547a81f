package core

import (
	"sync"
	"time"
)

const (
	roomTick = 100 * time.Millisecond
	// Work that yields gets firstRoom when it begins among visitors, and never less than leastRoom.
	firstRoom, leastRoom = 2, 0.25
	// A visitor's read is slow if it takes slowMargin longer than nine in ten usually do.
	slowMargin = 250 * time.Microsecond
	// A tick is bad if more than one in so many of its reads were slow.
	slowOneIn = 5
	// With no read for so long, there are no visitors to yield to.
	visitorsGone = 2 * time.Second
)

// A room is how many statements the work that yields to visitors may have at the store at once.
// Nobody can say what a store will bear, so it is found as TCP finds a window: it halves while
// visitors' reads are slow, and grows while they are not.
type room struct {
	mu         sync.Mutex
	size, most float64
	// usual follows the ninth decile of visitors' reads, while little or nothing else is running.
	usual       float64
	tick, visit time.Time
	// inUse is whether the last tick's room was wanted.
	inUse bool
	// These describe the tick that is under way.
	reads, slow int
	wanted      bool
}

// observe takes the time that a visitor's read took.
func (r *room) observe(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.advance(now)
	switch t := float64(max(took, 1)); {
	case r.usual == 0:
		r.usual = t
	case t < r.usual/16: // it was learnt from a store in trouble
		r.usual *= 0.95
	case r.inUse && r.size > leastRoom:
	case t > r.usual:
		r.usual *= 1.045
	default:
		r.usual *= 0.995
	}
	if r.visit, r.reads = now, r.reads+1; took > time.Duration(r.usual)+slowMargin {
		r.slow++
	}
}

// get returns the size, and notes whether work wants to use it.
func (r *room) get(wanted bool) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.advance(time.Now())
	r.wanted = r.wanted || wanted
	return r.size
}

func (r *room) advance(now time.Time) {
	if now.Sub(r.tick) < roomTick {
		return
	}
	switch {
	case now.Sub(r.visit) > visitorsGone:
		r.size = r.most
	case !r.wanted:
		// Room that nobody used says nothing of what the store will bear.
		r.size = firstRoom
	case r.slow*slowOneIn > r.reads:
		r.size = max(r.size/2, leastRoom)
	default:
		r.size = min(r.size*1.1, r.most)
	}
	r.inUse = r.wanted
	r.tick, r.reads, r.slow, r.wanted = now, 0, 0, false
}
