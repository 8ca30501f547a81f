package clicks

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"
)

// Retry repeats try until it succeeds or gives ErrAbandoned, or ctx ends. It logs the start and the
// end of an outage, not each failure.
func Retry(ctx context.Context, log *slog.Logger, what string, timeout time.Duration, try func(context.Context) error) error {
	for failures := 0; ctx.Err() == nil; failures++ {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		err := try(attempt)
		cancel()
		switch {
		case err == nil:
			if failures > 0 {
				log.Info("can " + what + " again")
			}
			return nil
		case errors.Is(err, ErrAbandoned):
			log.Error("cannot "+what, "error", err)
			return err
		case failures == 0 && ctx.Err() == nil:
			log.Warn("cannot "+what+", and will keep trying", "error", err)
		}
		Sleep(ctx, 50*time.Millisecond<<min(failures, 5))
	}
	return ctx.Err()
}

// Sleep waits for a random time around mean, or until ctx ends.
func Sleep(ctx context.Context, mean time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(mean/2 + rand.N(mean)):
	}
}

// Yield lets requests run. Unlike runtime.Gosched, a sleep also has the scheduler poll the network.
func Yield() { time.Sleep(time.Microsecond) }
