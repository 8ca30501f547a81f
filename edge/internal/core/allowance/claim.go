package allowance

import (
	"context"
	"errors"
	"slices"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// A link with fewer visits than this in a second claims each click by itself.
	leastDemand = 8
	// A node holds at most one part in so many of a limit, which is what its crash can lose.
	limitPart = 100
	// The last so many clicks are never claimed ahead.
	lastClicks = 32
	// A node claims for so many times as long as a claim took, which spaces rivals out. That is from a
	// second to maxPace of them.
	claimsAhead, maxPace = 8, 8
	// holderPatience is how long the last visitors wait for other nodes' spare clicks. A living node
	// gives them back within three ticks and a claim.
	holderPatience = 3 * time.Second
	holderPoll     = 100 * time.Millisecond
)

// ErrUnreachable, from a Store, ends a claim without further attempts.
var ErrUnreachable = errors.New("clicks cannot be counted just now")

var errOvertaken = errors.New("other nodes keep claiming first")

// worker is the part of an account that belongs to its one goroutine.
type worker struct {
	kind    string
	pending *claim
	// The counter has been at this version since then, with nothing left and other holders.
	stuckAt    int64
	stuckSince time.Time
}

// A claim changes what the node holds of a link.
type claim struct {
	write
	// needless is set if the counter stays as it is.
	needless bool
	terms    Terms
	// gained become spare if the write is applied. If it is refused, the node still has the withheld.
	gained, withheld int64
	// These describe the counter afterwards.
	holds, empty, othersHold bool
}

// work serves an account until nobody waits.
func (b *Book) work(a *account) {
	for {
		began := time.Now()
		c, err := b.claim(a)
		if !b.conclude(a, c, err, time.Since(began)) {
			return
		}
		if c.empty && c.othersHold {
			retry.Sleep(b.life, holderPoll)
		}
	}
}

// claim returns one that has taken effect.
func (b *Book) claim(a *account) (done *claim, err error) {
	timeout, pauses := b.store.Pace()
	// A node that backed off further with each loss would never win against those that had not lost.
	pauses.Max = min(pauses.Max, 8*pauses.First)
	ctx, cancel := context.WithTimeout(b.life, timeout)
	defer cancel()
	for range pauses.Attempts(ctx) {
		if done, err = b.attempt(ctx, a); err == nil || errors.Is(err, ErrUnreachable) || errors.Is(err, store.ErrRejected) {
			break
		}
	}
	return done, err
}

func (b *Book) attempt(ctx context.Context, a *account) (*claim, error) {
	defer b.store.Turn(ctx, a.kind)()
	if a.pending == nil {
		doc, err := b.store.Get(ctx, a.kind)
		if err != nil {
			return nil, err
		}
		count, err := decode(doc)
		if err != nil {
			return nil, err
		}
		a.pending = b.propose(a, doc, count)
	}
	c, outcome := a.pending, applied
	if !c.needless {
		var err error
		if outcome, err = c.try(ctx, b.store); err != nil {
			return nil, err
		}
	}
	if a.pending = nil; outcome == applied {
		return c, nil
	}
	if outcome == refused {
		b.mu.Lock()
		defer b.mu.Unlock()
		a.owed += c.withheld
	}
	return nil, errOvertaken
}

// wanted is the spare that a link's demand calls for. It needs the lock held.
func (b *Book) wanted(a *account) int64 {
	demand := a.visits[0] + a.visits[1]
	if demand < leastDemand || b.closed {
		return 0
	}
	return min(int64(float64(demand)*a.pace), a.terms.Clicks/limitPart)
}

// propose works out what the node should hold. What it gives back stops being spare at once.
func (b *Book) propose(a *account, doc store.Document, count counter) *claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	var needed int64
	for _, w := range a.waiters {
		if w.spends {
			needed++
		}
	}
	held := a.spare + a.owed
	free := max(a.terms.Clicks-count.Spent+held, 0)
	// Of what is left, a node takes half of an equal part, so that all holders run out together.
	others := count.holdersBeside(b.id)
	ahead := min(b.wanted(a), max(free-needed-lastClicks, 0)/int64(2*(others+1)))
	share := min(needed+ahead, free)

	a.spare, a.owed = min(a.spare, share), 0
	c := &claim{terms: a.terms, gained: share - a.spare, withheld: held - a.spare, holds: ahead > 0, empty: share == free}
	c.othersHold = others > 0
	died := c.empty && c.othersHold && a.stuck(doc.Version)
	if died {
		for i := range count.Writers {
			count.Writers[i].Holds, c.othersHold = false, false
		}
	}
	if c.needless = share == held && c.holds == count.writer(b.id).Holds && !died; !c.needless {
		count.Spent = max(count.Spent+share-held, 0)
		c.write, a.unsettled = count.writtenBy(b.id, c.holds, doc), true
		b.claims++
	}
	return c
}

// stuck reports whether the counter has not moved for as long as its holders are waited for.
func (w *worker) stuck(version int64) bool {
	if w.stuckAt != version {
		w.stuckAt, w.stuckSince = version, time.Now()
	}
	return time.Since(w.stuckSince) > holderPatience
}

// conclude answers the waiters that it can, and reports whether there is more to do.
func (b *Book) conclude(a *account, c *claim, err error, took time.Duration) (more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		if a.terms.Clicks < c.terms.Clicks {
			a.owed += c.gained
		} else {
			a.spare += c.gained
		}
		a.usedUp = c.empty && !c.othersHold && a.terms.Clicks == c.terms.Clicks
		a.unsettled, a.seen, a.pace = c.holds, b.now, min(max(claimsAhead*took.Seconds(), 1), maxPace)
	}
	a.waiters = slices.DeleteFunc(a.waiters, func(w waiter) bool {
		switch {
		case a.spare > 0 && w.spends:
			a.spare--
			w.done <- result{answer: Open}
		case err != nil:
			w.done <- result{err: err}
		case a.spare == 0 && a.usedUp:
			w.done <- result{answer: UsedUp}
		case !w.spends:
			w.done <- result{answer: Open}
		default:
			return false
		}
		return true
	})
	if a.refillAt = -1; err == nil && c.holds && a.spare > 1 {
		a.refillAt = a.spare / 4
	}
	a.working = err == nil && (len(a.waiters) > 0 || b.closed && (a.unsettled || a.spare+a.owed > 0))
	return a.working
}
