package events

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"hopring/edge/internal/lease"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// leastPause lies between rounds, so that many events share one conditional write.
	// It is busyPause while the node has other work.
	leastPause, busyPause = 100 * time.Millisecond, 400 * time.Millisecond
	// An undecided intent holds its outbox up for intentPatience, which keeps events in order. It is then
	// a doubt, and is checked less and less often. One that is leastDoubt old may be given up for a newer one.
	intentPatience, leastDoubt, slowestCheck = time.Second, time.Minute, 10 * time.Minute
	// termsKept divide the retention. An event outlasts that by at most one of them.
	termsKept = 24
	// recentIDs are enough to drop what a client's prompt repeat tells again.
	recentIDs = 1 << 15
	// sweepPages bounds the pages that one round drops.
	sweepPages = 64
	rowWrites  = 4
)

// A sequencer is one holder's work on the feed.
type sequencer struct {
	*Feed
	lease *lease.Lease[state]
	saved state
	// term is the ID of the last term if this holder began it. No other holder adds to one.
	term    uint64
	streams map[string]*stream
	doubts  []*pendingRow
	// recent has the ids that were appended last, in two generations.
	recent   [2]map[string]bool
	complain rate.Sometimes
}

// sequence takes turns with the other nodes until ctx ends.
func (f *Feed) sequence(ctx context.Context, epoch int64) {
	held := lease.New[state](f.core, documentKind, leaseName)
	if f.cfg.Alone {
		held.Alone()
	}
	held.Run(ctx, f.cfg.Log, func(ctx context.Context) error {
		q := &sequencer{Feed: f, lease: held, streams: map[string]*stream{}, recent: [2]map[string]bool{{}, {}}}
		q.complain.Interval = time.Minute
		held.With(func(s *state) { q.saved = s.in(epoch) })
		defer q.report(nil)
		err := q.resume(ctx)
		for err == nil && ctx.Err() == nil {
			began, more := time.Now(), false
			if more, err = q.round(ctx); err == nil && !more {
				f.pause(ctx, time.Since(began))
			}
		}
		return cmp.Or(err, ctx.Err())
	})
}

// pause is longer after a slow round, unless this node has written a row.
func (f *Feed) pause(ctx context.Context, round time.Duration) {
	least := leastPause
	if f.core.Busy() {
		least = busyPause
	}
	retry.Sleep(ctx, least)
	retry.SleepUnless(ctx, max(pollEvery, min(2*round, time.Second))-least, f.written)
}

// resume takes up the last holder's places and doubts.
func (q *sequencer) resume(ctx context.Context) error {
	for name, taken := range q.saved.Taken {
		q.streams[name] = &stream{name: name, next: taken, idle: time.Now()}
	}
	for _, d := range q.saved.Doubts {
		items, err := q.core.Items(ctx, outboxGroup(d.Outbox, d.Row), fromRow(d.Row), 1)
		if err != nil {
			return err
		} else if len(items) == 0 || rowNumber(items[0].Key) != d.Row {
			continue // it has expired
		}
		row := q.unpack(d.Outbox, items[0])
		for i := range row.entries {
			if !slices.Contains(d.Entries, i) {
				row.entries[i] = nil
			}
		}
		q.doubts = append(q.doubts, row)
	}
	return nil
}

// round appends what it can. A read that fails only leaves its work to the next round, and more is set if
// that should follow at once.
func (q *sequencer) round(ctx context.Context) (more bool, _ error) {
	failure := q.survey(ctx)
	if failure == nil {
		more, failure = q.collect(ctx)
	}
	if failure = cmp.Or(q.verify(ctx, q.due()), failure); failure != nil && ctx.Err() == nil {
		q.metrics.failures.Inc()
		q.complain.Do(func() { q.cfg.Log.Warn("events have to wait, as an outbox or a link cannot be read", "error", failure) })
	}
	events, moved := q.take()
	if err := q.checkEpoch(ctx, events); err != nil {
		return false, err
	}
	next, err := q.append(ctx, events)
	if err == nil {
		err = q.save(ctx, q.trim(next))
	}
	q.report(q.streams)
	return more && moved && failure == nil, err
}

// checkEpoch comes after the outboxes were read. A holder that has missed the start of a new feed would
// take that one's events into the old, which nobody reads.
func (q *sequencer) checkEpoch(ctx context.Context, events []*entry) error {
	if len(events) == 0 {
		return nil
	}
	k, err := q.confirmed(ctx)
	if err == nil && k.Epoch > q.saved.Epoch {
		err = errors.New("the feed has begun anew")
	}
	return err
}

// due lists the rows to check now.
func (q *sequencer) due() (rows []*pendingRow) {
	for _, s := range q.streams {
		rows = append(rows, s.held...)
	}
	rows = append(rows, q.doubts...)
	return slices.DeleteFunc(rows, func(r *pendingRow) bool {
		return time.Since(r.checked) < min(r.checked.Sub(r.seen)/8, slowestCheck)
	})
}

// take returns the events that are sure and have their turn, and reports whether any outbox got further.
func (q *sequencer) take() (events []*entry, moved bool) {
	for _, row := range q.doubts {
		events = row.harvest(events)
	}
	q.doubts = slices.DeleteFunc(q.doubts, func(r *pendingRow) bool { return r.open() == nil || time.Since(r.seen) > q.outboxLife() })
	for _, s := range q.streams {
		// An outbox's last row may be missing because its writer died, and nobody waits for that.
		if len(s.held) == 0 && s.next >= s.rows-1 {
			s.idle = time.Now()
		}
		for len(s.held) > 0 && (s.held[0].open() == nil || q.doubt(s.held[0])) {
			events, moved = s.held[0].harvest(events), true
			s.held[0], s.held, s.idle = nil, s.held[1:], time.Now()
		}
	}
	events = slices.DeleteFunc(events, q.repeats)
	arrange(events)
	return events, moved
}

// doubt reports whether a row's undecided intents have been set aside.
func (q *sequencer) doubt(row *pendingRow) bool {
	if row.checked.Sub(row.seen) < intentPatience {
		return false
	}
	for {
		intents := len(row.open())
		for _, earlier := range q.doubts {
			intents += len(earlier.open())
		}
		if len(q.doubts) < maxDoubtRows && intents <= maxDoubts {
			q.doubts = append(q.doubts, row)
			return true
		}
		if oldest := q.doubts[0]; oldest.checked.Sub(oldest.seen) < leastDoubt {
			return false
		}
		q.doubts = q.doubts[1:]
	}
}

func (q *sequencer) repeats(e *entry) bool {
	if q.recent[0][e.ID] || q.recent[1][e.ID] {
		return true
	}
	if q.recent[0][e.ID] = true; len(q.recent[0]) == recentIDs {
		q.recent = [2]map[string]bool{{}, q.recent[0]}
	}
	return false
}

// arrange merges the outboxes by time, and then puts each link's events in the order of its versions,
// as clocks may disagree.
func arrange(events []*entry) {
	slices.SortStableFunc(events, func(a, b *entry) int { return cmp.Compare(a.At, b.At) })
	byLink := make(map[string][]*entry, len(events))
	for _, e := range events {
		byLink[e.Key] = append(byLink[e.Key], e)
	}
	for _, same := range byLink {
		slices.SortStableFunc(same, func(a, b *entry) int { return cmp.Compare(a.Version, b.Version) })
	}
	for i, e := range events {
		events[i], byLink[e.Key] = byLink[e.Key][0], byLink[e.Key][1:]
	}
}

// append writes events to the feed's pages, and returns the state that would take them in.
func (q *sequencer) append(ctx context.Context, events []*entry) (state, error) {
	next := q.saved
	if len(events) == 0 {
		return next, nil
	}
	t, until := next.Terms[len(next.Terms)-1], time.Now().Add(q.cfg.Retention)
	if t.ID != q.term || t.Until <= until.Unix() {
		q.term = rand.Uint64() | 1<<63 // which no epoch reaches
		t = term{ID: q.term, First: next.End, Until: max(t.Until, until.Add(q.cfg.Retention/termsKept).Unix()+1)}
		next.Terms = append(slices.Clip(next.Terms), t)
	}
	var writes errgroup.Group
	writes.SetLimit(rowWrites)
	var lines []byte
	first := next.End
	flush := func() {
		item := store.Item{Group: t.group(first), Key: rowKey(first), Data: packRow(lines), Until: time.Unix(t.Until, 0)}
		writes.Go(func() error { return retry.Do(ctx, func() error { return q.core.PutItem(ctx, item) }) })
		lines, first = lines[:0], next.End
	}
	for _, e := range events {
		line, _ := e.line() // it was read from such a line
		if len(lines) > 0 && (next.End%pageEvents == 0 || len(lines)+len(line) > rowBytes) {
			flush()
		}
		lines, next.End = append(lines, line...), next.End+1
	}
	flush()
	return next, writes.Wait()
}

// trim drops what is too old or too much, and notes the places in the outboxes.
func (q *sequencer) trim(next state) state {
	next = next.dropBefore(next.oldest(time.Now()))
	next = next.dropBefore(min(next.End-q.cfg.Max, next.First+sweepPages*pageEvents))
	if excess := len(next.Terms) - maxTerms; excess > 0 {
		next = next.dropBefore(next.Terms[excess+1].First)
	}
	next.Taken, next.Doubts = map[string]int64{}, nil
	for name, s := range q.streams {
		next.Taken[name] = s.taken()
	}
	for _, row := range q.doubts {
		next.Doubts = append(next.Doubts, doubt{row.outbox, row.number, row.open()})
	}
	return next
}

// save is the one write that moves the feed's end and the places in the outboxes, or neither.
func (q *sequencer) save(ctx context.Context, next state) error {
	prev := q.saved
	if next.End == prev.End && next.First == prev.First && len(next.Doubts) == len(prev.Doubts) && maps.Equal(next.Taken, prev.Taken) {
		return nil
	}
	q.lease.With(func(s *state) { *s = next })
	began := time.Now()
	if err := q.lease.Save(ctx); err != nil {
		return err
	}
	q.saved = next
	q.learn(next, began)
	q.metrics.appended.Add(float64(next.End - prev.End))
	q.sweep(ctx, prev, next)
	return nil
}

// sweep deletes the pages that nobody will read again. What it misses ends with its lifetime.
func (q *sequencer) sweep(ctx context.Context, prev, next state) {
	groups := map[string]bool{}
	for name, taken := range next.Taken {
		for row := prev.Taken[name]; row/outboxPageRows < taken/outboxPageRows; row += outboxPageRows {
			groups[outboxGroup(name, row)] = true
		}
	}
	for _, d := range next.Doubts {
		delete(groups, outboxGroup(d.Outbox, d.Row))
	}
	for event := prev.oldest(time.Now()); event < min(prev.End, next.First-next.First%pageEvents); {
		t, end := prev.termOf(event)
		groups[t.group(event)] = true
		event = min(end, (event/pageEvents+1)*pageEvents)
	}
	for group := range groups {
		if q.core.DeleteItems(ctx, group) != nil {
			return
		}
	}
}

// report gives the metrics the longest wait of any outbox, which covers those of dead nodes too.
func (q *sequencer) report(streams map[string]*stream) {
	var longest time.Duration
	for _, s := range streams {
		longest = max(longest, time.Since(s.idle))
	}
	q.metrics.longestWait.Store(int64(longest))
}
