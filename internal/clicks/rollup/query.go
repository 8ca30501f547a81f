package rollup

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/clicks"
)

const (
	parallelReads = 8
	// A query that meets more names than this in one dimension adds the rest to clicks.Other.
	maxNamesInMemory = 1 << 14
)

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
	var sum *total
	err := r.view(ctx, first, end, func(runs []run) (cursors []*cursor, _ error) {
		sum = &total{hours: map[int64]int64{}, labels: map[string]*int64{}}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelReads)
		for _, x := range runs {
			c := newCursor(x.in, x.Name, startKey)
			cursors = append(cursors, c)
			group.Go(func() error {
				defer func() { *c = cursor{gone: c.gone} }() // frees its chunks
				for {
					if err := c.next(ctx); err != nil || c.key == nil || bytes.Compare(c.key, stopKey) >= 0 {
						return err
					}
					if bytes.Compare(c.key, startKey) >= 0 && !sum.add(c.key, c.value) {
						return errDamaged
					}
				}
			})
		}
		return cursors, group.Wait()
	})
	if err != nil {
		return nil, err
	}
	return sum.stats(), nil
}

// A total adds up one link's cells.
type total struct {
	sync.Mutex
	people, bots int64
	hours        map[int64]int64
	// Pointers let a known label be counted without making a string of it.
	labels map[string]*int64
	others int64
}

func (t *total) add(key, value []byte) (ok bool) {
	t.Lock()
	defer t.Unlock()
	d := decoder{rest: value}
	people := int64(d.number())
	t.people += people
	t.bots += int64(d.number())
	if _, h := splitKey(key); people > 0 {
		t.hours[int64(h)*3600] += people
	}
	for label, n := d.label(); label != nil; label, n = d.label() {
		count := t.labels[string(label)]
		switch {
		case count != nil:
		case len(t.labels) >= maxNamesInMemory && clicks.Dimension(label[0]) == clicks.Referrer:
			count = &t.others
		case len(t.labels) >= 2*maxNamesInMemory && clicks.Dimension(label[0]) == destinations:
			continue
		default:
			count = new(int64)
			t.labels[string(label)] = count
		}
		*count += int64(n)
	}
	return !d.damaged
}

func (t *total) stats() *clicks.Stats {
	s := &clicks.Stats{People: t.people, Bots: t.bots, Hours: t.hours}
	for d := range clicks.Dimensions {
		names, blanks := map[string]int64{}, t.people
		if d == clicks.Referrer && t.others > 0 {
			names[clicks.Other], blanks = t.others, blanks-t.others
		}
		for label, n := range t.labels {
			if clicks.Dimension(label[0]) == d {
				names[label[1:]] += *n
				blanks -= *n
			}
		}
		if blanks > 0 {
			names[d.Blank()] += blanks
		}
		foldTail(names, clicks.MaxNames)
		s.By[d] = names
	}
	for label, n := range t.labels {
		if clicks.Dimension(label[0]) == destinations {
			s.AddDestination(label[1:], *n)
		}
	}
	return s
}

// Top implements clicks.Reader. It reads the daily totals of every link in the range.
func (r *Rollups) Top(ctx context.Context, from, to time.Time, among clicks.Among, limit int) (top []clicks.Count, err error) {
	// Whole days only, so the day that is expiring has to go at once.
	first, end := max(hourOf(from), (r.oldest()+23)/24*24), hourOf(to)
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
			if x.Daily {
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
