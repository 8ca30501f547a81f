// Package events keeps the feed: one ordered log of what happens to links, in the store's archive.
//
// A node puts each change in an outbox of its own before it acknowledges it (rule 31). A conditional
// write goes there first, as an intent, so that no crash or repeat can lose it. A generated link goes
// there after its write, which nothing can refuse. One node of all regions, under a lease, checks the
// intents against the links' rows and appends the outboxes to the feed. The lease's state holds both
// the feed's end and its place in each outbox, so one conditional write moves them together.
//
// Nothing is ordered by a clock, so a row that turns up days late is appended then. Only lifetimes
// are on the clock, and those are days.
package events

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core"
	"hopring/internal/fair"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

// The defaults of Config.
const (
	DefaultRetention = 7 * 24 * time.Hour
	DefaultMax       = 10_000_000
	DefaultClicks    = time.Minute
)

const (
	// watchEvery is how often a node looks after its outboxes and the settings, while events are on.
	watchEvery = 5 * time.Second
	// closeTimeout is what a drain allows for the last counts of clicks.
	closeTimeout = 5 * time.Second
)

// ErrOff means that no feed is being kept.
var ErrOff = errors.New("events are off: start a node with --events, or add a webhook")

// Config is what a Feed works with.
type Config struct {
	Core *core.Core
	Log  *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Flag is serve --events.
	Flag     bool
	ReadOnly bool
	// Alone says that the store has no other node.
	Alone bool
	// The feed has the events of at least Retention, and at most Max of them.
	Retention time.Duration
	Max       int64
	// Clicks is how often link.clicks is told. If it is negative, it never is.
	Clicks time.Duration
	// Allow refuses to turn events on while a member of the ring would leave its changes out.
	Allow func(context.Context) error
	// Show gives a link as the API does.
	Show func(store.Link) wire.Link
}

// A Feed is one node's part in the feed. While events are off it has no goroutine, and reaches no store.
type Feed struct {
	cfg  Config
	core *core.Core

	settings settingsCache
	// firm is for what needs a majority anyway, and loose for generated links, which must not wait behind that.
	firm, loose *outbox
	reader      reader
	clicks      clickTally
	metrics     *metrics

	// supervising is set while supervise runs, and changed wakes it.
	supervising atomic.Bool
	changed     chan struct{}
	// written wakes this node's sequencer.
	written chan struct{}

	life    context.Context
	stop    context.CancelFunc
	mu      sync.Mutex // keeps work from starting after Close
	running sync.WaitGroup
}

// Start attaches a feed to a core that has started, and looks whether events are on. It must be closed
// before the core is.
func Start(ctx context.Context, cfg Config) *Feed {
	cfg.Retention, cfg.Max, cfg.Clicks = cmp.Or(cfg.Retention, DefaultRetention), cmp.Or(cfg.Max, DefaultMax), cmp.Or(cfg.Clicks, DefaultClicks)
	f := &Feed{cfg: cfg, core: cfg.Core, changed: make(chan struct{}, 1), written: make(chan struct{}, 1)}
	f.life, f.stop = context.WithCancel(context.Background())
	f.firm, f.loose = newOutbox(f, f.core.PutItem), newOutbox(f, f.core.PutItemAnyhow)
	f.metrics = newMetrics(f)
	f.reader.init()
	f.clicks.telling = make(chan struct{}, 1)
	f.settings.known.Store(new(known))
	if !f.core.HasArchive() {
		return f
	}
	f.core.LogChanges(f)
	f.core.OnDocument(f.hear)
	f.settings.heard.Add(1)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if k, err := f.current(ctx); err != nil || k.On {
		f.wake()
	}
	return f
}

// Close ends all work. It is for after the node's last request.
func (f *Feed) Close() {
	ctx, cancel := context.WithTimeout(f.life, closeTimeout)
	defer cancel()
	f.tellClicks(ctx)
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.running.Wait()
}

// background runs work until it ends or the feed is closed.
func (f *Feed) background(work func(context.Context)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() == nil {
		f.running.Add(1)
		f.core.InBackground(func(context.Context) {
			defer f.running.Done()
			work(f.life)
		})
	}
}

// inTurns runs n reads of links with the share that a user's batch has, so that they yield to visitors
// and leave most of the store to writers. It stops at the first failure.
func (f *Feed) inTurns(ctx context.Context, client string, n int, read func(ctx context.Context, i int) error) error {
	reads, ctx := errgroup.WithContext(fair.As(ctx, fair.Client{ID: client}))
	for i := range n {
		turn, leave, err := f.core.Turn(ctx)
		if err != nil {
			return cmp.Or(reads.Wait(), err)
		}
		reads.Go(func() error {
			defer leave()
			return read(turn, i)
		})
	}
	return reads.Wait()
}

// outboxLife covers a region that is cut off for days, however short the retention.
func (f *Feed) outboxLife() time.Duration { return max(f.cfg.Retention, DefaultRetention) }

// wake has supervise look at the settings, and starts it if need be.
func (f *Feed) wake() {
	if retry.Wake(f.changed); f.supervising.CompareAndSwap(false, true) {
		f.background(f.supervise)
	}
}

// supervise runs for as long as events are on, or may be.
func (f *Feed) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		switch k, err := f.current(ctx); {
		case err != nil:
			retry.Sleep(ctx, time.Second)
		case k.On && !f.cfg.ReadOnly:
			f.work(ctx, k.Epoch)
		default:
			if f.supervising.Store(false); f.settings.known.Load() != k || f.settings.stale() {
				f.wake()
			}
			return
		}
	}
}

// work returns once the epoch is over.
func (f *Feed) work(ctx context.Context, epoch int64) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	jobs.Go(func() { f.sequence(ctx, epoch) })
	jobs.Go(func() {
		for f.cfg.Clicks > 0 && retry.Sleep(ctx, f.cfg.Clicks) {
			f.tellClicks(ctx)
		}
	})
	for retry.SleepUnless(ctx, watchEvery, f.changed) {
		k, err := f.current(ctx)
		if err == nil && (!k.On || k.Epoch != epoch) {
			return
		} else if err == nil {
			// A node that starts reads settings whose writer may have died before others heard of them (rule 9).
			if k.doc.Version > f.settings.announced.Load() {
				_ = f.announce(ctx, k.doc) // the next look tries again
			}
			f.dropLapsedFlag(ctx, k)
		}
		f.watchOutboxes(ctx)
	}
}
