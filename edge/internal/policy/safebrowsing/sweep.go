package safebrowsing

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"hopring/edge/internal/core/stops"
	"hopring/store"
)

const (
	// DefaultRate is modest, as Google's lists grow all day and so a large store is always being swept.
	DefaultRate = 100

	pageLinks   = 1000
	pageTimeout = 30 * time.Second
)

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
	s.lease.With(func(p *progress) {
		p.Sweep.hear(lists, ask.Version)
		at = p.Sweep
	})
	if !at.Running {
		return poll, nil
	}
	cursor, isDetour := at.turn()
	if cursor == "" && !isDetour {
		s.beginLap()
	}
	began := time.Now()
	page, next, err := s.sweepPage(ctx, lists, cursor)
	read := len(page)
	if next != "" {
		read = pageLinks // a short one has passed over deleted links
	}
	rest = time.Duration(read)*time.Second/time.Duration(cmp.Or(s.cfg.Rate, DefaultRate)) - time.Since(began)
	if errors.Is(err, store.ErrBadCursor) { // the state came in a backup of another kind of store
		s.lease.With(func(p *progress) { p.Sweep = course{Running: true} })
	}
	if err != nil {
		// Reading the page again is of no use before the service may be asked again.
		return max(rest, poll, min(time.Until(s.searcher.resumes()), yieldAfter)), err
	}
	s.lease.With(func(p *progress) { p.Sweep.advance(page, next) })
	if next == "" && !isDetour {
		err = s.liftUnused(ctx)
	}
	return rest, err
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
	err = s.flagChanged(ctx, verdicts)
	for i := 0; i < len(page) && err == nil; i++ {
		err = s.tell(ctx, page[i])
	}
	s.metrics.swept.Add(float64(len(page)))
	return page, next, cmp.Or(err, unanswered)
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
