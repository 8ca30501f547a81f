package events

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// outboxesGroup has an item for each outbox, with the number of its rows. The last may be missing.
	outboxesGroup = "events/outboxes"
	// outboxPageRows lie in one group, which is deleted whole and never read again, so no read meets a tombstone.
	outboxPageRows = 64
	rowEntries     = 512
	// linger is how long a row that nobody waits for stays open.
	linger = 100 * time.Millisecond
	// Beyond crowdedBytes in memory a batch waits for its rows, and beyond maxQueuedBytes writes are refused.
	crowdedBytes, maxQueuedBytes = 4 << 20, 32 << 20
)

func outboxGroup(name string, row int64) string {
	return fmt.Sprintf("events/outbox/%s/%d", name, row/outboxPageRows)
}

// An outbox is a run of rows that one process writes, one at a time and without gaps. It needs no rival's
// consent, so a region that is cut off can go on with it.
type outbox struct {
	feed    *Feed
	putItem func(context.Context, store.Item) error
	hurry   chan struct{}

	mu sync.Mutex
	// queue has the rows that are not stored yet. A goroutine is at work while there are any.
	queue  []*outboxRow
	queued int // bytes
	// rejected is closed and replaced each time that the store refuses a row, as on a full disk.
	rejected chan struct{}
	name     string
	// rows have been stored under the name, the last of them at wrote.
	rows  int64
	wrote time.Time
	// watched is a row that the feed had not taken at the last look, and since is when it was stored.
	watched int64
	since   time.Time
}

type outboxRow struct {
	outbox *outbox
	lines  []byte
	// needed counts the entries, less the intents whose writes have been given up.
	entries, needed int
	wanted, sealed  bool
	stored          chan struct{}
}

func newOutbox(f *Feed, putItem func(context.Context, store.Item) error) *outbox {
	return &outbox{feed: f, putItem: putItem, hurry: make(chan struct{}, 1), rejected: make(chan struct{})}
}

// put returns once an entry is stored.
func (o *outbox) put(ctx context.Context, e entry) error {
	row, _, err := o.add(e)
	if err != nil {
		return err
	}
	if err = row.wait(ctx); err != nil && e.Nonce != 0 {
		o.mu.Lock()
		row.needed--
		o.mu.Unlock()
	}
	return err
}

func (o *outbox) add(e entry) (_ *outboxRow, crowded bool, _ error) {
	line, err := e.line()
	if err != nil {
		return nil, false, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued > maxQueuedBytes {
		return nil, false, core.ErrBusy
	}
	last := len(o.queue) - 1
	if last < 0 {
		o.feed.background(o.drain)
	}
	if last < 0 || o.queue[last].sealed || o.queue[last].entries == rowEntries || len(o.queue[last].lines)+len(line) > rowBytes {
		o.queue = append(o.queue, &outboxRow{outbox: o, stored: make(chan struct{})})
		retry.Wake(o.hurry)
	}
	row := o.queue[len(o.queue)-1]
	row.lines, row.entries, row.needed = append(row.lines, line...), row.entries+1, row.needed+1
	o.queued += len(line)
	return row, o.queued > crowdedBytes, nil
}

func (r *outboxRow) wait(ctx context.Context) error {
	r.outbox.mu.Lock()
	rejected := r.outbox.rejected
	r.wanted = true
	r.outbox.mu.Unlock()
	retry.Wake(r.outbox.hurry)
	ctx, cancel := context.WithTimeout(ctx, emitTimeout)
	defer cancel()
	var err error
	select {
	case <-r.stored:
	case <-rejected:
		err = store.ErrRejected
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case <-r.stored:
		return nil
	default:
		return fmt.Errorf("writing to the outbox of events: %w", err)
	}
}

func (o *outbox) drain(ctx context.Context) {
	for more := true; more && ctx.Err() == nil; {
		for until := time.Now().Add(linger); !o.due() && time.Now().Before(until) && ctx.Err() == nil; {
			retry.SleepUnless(ctx, time.Until(until), o.hurry)
		}
		o.mu.Lock()
		row := o.queue[0]
		needed := row.needed > 0
		row.sealed = true
		o.mu.Unlock()
		if needed && o.store(ctx, packRow(row.lines)) {
			close(row.stored)
			retry.Wake(o.feed.written)
		}
		o.mu.Lock()
		o.queue[0], o.queue, o.queued = nil, o.queue[1:], o.queued-len(row.lines)
		row.lines, more = nil, len(o.queue) > 0
		o.mu.Unlock()
	}
}

func (o *outbox) due() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queue) > 1 || o.queue[0].wanted
}

// store repeats a row until it is stored or ctx ends, since a later one would lie beyond a gap.
func (o *outbox) store(ctx context.Context, data []byte) bool {
	for range (retry.Backoff{First: 10 * time.Millisecond, Max: 250 * time.Millisecond, Jitter: 0.5}).Attempts(ctx) {
		name, n := o.next()
		until := time.Now().Add(o.feed.outboxLife())
		var writes errgroup.Group
		writes.Go(func() error {
			return o.putItem(ctx, store.Item{Group: outboxGroup(name, n), Key: rowKey(n), Data: data, Until: until})
		})
		writes.Go(func() error {
			return o.putItem(ctx, store.Item{Group: outboxesGroup, Key: name, Data: strconv.AppendInt(nil, n+1, 10), Until: until})
		})
		err := writes.Wait()
		o.mu.Lock()
		if err == nil {
			if o.rows, o.wrote = n+1, time.Now(); o.since.IsZero() {
				o.watched, o.since = n, o.wrote
			}
		} else if errors.Is(err, store.ErrRejected) {
			close(o.rejected)
			o.rejected = make(chan struct{})
		}
		o.mu.Unlock()
		if err == nil {
			return true
		}
	}
	return false
}

// next begins a new run before the sequencer could forget its place in the old one.
func (o *outbox) next() (name string, row int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.name == "" || time.Since(o.wrote.Round(0)) > DefaultRetention/2 {
		o.name, o.rows, o.wrote, o.since = rand.Text()[:11], 0, time.Now(), time.Time{}
	}
	return o.name, o.rows
}

// waited is about how long the feed has left a stored row of this outbox untaken.
func (o *outbox) waited() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.since.IsZero() {
		return 0
	}
	return time.Since(o.since)
}

// observe takes how many rows of each outbox are in the feed.
func (o *outbox) observe(taken map[string]int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if n := taken[o.name]; n >= o.rows {
		o.since = time.Time{}
	} else if n > o.watched {
		o.watched, o.since = o.rows-1, o.wrote
	}
}

// watchOutboxes lets every node notice a stall, also one in which nobody has the lease.
func (f *Feed) watchOutboxes(ctx context.Context) {
	if f.firm.waited()+f.loose.waited() > 0 {
		_, _ = f.state(ctx, time.Second) // which tells the outboxes; while it fails, their waits grow
	}
}
