package main

import (
	"context"
	"errors"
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

// keyedBatches takes turns batch by batch, so that both sides see the store grow and compact alike.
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
	sides := [2]func(context.Context, []wire.NewLink) ([]wire.Result, error){c.CreateAll, c.CreateBatch}
	var took [2]time.Duration
	rounds := s.usualLinks() / len(links)
	for round := range rounds + 1 {
		for turn := range sides {
			side, began := (round+turn)%2, time.Now()
			results, err := sides[side](s.ctx, links)
			for _, result := range results {
				if result.Error != nil {
					err = errors.Join(err, result.Error)
					break
				}
			}
			if err != nil {
				return err
			}
			if round > 0 { // the first warms up
				took[side] += time.Since(began)
			}
		}
	}
	with, without := float64(rounds*len(links))/took[0].Seconds(), float64(rounds*len(links))/took[1].Seconds()
	s.add(fmt.Sprintf("Links a second in batches with an `Idempotency-Key` on %s, against those without", kind), atLeast(0.8), with/without,
		"%.2f (%s against %s)", with/without, commas(with), commas(without))
	return nil
}
