package rollup

import (
	"bytes"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/clicks"
)

const parallelReads = 8

// view calls read with the runs that may have cells from first to just before end. Read returns its
// cursors, and is called again if a merge took a run away under it. A run that is missing although
// the index still has it, as after a restore from snapshots of different moments, counts as empty.
func (r *Rollups) view(ctx context.Context, first, end hour, read func([]run) ([]*cursor, error)) error {
	all, err := r.allRuns(ctx)
	if err != nil {
		return err
	}
	for range 3 {
		runs := slices.DeleteFunc(all, func(x run) bool { return x.Last < first || x.First >= end })
		cursors, err := read(runs)
		if err != nil || !slices.ContainsFunc(cursors, func(c *cursor) bool { return c.gone }) {
			return err
		}
		if all, err = r.allRuns(ctx); err != nil {
			return err
		}
		replaced := false
		for i, c := range cursors {
			replaced = replaced || c.gone && !slices.ContainsFunc(all, func(x run) bool { return x.Name == runs[i].Name })
		}
		if !replaced {
			return nil
		}
	}
	return errRunGone
}

// Stats implements clicks.Reader.
func (r *Rollups) Stats(ctx context.Context, link string, from, to time.Time) (*clicks.Stats, error) {
	first, end := max(hourOf(from), r.oldest()), hourOf(to)
	startKey, stopKey := appendKey(nil, link, first), appendKey(nil, link, end)
	sum, err := r.sum(ctx, first, end, startKey, func(ctx context.Context, c *cursor, sum *total) error {
		for {
			if err := c.next(ctx); err != nil || c.key == nil || bytes.Compare(c.key, stopKey) >= 0 {
				return err
			}
			if _, h := splitKey(c.key); bytes.Compare(c.key, startKey) >= 0 && (h < first || h >= end || !sum.add(h, c.value)) {
				return errDamaged
			}
		}
	})
	if err != nil {
		return nil, err
	}
	s := sum.stats()
	s.Fold()
	return s, nil
}

// byDays reports whether a run's daily totals tell its clicks in a range, as it has no day that the
// range cuts.
func (x run) byDays(first, end hour) bool {
	cuts := func(edge hour) bool { return edge%24 != 0 && x.First/24 <= edge/24 && edge/24 <= x.Last/24 }
	return x.Daily && !cuts(first) && (x.Last < end || !cuts(end))
}

// Top implements clicks.Reader. It reads the daily totals of every link in the range.
func (r *Rollups) Top(ctx context.Context, from, to time.Time, among clicks.Among, limit int) (top []clicks.Count, err error) {
	first, end := max(hourOf(from), r.oldest()), hourOf(to)
	if hourOf(from)%24 == 0 {
		first = (first + 23) / 24 * 24 // whole days only, so the one that is expiring goes at once
	}
	wanted := map[string]bool{}
	for _, key := range among.Keys {
		wanted[key] = true
	}
	var namespace []byte
	if among.Namespace != nil {
		namespace = []byte(*among.Namespace + "\x00")
	}
	var link []byte
	var people int64
	rank := func() {
		ranks := len(top) < limit || people > top[limit-1].Clicks || people == top[limit-1].Clicks && string(link) < top[limit-1].Name
		if people > 0 && ranks && (among.Keys == nil || wanted[string(link)]) {
			count := clicks.Count{Name: string(link), Clicks: people}
			at, _ := slices.BinarySearchFunc(top, count, clicks.Count.Compare)
			top = slices.Insert(top, at, count)[:min(len(top)+1, limit)]
		}
		people = 0
	}
	err = r.view(ctx, first, end, func(runs []run) (cursors []*cursor, _ error) {
		top = nil
		opening, firstReads := errgroup.WithContext(ctx)
		opening.SetLimit(parallelReads)
		for _, x := range runs {
			if x.byDays(first, end) {
				x.Name = dailyName(x.Name)
			}
			c := newCursor(x.in, x.Name, []byte{0})
			if cursors = append(cursors, c); x.far {
				opening.Go(func() error { return c.read(firstReads) })
			}
		}
		if err := opening.Wait(); err != nil {
			return nil, err
		}
		defer rank()
		return cursors, interleave(ctx, cursors, func(key, value []byte) error {
			next, h := splitKey(key)
			if !bytes.Equal(next, link) {
				rank()
				link = append(link[:0], next...)
			}
			if first <= h && h < end && bytes.HasPrefix(key, namespace) {
				d := decoder{rest: value}
				people += int64(d.number())
			}
			return nil
		})
	})
	return top, err
}
