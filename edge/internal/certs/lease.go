package certs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	leaseKind, leaseName = "acme", "lease"
	// A lease is free once a node has seen it unchanged for leaseTime, so no two clocks are compared.
	// Its holder gives up after heartbeat and storeTimeout, which is sooner.
	leaseTime = 12 * time.Second
	heartbeat = 2 * time.Second
	// leasePoll is how often a node with work to do looks whether the lease is free.
	leasePoll = time.Second
	// maxInherited bounds the challenges that holders leave to each other.
	maxInherited = 4 * maxOrders
)

var errNotHolder = errors.New("another node has the lease on ordering")

// leaseState is the lease's document. It has nothing secret, and is never announced.
type leaseState struct {
	Holder string `json:"holder,omitempty"`
	// Challenges are those under way, by host.
	Challenges map[string]challenge `json:"challenges,omitempty"`
	// Worked is the kind of challenge that last succeeded.
	Worked string `json:"worked,omitempty"`
	// No node calls PausedCA before PausedUntil.
	PausedCA    string    `json:"paused_ca,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
}

// decodeLease takes a damaged document for a free lease.
func decodeLease(doc store.Document) (state leaseState) {
	if json.Unmarshal(doc.Data, &state) != nil {
		return leaseState{}
	}
	return state
}

// pause is how much longer a CA is to be left alone.
func (s leaseState) pause(directory string) time.Duration {
	if left := time.Until(s.PausedUntil); s.PausedCA == directory && left <= 2*maxPause { // or else a clock is wrong
		return max(left, 0)
	}
	return 0
}

// A sighting is when a node first saw the lease as it is.
type sighting struct {
	nonce store.Nonce
	at    time.Time
}

// A lease is the right to order for the ring.
type lease struct {
	m     *Manager
	mu    sync.Mutex
	state leaseState
}

// takeLease returns the lease, or else how long to wait.
func (m *Manager) takeLease(ctx context.Context, seen *sighting) (_ *lease, wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	l := &lease{m: m}
	_, err = m.core.ChangeDocument(ctx, leaseKind, leaseName, func(prev store.Document) ([]byte, error) {
		if l.state = decodeLease(prev); prev.Nonce != seen.nonce {
			*seen = sighting{prev.Nonce, time.Now()}
		}
		if wait = l.state.pause(m.cfg.Directory); wait > 0 {
			return nil, errNotHolder
		}
		if l.state.Holder != "" && l.state.Holder != m.id && time.Since(seen.at) < leaseTime {
			wait = leasePoll
			return nil, errNotHolder
		}
		// The CA may be about to fetch what the last holder left.
		if l.state.Holder = m.id; l.state.Challenges == nil || len(l.state.Challenges) > maxInherited {
			l.state.Challenges = map[string]challenge{}
		}
		return json.Marshal(l.state)
	})
	switch {
	case errors.Is(err, errNotHolder):
		return nil, wait, nil
	case err != nil:
		return nil, 0, err
	}
	return l, 0, nil
}

// with reads or changes the state. The next save stores it.
func (l *lease) with(use func(*leaseState)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	use(&l.state)
}

// save fails if the lease has passed to another node.
func (l *lease) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.m.core.ChangeDocument(ctx, leaseKind, leaseName, func(prev store.Document) ([]byte, error) {
		if decodeLease(prev).Holder != l.m.id {
			return nil, errNotHolder
		}
		return json.Marshal(l.state)
	})
	return err
}

// keep returns when ctx ends, or the lease may be lost.
func (l *lease) keep(ctx context.Context) error {
	for retry.Sleep(ctx, heartbeat) {
		if err := l.save(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// release saves the next holder a wait. If it fails, the lease runs out.
func (l *lease) release(finished bool) {
	l.with(func(s *leaseState) {
		if s.Holder = ""; finished {
			clear(s.Challenges)
		}
	})
	ctx, cancel := context.WithTimeout(context.Background(), heartbeat)
	defer cancel()
	_ = l.save(ctx)
}
