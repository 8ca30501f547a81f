package safebrowsing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"hopring/internal/retry"
)

const (
	leaseName = "lease"
	// poll is how often the lease's holder looks for work.
	poll = time.Second
	// yieldAfter passes the lease on from a node that keeps failing, as another may reach the service.
	yieldAfter = 5 * time.Minute
	// leadPatience is how long the holder waits for the service's answers.
	leadPatience = time.Minute
)

// progress is the lease's state.
type progress struct {
	Sweep course `json:"sweep"`
	// Confirmed is the time of the oldest answer by which all verdicts were last confirmed.
	Confirmed time.Time `json:"confirmed"`
}

// lead is the work of the lease's holder.
func (c *Checker) lead(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.repeat(ctx, "sweeping links", (&sweeper{Checker: c}).step) })
	group.Go(func() error { return c.repeat(ctx, "confirming verdicts", (&confirmer{Checker: c}).step) })
	return group.Wait()
}

// repeat rests after each step as long as that asks, at least as long as it took, and longer while it fails.
func (c *Checker) repeat(ctx context.Context, what string, step func(context.Context) (rest time.Duration, err error)) error {
	complain := rate.Sometimes{Interval: time.Minute}
	for failingSince := (time.Time{}); ; {
		began := time.Now()
		rest, err := step(ctx)
		if err == nil || ctx.Err() != nil {
			failingSince = time.Time{}
		} else if failingSince = cmp.Or(failingSince, began); time.Since(failingSince) > yieldAfter {
			return fmt.Errorf("%s: %w", what, err)
		} else if !errors.Is(err, errNoLists) { // whose cause is logged already
			complain.Do(func() { c.log.Warn("Safe Browsing has to wait", "with", what, "error", err) })
			rest = max(rest, time.Since(failingSince)/4)
		}
		if !retry.Sleep(ctx, max(rest, time.Since(began))) {
			return ctx.Err()
		}
	}
}
