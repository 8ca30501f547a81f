package main

import (
	"errors"
	"fmt"
	"net/http"

	"hopring/bench"
	"hopring/bench/internal/workload"
	"hopring/internal/wire"
)

const (
	limitRounds = 3
	// lateVisits come to each node after a link's last click.
	lateVisits = 50
)

// limit sets the rate of one link with a click limit against that of one plain link, on each store.
func (s *suite) limit() error {
	ring, err := s.unpinnedNodes(3, true)
	if err == nil {
		err = s.limitOn(ring, "a ring of three over Cassandra")
	}
	if s.endRow(); err != nil {
		return err
	}
	lone, err := s.newNodes(1, false)
	if err == nil {
		err = s.start(&s.ofRow, lone.All...)
	}
	if err != nil {
		return err
	}
	return s.limitOn(lone, "the embedded store")
}

// limitOn takes turns, because a link that waits for its store would leave its core to the other one.
// The plain link runs before and after, so that a drift of the machine's speed cancels out.
func (s *suite) limitOn(f *fixture, where string) error {
	clicks := int64(1_000_000 / s.shrink)
	r, err := measureRounds(limitRounds, func() (pair, error) {
		links, err := s.create(f, wire.NewLink{LongURL: workload.Destination(0)}, wire.NewLink{LongURL: workload.Destination(1), MaxClicks: &clicks})
		if err != nil {
			return pair{}, err
		}
		before, errBefore := s.crowd(f, links[0], clicks/4)
		limited, errLimited := s.useUp(f, links[1], clicks)
		after, errAfter := s.crowd(f, links[0], clicks/4)
		return pair{limited, (before + after) / 2}, errors.Join(errBefore, errLimited, errAfter)
	})
	if err == nil {
		p := r.middle()
		s.add(fmt.Sprintf("Rate of one link with a limit of %s clicks, against a plain one's, on %s", commas(float64(clicks)), where),
			atLeast(0.5), p.ratio(), "%.2f (%s/s against %s); %s", p.ratio(), commas(p[0]), commas(p[1]), r.spread())
	}
	return err
}

// crowd returns the rate of so many visits to one link, and fails unless each is redirected.
func (s *suite) crowd(f *fixture, link workload.Link, visits int64) (rate float64, _ error) {
	if err := f.use([]workload.Link{link}); err != nil {
		return 0, err
	}
	report, err := s.load(f, func(c *bench.Config) { c.Requests, c.Headers = uint64(visits), browserHeaders })
	if err != nil {
		return 0, err
	}
	return report.Rate, nil
}

// useUp is crowd for all of a link's clicks. The link must then be closed, and the nodes must have sent
// exactly so many redirects.
func (s *suite) useUp(f *fixture, link workload.Link, clicks int64) (rate float64, err error) {
	before, err := total(f, redirects)
	if err == nil {
		rate, err = s.crowd(f, link, clicks)
	}
	for i := 0; i < lateVisits*len(f.All) && err == nil; i++ {
		err = s.expect(f.All[i%len(f.All)], link, visitor{}, http.StatusGone, "")
	}
	if err != nil {
		return 0, err
	}
	after, err := total(f, redirects)
	if err == nil && after-before != float64(clicks) {
		err = fmt.Errorf("a limit of %d gave %.0f redirects", clicks, after-before)
	}
	return rate, err
}
