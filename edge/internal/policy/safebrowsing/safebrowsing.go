// Package safebrowsing checks destinations against Google Safe Browsing, in the local list mode of its
// version 5: https://developers.google.com/safe-browsing/reference.
//
// Every node holds the lists of hash prefixes, and screens a link before it is written. Only a prefix
// that is listed is sent to Google, which answers with the full hashes. A match becomes a verdict in
// package stops. One node, under a lease, confirms the verdicts as their answers expire, and sweeps
// the links, at a fixed rate, whenever a list has grown or a node has let one pass unchecked.
package safebrowsing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/lease"
	"hopring/internal/fair"
	"hopring/store"
)

// DefaultURL is Google's.
const DefaultURL = "https://safebrowsing.googleapis.com"

// kind is that of the lease's document, and of the one that asks for sweeps.
const kind = "safe-browsing"

// Core is the part of core.Core that a Checker uses.
type Core interface {
	lease.Documents
	ReadDocument(ctx context.Context, kind, name string) (store.Document, error)
	ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error
	DeleteDocument(ctx context.Context, kind, name string) error
	List(ctx context.Context, q store.ListQuery) (links []store.Link, next string, err error)
	Stops() *stops.Set
	Flag(ctx context.Context, verdicts ...stops.Verdict) error
	Lift(ctx context.Context, destinations ...stops.Digest) error
}

// Events is where flagged links are reported.
type Events interface {
	On() bool
	// Blocked gets the same id if it is called again for one link and verdict.
	Blocked(ctx context.Context, id string, link store.Link) error
}

// Config describes a Checker.
type Config struct {
	// URL is as BaseURL returns it.
	Key, URL  string
	UserAgent string
	// Dir keeps the lists between runs, unless it is empty.
	Dir string
	// Rate is the most links that a sweep reads in a second, on average. Zero means DefaultRate.
	Rate int
	// Alone says that the store has no other node.
	Alone   bool
	Core    Core
	Events  Events
	Log     *slog.Logger
	Metrics prometheus.Registerer

	transport http.RoundTripper
}

// BaseURL checks --safe-browsing-url, and spells it in one way. Its error does not repeat a key that was put there.
func BaseURL(text string) (string, error) {
	u, err := url.Parse(cmp.Or(text, DefaultURL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(text, "@?# ") {
		return "", fmt.Errorf("--safe-browsing-url must be a plain URL with no query, such as %s", DefaultURL)
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/v5"), nil
}

// A Checker is one node's part.
type Checker struct {
	cfg      Config
	core     Core
	log      *slog.Logger
	metrics  metrics
	service  *service
	searcher *searcher
	debt     *debt
	lease    *lease.Lease[progress]

	lists atomic.Pointer[snapshot]
	// screened is set if a link has been written since the lists last grew.
	screened atomic.Bool
}

// New reads what an earlier run has left in the directory. It reaches neither the store nor the service.
func New(cfg Config) *Checker {
	c := &Checker{
		cfg: cfg, core: cfg.Core, log: cfg.Log, service: newService(cfg),
		debt: newDebt(cfg), lease: lease.New[progress](cfg.Core, kind, leaseName),
	}
	if cfg.Alone {
		c.lease.Alone()
	}
	c.lists.Store(c.loadLists())
	c.metrics = newMetrics(c)
	c.searcher = newSearcher(c.service, c.log, c.metrics.searches)
	return c
}

// Run does all the work that no request waits for, until ctx ends. Owners is nil for a node that is alone.
func (c *Checker) Run(ctx context.Context, owners peer.Owners) {
	ctx = inBackground(ctx)
	var all sync.WaitGroup
	all.Go(func() { c.searcher.run(ctx) })
	all.Go(func() { c.keepLists(ctx, owners) })
	all.Go(func() { c.debt.run(ctx) })
	c.lease.Run(ctx, c.log, c.lead)
	all.Wait()
	c.service.client.CloseIdleConnections()
}

// inBackground gives work the share of the store that a user has.
func inBackground(ctx context.Context) context.Context {
	return fair.As(ctx, fair.Client{ID: "safe browsing"})
}

var errNoLists = errors.New("this node has no lists yet")
