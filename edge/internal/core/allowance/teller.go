package allowance

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

// ErrUnreachable ends a claim without further attempts.
var ErrUnreachable = errors.New("clicks cannot be counted just now")

var errOvertaken = errors.New("other nodes keep claiming first")

func hopeless(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, store.ErrRejected) || errors.Is(err, context.Canceled)
}

// Pace gives the longest that a claim may take, and the pauses between its attempts.
type Pace func() (time.Duration, retry.Backoff)

// persist repeats an attempt until it succeeds, or that is of no use.
func (p Pace) persist(ctx context.Context, attempt func(context.Context) error) (err error) {
	timeout, pauses := p()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for range pauses.Attempts(ctx) {
		if err = attempt(ctx); err == nil || hopeless(err) {
			break
		}
	}
	return err
}

// Store is where the counters are.
type Store interface {
	// Get is a quorum read. The version is 0 if there is no such counter.
	Get(ctx context.Context, kind string) (store.Document, error)
	Swap(ctx context.Context, prev, next store.Document) (store.Outcome, error)
}

// A Teller takes claims to the store. All that wait for one counter share a conditional write, since
// rival ones starve each other. Any node's teller may take any claim, so only speed rests on who does.
type Teller struct {
	life   context.Context
	store  Store
	pace   Pace
	writes atomic.Int64

	mu sync.Mutex
	// waiting has an entry for each counter that is being served.
	waiting map[string][]*ticket
}

type ticket struct {
	Claim
	receipt Receipt
	done    chan error
}

// NewTeller returns one that works until life ends.
func NewTeller(life context.Context, s Store, pace Pace) *Teller {
	return &Teller{life: life, store: s, pace: pace, waiting: map[string][]*ticket{}}
}

// Writes counts those so far.
func (t *Teller) Writes() int64 { return t.writes.Load() }

// Settle applies a claim. After an error it may yet take effect, and must be sent Again.
func (t *Teller) Settle(ctx context.Context, claim Claim) (Receipt, error) {
	mine := &ticket{Claim: claim, done: make(chan error, 1)}
	t.mu.Lock()
	others, served := t.waiting[claim.Kind]
	if t.waiting[claim.Kind] = append(others, mine); !served {
		go t.serve(claim.Kind)
	}
	t.mu.Unlock()
	select {
	case err := <-mine.done:
		return mine.receipt, err
	case <-ctx.Done():
		return Receipt{}, ctx.Err()
	}
}

func (t *Teller) serve(kind string) {
	for batch := t.next(kind); batch != nil; batch = t.next(kind) {
		err := t.pace.persist(t.life, func(ctx context.Context) error { return t.attempt(ctx, kind, batch) })
		for _, each := range batch {
			each.done <- err
		}
	}
}

func (t *Teller) next(kind string) []*ticket {
	t.mu.Lock()
	defer t.mu.Unlock()
	batch := t.waiting[kind]
	if t.waiting[kind] = nil; batch == nil {
		delete(t.waiting, kind)
	}
	return batch
}

func (t *Teller) attempt(ctx context.Context, kind string, batch []*ticket) error {
	prev, err := t.store.Get(ctx, kind)
	if err != nil {
		return err
	}
	count, err := decode(prev)
	if err != nil {
		return err
	}
	next := prev
	for _, each := range batch {
		w, changed := count.apply(each.Claim)
		if each.receipt = (Receipt{Granted: w.Granted, Holds: w.Holds}); changed {
			next.Version = prev.Version + 1
		}
	}
	for _, each := range batch {
		each.receipt.Spent, each.receipt.OthersHold = count.Spent, count.holdersBeside(each.Node) > 0
	}
	if next.Version == prev.Version {
		return nil
	}
	next.Nonce = retry.NewNonce()
	next.Data, _ = json.Marshal(count) // numbers always encode
	t.writes.Add(1)
	outcome, err := t.store.Swap(ctx, prev, next)
	if err != nil {
		for _, each := range batch {
			each.Again = true // the write may yet land
		}
		return err
	} else if !outcome.Applied {
		return errOvertaken
	}
	return nil
}
