package core

import (
	"context"
	"errors"
	"testing"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/maintain"
	"hopring/store"
)

// Package maintain is tested here, where its work can meet the simulated store's faults.

func adopter(n *simNode) *maintain.Adopter { return &maintain.Adopter{Node: n} }

func (w *world) repair(s store.Store) (added int64) {
	c, err := New(Config{Store: s})
	w.must(err)
	defer c.Close()
	w.must(maintain.Repair(context.Background(), c, func(_, n int64) { added = n }))
	return added
}

func TestAdoptedLinksStayGenerated(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		ctx, secret := context.Background(), [32]byte{9}
		w.must(adopter(a).Adopt(ctx, secret))
		// The second is the block that a generator is about to claim.
		w.must(adopter(a).AdoptBlocks(ctx, []store.Claim{{Block: 5000}, {Block: w.nextBlock.Load()}}))
		code := codes.NewPermutation(secret).Code(5000 * codes.BlockSize)
		if err := a.tryCreate(code, "u"); !errors.Is(err, ErrReserved) {
			t.Errorf("an alias in an adopted block: %v", err)
		}
		_, err := a.Restore(ctx, store.Link{Key: store.Key{Code: code}, LongURL: "moved", Version: 3})
		w.must(err)
		if b.expect(code, "moved"); b.KnowsCode(store.Key{Code: code}) {
			t.Error("the link takes room in the filter")
		}
		a.expect(b.generate("u"), "u")
		if err := adopter(a).Adopt(ctx, [32]byte{10}); !errors.Is(err, maintain.ErrNotEmpty) {
			t.Errorf("adopting into a store with links: %v", err)
		}
	})
}

func TestAnAdoptionThatDiedHalfWayIsFinishedByTheNext(t *testing.T) {
	pair(t, func(w *world, _, b *simNode) {
		secret := [32]byte{9}
		w.abandon(func(n *simNode) error { return adopter(n).Adopt(context.Background(), secret) })
		w.must(adopter(w.start("c")).Adopt(context.Background(), secret))
		if b.Secret() != secret {
			t.Error("a node kept the old secret")
		}
	})
}

func TestReindexFindsLinksThatAreNewerThanTheJournal(t *testing.T) {
	simulate(t, 1, func(w *world) {
		b := w.start("b")
		restore := w.data.backup()
		a := w.start("a")
		generated := a.generate("generated")
		a.create("named", "named")
		a.crash()
		restore(false)
		time.Sleep(2 * time.Second)
		b.expect("named", "404")

		for _, want := range []int64{2, 0} {
			if added := w.repair(b.store); added != want {
				t.Errorf("added %d entries, want %d", added, want)
			}
		}
		b.expect(generated, "generated")
		b.expect("named", "named")
		w.nextBlock.Store(0)
		if w.start("c").generate("u") == generated {
			t.Error("a code was given out twice")
		}
	})
}

// loadableStore has the roles that a load asks for, as far as it needs them to look for running nodes.
type loadableStore struct {
	replicatedStore
	store.Features
	store.Clicks
}

func (loadableStore) Loading(context.Context) (bool, error)  { return false, nil }
func (loadableStore) SetLoading(context.Context, bool) error { return nil }

func TestALoadWaitsForANodeInADistantRegion(t *testing.T) {
	simulate(t, 1, func(w *world) {
		w.spread(maxRoundTrip)
		w.start("c1")
		loader := w.prepare("a1", 0)
		err := maintain.Load(context.Background(), loadableStore{replicatedStore: loader.store.(replicatedStore)}, loader,
			func(context.Context, store.Store) error { return errors.New("the load has begun") })
		if !errors.Is(err, store.ErrRejected) {
			t.Error(err)
		}
	})
}
