package events

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/region"
	"hopring/store"
)

const (
	// The sequencer holds about streamBytes of one outbox's entries in memory, and heldBytes of all.
	streamBytes, heldBytes = 1 << 20, 32 << 20
	rowsRead, streamsRead  = 16, 8
	// gapPatience is how long a row must be missing from every region before it is given up. Only an outbox's
	// last row is ever missing for good, unless replicas have been lost, and that one was never acknowledged.
	gapPatience = 10 * time.Minute
)

// A stream is the sequencer's place in one outbox.
type stream struct {
	name string
	// The outbox has so many rows. Those before next have been read, and those in held not yet taken.
	rows, next int64
	held       []*pendingRow
	// missing is since when reads that reached every region have lacked row next.
	missing time.Time
	// idle is when the stream last had nothing to wait for, or got further.
	idle time.Time
}

func (s *stream) taken() int64 {
	if len(s.held) > 0 {
		return s.held[0].number
	}
	return s.next
}

func (s *stream) bytes() (bytes int) {
	for _, row := range s.held {
		bytes += row.bytes
	}
	return bytes
}

// readWidely finds what a region wrote while it was cut off, even if no hint has brought it over. Whole is
// false if a region did not answer, so that what is absent may only be out of reach.
func (f *Feed) readWidely(ctx context.Context, group, before string, limit int) (_ []store.Item, whole bool, _ error) {
	ctx, fellShort := region.Watch(region.Within(ctx, region.Answering))
	items, err := f.core.Items(ctx, group, before, limit)
	return items, !fellShort(), err
}

// survey finds the outboxes, and how many rows each has.
func (q *sequencer) survey(ctx context.Context) error {
	items, whole, err := q.readWidely(ctx, outboxesGroup, "", 2*maxOutboxes)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, item := range items {
		if listed[item.Key] = true; q.streams[item.Key] == nil && len(q.streams) < maxOutboxes {
			q.streams[item.Key] = &stream{name: item.Key, idle: time.Now()}
		}
		if s := q.streams[item.Key]; s != nil {
			rows, _ := strconv.ParseInt(string(item.Data), 10, 64) // a damaged count adds none
			s.rows = max(s.rows, rows)                             // a restore can bring an old one back
		}
	}
	for name, s := range q.streams {
		if !listed[name] && whole && len(s.held) == 0 && len(items) < 2*maxOutboxes {
			delete(q.streams, name) // all of it has expired
		}
	}
	return nil
}

// collect reads new rows. More is set if it has left some for want of room.
func (q *sequencer) collect(ctx context.Context) (more bool, _ error) {
	var held atomic.Int64
	var left atomic.Bool
	for _, s := range q.streams {
		held.Add(int64(s.bytes()))
	}
	var reads errgroup.Group
	reads.SetLimit(streamsRead)
	for _, s := range q.streams {
		if s.next >= s.rows {
			continue
		}
		reads.Go(func() error {
			for s.next < s.rows {
				bytes, next := s.bytes(), s.next
				if bytes > streamBytes || held.Load() > heldBytes {
					left.Store(true)
					break
				}
				err := q.readRows(ctx, s)
				if held.Add(int64(s.bytes() - bytes)); err != nil || s.next == next {
					return err
				}
			}
			return nil
		})
	}
	err := reads.Wait()
	return left.Load(), err
}

// readRows stops at a gap, until that has lasted too long.
func (q *sequencer) readRows(ctx context.Context, s *stream) error {
	end := min(s.rows, (s.next/outboxPageRows+1)*outboxPageRows)
	items, whole, err := q.readWidely(ctx, outboxGroup(s.name, s.next), fromRow(s.next), int(min(rowsRead, end-s.next)))
	if err != nil {
		s.missing = time.Time{}
		return err
	}
	if len(items) > 0 {
		end = min(end, rowNumber(items[0].Key))
	}
	switch {
	case end <= s.next || !whole:
		s.missing = time.Time{}
	case s.missing.IsZero():
		s.missing = time.Now()
	case time.Since(s.missing) > gapPatience:
		if lost := min(end, s.rows-1) - s.next; lost > 0 {
			q.lose(s.name, lost, "the store no longer has them")
		}
		s.next = end
	}
	for _, item := range items {
		if rowNumber(item.Key) == s.next {
			s.held, s.next, s.missing = append(s.held, q.unpack(s.name, item)), s.next+1, time.Time{}
		}
	}
	if s.next >= s.rows {
		s.missing = time.Time{}
	}
	return nil
}

func (q *sequencer) unpack(outbox string, item store.Item) *pendingRow {
	entries, err := unpackRow(item.Data)
	if err != nil {
		q.lose(outbox, 1, err.Error())
	}
	row := &pendingRow{outbox: outbox, number: rowNumber(item.Key), entries: entries, seen: time.Now()}
	for _, e := range entries {
		row.bytes += e.size()
	}
	return row
}

func (q *sequencer) lose(outbox string, rows int64, cause string) {
	q.metrics.lost.Add(float64(rows))
	q.cfg.Log.Error("giving up rows of an outbox of events", "outbox", outbox, "rows", rows, "cause", cause)
}
