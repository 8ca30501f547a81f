package webhooks

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// busyRate is how many deliveries a second each core makes while the node has other work.
	busyRate = 500
	// maxLull bounds the pause in that work that does not count as its end.
	maxLull = 100 * time.Millisecond
)

// A pace slows deliveries while the node is busy, and afterwards for as long again, up to maxLull. That covers
// the time in which a client's next batch is read and checked, yet a trickle of short writes costs little.
type pace struct {
	busy func() bool
	slow *rate.Limiter

	mu sync.Mutex
	// since is when the node was first found busy, and is zero if it was idle at the last look.
	since, until time.Time
}

func newPace(busy func() bool) *pace {
	return &pace{busy: busy, slow: rate.NewLimiter(rate.Limit(busyRate*runtime.GOMAXPROCS(0)), maxWindow)}
}

func (p *pace) wait(ctx context.Context) error {
	if p.slowed() {
		return p.slow.Wait(ctx)
	}
	return nil
}

func (p *pace) slowed() bool {
	busy := p.busy()
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if !busy {
		p.since = time.Time{}
		return now.Before(p.until)
	}
	// Nobody looks while there is nothing to send, so the node may have been idle meanwhile.
	if p.since.IsZero() || now.Sub(p.until) > maxLull {
		p.since = now
	}
	if until := now.Add(min(now.Sub(p.since), maxLull)); until.After(p.until) {
		p.until = until
	}
	return true
}
