// Package allowance keeps links within their click limits. A node hands out only clicks that it has
// claimed from the link's counter in the store (rule 26). For a busy link it claims some ahead, and
// gives back those that it turns out not to need (rule 27).
//
// A node holds its own clicks, so a resize has nothing to hand over, and a viral link makes no call to a
// peer. Rival conditional writes starve each other, so a claim goes to the first region that answers, and
// there to the counter's owner, whose teller puts all waiting claims into one write. If nobody answers, a
// node is its own teller. The counter holds each node's last claim, so that it may be sent again by any
// way. Abandoning one, as rule 12 does an id, would lose clicks without any crash.
package allowance

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// A link's demand is its visits in this tick and the last.
	tick = 500 * time.Millisecond
	// idleTicks is how long an account outlasts its last visit.
	idleTicks   = 20
	maxAccounts = 1 << 16
	// closePatience bounds the giving back at Close.
	closePatience = 5 * time.Second
)

var (
	errFull   = errors.New("too many links are waiting for their click limits")
	errSlow   = errors.New("the click could not be counted in time")
	errClosed = errors.New("the node is stopping")
)

// A Bank takes a node's claims to a Teller.
type Bank interface {
	// Ready returns an error while claims are sure to fail.
	Ready() error
	Settle(ctx context.Context, claim Claim) (Receipt, error)
}

// Terms are a link's limit as of one of its versions.
type Terms struct {
	Clicks  int64
	Version uint64
}

// An Answer says whether a link has a click for a visitor.
type Answer int

const (
	// Unknown means that only the store can tell.
	Unknown Answer = iota
	Open
	UsedUp
)

// A Book has a node's account for each limited link that was visited lately. Without any, it does nothing.
type Book struct {
	bank Bank
	pace Pace
	// id names the node among a counter's writers.
	id      store.Nonce
	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	accounts map[string]*account
	now      int64 // in ticks
	ticking  bool
	closed   bool
	claims   int64
}

// An account belongs to the book's lock, apart from its worker's part.
type account struct {
	terms Terms
	// spare clicks are claimed and may be handed out. The owed ones are claimed and may not.
	spare, owed int64
	// refillAt is the spare at which more are claimed, or -1.
	refillAt int64
	waiters  []waiter
	// visits counts those of this tick and the last.
	visits [2]int64
	usedUp bool
	// These are the ticks of the last visit, and of the last sight of the counter.
	visited, seen int64
	working       bool
	// unsettled is set while the counter may name the node as a holder, or a claim has had no receipt.
	unsettled bool
	// pace is how many seconds of demand are claimed ahead.
	pace float64

	worker
}

type waiter struct {
	spends bool
	came   time.Time
	done   chan result
}

type result struct {
	answer Answer
	err    error
}

// New returns a book that must be closed.
func New(bank Bank, pace Pace) *Book {
	b := &Book{bank: bank, pace: pace, id: retry.NewNonce(), accounts: map[string]*account{}}
	b.life, b.stop = context.WithCancel(context.Background())
	return b
}

// Try is Ask as far as it goes without waiting. It allocates nothing.
func (b *Book) Try(key []byte, terms Terms, spend bool) Answer {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.accounts[string(key)]; a != nil {
		return b.answer(a, terms, spend)
	}
	return Unknown
}

// Ask says whether the link with a flat key has a click left, and with spend takes it.
func (b *Book) Ask(key []byte, terms Terms, spend bool) (Answer, error) {
	w := waiter{spend, time.Now(), make(chan result, 1)}
	a, answer, err := b.enqueue(key, terms, w)
	if answer != Unknown || err != nil {
		return answer, err
	}
	timeout, _ := b.pace()
	select {
	case r := <-w.done:
		return r.answer, r.err
	case <-time.After(timeout + holderPatience):
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(a.waiters, w); i >= 0 {
		a.waiters = slices.Delete(a.waiters, i, i+1)
		return Unknown, errSlow
	}
	r := <-w.done
	return r.answer, r.err
}

func (b *Book) enqueue(key []byte, terms Terms, w waiter) (*account, Answer, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a, err := b.open(key)
	if err != nil {
		return nil, Unknown, err
	}
	answer := b.answer(a, terms, w.spends)
	if answer == Unknown {
		if a.waiters = append(a.waiters, w); w.spends {
			a.visits[0]++
		}
		b.wake(a)
	}
	return a, answer, nil
}

// The methods below need the lock held.

func (b *Book) answer(a *account, terms Terms, spend bool) Answer {
	if a.visited = b.now; terms.Version > a.terms.Version {
		a.adopt(terms)
	}
	stale := b.now-a.seen > 1
	switch {
	case a.spare > 0 && spend:
		a.visits[0]++
		if a.spare--; a.spare == a.refillAt {
			b.wake(a)
		}
		return Open
	case a.spare > 0:
		return Open
	case a.usedUp:
		if stale {
			a.seen = b.now
			b.wake(a) // a node that was cut off may yet give some back
		}
		return UsedUp
	case !spend && !stale:
		return Open
	}
	return Unknown
}

// adopt keeps what was claimed under a higher limit from being handed out.
func (a *account) adopt(terms Terms) {
	if terms.Clicks < a.terms.Clicks {
		a.spare, a.owed = 0, a.owed+a.spare
	}
	if terms.Clicks != a.terms.Clicks {
		a.usedUp, a.seen = false, -idleTicks
	}
	a.terms = terms
}

func (a *account) idle() bool { return !a.working && !a.unsettled && a.spare+a.owed == 0 }

func (b *Book) open(key []byte) (*account, error) {
	if b.closed {
		return nil, errClosed
	}
	if a := b.accounts[string(key)]; a != nil {
		return a, nil
	}
	if len(b.accounts) >= maxAccounts && !b.evict() {
		return nil, errFull
	}
	a := &account{refillAt: -1, seen: -idleTicks, pace: 1, worker: worker{kind: Kind(linkkey.Unflatten(string(key)))}}
	if b.accounts[string(key)] = a; !b.ticking {
		b.ticking = true
		go b.keepTime()
	}
	return a, nil
}

// evict drops an idle account, if one of the first few is.
func (b *Book) evict() bool {
	tries := 64
	for key, a := range b.accounts {
		if a.idle() {
			delete(b.accounts, key)
			return true
		} else if tries--; tries == 0 {
			break
		}
	}
	return false
}

func (b *Book) wake(a *account) {
	if !a.working && !b.closed {
		b.start(a)
	}
}

func (b *Book) start(a *account) {
	a.working = true
	b.workers.Go(func() { b.work(a) })
}

// keepTime runs while there are accounts.
func (b *Book) keepTime() {
	for retry.Sleep(b.life, tick) && b.sweep() {
	}
}

func (b *Book) sweep() (more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.now++
	for key, a := range b.accounts {
		if wanted := b.wanted(a); a.owed > 0 || a.spare > 2*wanted || a.unsettled && (wanted == 0 || a.spare == 0) {
			b.wake(a)
		} else if a.idle() && b.now-a.visited > idleTicks {
			delete(b.accounts, key)
		}
		a.visits = [2]int64{0, a.visits[0]}
	}
	b.ticking = len(b.accounts) > 0
	return b.ticking
}

// Spare counts the clicks in hand.
func (b *Book) Spare() (spare int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, a := range b.accounts {
		spare += a.spare
	}
	return spare
}

// Close gives back what the node holds, if the store answers in time.
func (b *Book) Close() {
	b.mu.Lock()
	b.closed = true
	for _, a := range b.accounts {
		if !a.working && !a.idle() {
			b.start(a)
		}
	}
	b.mu.Unlock()
	defer b.stop()
	defer time.AfterFunc(closePatience, b.stop).Stop()
	b.workers.Wait()
}
