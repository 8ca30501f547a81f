// Package lease lets one node of all regions at a time do a job, and keep its progress where the next
// holder finds it.
//
// A lease is a document. Its holder rewrites it every 2 s, and another node takes it after seeing it
// unchanged for 12 s, so no two clocks are compared. A holder that was frozen may act once more before it
// notices its loss, so work must be safe to repeat. Only the state is fenced.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// Poll is how often a node with work to do should look whether the lease is free.
	Poll = time.Second
	// A holder gives up within two storeTimeouts of its last write, which is before silence is over.
	silence      = 12 * time.Second
	heartbeat    = 2 * time.Second
	storeTimeout = 5 * time.Second
)

// ErrHeld means that another node has the lease.
var ErrHeld = errors.New("another node has the lease")

// Documents is the part of core.Core that a lease uses.
type Documents interface {
	ChangeDocument(ctx context.Context, kind, name string, change func(store.Document) ([]byte, error)) (store.Document, error)
}

// A Lease is one process's handle. Its state is stored as JSON, of at most 128 KiB, and is never announced.
type Lease[State any] struct {
	docs           Documents
	kind, name, id string

	// busy is a lock. It is held during calls to the store, and a fake clock stands still for a mutex.
	busy  chan struct{}
	state State
	// seenAt is when this node first saw the document with the nonce seen.
	seen   store.Nonce
	seenAt time.Time
}

type record[State any] struct {
	Holder string `json:"holder,omitempty"`
	State  State  `json:"state"`
}

// decode takes a damaged document for a free lease.
func decode[State any](doc store.Document) (r record[State]) {
	if json.Unmarshal(doc.Data, &r) != nil {
		return record[State]{}
	}
	return r
}

// StateOf is the last state that a holder saved, for any node that has read the lease's document.
func StateOf[State any](doc store.Document) State { return decode[State](doc).State }

// New reaches no store.
func New[State any](docs Documents, kind, name string) *Lease[State] {
	return &Lease[State]{docs: docs, kind: kind, name: name, id: rand.Text(), busy: make(chan struct{}, 1)}
}

// Run waits for the lease, and calls work with a context that ends if it may be lost. It starts over
// when that happens or work fails, and returns once work has succeeded or ctx has ended.
func (l *Lease[State]) Run(ctx context.Context, log *slog.Logger, work func(context.Context) error) {
	complain := rate.Sometimes{Interval: time.Minute}
	for range (retry.Backoff{First: Poll, Max: Poll, Jitter: 0.25}).Attempts(ctx) {
		err := l.Take(ctx, nil)
		if err == nil {
			err = l.Hold(ctx, work)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		if !errors.Is(err, ErrHeld) {
			complain.Do(func() { log.Warn("a job has to wait", "job", l.kind, "error", err) })
		}
	}
}

// Take tries once, and loads the state. Unless admit is nil, it sees the state first, and may change it
// or refuse.
func (l *Lease[State]) Take(ctx context.Context, admit func(*State) error) error {
	return l.write(ctx, l.id, func(prev store.Document) error {
		if prev.Nonce != l.seen {
			l.seen, l.seenAt = prev.Nonce, time.Now()
		}
		r := decode[State](prev)
		if admit != nil {
			if err := admit(&r.State); err != nil {
				return err
			}
		}
		if r.Holder != "" && r.Holder != l.id && time.Since(l.seenAt) < silence {
			return ErrHeld
		}
		l.state = r.State
		return nil
	})
}

// Hold keeps a lease that was just taken while work runs, and then saves the state and releases it.
func (l *Lease[State]) Hold(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() { stop(l.keep(ctx)) })
	err := work(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop(nil)
	keeping.Wait()

	// Releasing saves the next holder a wait. If it fails, the lease runs out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeat)
	defer cancel()
	_ = l.write(ctx, "", l.stillHeld)
	return err
}

func (l *Lease[State]) keep(ctx context.Context) error {
	for began := time.Now(); retry.Sleep(ctx, heartbeat-time.Since(began)); {
		began = time.Now()
		if err := l.Save(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// With reads or changes the state, which the next heartbeat saves. It waits for a save under way.
func (l *Lease[State]) With(use func(*State)) {
	l.busy <- struct{}{}
	defer func() { <-l.busy }()
	use(&l.state)
}

// Save stores the state now. It fails with ErrHeld if the lease has passed to another node.
func (l *Lease[State]) Save(ctx context.Context) error { return l.write(ctx, l.id, l.stillHeld) }

func (l *Lease[State]) stillHeld(prev store.Document) error {
	if decode[State](prev).Holder != l.id {
		return ErrHeld
	}
	return nil
}

func (l *Lease[State]) write(ctx context.Context, holder string, allow func(store.Document) error) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	l.busy <- struct{}{}
	defer func() { <-l.busy }()
	_, err := l.docs.ChangeDocument(ctx, l.kind, l.name, func(prev store.Document) ([]byte, error) {
		if err := allow(prev); err != nil {
			return nil, err
		}
		return json.Marshal(record[State]{holder, l.state})
	})
	return err
}
