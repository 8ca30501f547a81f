package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/domains"
	"hopring/internal/fair"
	"hopring/internal/region"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// maxWideReads is more than maxReads, as these spend most of their time on the way.
	maxWideReads = 512
	// writeTrips are the round trips of an edit on Paxos v1, with its journal entry.
	writeTrips = 16
	// maxRoundTrip keeps a slow store from passing for a distant one.
	maxRoundTrip = 300 * time.Millisecond
	// cutOffPatience is how long a starting node tries the other regions.
	cutOffPatience = 5 * time.Second
)

// ErrCutOff refuses work that needs other regions.
var ErrCutOff = errors.New("this region cannot reach a majority of the store's replicas")

// regionalStore is the role of a store that may span regions, and then heeds a region.Reach.
type regionalStore interface {
	Regional() bool
	// HasGenerator is a quorum read of a block's claim.
	HasGenerator(ctx context.Context, block uint64) (bool, error)
}

// regions is what only a node among several of them has.
type regions struct {
	regionalStore
	journal pacedJournal
	earlier atomic.Pointer[[]peer.Peer]
	// What waits for other regions has a gate and turns of its own (rule 24).
	reads     *gate
	turns     *fair.Queue
	ownCopies singleflight.Group

	wideReads, unconfirmed atomic.Int64
}

func (c *Core) newRegions(s regionalStore) *regions {
	return &regions{
		regionalStore: s, journal: pacedJournal{Journal: c.reader.Log},
		reads: newGate(maxWideReads, readQueueTime), turns: fair.New(maxTurns, c.turnTerms),
	}
}

// SetEarlierRegions gives the node a way to each region that comes before its own, in order.
func (c *Core) SetEarlierRegions(earlier []peer.Peer) { c.regions.earlier.Store(&earlier) }

func (c *Core) earlierRegions() []peer.Peer {
	if c.regions == nil || c.regions.earlier.Load() == nil {
		return nil
	}
	return *c.regions.earlier.Load()
}

// CutOff reports whether a region is on its own. P3 asks nothing of a node that is so far behind.
func (c *Core) CutOff() bool { return c.regions != nil && c.syncs.Failing() && !c.Current() }

// A pacedJournal learns the round trip to a majority from its reads, of which there are five a second.
type pacedJournal struct {
	store.Journal
	roundTrip atomic.Int64
}

func (j *pacedJournal) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	began := time.Now()
	rows, err := j.Journal.ReadJournal(ctx, seq, limit)
	if took, mean := int64(min(time.Since(began), maxRoundTrip)), j.roundTrip.Load(); err == nil && mean == 0 {
		j.roundTrip.Store(took)
	} else if err == nil {
		j.roundTrip.Store(mean + (took-mean)/8) // a lost update only drops a sample
	}
	return rows, err
}

func (c *Core) roundTrip() time.Duration {
	if c.regions == nil {
		return 0
	}
	return time.Duration(c.regions.journal.roundTrip.Load())
}

func (c *Core) writeTimeout() time.Duration { return writeTimeout + writeTrips*c.roundTrip() }

// retry is retry.Do at the pace of this store.
func (c *Core) retry(ctx context.Context, try func() error) error {
	return retry.Rivals(c.roundTrip()).Do(ctx, try)
}

// standBack pauses after a conditional write that has failed before any round trip is known, so that
// nodes which start together do not pre-empt each other for ever (rule 19).
func (c *Core) standBack(ctx context.Context, took time.Duration) {
	if pause := retry.Rivals(2 * took); c.regions != nil {
		pause.Limit = 2 // one pause lies between two attempts
		for range pause.Attempts(ctx) {
		}
	}
}

// widely makes a read at a quorum of all regions, unless that is known to fail.
func widely[Row any](ctx context.Context, c *Core, read func(context.Context) (Row, error)) (row Row, _ error) {
	if c.CutOff() {
		return row, ErrCutOff
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return read(ctx)
}

// localFirst reads a row that does not change, and asks other regions only if this one lacks it.
func localFirst[Row any](ctx context.Context, c *Core, read func(context.Context) (Row, error)) (Row, error) {
	row, err := read(region.Within(ctx, region.Local))
	if c.regions != nil && errors.Is(err, store.ErrNotFound) {
		return widely(ctx, c, read)
	}
	return row, err
}

// startCutOff lets the node serve its region's own copies until its first sync. Without the journal
// it can keep none of them (rule 7), and it has no blocks.
func (c *Core) startCutOff(ctx context.Context, cause error) error {
	ctx = region.Within(ctx, region.Local)
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	saved, stopped := c.Domains(), c.Stops()
	identity, err := c.store.Identity(reading, store.Identity{})
	if err == nil {
		err = c.readDirectoryAndStops(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w; and from this region's own replicas: %w", cause, err)
	}
	if u := c.view.unchecked; u != nil && (!u.standsAlone || u.identity.ID != identity.ID) {
		c.discardSaved(ErrCutOff)
	} else if u != nil {
		// The saved domains were read at a quorum, and the region's replicas may have missed them.
		stored := slices.DeleteFunc(slices.Collect(saved.All()), func(d *domains.Domain) bool { return d.Version == 0 })
		c.directory.Store(c.Domains().With(stored...))
		c.stopped.set.Store(c.Stops().With(slices.Collect(stopped.Parts())...))
	}
	c.assume(identity)
	c.log.Warn("starting in a region that is cut off; until that ends, this node only redirects what the region holds", "error", cause)
	return nil
}
