package webhooks

import (
	"context"
	"errors"
	"time"

	"hopring/edge/internal/events"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

// readAhead is as many events as a worker holds in memory, beside those in flight.
const readAhead = 64

// These end an event that was to be sent again.
var (
	errUnwanted = errors.New("the event was erased, or its type is no longer asked for")
	errExpired  = errors.New("the event has left the feed")
)

// An item is a step through the feed, to cursor.
type item struct {
	cursor events.Cursor
	// event is nil for a step past others' events, or past a gap, where the feed has dropped some.
	event *wire.Event
	gap   bool
	read  time.Time
}

// recent is nil for an event that has waited so long that its owner may have been erased.
func (it *item) recent(now time.Time) *wire.Event {
	if now.Sub(it.read) > AttemptTime {
		return nil
	}
	return it.event
}

// inTurn bounds the workers that read the feed at once. An event wakes them all, and most then find it cached.
func (m *Manager) inTurn(ctx context.Context, read func() (events.Page, error)) (events.Page, error) {
	if err := m.reading.Acquire(ctx, 1); err != nil {
		return events.Page{}, err
	}
	defer m.reading.Release(1)
	return read()
}

// follow sends the steps from a cursor on, until ctx ends.
func (w *worker) follow(ctx context.Context, cursor events.Cursor, items chan<- item) {
	step := func(it item) {
		select {
		case items <- it:
			cursor = it.cursor
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		page, err := w.inTurn(ctx, func() (events.Page, error) { return w.cfg.Feed.Read(ctx, cursor, readAhead, w.hook.wants) })
		if gone, ok := errors.AsType[*events.GoneError](err); ok {
			step(item{cursor: gone.Resume, gap: true})
			continue
		}
		read := time.Now()
		for _, e := range page.Events {
			step(item{cursor: e.After, event: &e.Event, read: read})
		}
		if err == nil && page.Next != cursor {
			step(item{cursor: page.Next})
		}
		if err == nil && !page.More {
			err = w.cfg.Feed.Wait(ctx, cursor)
		}
		// Events go off when the last webhook is deleted, a moment before its worker ends.
		if err != nil && retry.Sleep(ctx, time.Second) {
			w.complain("cannot read the feed for a webhook", "webhook", w.hook.ID, "error", err)
		}
	}
}

func (w *worker) readAgain(ctx context.Context, p *pending) (*wire.Event, error) {
	// The feed drops its oldest events first, and hides erased ones only after the filter has seen them.
	kept := false
	page, err := w.inTurn(ctx, func() (events.Page, error) {
		return w.cfg.Feed.ReadBack(ctx, p.After, 1, func(string, wire.EventType) bool { kept = true; return true })
	})
	switch {
	case err != nil:
		return nil, err
	case !kept:
		return nil, errExpired
	case len(page.Events) == 0 || page.Events[0].ID != p.ID || !w.hook.asksFor(page.Events[0].Type):
		return nil, errUnwanted
	}
	return &page.Events[0].Event, nil
}
