package main

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

const totalsRounds = 9

// totals sets the time of a tag's total against that of the ranking, on each store.
func (s *suite) totals() error {
	if s.cassandra == "" {
		return errNoCassandra
	}
	// Other rows' clicks would slow the ranking alone.
	keyspace := []string{"--cassandra", s.cassandra, "--keyspace", fmt.Sprint("bench_totals_", time.Now().Unix())}
	for _, on := range []struct {
		where string
		flags []string
	}{{"the embedded store", nil}, {"Cassandra", keyspace}} {
		f, err := s.newNodes(1, false, on.flags...)
		if err == nil {
			err = s.start(&s.ofRow, f.All...)
		}
		if err == nil {
			err = s.totalsOn(f, on.where)
		}
		if s.endRow(); err != nil {
			return err
		}
	}
	return nil
}

// totalsOn measures twice, as listing the links weighs most where they have few clicks. Every link
// has the tag, so the ranking reads nothing that the total does not.
func (s *suite) totalsOn(f *fixture, where string) error {
	campaign := make([]wire.NewLink, s.usualLinks())
	for i := range campaign {
		campaign[i] = wire.NewLink{LongURL: workload.Destination(uint64(i)), Tags: []string{"campaign"}}
	}
	links, err := s.create(f, campaign...)
	if err == nil {
		err = f.use(links)
	}
	if err != nil {
		return err
	}
	c, err := f.client()
	if err != nil {
		return err
	}
	defer c.Close()
	sent := 0
	for _, visits := range []int{len(links), 9 * len(links)} {
		_, err := s.load(f, func(c *bench.Config) { c.Requests, c.Headers, c.Workload = uint64(visits), browserHeaders, "uniform" })
		if sent += visits; err == nil {
			err = s.awaitDelivery(f.All[0], sent)
		}
		if err != nil {
			return err
		}
		r, err := measureRounds(totalsRounds, func() (pair, error) {
			began := time.Now()
			total, err := c.Totals(s.ctx, url.Values{"tag": {"campaign"}})
			if err == nil && (total.Links != int64(len(links)) || total.Clicks != int64(sent)) {
				err = fmt.Errorf("the total has %d clicks on %d links, and should have %d on %d", total.Clicks, total.Links, sent, len(links))
			}
			between := time.Now()
			_, errTop := c.Top(s.ctx, url.Values{})
			return pair{1000 * between.Sub(began).Seconds(), 1000 * time.Since(between).Seconds()}, cmp.Or(err, errTop)
		})
		if err != nil {
			return err
		}
		p := r.middle()
		s.add(fmt.Sprintf("Time of a tag's total over %s links with %s clicks, against `stats` top, on %s", commas(float64(len(links))), commas(float64(sent)), where),
			atMost(5), p.ratio(), "%.2f (%.0f against %.0f ms); %s", p.ratio(), p[0], p[1], r.spread())
	}
	return nil
}

func (s *suite) awaitDelivery(n *proc.Node, clicks int) error {
	for deadline := time.Now().Add(proc.Patience); ; {
		delivered, err := metric(n, "hopring_clicks_delivered_total")
		if err != nil || int(delivered) >= clicks {
			return err
		}
		if time.Now().After(deadline) || !retry.Sleep(s.ctx, time.Second) {
			return fmt.Errorf("only %.0f of %d clicks reached the store", delivered, clicks)
		}
	}
}
