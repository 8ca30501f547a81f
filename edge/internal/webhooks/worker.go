package webhooks

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"hopring/edge/internal/events"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

const (
	// saveEvery bounds the repeats after a crash. A cursor that has only passed others' events can wait longer.
	saveEvery, idleSaveEvery = time.Second, time.Minute
	lastSaveTime             = 2 * time.Second
)

// These pause a webhook, and are shown as the reason.
var (
	errGone    = errors.New("the receiver answered 410, which asks for no more")
	errRevoked = errors.New("the key or sign-in that made it or last resumed it has ended")
)

// A worker delivers to one revision of one webhook.
type worker struct {
	*Manager
	hook   Hook
	target target
	cancel func()
	done   chan struct{}
	// pause ends the work, and has the webhook paused for a reason.
	pause  func(error)
	landed chan struct{}

	mu      sync.Mutex
	backlog backlog
	// attempts have yet to be saved, and news is set if anything has but the cursor.
	attempts []wire.Attempt
	news     bool
}

func (m *Manager) newWorker(h Hook) *worker {
	return &worker{Manager: m, hook: h, done: make(chan struct{}), landed: make(chan struct{}, 1)}
}

func (w *worker) start(ctx context.Context) {
	ctx, w.cancel = context.WithCancel(ctx)
	go func() {
		defer close(w.done)
		if reason := w.run(ctx); errors.Is(reason, errGone) || errors.Is(reason, errRevoked) {
			w.storePause(ctx, reason)
		}
	}()
}

func (w *worker) run(ctx context.Context) (reason error) {
	ctx, w.pause = context.WithCancelCause(ctx)
	defer w.pause(nil)
	if !w.load(ctx) {
		return nil
	}
	var helpers sync.WaitGroup
	items, cursor := make(chan item), w.backlog.Cursor
	helpers.Go(func() { w.follow(ctx, cursor, items) })
	helpers.Go(func() { w.keepSaving(ctx, cursor) })
	w.dispatch(ctx, items, &helpers)
	helpers.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTime)
	defer cancel()
	w.save(last)
	return context.Cause(ctx)
}

func (w *worker) load(ctx context.Context) bool {
	w.target, _ = w.open(w.hook)
	for range storeRetries.Attempts(ctx) {
		p, err := w.readProgress(ctx, w.hook)
		if err != nil {
			continue
		}
		if p.Revision != w.hook.Revision {
			p.Backlog.forgive()
		}
		w.mu.Lock()
		w.backlog = p.Backlog
		w.mu.Unlock()
		return true
	}
	return false
}

func (w *worker) storePause(ctx context.Context, reason error) {
	w.cfg.Log.Warn("pausing a webhook", "webhook", w.hook.ID, "reason", reason)
	for range storeRetries.Attempts(ctx) {
		_, err := w.changeOne(ctx, w.hook, func(h *Hook) error {
			if h.Revision != w.hook.Revision {
				return errUnchanged
			}
			h.Revision, h.Paused, h.Reason = h.Revision+1, true, reason.Error()
			return nil
		})
		if err == nil || wire.StatusOf(err) == http.StatusNotFound {
			return
		}
	}
}

// dispatch launches attempts until ctx ends. It holds the feed's next item until the backlog takes it.
func (w *worker) dispatch(ctx context.Context, items <-chan item, flying *sync.WaitGroup) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for next := (*item)(nil); ; {
		w.mu.Lock()
		now := time.Now()
		next = w.advance(ctx, next, now, flying)
		timer.Reset(w.backlog.nextChange(now, now.Add(time.Minute)).Sub(now))
		w.mu.Unlock()

		more := items
		if next != nil {
			more = nil
		}
		select {
		case it := <-more:
			next = &it
		case <-w.landed:
		case <-timer.C:
		case <-ctx.Done():
			return
		}
	}
}

// advance does all that can be done now, and returns next unless that was taken.
func (w *worker) advance(ctx context.Context, next *item, now time.Time, flying *sync.WaitGroup) *item {
	b := &w.backlog
	w.drop(b.dropOld(now), now)
	fresh := w.sift(next, now)
	if fresh == nil {
		next = nil
	}
	for {
		p := b.choose(fresh, now)
		if p == nil || ctx.Err() != nil || b.flying > 0 && !w.spare.take(w.hook.Owner) {
			return next
		}
		var e *wire.Event
		if p == fresh {
			e, b.Cursor, next, fresh = next.recent(now), next.cursor, nil, nil
		}
		b.launch(p, now)
		flying.Go(func() {
			o, err := w.attempt(ctx, p, e)
			w.settle(p, o, err)
		})
	}
}

// sift returns an item's event as one to send, or else moves the cursor past it.
func (w *worker) sift(it *item, now time.Time) *pending {
	switch {
	case it == nil:
		return nil
	case it.gap:
		w.counts.gaps.Inc()
		w.lose(now)
	case it.event != nil:
		fresh := &pending{ID: it.event.ID, After: it.cursor, At: it.event.Timestamp}
		if !w.backlog.tooOld(fresh, now) {
			return fresh
		}
		w.drop(1, now)
	}
	w.backlog.Cursor = it.cursor
	return nil
}

func (w *worker) drop(count int, now time.Time) {
	if count > 0 {
		w.backlog.Dropped += int64(count)
		w.counts.dropped.Add(float64(count))
		w.lose(now)
	}
}

func (w *worker) lose(now time.Time) {
	w.backlog.LostAt, w.news = now.UTC(), true
	w.complain("a webhook is too far behind, and loses events", "webhook", w.hook.ID)
}

// attempt sends e, or if that is nil the event that p names. An error is no fault of the receiver's.
func (w *worker) attempt(ctx context.Context, p *pending, e *wire.Event) (o outcome, err error) {
	if err := w.pace.wait(ctx); err != nil {
		return o, err
	}
	if err := w.checkGrant(ctx); err != nil {
		return o, err
	}
	if e == nil {
		if e, err = w.readAgain(ctx, p); err != nil {
			return o, err
		}
	}
	if o = w.send(ctx, w.target, e.ID, e.Type, e); o.Status == http.StatusGone {
		w.pause(errGone)
	} else if o.Status == 0 {
		err = ctx.Err()
	}
	return o, err
}

func (w *worker) checkGrant(ctx context.Context) error {
	stands, err := w.cfg.Stands(ctx, w.hook.Grant)
	if err == nil && !stands {
		w.pause(errRevoked)
		return errRevoked
	}
	return err
}

func (w *worker) settle(p *pending, o outcome, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b, now := &w.backlog, time.Now()
	if b.flying > 1 {
		w.spare.release(w.hook.Owner)
	}
	switch o.Number = p.Tries + 1; {
	case errors.Is(err, errUnwanted):
		b.finish(p)
	case errors.Is(err, errExpired):
		b.finish(p)
		w.drop(1, now)
	case err != nil:
		b.land(p, now.Add(time.Second))
	case o.Error == "":
		b.succeed(p)
		w.counts.delivered.Inc()
	default:
		b.fail(p, o.retryAfter, now)
		w.counts.failed.Inc()
	}
	if w.news = true; err == nil {
		w.note(o.Attempt)
	}
	retry.Wake(w.landed)
}

func (w *worker) note(attempts ...wire.Attempt) {
	if w.attempts = append(w.attempts, attempts...); len(w.attempts) > 8*keptAttempts {
		w.attempts = latest(w.attempts)
	}
}

// keepSaving also looks at the grant, so that an idle webhook shows its end.
func (w *worker) keepSaving(ctx context.Context, saved events.Cursor) {
	for looked := time.Now(); retry.Sleep(ctx, saveEvery); {
		w.mu.Lock()
		due, cursor := w.news, w.backlog.Cursor
		w.mu.Unlock()
		if time.Since(looked) > idleSaveEvery {
			looked, due = time.Now(), due || cursor != saved
			_ = w.checkGrant(ctx) // the next attempt asks again
		}
		if due && w.saves.Wait(ctx) == nil {
			w.save(ctx)
			saved = cursor
		}
	}
}

func (w *worker) save(ctx context.Context) {
	w.mu.Lock()
	b, attempts := w.backlog, w.attempts
	b.Pending, w.attempts, w.news = nil, nil, false
	for _, p := range w.backlog.Pending {
		b.Pending = append(b.Pending, new(*p))
	}
	w.mu.Unlock()

	if err := w.saveIfCurrent(ctx, &b, attempts); err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) {
			w.complain("cannot save a webhook's progress, so it may get repeats", "webhook", w.hook.ID, "error", err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.news = true
		w.note(attempts...)
	}
}

// saveIfCurrent keeps the backlog unless the URL or the types have been edited. A worker hears of that late, and
// may have passed events that are owed under the edit. The next one meets them again, from the last save on.
func (w *worker) saveIfCurrent(ctx context.Context, b *backlog, attempts []wire.Attempt) error {
	h, err := w.Get(ctx, w.hook.ID)
	if wire.StatusOf(err) == http.StatusNotFound {
		return nil
	} else if err != nil {
		return err
	}
	if t, _ := w.open(h); t.URL != w.target.URL || !slices.Equal(h.Events, w.hook.Events) {
		b = nil
	}
	return w.saveProgress(ctx, w.hook, b, attempts)
}
