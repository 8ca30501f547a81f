package allowance

import (
	"context"
	"slices"
	"time"

	"hopring/internal/retry"
)

const (
	// A link with fewer visits than this in a second claims each click by itself.
	leastDemand = 8
	// A node holds at most one part in so many of a limit, which is what its crash can lose.
	limitPart = 100
	// A node claims for so many times as long as a claim took, which is from a second to maxPace of them.
	claimsAhead, maxPace = 4, 8
	// holderPatience is how long the last visitors wait for other nodes' spare clicks. A living node
	// gives them back within three ticks and a claim.
	holderPatience = 3 * time.Second
	holderPoll     = 100 * time.Millisecond
)

// worker is the part of an account that belongs to its one goroutine.
type worker struct {
	kind string
	// pending has had no receipt, and may have taken effect.
	pending *Claim
	// The counter has stood at this count since then, with nothing left and other holders.
	stuckAt    int64
	stuckSince time.Time
}

// work serves an account until nobody waits.
func (b *Book) work(a *account) {
	for {
		began := time.Now()
		var r Receipt
		err := b.pace.persist(b.life, func(ctx context.Context) (err error) {
			r, err = b.attempt(ctx, a)
			return err
		})
		stuck := err == nil && r.Spent >= a.pending.Limit && r.OthersHold
		if !stuck {
			a.stuckAt = 0
		} else if a.stuckAt != r.Spent {
			a.stuckAt, a.stuckSince = r.Spent, time.Now()
		}
		if !b.conclude(a, r, err, began) {
			return
		}
		if stuck {
			retry.Sleep(b.life, holderPoll)
		}
	}
}

func (b *Book) attempt(ctx context.Context, a *account) (Receipt, error) {
	// Clicks that set out for a store which is down would be missing from the node's hands.
	if err := b.bank.Ready(); err != nil {
		return Receipt{}, err
	}
	if a.pending == nil {
		a.pending = b.propose(a)
	}
	claim := *a.pending
	a.pending.Again = true
	return b.bank.Settle(ctx, claim)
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
func (b *Book) propose(a *account) *Claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.claims++
	wanted := b.wanted(a)
	keep := min(a.spare, wanted)
	c := &Claim{Kind: a.kind, Node: b.id, Number: b.claims, Limit: a.terms.Clicks, Return: a.owed + a.spare - keep, Keep: keep, Ahead: wanted - keep}
	for _, w := range a.waiters {
		if w.spends {
			c.Need++
		}
	}
	if time.Since(a.stuckSince) > holderPatience {
		c.StuckAt = a.stuckAt
	}
	a.spare, a.owed, a.unsettled = keep, 0, true
	return c
}

// conclude answers the waiters that it can, and reports whether there is more to do.
func (b *Book) conclude(a *account, r Receipt, err error, began time.Time) (more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		if a.terms.Clicks < a.pending.Limit {
			a.owed += r.Granted
		} else {
			a.spare += r.Granted
		}
		a.usedUp = r.Spent >= a.pending.Limit && !r.OthersHold && a.terms.Clicks == a.pending.Limit
		a.pending, a.unsettled, a.seen, a.pace = nil, r.Holds, b.now, min(max(claimsAhead*time.Since(began).Seconds(), 1), maxPace)
	}
	a.waiters = slices.DeleteFunc(a.waiters, func(w waiter) bool {
		switch {
		case a.spare > 0 && w.spends:
			a.spare--
			w.done <- result{answer: Open}
		case err != nil && !hopeless(err) && w.came.After(began):
			return false // it has not had a whole claim's time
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
	if a.refillAt = -1; err == nil && r.Holds && a.spare > 1 {
		a.refillAt = a.spare / 4
	}
	a.working = len(a.waiters) > 0 || err == nil && b.closed && (a.unsettled || a.spare+a.owed > 0)
	return a.working
}
