package retry

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"hopring/store"
)

func TestPausesDoubleWithinTheirJitter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := time.Duration(rapid.Int64Range(1, 1e9).Draw(t, "first"))
		b := Backoff{
			First: first, Max: first * time.Duration(rapid.IntRange(1, 50).Draw(t, "growth")),
			Jitter: rapid.Float64Range(0, 1).Draw(t, "jitter"), Limit: rapid.IntRange(1, 12).Draw(t, "limit"),
		}
		rapid.SyncTest(t, func(t *rapid.T) {
			last, made := time.Now(), 0
			for made = range b.Attempts(context.Background()) {
				var mean time.Duration
				if made > 1 {
					mean = min(b.First<<(made-2), b.Max)
				}
				if pause := time.Since(last); float64((pause - mean).Abs()) > b.Jitter*float64(mean) {
					t.Fatalf("attempt %d came after %v, and the mean is %v", made, pause, mean)
				}
				last = time.Now()
			}
			if made != b.Limit || time.Since(last) != 0 {
				t.Fatalf("%d attempts, and then a pause of %v", made, time.Since(last))
			}
		})
	})
}

func TestDoEndsAtSuccessRejectionOrTheDeadline(t *testing.T) {
	errDown := errors.New("down")
	for _, c := range []struct {
		third error
		calls int
	}{{nil, 3}, {fmt.Errorf("full: %w", store.ErrRejected), 3}, {errDown, 11}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 10500*time.Millisecond)
			defer cancel()
			calls := 0
			err := Backoff{First: time.Second, Max: time.Second}.Do(ctx, func() error {
				if calls++; calls == 3 {
					return c.third
				}
				return errDown
			})
			if !errors.Is(err, c.third) || calls != c.calls {
				t.Errorf("got %v after %d calls, want %v after %d", err, calls, c.third, c.calls)
			}
		})
	}
}
