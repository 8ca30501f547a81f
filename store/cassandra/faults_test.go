package cassandra_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/testkit/testcassandra"
	"hopring/store"
	"hopring/store/cassandra"
)

// The deadline is shorter than the driver's timeout, so waiting a frozen node out cannot pass.
func within(t *testing.T, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
	defer cancel()
	return call(ctx)
}

func putAndGet(t *testing.T, s *cassandra.Store) {
	t.Helper()
	for range 40 {
		link := newLink()
		ok(t, within(t, func(ctx context.Context) error { return s.Put(ctx, link) }))
		ok(t, within(t, func(ctx context.Context) error { _, err := s.Get(ctx, link.Key); return err }))
	}
}

func claimBlocks(t *testing.T, s *cassandra.Store) {
	t.Helper()
	for range 20 {
		ok(t, within(t, func(ctx context.Context) error {
			_, err := s.ClaimBlock(ctx, store.Claim{Block: rand.Uint64(), Nonce: 1})
			return err
		}))
	}
}

func TestFrozenAndDeadNodes(t *testing.T) {
	cfg := testcassandra.Config(t)
	cluster := testcassandra.Control(t)

	// The schema is made, and each statement is first used, with a node out of action.
	cluster.Kill(3)
	s := testcassandra.Open(t, cfg)
	putAndGet(t, s)
	claimBlocks(t, s)
	cluster.Start(3)

	// Any of these may ask the node that has yet to hear of the keyspace.
	for range 5 {
		s = testcassandra.Open(t, cfg)
	}
	putAndGet(t, s)
	cluster.Pause(1)
	// These all set out before the node is known to be silent, and it has many tokens side by side.
	var reads errgroup.Group
	for range 200 {
		reads.Go(func() error {
			return within(t, func(ctx context.Context) error {
				if _, err := s.Get(ctx, newLink().Key); !errors.Is(err, store.ErrNotFound) {
					return fmt.Errorf("a read just after the freeze: %w", err)
				}
				return nil
			})
		})
	}
	ok(t, reads.Wait())
	putAndGet(t, s)
	// A conditional write gets one attempt, so these pass only if none goes to the frozen node.
	claimBlocks(t, s)

	cluster.Pause(2, 3)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := s.Get(ctx, newLink().Key)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a read with every node frozen: %v", err)
	}
	says(t, err, "SELECT FROM links at Cassandra 127.")
	cluster.Resume(1, 2, 3)
	putAndGet(t, s)
}
