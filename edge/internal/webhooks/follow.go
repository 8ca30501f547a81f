package webhooks

import (
	"context"
	"errors"
	"time"

	"hopring/edge/internal/events"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

// A worker holds at most readAhead events in memory, beside those in flight, and without a slot only ownBytes.
const readAhead, ownBytes = 64, 128 << 10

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

// A follower sends a worker the steps through the feed.
type follower struct {
	*worker
	items  chan<- item
	cursor events.Cursor
	// stalled is set while the receiver is too slow to use what is read ahead.
	stalled bool
}

// follow sends the steps from a cursor on, until ctx ends.
func (w *worker) follow(ctx context.Context, cursor events.Cursor, items chan<- item) {
	f := follower{worker: w, items: items, cursor: cursor}
	for ctx.Err() == nil {
		// Events go off when the last webhook is deleted, a moment before its worker ends.
		if err := f.readOn(ctx); err != nil && retry.Sleep(ctx, time.Second) {
			w.complain("cannot read the feed for a webhook", "webhook", w.hook.ID, "error", err)
		}
	}
}

// readOn sends the steps of one read, and waits if there are no more.
func (f *follower) readOn(ctx context.Context) error {
	limit := readAhead
	if f.stalled {
		limit = 1
	}
	page, err := f.inTurn(ctx, func() (events.Page, error) { return f.cfg.Feed.Read(ctx, f.cursor, limit, f.hook.wants) })
	if gone, ok := errors.AsType[*events.GoneError](err); ok {
		f.step(ctx, item{cursor: gone.Resume, gap: true})
		return nil
	}
	if err != nil || !f.offer(ctx, page.Events) {
		return err
	}
	if page.Next != f.cursor {
		f.step(ctx, item{cursor: page.Next})
	}
	if page.More {
		return nil
	}
	return f.cfg.Feed.Wait(ctx, f.cursor)
}

// offer reports whether it has sent all that was found. It holds more than ownBytes only with a slot, and
// gives that up when the events are no longer recent, so that a dead receiver keeps none.
func (f *follower) offer(ctx context.Context, found []events.Event) bool {
	defer clear(found) // the page outlives this call
	kept, read := ownShare(found), time.Now()
	if kept < len(found) && f.large.take(f.hook.Owner) {
		defer f.large.release(f.hook.Owner)
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, AttemptTime)
		defer cancel()
		kept = len(found)
	}
	clear(found[kept:])
	for _, e := range found[:kept] {
		if f.stalled = !f.step(ctx, item{cursor: e.After, event: &e.Event, read: read}); f.stalled {
			return false
		}
	}
	return kept == len(found)
}

// ownShare is how many events fit ownBytes. The first always does.
func ownShare(found []events.Event) int {
	bytes := 0
	for i, e := range found {
		if bytes += e.Bytes; bytes > ownBytes && i > 0 {
			return i
		}
	}
	return len(found)
}

func (f *follower) step(ctx context.Context, it item) bool {
	select {
	case f.items <- it:
		f.cursor = it.cursor
		return true
	case <-ctx.Done():
		return false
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
