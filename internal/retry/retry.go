// Package retry repeats work with growing pauses, and waits without outlasting a context.
package retry

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"time"

	"hopring/store"
)

// A Backoff says how attempts are spaced.
type Backoff struct {
	// The mean pause starts at First, and doubles up to Max.
	First, Max time.Duration
	// Jitter, from 0 to 1, is how far a pause may lie from its mean. It puts rivals out of step.
	Jitter float64
	// Limit bounds the attempts. At 0 only the context does.
	Limit int
}

// Attempts yields 1 at once, and the next number after each pause, until Limit or the end of ctx.
func (b Backoff) Attempts(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		mean := b.First
		for attempt := 1; yield(attempt) && attempt != b.Limit && Sleep(ctx, b.scatter(mean)); attempt++ {
			mean = min(2*mean, b.Max)
		}
	}
}

// scatter scrambles the clock's nanoseconds, so that a run on a fake clock repeats.
func (b Backoff) scatter(mean time.Duration) time.Duration {
	reach := time.Duration(b.Jitter * float64(mean))
	return mean - reach + time.Duration(rand.NewPCG(uint64(time.Now().UnixNano()), 0).Uint64()%uint64(2*reach+1))
}

// Do calls try until it succeeds, the store rejects it or the attempts end, and returns its last error.
func (b Backoff) Do(ctx context.Context, try func() error) (err error) {
	for range b.Attempts(ctx) {
		if err = try(); err == nil || errors.Is(err, store.ErrRejected) {
			break
		}
	}
	return err
}

// Do repeats a node's call to the store as long as ctx lasts, at a pace that suits rival writes.
func Do(ctx context.Context, try func() error) error { return Rivals(0).Do(ctx, try) }

// Rivals is that pace, where the store's replicas lie a round trip apart. A conditional write takes
// several, and rivals who pause for less pre-empt each other for ever (rule 19).
func Rivals(roundTrip time.Duration) Backoff {
	return Backoff{First: max(2*time.Millisecond, 2*roundTrip), Max: max(125*time.Millisecond, 8*roundTrip), Jitter: 1}
}

// Sleep waits for d. It reports false, at once, if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool { return SleepUnless(ctx, d, nil) }

// SleepUnless is Sleep, but it ends early if wake delivers.
func SleepUnless(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Wake ends a SleepUnless, or the next one, on a channel with room for one. It never waits.
func Wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}
