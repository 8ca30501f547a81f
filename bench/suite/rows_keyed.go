package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"hopring/bench/internal/workload"
	"hopring/internal/wire"
)

// keyed sets batches with an Idempotency-Key against those without, on each store.
func (s *suite) keyed() error {
	lone, err := s.newNodes(1, false)
	if err != nil {
		return err
	}
	if err := s.start(&s.ofRow, lone.All...); err != nil {
		return err
	}
	if err := s.keyedBatches("the embedded store", lone); err != nil {
		return err
	}
	onCassandra, err := s.unpinnedNodes(1, false)
	if err != nil {
		return err
	}
	return s.keyedBatches("Cassandra", onCassandra)
}

func (s *suite) keyedBatches(kind string, f *fixture) error {
	c, err := f.client()
	if err != nil {
		return err
	}
	defer c.Close()
	c.NoRetry = true
	links := make([]wire.NewLink, wire.MaxBatch)
	for i := range links {
		links[i].LongURL = workload.Destination(uint64(i))
	}
	var sides [2]func() (time.Duration, error)
	for i, create := range []func(context.Context, []wire.NewLink) ([]wire.Result, error){c.CreateAll, c.CreateBatch} {
		sides[i] = func() (time.Duration, error) {
			began := time.Now()
			results, err := create(s.ctx, links)
			return time.Since(began), cmp.Or(err, firstRefusal(results))
		}
	}
	rates, err := inTurns(s.usualLinks()/len(links), sides)
	if err != nil {
		return err
	}
	with, without := rates[0], rates[1]
	s.add(fmt.Sprintf("Links a second in batches with an `Idempotency-Key` on %s, against those without", kind), atLeast(0.8), with/without,
		"%.2f (%s against %s)", with/without, commas(with), commas(without))
	return nil
}
