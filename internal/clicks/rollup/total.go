package rollup

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/clicks"
	"hopring/store"
)

// Total implements clicks.Reader. It reads the hourly cells, as only those have labels.
func (r *Rollups) Total(ctx context.Context, keys *clicks.Keys, from, to time.Time) (*clicks.Stats, error) {
	first, end := max(hourOf(from), r.oldest()), hourOf(to)
	links := newLinkSet(keys)
	sum, err := r.sum(ctx, first, end, []byte{0}, func(ctx context.Context, c *cursor, sum *total) (err error) {
		for rest, wanted := links, false; len(rest) > 0; {
			if wanted {
				err = c.next(ctx)
			} else {
				err = c.seek(ctx, rest[0])
			}
			if err != nil || c.key == nil {
				return err
			}
			rest, wanted = rest.from(c.key)
			if _, h := splitKey(c.key); wanted && first <= h && h < end && !sum.add(h, c.value) {
				return errDamaged
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s := sum.stats()
	s.Destinations = nil
	return s, nil
}

// sum has each run's cells added up by read. The reads of the store overlap, but all else takes
// turns, so a query uses one core.
func (r *Rollups) sum(ctx context.Context, first, end hour, from []byte, read func(context.Context, *cursor, *total) error) (sum *total, err error) {
	err = r.view(ctx, first, end, func(runs []run) (cursors []*cursor, _ error) {
		sum = &total{first: first, hours: make([]int64, max(end, first)-first), labels: map[string]*tallied{}}
		var turn sync.Mutex
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelReads)
		for _, x := range runs {
			c := newCursor(yielding{x.in, &turn}, x.Name, from)
			cursors = append(cursors, c)
			group.Go(func() error {
				turn.Lock()
				defer turn.Unlock()
				defer func() { *c = cursor{gone: c.gone} }() // frees its chunks
				return read(ctx, c, sum)
			})
		}
		return cursors, group.Wait()
	})
	return sum, err
}

// yielding gives up a turn while it waits for the store.
type yielding struct {
	store.Clicks
	turn *sync.Mutex
}

func (y yielding) ClickChunks(ctx context.Context, run string, from []byte, limit int) ([]store.ClickChunk, error) {
	y.turn.Unlock()
	defer y.turn.Lock()
	return y.Clicks.ClickChunks(ctx, run, from, limit)
}

// A total adds up cells.
type total struct {
	people, bots int64
	first        hour
	hours        []int64
	labels       map[string]*tallied
	// recent has labels by a cheap hash, which spares most the map.
	recent [1 << 10]*tallied
	others int64
}

type tallied struct {
	label  string
	people int64
}

func (t *total) add(h hour, value []byte) (ok bool) {
	d := decoder{rest: value}
	people := int64(d.number())
	t.people += people
	t.hours[h-t.first] += people
	t.bots += int64(d.number())
	for label, n := d.label(); label != nil; label, n = d.label() {
		size := len(label)
		recent := &t.recent[(int(label[0])*521+int(label[min(1, size-1)])*31+int(label[size/2])*7+int(label[size-1])+size*131)%len(t.recent)]
		if *recent == nil || (*recent).label != string(label) {
			*recent = t.find(label)
		}
		if *recent != nil {
			(*recent).people += int64(n)
		} else if clicks.Dimension(label[0]) == clicks.Referrer {
			t.others += int64(n)
		}
	}
	return !d.damaged
}

// find returns nil for a label for which there is no room.
func (t *total) find(label []byte) *tallied {
	found := t.labels[string(label)]
	switch d := clicks.Dimension(label[0]); {
	case found != nil:
	case len(t.labels) >= clicks.MaxSummedNames && d == clicks.Referrer:
	case len(t.labels) >= 2*clicks.MaxSummedNames && d == destinations:
	default:
		found = &tallied{label: string(label)}
		t.labels[found.label] = found
	}
	return found
}

func (t *total) stats() *clicks.Stats {
	s := clicks.NewStats()
	s.People, s.Bots = t.people, t.bots
	for i, people := range t.hours {
		if people > 0 {
			s.Hours[(int64(t.first)+int64(i))*3600] = people
		}
	}
	blanks := slices.Repeat([]int64{t.people}, int(clicks.Dimensions))
	if t.others > 0 {
		s.By[clicks.Referrer][clicks.Other] = t.others
		blanks[clicks.Referrer] -= t.others
	}
	for label, count := range t.labels {
		if d := clicks.Dimension(label[0]); d == destinations {
			s.AddDestination(label[1:], count.people)
		} else if d < clicks.Dimensions {
			s.By[d][label[1:]] += count.people
			blanks[d] -= count.people
		}
	}
	for d := range clicks.Dimensions {
		if blanks[d] > 0 {
			s.By[d][d.Blank()] += blanks[d]
		}
	}
	return s
}
