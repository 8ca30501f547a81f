// Package retry repeats writes whose outcome is unknown.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"hopring/store"
)

const (
	firstDelay = 4 * time.Millisecond
	maxDelay   = 250 * time.Millisecond
)

// Do calls try until it succeeds, the store rejects it or ctx ends, and returns its last error.
// The pauses are random, so that rivals fall out of step.
func Do(ctx context.Context, try func() error) error {
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		err := try()
		if err == nil || errors.Is(err, store.ErrRejected) {
			return err
		}
		select {
		case <-time.After(jitter(delay)):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return err
		}
	}
}

// jitter scrambles the clock's nanoseconds, so that a run on a fake clock repeats.
func jitter(limit time.Duration) time.Duration {
	return time.Duration(rand.NewPCG(uint64(time.Now().UnixNano()), 0).Uint64() % uint64(limit))
}

// The lowest nonces are kept for marks with a fixed meaning.
const reservedNonces = 16

// NewNonce returns the mark for one conditional write and its retries (rule 12).
func NewNonce() store.Nonce { return store.Nonce(max(rand.Uint64(), reservedNonces)) }
