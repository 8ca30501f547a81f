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
	// limitPasses bounds how often visits that failed are made up for.
	limitPasses = 10
	// lateVisits come to each node after a link's last click.
	lateVisits = 50
)

// limit sets the rate of one link with a click limit against that of one plain link, on each store.
// All of a link's clicks are spent over 64 connections, so the slow last ones count. The nodes must send
// exactly the limit.
func (s *suite) limit() error {
	if s.cassandra == "" {
		return errNoCassandra
	}
	lone, err := s.newNodes(1, false)
	if err == nil {
		err = s.start(&s.ofRow, lone.All...)
	}
	if err == nil {
		err = s.limitOn(lone, "the embedded store")
	}
	if s.endRow(); err != nil {
		return err
	}
	ring, err := s.unpinnedNodes(3, true)
	if err != nil {
		return err
	}
	return s.limitOn(ring, "a ring of three over Cassandra")
}

// limitOn takes turns, because a link that waits for its store would leave its core to the other one.
// The plain link runs before and after, so that a drift of the machine's speed cancels out.
func (s *suite) limitOn(f *fixture, where string) error {
	clicks, failed := int64(1_000_000/s.shrink), 0.0
	r, err := measureRounds(limitRounds, func() (pair, error) {
		links, err := s.create(f, wire.NewLink{LongURL: workload.Destination(0)}, wire.NewLink{LongURL: workload.Destination(1), MaxClicks: &clicks})
		if err != nil {
			return pair{}, err
		}
		before, errBefore := s.crowd(f, links[0], clicks/4, 0)
		rate, failures, errLimited := s.useUp(f, links[1], clicks)
		after, errAfter := s.crowd(f, links[0], clicks/4, 0)
		if err := errors.Join(errBefore, errLimited, errAfter); err != nil {
			return pair{}, err
		}
		failed += failures
		return pair{rate, (before.Rate + after.Rate) / 2}, nil
	})
	if err != nil {
		return err
	}
	p := r.middle()
	s.add(fmt.Sprintf("Redirects a second of one link with a limit of %s, against a plain one's, on %s", commas(float64(clicks)), where),
		atLeast(0.5), p.ratio(), "%.2f (%s against %s); %s", p.ratio(), commas(p[0]), commas(p[1]), r.spread())
	s.add("Visits to that link that failed before its last click", atMost(0), failed, "%s, beside %s redirects", commas(failed), commas(float64(limitRounds*clicks)))
	return nil
}

// crowd sends so many visits to one link, of which a percentage may fail. A 410 is wrong, and never may.
func (s *suite) crowd(f *fixture, link workload.Link, visits int64, mayFail float64) (*bench.Report, error) {
	if err := f.use([]workload.Link{link}); err != nil {
		return nil, err
	}
	return s.load(f, func(c *bench.Config) { c.Requests, c.Headers, c.MaxFailed = uint64(visits), browserHeaders, mayFail })
}

// useUp spends all of a link's clicks, and returns the rate of its redirects alone. The link must then
// be closed, and the nodes must have sent exactly so many.
func (s *suite) useUp(f *fixture, link workload.Link, clicks int64) (rate, failed float64, _ error) {
	before, err := total(f, redirects)
	var sent int64
	recount := func() error {
		after, err := total(f, redirects)
		sent = int64(after - before)
		return err
	}
	var seconds float64
	for pass := 0; pass < limitPasses && sent < clicks && err == nil; pass++ {
		var report *bench.Report
		if report, err = s.crowd(f, link, clicks-sent, 100); err == nil {
			seconds, failed, err = seconds+report.Seconds, failed+float64(report.Counts.Failed()), recount()
		}
	}
	for i := 0; i < lateVisits*len(f.All) && err == nil; i++ {
		err = s.expect(f.All[i%len(f.All)], link, visitor{}, http.StatusGone, "")
	}
	if err = errors.Join(err, recount()); err == nil && sent != clicks {
		err = fmt.Errorf("a limit of %d gave %d redirects", clicks, sent)
	}
	return float64(clicks) / seconds, failed, err
}
