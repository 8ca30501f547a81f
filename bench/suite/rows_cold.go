package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/internal/retry"
)

// restartRate is several times what Cassandra serves here, so a cold ring would have to shed visits.
const restartRate = 10_000

// first visits fresh links once each, and then sets a campaign against a hot set that nearly fills the caches.
func (s *suite) first() error {
	f, err := s.unpinnedNodes(3, true)
	if err != nil {
		return err
	}
	r, err := s.load(f, func(c *bench.Config) { c.Workload, c.Links = "first", 20_000/s.shrink })
	if err != nil {
		return err
	}
	share := 100 * float64(r.StoreReads) / float64(r.Counts.Requests)
	s.add("Store reads for first visits to fresh links on a ring, %", atMost(1), share, "%.2f (%d of %s)", share, r.StoreReads, commas(float64(r.Counts.Requests)))
	s.endRow()
	return s.campaign()
}

func (s *suite) campaign() error {
	f, err := s.unpinnedNodes(3, true, "--cache-size", strconv.Itoa(max(64*s.usualLinks(), 1<<20)))
	if err != nil {
		return err
	}
	if err := s.seed(f, s.usualLinks()); err != nil {
		return err
	}
	before, err := s.visitEach(f, nil)
	if err != nil {
		return err
	}
	creates, unvisited := 1_000_000/s.shrink, *f
	unvisited.linksFile = ""
	if _, err := s.load(&unvisited, func(c *bench.Config) { c.Links, c.Requests = creates, 1 }); err != nil {
		return err
	}
	after, err := s.visitEach(f, nil)
	if err == nil {
		lost := after.StoreReads - before.StoreReads
		s.add(fmt.Sprintf("Hits that %s unvisited creates cost a hot set of %s", commas(float64(creates)), commas(float64(len(f.links)))),
			atMost(0), float64(lost), "%d (%d store reads after, %d before)", lost, after.StoreReads, before.StoreReads)
	}
	return err
}

// visitEach asks for each of a fixture's links once.
func (s *suite) visitEach(f *fixture, configure func(*bench.Config)) (*bench.Report, error) {
	return s.load(f, func(c *bench.Config) {
		if c.Workload, c.Links = "first", len(f.links); configure != nil {
			configure(c)
		}
	})
}

// restart kills a whole ring that has saved its caches. Visitors come back as soon as one node is ready.
func (s *suite) restart() error {
	f, err := s.unpinnedNodes(3, true)
	if err == nil {
		err = s.seed(f, s.usualLinks())
	}
	if err != nil {
		return err
	}
	saved, err := s.awaitSaves(f)
	if err != nil {
		return err
	}
	f.Kill()
	for _, n := range f.All {
		if err := n.Launch(); err != nil {
			return err
		}
		s.ofRow = append(s.ofRow, n.Process)
	}
	ready := make(chan error, len(f.All))
	for _, n := range f.All {
		go func() { ready <- n.AwaitReady(s.ctx, proc.Patience, n.Listen) }()
	}
	if err := <-ready; err != nil {
		return err
	}
	r, err := s.visitEach(f, func(c *bench.Config) { c.WatchReady, c.Rate, c.MaxFailed = true, restartRate/float64(s.shrink), 100 })
	if err != nil {
		return err
	}
	reads, err := total(f, "hopring_link_reads_total")
	s.add("Store reads after kill -9 of every node, % of the saved links", atMost(2), 100*reads/saved, "%.2f (%s of %s)", 100*reads/saved, commas(reads), commas(saved))
	s.add("Visits that failed after that restart", atMost(0), float64(r.Counts.Failed()), "%d of %s", r.Counts.Failed(), commas(float64(r.Counts.Requests)))
	return err
}

// awaitSaves waits for each node's next save, and counts the links in them.
func (s *suite) awaitSaves(f *fixture) (links float64, err error) {
	since := time.Now()
	for _, n := range f.All {
		for at := 0.0; at <= float64(since.Unix()+1); {
			if at, err = metric(n, "hopring_cache_saved_timestamp_seconds"); err != nil {
				return 0, err
			}
			if time.Since(since) > proc.Patience || !retry.Sleep(s.ctx, time.Second) {
				return 0, errors.New("a node has not saved its cache")
			}
		}
	}
	return total(f, "hopring_cache_saved_links")
}

func total(f *fixture, pattern string) (sum float64, failure error) {
	for _, n := range f.All {
		value, err := metric(n, pattern)
		sum, failure = sum+value, errors.Join(failure, err)
	}
	return sum, failure
}

// chill restarts nodes that save no cache, so that the links which they created are no longer in it.
func (s *suite) chill(f *fixture) error {
	f.Kill()
	var starting errgroup.Group
	for _, n := range f.All {
		starting.Go(func() error { return n.Start(s.ctx) })
	}
	err := starting.Wait()
	for _, n := range f.All {
		s.ofRow = append(s.ofRow, n.Process)
	}
	return err
}
