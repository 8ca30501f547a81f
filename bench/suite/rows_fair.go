package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
	"hopring/internal/retry"
)

const (
	fairRounds, fairVisits = 3, 200
	floodedLinks           = 2000
)

// fair takes turns of quiet and of one user key's flood at every node of a ring, while visitors ask
// for links that are not cached. Nothing is pinned, so the flood can take the cores that Cassandra needs.
// The flood is lists, exports, statistics, batches and large bodies on 366 connections.
func (s *suite) fair() error {
	f, flood, err := s.startFlooded()
	if err != nil {
		return err
	}
	var p99 [2][]float64
	var visits, reads, failed int64
	for round := range 2 * fairRounds {
		if err := errors.Join(f.use(part(f.links, round+1)), s.awaitIdle()); err != nil {
			return err
		}
		stop := flood.start(s.ctx, round%2 == 1)
		r, err := s.load(f, func(c *bench.Config) {
			c.Workload, c.Rate, c.Duration, c.MaxFailed = "uniform", fairVisits, s.window, 100
		})
		if err := errors.Join(err, stop()); err != nil {
			return err
		}
		p99[round%2] = append(p99[round%2], r.Reads.P99)
		visits, reads, failed = visits+r.Counts.Requests, reads+r.Counts.Requests-int64(r.HitRatio*float64(r.Counts.Requests)), failed+r.Counts.Failed()
		log.Printf("fair: flood %t: p50 %.1f ms, p99 %.1f ms", round%2 == 1, r.Reads.P50, r.Reads.P99)
	}
	if float64(reads) < 0.8*float64(visits) {
		return fmt.Errorf("only %d of %d visits read the store", reads, visits)
	}
	quiet, flooded := median(p99[0]), median(p99[1])
	s.add("Uncached p99 while one key floods every node, against quiet", atMost(3), flooded/quiet,
		"%.2f (%.1f ms against %.1f); the key got %s answers and %s refusals", flooded/quiet, flooded, quiet, commas(float64(flood.served.Load())), commas(float64(flood.refused.Load())))
	failed += flood.harmed.Load()
	s.add("Visits, and other keys' lists and edits, that failed meanwhile", atMost(0), float64(failed), "%d of %s", failed, commas(float64(visits+flood.bystanders.Load())))
	s.add("The longest journal lag meanwhile, in seconds", atMost(1), flood.lag, "%.2f", flood.lag)
	return nil
}

func (s *suite) startFlooded() (*fixture, *keyFlood, error) {
	// With no rate limit, only its share holds the key back.
	limits := filepath.Join(s.dir, "unlimited")
	if err := os.WriteFile(limits, []byte("create key unlimited\nread key unlimited\n"), 0o600); err != nil {
		return nil, nil, err
	}
	f, err := s.unpinnedNodes(3, true, "--limits", limits, "--cache-size", "1MiB", "--cache-save", "0")
	if err != nil {
		return nil, nil, err
	}
	if _, err := s.load(f, func(c *bench.Config) { c.Links, c.Requests = s.usualLinks(), 1 }); err != nil {
		return nil, nil, err
	}
	if err := s.chill(f); err != nil {
		return nil, nil, err
	}
	flood, err := newKeyFlood(s.ctx, f)
	if err != nil {
		return nil, nil, err
	}
	if f.links, err = workload.ReadLinks(f.linksFile); err == nil {
		err = f.use(part(f.links, 0))
	}
	if err == nil {
		// Without these reads to warm its JIT, Cassandra would make the quiet rounds slow.
		_, err = s.load(f, func(c *bench.Config) { c.Warmup, c.Requests = visitOnly, 1 })
	}
	return f, flood, err
}

// part gives each round links of its own, and the warm-up the first of them.
func part(links []workload.Link, i int) []workload.Link {
	size := len(links) / (2*fairRounds + 1)
	return links[i*size : (i+1)*size]
}

// awaitIdle lets Cassandra finish compacting what the last round wrote.
func (s *suite) awaitIdle() error {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	for deadline, before := time.Now().Add(2*proc.Patience), math.Inf(-1); time.Now().Before(deadline) && retry.Sleep(s.ctx, 2*time.Second); {
		stat, err := fs.Stat()
		busy := stat.CPUTotal.User + stat.CPUTotal.Nice + stat.CPUTotal.System
		if err != nil || busy-before < 0.6 {
			return err
		}
		before = busy
	}
	return errors.New("the machine did not become idle")
}
