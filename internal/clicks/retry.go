package clicks

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"hopring/internal/retry"
)

var backoff = retry.Backoff{First: 50 * time.Millisecond, Max: 1600 * time.Millisecond, Jitter: 0.5}

// Retry repeats try until it succeeds or gives ErrAbandoned, or ctx ends. It logs the start and the
// end of an outage, not each failure.
func Retry(ctx context.Context, log *slog.Logger, what string, timeout time.Duration, try func(context.Context) error) error {
	for attempt := range backoff.Attempts(ctx) {
		if ctx.Err() != nil {
			break
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		err := try(limited)
		cancel()
		switch {
		case err == nil:
			if attempt > 1 {
				log.Info("can " + what + " again")
			}
			return nil
		case errors.Is(err, ErrAbandoned):
			log.Error("cannot "+what, "error", err)
			return err
		case attempt == 1 && ctx.Err() == nil:
			log.Warn("cannot "+what+", and will keep trying", "error", err)
		}
	}
	return ctx.Err()
}

// Yield lets requests run. Unlike runtime.Gosched, a sleep also has the scheduler poll the network.
func Yield() { time.Sleep(time.Microsecond) }
