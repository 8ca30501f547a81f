package blocked

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/time/rate"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/events"
	"hopring/edge/internal/lease"
	"hopring/internal/fair"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

// A Teller emits link.blocked for the links of newly blocked hosts. The write that blocks a host also
// marks it as untold, and the mark goes only after its last event, so no crash loses one. Any node
// that sees such a mark offers to do the work, under a lease that keeps the place.
type Teller struct {
	Core *core.Core
	Feed Feed
	Log  *slog.Logger
	// Alone says that the store has no other node.
	Alone bool
	// Indexed is as for a Finder's step, and Why describes a link as the API does.
	Indexed func(context.Context) bool
	Why     func(store.Link) *wire.Blocked

	lease   *lease.Lease[progress]
	running atomic.Bool
}

// Feed is the part of events.Feed that a Teller uses.
type Feed interface {
	On() bool
	Emit(ctx context.Context, news ...events.News) error
}

// progress is a place among the links of the entries whose checksum is Round.
type progress struct {
	Round uint64 `json:"round"`
	Place Place  `json:"place"`
}

// Start leaves no goroutine while nothing is untold.
func (t *Teller) Start() {
	t.lease = lease.New[progress](t.Core, "blocklist", "events")
	if t.Alone {
		t.lease.Alone()
	}
	t.Core.OnDocument(func(store.Document) { t.wake() })
	t.wake()
}

func (t *Teller) wake() {
	if t.Core.Stops().HasUntold() && t.running.CompareAndSwap(false, true) {
		t.Core.InBackground(t.run)
	}
}

func (t *Teller) run(ctx context.Context) {
	ctx = fair.As(ctx, fair.Client{ID: "blocklist"})
	complain := rate.Sometimes{Interval: time.Minute}
	for range (retry.Backoff{First: lease.Poll, Max: lease.Poll, Jitter: 0.25}).Attempts(ctx) {
		if !t.Core.Stops().HasUntold() {
			t.running.Store(false)
			t.wake() // for a mark that came just now
			return
		}
		err := t.lease.Take(ctx, nil)
		if err == nil {
			err = t.lease.Hold(ctx, t.tell)
		}
		if err != nil && !errors.Is(err, lease.ErrHeld) && ctx.Err() == nil {
			complain.Do(func() { t.Log.Warn("the events of blocked links have to wait", "error", err) })
		}
	}
}

func (t *Teller) tell(ctx context.Context) error {
	// The last holder may have finished a moment ago.
	if err := t.Core.Sync(); err != nil {
		return err
	}
	untold, round := map[string]stops.Entry{}, uint64(0)
	for e := range t.Core.Stops().All(stops.Hosts) {
		if e.Tell {
			untold[e.Name] = e
			round += xxhash.Sum64String(occasion(e))
		}
	}
	var at Place
	t.lease.With(func(p *progress) {
		if p.Round == round {
			at = p.Place
		}
	})
	// Until every node knows of a block, one may yet make a link to the host.
	t.Core.AwaitOthers(ctx)
	finder := NewFinder(t.Core, slices.Collect(maps.Keys(untold)))
	for !at.Done && t.Feed.On() {
		links, next, err := finder.Step(ctx, at, t.Indexed(ctx))
		if err != nil {
			return err
		}
		var news []events.News
		for _, link := range links {
			if why := t.Why(link); why != nil {
				news = append(news, events.News{
					Type: wire.LinkBlocked, Link: link, Occasion: occasion(untold[finder.HostOf(link)]), Extra: map[string]any{"blocked": why},
				})
			}
		}
		if err := errors.Join(t.Feed.Emit(ctx, news...), ctx.Err()); err != nil {
			return err
		}
		at = next
		t.lease.With(func(p *progress) { *p = progress{round, at} })
	}
	_, err := t.Core.ChangeStops(ctx, stops.Change{Table: stops.Hosts, Told: slices.Collect(maps.Values(untold))})
	return err
}

// occasion differs when a host is unblocked and blocked again.
func occasion(e stops.Entry) string { return fmt.Sprint(e.Name, " ", e.Version, " ", e.At.UnixMilli()) }
