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
		case <-time.After(rand.N(delay)):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return err
		}
	}
}

// ReservedNonces is how many of the lowest nonces NewNonce never returns.
const ReservedNonces = 16

// NewNonce returns the mark for one conditional write and its retries (rule 12).
func NewNonce() store.Nonce { return store.Nonce(max(rand.Uint64(), ReservedNonces)) }
