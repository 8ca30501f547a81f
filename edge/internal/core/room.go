package core

import (
	"sync"
	"time"
)

const (
	// The room changes at most once a roomTick, on the word of roomReads reads or after roomMemory.
	roomTick, roomReads = 100 * time.Millisecond, 10
	// Visitors, or work that yields to them, count as gone after so long.
	roomMemory = 2 * time.Second
	// Work that yields gets firstRoom when it begins among visitors, and never less than leastRoom.
	firstRoom, leastRoom = 2, 0.25
	// A visitor's read is slow if it takes slowMargin longer than nine in ten usually do.
	slowMargin = 250 * time.Microsecond
)

// A room is how many statements the work that yields to visitors may have at the store at once.
// Nobody can say what a store will bear, so it is found as TCP finds a window: it halves while
// visitors' reads are slow, and grows while they are not.
type room struct {
	mu         sync.Mutex
	size, most float64
	// usual follows the ninth decile of visitors' reads, while little or nothing else is running.
	usual float64
	known int // reads so far
	// These are the last times of each.
	changed, visited, wanted time.Time
	// These count since the last change.
	reads, slow int
}

// observe takes the time that a visitor's read took.
func (r *room) observe(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if now.Sub(r.visited) > roomMemory {
		r.size, r.changed = firstRoom, now // halving would cost the first visitors a second
	}
	switch t := float64(max(took, 1)); {
	case r.usual == 0:
		r.usual = t
	case t < r.usual/16: // it was learnt from a store in trouble
		r.usual *= 0.95
	case t > r.usual:
		r.usual *= 1 + 9*r.learning(now)
	default:
		r.usual *= 1 - r.learning(now)
	}
	if r.visited, r.reads, r.known = now, r.reads+1, r.known+1; took > time.Duration(r.usual)+slowMargin {
		r.slow++
	}
	r.advance(now)
}

// learning is the weight of one read. What API work adds must not come to pass for usual, but a
// store that has become slower must not keep that work at its least for ever.
func (r *room) learning(now time.Time) float64 {
	switch {
	case r.known < 100:
		return 0.01
	case now.Sub(r.wanted) > roomTick:
		return 0.005
	case r.size == leastRoom:
		return 0.0001
	}
	return 0
}

// get returns the size, and notes whether work wants to use it.
func (r *room) get(wanted bool) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.advance(now); wanted {
		r.wanted = now
	}
	return r.size
}

func (r *room) advance(now time.Time) {
	switch elapsed := now.Sub(r.changed); {
	case now.Sub(r.visited) > roomMemory:
		r.size = r.most
	case now.Sub(r.wanted) > roomMemory:
		r.size = firstRoom // room that nobody used says nothing of what the store will bear
	case elapsed < roomTick || r.reads < roomReads && elapsed < roomMemory:
		return
	case r.crowded():
		r.size = max(r.size/2, leastRoom)
	default:
		r.size = min(r.size*min(1+0.1*float64(elapsed/roomTick), 1.5), r.most)
	}
	r.changed, r.reads, r.slow = now, 0, 0
}

// crowded reports whether more reads were slow than chance would explain.
func (r *room) crowded() bool { return r.slow*5 > r.reads && r.slow > 3 || r.slow*2 > r.reads }
