package events

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"hopring/edge/internal/lease"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// pollEvery is how old the state may be by which a node's readers go.
	pollEvery = 250 * time.Millisecond
	// One read passes at most maxPagesRead, and takes no more events once it has maxReadBytes.
	maxPagesRead, maxReadBytes = 64, 4 << 20
	// A node keeps the pages that were read last, unless they are unusually large.
	cachedPages, maxCachedBytes = 32, 512 << 10
)

// A GoneError refuses a cursor after which events are missing.
type GoneError struct {
	// Resume is where the feed goes on.
	Resume Cursor
	// Missed is how many events lie between, or 0 if the cursor is of another feed, as after a restore.
	Missed int64
}

func (e *GoneError) Error() string {
	if e.Missed == 0 {
		return "the feed has begun anew since, as events were off for a time or the store was restored"
	}
	return "the events after it are no longer kept"
}

// An Event is one that a reader has asked for.
type Event struct {
	wire.Event
	// After is the place just after it.
	After Cursor
	// Bytes is its size as it is stored.
	Bytes int
}

// A Page is what one read has found. It may be short or empty although the feed has More.
type Page struct {
	Events []Event
	// Next is where to go on, which is also past what the reader has not asked for.
	Next Cursor
	More bool
	// End is the place after the latest event.
	End Cursor
}

// A Filter says which events a reader wants. A nil one wants all.
type Filter func(owner string, kind wire.EventType) bool

// reader is what all of a node's readers share.
type reader struct {
	reads singleflight.Group
	pages *lru.Cache[string, *storedPage]

	mu    sync.Mutex
	state state
	// asOf is when the read of the state began.
	asOf time.Time
	// moved is closed and replaced when the feed's end moves.
	moved chan struct{}
}

// A storedPage is the entries of one group, by their numbers. It has no end before its term does.
type storedPage struct {
	entries [pageEvents]*entry
	// end follows the last row that has been read.
	end   int64
	bytes int
}

func (r *reader) init() {
	r.pages, _ = lru.New[string, *storedPage](cachedPages) // fails only for a size below 1
	r.moved = make(chan struct{})
}

// learn takes a state that was the saved one at a time.
func (f *Feed) learn(s state, asOf time.Time) {
	r := &f.reader
	r.mu.Lock()
	if !asOf.Before(r.asOf) {
		if s.End != r.state.End {
			close(r.moved)
			r.moved = make(chan struct{})
		}
		r.state, r.asOf = s, asOf
	}
	r.mu.Unlock()
	f.firm.observe(s.Taken)
	f.loose.observe(s.Taken)
}

// A view is the feed as it was at some moment.
type view struct {
	state
	erased erasures
	moved  <-chan struct{}
}

// state returns a view that is no older than maxAge.
func (f *Feed) state(ctx context.Context, maxAge time.Duration) (view, error) {
	r, earliest := &f.reader, time.Now().Add(-maxAge)
	k, err := f.current(ctx)
	if err == nil && !k.On {
		err = ErrOff
	}
	for err == nil {
		r.mu.Lock()
		v, asOf := view{r.state.in(k.Epoch), k.erased, r.moved}, r.asOf
		r.mu.Unlock()
		if !asOf.Before(earliest) {
			return v, nil
		}
		err = f.share(ctx, &r.reads, func(ctx context.Context) error {
			began := time.Now()
			doc, err := f.core.ReadDocument(ctx, documentKind, leaseName)
			if err == nil {
				f.learn(lease.StateOf[state](doc), began)
			}
			return err
		})
	}
	return view{}, err
}

// Head is the place after the latest event. Like the reads, it fails with ErrOff while events are off.
func (f *Feed) Head(ctx context.Context) (Cursor, error) {
	v, err := f.state(ctx, 0)
	if err != nil {
		return Cursor{}, err
	}
	return v.cursor(v.End), nil
}

// Wait returns nil once a read from the cursor would get further, or be refused.
func (f *Feed) Wait(ctx context.Context, after Cursor) error {
	for {
		v, err := f.viewFor(ctx, after)
		if err != nil || after != v.cursor(v.End) && (!after.IsZero() || v.oldest(time.Now()) < v.End) {
			return err
		}
		if !retry.SleepUnless(ctx, pollEvery, v.moved) {
			return ctx.Err()
		}
	}
}

// viewFor reads the state again for a cursor that another node may have given out just now.
func (f *Feed) viewFor(ctx context.Context, c Cursor) (view, error) {
	v, err := f.state(ctx, pollEvery)
	if err == nil && !c.IsZero() && !v.has(c) {
		return f.state(ctx, 0)
	}
	return v, err
}

// Read returns up to limit of the events after a cursor, in order. It skips none but those that the filter
// refuses and those of erased owners, and fails with a *GoneError where it would have to.
func (f *Feed) Read(ctx context.Context, after Cursor, limit int, wants Filter) (Page, error) {
	v, err := f.viewFor(ctx, after)
	if err != nil {
		return Page{}, err
	}
	next := v.oldest(time.Now())
	switch {
	case after.IsZero():
	case after.next < v.First && after.term >= uint64(v.Epoch) || v.has(after) && after.next < next:
		return Page{}, &GoneError{v.cursor(next), next - after.next}
	case !v.has(after):
		return Page{}, &GoneError{Resume: v.cursor(next)}
	default:
		next = after.next
	}
	w := walk{Feed: f, view: v, wants: wants, limit: limit}
	for began := next; next < v.End && !w.full(); next++ {
		e, err := w.at(ctx, next)
		if err != nil {
			return Page{}, err
		}
		if e == nil && after.IsZero() && next == began {
			began++
			continue
		} else if e == nil && next == began {
			resume := w.afterGap(next)
			return Page{}, &GoneError{v.cursor(resume), resume - next}
		} else if e == nil {
			break // the next read tells of it
		}
		if err := w.take(next, e); err != nil {
			return Page{}, err
		}
	}
	return Page{Events: w.events, Next: v.cursor(next), More: next < v.End, End: v.cursor(v.End)}, nil
}

// ReadBack returns up to limit of the events before a cursor, the latest first. The zero Cursor is the end.
func (f *Feed) ReadBack(ctx context.Context, before Cursor, limit int, wants Filter) (Page, error) {
	v, err := f.viewFor(ctx, before)
	if err != nil {
		return Page{}, err
	}
	next, oldest := v.End, v.oldest(time.Now())
	if !before.IsZero() {
		if next = oldest; v.has(before) {
			next = max(before.next, oldest)
		}
	}
	w := walk{Feed: f, view: v, wants: wants, limit: limit}
	for ; next > oldest && !w.full(); next-- {
		e, err := w.at(ctx, next-1)
		if err == nil && e != nil {
			err = w.take(next-1, e)
		}
		if err != nil {
			return Page{}, err
		}
	}
	return Page{Events: w.events, Next: v.cursor(next), More: next > oldest, End: v.cursor(v.End)}, nil
}

// A walk is one read's way through the pages.
type walk struct {
	*Feed
	view  view
	wants Filter
	limit int

	// page has the events from from up to to.
	page         *storedPage
	from, to     int64
	pages, bytes int
	events       []Event
}

func (w *walk) full() bool {
	return len(w.events) >= w.limit || w.pages > maxPagesRead || w.bytes > maxReadBytes
}

// at returns nil for an event that the store has lost, as to a clock that is far ahead.
func (w *walk) at(ctx context.Context, event int64) (_ *entry, err error) {
	if event < w.from || event >= w.to {
		t, end := w.view.termOf(event)
		start := event - event%pageEvents
		w.from, w.to = max(start, t.First), min(start+pageEvents, end)
		if w.page, err = w.readPage(ctx, t.group(event), w.from, w.to); err != nil {
			return nil, err
		}
		w.pages++
	}
	return w.page.entries[event%pageEvents], nil
}

func (w *walk) afterGap(event int64) int64 {
	for event < w.to && w.page.entries[event%pageEvents] == nil {
		event++
	}
	return event
}

func (w *walk) take(event int64, e *entry) error {
	if w.wants != nil && !w.wants(e.Owner, e.Type) || w.view.erased.hide(e) {
		return nil
	}
	told := Event{Event: wire.Event{ID: e.ID, Type: e.Type, Timestamp: time.UnixMilli(e.At).UTC()}, After: w.view.cursor(event + 1), Bytes: e.size()}
	var link store.Link
	err := json.Unmarshal(e.Link, &link, encoding)
	told.Data.Link = w.cfg.Show(link)
	if err == nil && e.Extra != nil {
		err = json.Unmarshal(e.Extra, &told.Data)
	}
	if err != nil {
		return fmt.Errorf("event %s is damaged: %w", e.ID, err)
	}
	w.events, w.bytes = append(w.events, told), w.bytes+told.Bytes
	return nil
}

// readPage shares its read, as an event wakes every reader at once.
func (f *Feed) readPage(ctx context.Context, group string, from, to int64) (*storedPage, error) {
	page, err := shared(ctx, &f.reader.reads, fmt.Sprint(group, " ", to), func() (any, error) { return f.loadPage(f.life, group, from, to) })
	if err != nil {
		return nil, err
	}
	return page.(*storedPage), nil
}

// loadPage reads only the rows that the cache lacks. A damaged row counts as lost.
func (f *Feed) loadPage(ctx context.Context, group string, from, to int64) (*storedPage, error) {
	page := storedPage{end: from}
	if cached, ok := f.reader.pages.Get(group); ok && cached.end >= to {
		return cached, nil
	} else if ok {
		page = *cached
	}
	items, err := f.core.Items(ctx, group, fromRow(page.end), int(to-page.end))
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		first := rowNumber(item.Key)
		if first < page.end || first >= to {
			continue // it is not in the feed yet, and may never be
		}
		entries, _ := unpackRow(item.Data)
		page.end = first + int64(copy(page.entries[first%pageEvents:], entries))
		for _, e := range entries {
			page.bytes += e.size()
		}
	}
	if page.bytes <= maxCachedBytes {
		f.reader.pages.Add(group, &page)
	}
	return &page, nil
}
