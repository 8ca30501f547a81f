// Package rollup keeps click statistics in the store, as a small log-structured merge tree that
// all nodes share.
//
// A flush is one sorted run of cells, so it costs a statement for every thousand links or so, not
// one for each. Nodes merge small runs into larger ones, so a query reads a few dozen runs however
// many nodes have flushed for however long.
//
// Each region has its own index of runs. The index from before a keyspace had regions, and that of a
// removed region, are merged and expired by any node, at SERIAL. An erasure leaves its links' keys in the
// store, where the other regions look every 30 s. Destinations are counted by hash, as a URL would outlive
// its link by years.
package rollup

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/retry"
	"hopring/store"
)

// Rollups is a clicks.Sink, a clicks.Reader and a clicks.Eraser.
type Rollups struct {
	store     store.Clicks
	retention time.Duration
	now       func() time.Time
	log       *slog.Logger

	tally   *tally
	flushed chan struct{}
	// These belong to Deliver. A writer's name is random, so a restarted node is a new writer.
	writer  string
	flushes int64

	jobs jobs
}

// New returns rollups that forget clicks older than retention, unless that is zero.
func New(s store.Clicks, retention time.Duration, now func() time.Time, log *slog.Logger) *Rollups {
	return &Rollups{store: s, retention: retention, now: now, log: log, tally: newTally(), flushed: make(chan struct{}, 1)}
}

// on returns rollups that can maintain another index.
func (r *Rollups) on(s store.Clicks) *Rollups {
	return &Rollups{store: s, retention: r.retention, now: r.now, log: r.log}
}

// Add implements clicks.Sink.
func (r *Rollups) Add(c *clicks.Click) bool { return r.tally.add(c) }

// Seal implements clicks.Sink.
func (r *Rollups) Seal(pause func()) clicks.Batch {
	count := len(r.tally.visits)
	f := &flush{Rollups: r, runWriter: r.tally.seal(pause)}
	f.all = f.chunks
	return clicks.Batch{Clicks: count, Bytes: int(f.bytes), Deliver: f.deliver}
}

// A flush is a sealed run on its way into the index.
type flush struct {
	*Rollups
	*runWriter
	all []store.ClickChunk
	// proposed is set once a swap that adds the run has been sent.
	proposed bool
}

func (f *flush) deliver(ctx context.Context) error {
	// Enrolling first means that whatever a crash leaves behind has a name that the index can tell.
	if f.writer == "" {
		if err := f.enrol(ctx); err != nil {
			return err
		}
	}
	number := f.flushes + 1
	name := flushName(f.writer, number)
	if err := f.upload(ctx, f.store, name); err != nil {
		return err
	}
	var enrolled, doubtful bool
	err := f.update(ctx, func(ix *index) bool {
		var w writer
		if w, enrolled = ix.Writers[f.writer]; !enrolled || w.Flushes >= number {
			doubtful = f.proposed
			return false
		}
		ix.Writers[f.writer] = writer{number, f.now().Unix()}
		ix.Runs = append(ix.Runs, run{Name: name, First: f.first, Last: f.last, Bytes: f.bytes})
		f.proposed = true
		return true
	})
	switch {
	case err != nil:
		return err
	case enrolled:
		f.flushes = number
		retry.Wake(f.flushed)
		return nil
	case doubtful:
		f.writer = ""
		return clicks.ErrAbandoned
	}
	// This node was quiet for so long that the others took it for dead.
	f.writer, f.chunks = "", f.all
	if err := f.store.DeleteClickRun(ctx, name); err != nil {
		return err
	}
	return f.deliver(ctx)
}

func (r *Rollups) enrol(ctx context.Context) error {
	name := newName()
	err := r.update(ctx, func(ix *index) bool {
		ix.Writers[name] = writer{Seen: r.now().Unix()}
		return true
	})
	if err == nil {
		r.writer, r.flushes = name, 0
	}
	return err
}

func newName() string { return rand.Text()[:16] }

// oldest returns the first hour that is still kept.
func (r *Rollups) oldest() hour {
	if r.retention == 0 {
		return 0
	}
	return hourOf(r.now().Add(-r.retention))
}
