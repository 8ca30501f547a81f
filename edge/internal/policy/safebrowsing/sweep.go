package safebrowsing

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"hopring/edge/internal/core/stops"
	"hopring/store"
)

const (
	// A sweep reads at most 2,000 links a second.
	pageLinks   = 1000
	pageRest    = 500 * time.Millisecond
	pageTimeout = 30 * time.Second
)

// A course is how far the sweep has come. It goes round the list of all links, newest first, until it
// has seen each since the last reason to. So a reason in the middle of a lap does not start it over,
// which would starve the oldest links, nor cost a whole further one.
type course struct {
	// These are the reasons that it has heard of: the lists, and the version of the document that asks.
	Growth int64    `json:"growth"`
	Lists  checksum `json:"lists"`
	Asked  int64    `json:"asked"`

	Running bool   `json:"running"`
	Cursor  string `json:"cursor"`
	// Reached is when the last link seen was made. The lap ends at links that were made before Until.
	Reached time.Time `json:"reached"`
	Until   time.Time `json:"until"`
	// Again, if set, is the Until of a further lap.
	Again *time.Time `json:"again"`
}

// hear reports whether there is a new reason to look at every link.
func (c *course) hear(lists *snapshot, asked int64) bool {
	// Nodes that download the same lists each have a Growth of their own.
	news := lists.Growth != c.Growth && lists.sum() != c.Lists || asked != c.Asked
	c.Growth, c.Lists, c.Asked = lists.Growth, lists.sum(), asked
	if news {
		if c.Running, c.Until, c.Again = true, (time.Time{}), nil; c.Cursor != "" {
			c.Again = new(c.Reached)
		}
	}
	return news
}

// advance passes a page, after which the list goes on at next.
func (c *course) advance(page []store.Link, next string) {
	if c.Cursor = next; len(page) > 0 {
		c.Reached = page[len(page)-1].CreatedAt
	}
	if next != "" && (len(page) == 0 || !c.Reached.Before(c.Until)) {
		return
	}
	if c.Running = c.Again != nil; c.Running {
		c.Until = *c.Again
	}
	c.Cursor, c.Reached, c.Again = "", time.Time{}, nil
}

type sweeper struct {
	*Checker
	// unused are the verdicts that no link of this lap has needed so far. It is nil unless they crowd the set.
	unused map[stops.Digest]bool
}

func (s *sweeper) step(ctx context.Context) (rest time.Duration, err error) {
	lists := s.lists.Load()
	if !lists.loaded() {
		return poll, errNoLists
	}
	ask, err := s.core.ReadDocument(ctx, kind, askName)
	if err != nil {
		return poll, err
	}
	var at course
	var news bool
	s.lease.With(func(p *progress) {
		news = p.Sweep.hear(lists, ask.Version)
		at = p.Sweep
	})
	if !at.Running {
		return poll, nil
	}
	if at.Cursor == "" {
		s.beginLap()
	} else if news {
		// Phishing is mostly in new links, and they should not wait for the next lap.
		if _, _, err := s.sweepPage(ctx, lists, ""); err != nil {
			return poll, err
		}
	}
	page, next, err := s.sweepPage(ctx, lists, at.Cursor)
	if errors.Is(err, store.ErrBadCursor) { // the state came in a backup of another kind of store
		s.lease.With(func(p *progress) { p.Sweep = course{Running: true} })
	}
	if err != nil {
		// Reading the page again is of no use before the service may be asked again.
		return min(max(poll, time.Until(s.searcher.resumes())), yieldAfter), err
	}
	s.lease.With(func(p *progress) { p.Sweep.advance(page, next) })
	if next == "" {
		err = s.liftUnused(ctx)
	}
	return pageRest, err
}

func (s *sweeper) sweepPage(ctx context.Context, lists *snapshot, cursor string) (page []store.Link, next string, err error) {
	reading, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if page, next, err = s.core.List(reading, store.ListQuery{AllNamespaces: true, Cursor: cursor, Limit: pageLinks}); err != nil {
		return nil, "", err
	}
	verdicts, unanswered := s.check(ctx, lists, destinations(page...), leadPatience)
	for _, v := range verdicts {
		delete(s.unused, v.Destination)
	}
	if err := s.flagChanged(ctx, verdicts); err != nil {
		return nil, "", err
	}
	for _, link := range page {
		if err := s.tell(ctx, link); err != nil {
			return nil, "", err
		}
	}
	s.metrics.swept.Add(float64(len(page)))
	return page, next, unanswered
}

// flagChanged goes on when the set is full, as only the end of a lap makes room.
func (c *Checker) flagChanged(ctx context.Context, verdicts []stops.Verdict) error {
	set := c.core.Stops()
	verdicts = slices.DeleteFunc(verdicts, func(v stops.Verdict) bool {
		known, _ := set.Verdict(v.Destination)
		return known.Threats == v.Threats && known.Memo == v.Memo
	})
	if len(verdicts) == 0 {
		return nil
	}
	err := c.core.Flag(ctx, verdicts...)
	if errors.Is(err, stops.ErrFull) {
		c.log.Error("too many destinations are flagged to flag more; delete their links, or block their hosts", "flagged", set.Len(stops.Verdicts))
		return nil
	}
	return err
}

func (s *sweeper) beginLap() {
	s.unused = nil
	if set := s.core.Stops(); set.Len(stops.Verdicts) >= crowded/2 {
		s.unused = map[stops.Digest]bool{}
		for v := range set.Verdicts() {
			s.unused[v.Destination] = true
		}
	}
}

// liftUnused ends a lap that has reached the oldest link.
func (s *sweeper) liftUnused(ctx context.Context) error {
	unused := slices.Collect(maps.Keys(s.unused))
	if s.unused = nil; len(unused) == 0 {
		return nil
	}
	defer s.debt.incur() // a link that was written during the lap may have relied on one
	return lift(ctx, s.core, unused)
}
