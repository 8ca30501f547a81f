// Package linkcheck finds the links whose destinations are dead.
//
// One node of all regions holds a lease, reads the links and decides whose turn it is at each host, so no
// view of the ring can let two requests to a host overlap. It passes each page's request to the host's
// owner in its ring.
//
// Links come from four places: a round, which takes the most clicked and then all in the store's order;
// the newest links; the edits in the journal; and the agenda. That is a queue in the store, by time, for
// links whose host is busy and for those that are to be tried again. So memory holds only about a minute
// of any host's work. The lease keeps the place in each, behind all work that is unfinished.
//
// Everything else is in the archive, and expires: a verdict for each URL, a record for each link, and an
// index of the broken ones. They hold hashes, and never a destination.
package linkcheck

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/lease"
	"hopring/internal/fair"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// Agent is the name by which a robots.txt addresses the checker.
	Agent = "hopring-linkcheck"

	leaseKind, leaseName = "link-check", "lease"
	// leaseTrust is how long after renewing the lease a node may start a request. It stops one that was frozen.
	leaseTrust = 10 * time.Second
	// skew is what a peer's clock may be behind by, when it compares a request's deadline.
	skew = 2 * time.Second
)

// Config is what a Checker works with.
type Config struct {
	Healths *Healths
	// Alone is set if the store can have no other node.
	Alone bool
	// Every is the time from one round's start to the next, and Pause the least between two requests to a
	// host. Timeout bounds a request.
	Every, Pause, Timeout time.Duration
	// Transport decides which addresses may be reached.
	Transport http.RoundTripper
	UserAgent string
	// Avoids reports whether a URL must not be requested, as a short link or a blocked host must not.
	Avoids func(url string) bool
	// MostClicked returns up to limit flat keys, in order.
	MostClicked func(ctx context.Context, limit int) ([]string, error)
	// Tell emits an event. It is repeated, with the same time, until it has succeeded.
	Tell    func(ctx context.Context, link store.Link, health wire.Health, at time.Time) error
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// retryGap spreads the failures that make a link broken over a quarter of a round.
func (c Config) retryGap() time.Duration { return c.Every / 8 }

// keep is how long a result outlives its last check.
func (c Config) keep() time.Duration { return max(30*24*time.Hour, 4*c.Every) }

// A Checker is one node's part in the crawl.
type Checker struct {
	Config
	metrics metrics
	// renewed is when the last write of the lease that succeeded began.
	renewed atomic.Pointer[time.Time]
	// serving bounds the requests that are made for another node.
	serving chan struct{}
}

// New returns a Checker that does nothing yet.
func New(cfg Config) *Checker {
	return &Checker{Config: cfg, metrics: newMetrics(cfg.Metrics), serving: make(chan struct{}, maxRequests)}
}

// Run leads the crawl whenever this node has the lease, until ctx ends.
func (c *Checker) Run(ctx context.Context, ring peer.Owners) {
	held := lease.New[progress](renewals{c}, leaseKind, leaseName)
	if c.Alone {
		held.Alone()
	}
	held.Run(ctx, c.Log, func(ctx context.Context) error {
		if err := c.takeOver(ctx, held); err != nil {
			return err
		}
		c.metrics.leading.Set(1)
		defer c.metrics.leading.Set(0)
		// As a user's batch, the work yields to visitors.
		newCrawl(c, held, ring).run(fair.As(ctx, fair.Client{ID: "link checks"}))
		return ctx.Err()
	})
}

// takeOver returns once the last holder's requests are over, which its peers may still be making.
func (c *Checker) takeOver(ctx context.Context, held *lease.Lease[progress]) error {
	var before progress
	held.With(func(p *progress) { before = *p })
	if before.QuietMillis == 0 {
		if err := c.Healths.announce(ctx); err != nil {
			return err
		}
	}
	if !retry.Sleep(ctx, time.Duration(before.QuietMillis)*time.Millisecond) {
		return ctx.Err()
	}
	held.With(func(p *progress) {
		p.QuietMillis = (c.Timeout + skew + c.Pause).Milliseconds()
		p.start(time.Now())
	})
	return held.Save(ctx)
}

// renewals notes when the lease was last written.
type renewals struct{ *Checker }

func (r renewals) ChangeDocument(ctx context.Context, kind, name string, change func(store.Document) ([]byte, error)) (store.Document, error) {
	began := time.Now()
	doc, err := r.Healths.core.ChangeDocument(ctx, kind, name, change)
	if err == nil {
		r.renewed.Store(&began)
	}
	return doc, err
}

// awaitLease reports whether the lease is surely still this node's. If it is lost, ctx ends.
func (c *Checker) awaitLease(ctx context.Context) bool {
	for time.Since(*c.renewed.Load()) > leaseTrust && retry.Sleep(ctx, lease.Poll) {
	}
	return ctx.Err() == nil
}
