package core

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/fair"
	"hopring/store"
)

// heldStore keeps every list waiting, and counts them.
type heldStore struct {
	store.Store
	lists atomic.Int64
}

func (s *heldStore) List(ctx context.Context, _ store.ListQuery) ([]store.Link, string, error) {
	s.lists.Add(1)
	<-ctx.Done()
	return nil, "", ctx.Err()
}

func (s *heldStore) GetAPIKey(context.Context, string) (store.APIKey, error) {
	return store.APIKey{}, store.ErrNotFound
}

func TestAFullLaneHoldsUpOnlyItsOwnKind(t *testing.T) {
	simulate(t, 1, func(w *world) {
		s := new(heldStore)
		c, err := New(Config{Store: s})
		w.must(err)
		defer c.Close()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		for range laneWidths[Lists] + 4096 {
			w.meanwhile(func() { _, _, _ = c.List(ctx, store.ListQuery{}) })
		}
		if n := s.lists.Load(); int(n) != laneWidths[Lists] {
			t.Errorf("%d lists reached the store", n)
		}
		if _, _, err := c.List(ctx, store.ListQuery{}); !errors.Is(err, fair.ErrShare) {
			t.Errorf("a list beyond the queue: %v", err)
		}
		if _, err := c.GetAPIKey(ctx, "id"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("a key beside the lists: %v", err)
		}
	})
}

func TestScansWhoseClientsStallHoldNoSlot(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		a.generate("u")
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		var visited atomic.Int64
		for range 3 * laneWidths[Scans] {
			w.meanwhile(func() {
				_ = a.ScanLinks(ctx, func(store.Link) error { visited.Add(1); <-ctx.Done(); return nil })
			})
		}
		time.Sleep(time.Minute)
		if n := visited.Load(); int(n) != 3*laneWidths[Scans] {
			t.Errorf("only %d scans have begun", n)
		}
		cancel()
		synctest.Wait()
		if n := a.lanes[Scans].Usage().Held; n != 0 {
			t.Errorf("%d slots were never given back", n)
		}
	})
}
