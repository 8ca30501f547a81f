package core

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/store"
)

const usualTrip = 80 * time.Millisecond

// trio runs a test on a node in each region. Each owns every code, and appends for itself.
func trio(t *testing.T, test func(w *world, a, b, c *simNode)) {
	simulate(t, 1, func(w *world) {
		w.spread(usualTrip)
		a, b, c := w.start("a1"), w.start("b1"), w.start("c1")
		time.Sleep(time.Second)
		test(w, a, b, c)
	})
}

// isolate returns once the node knows that its region is cut off.
func (n *simNode) isolate() {
	n.w.wan.isolate(regionOf(n.name))
	time.Sleep(5 * time.Second)
}

// misses keeps work from the replicas of the node's region, and then lets the node catch up with the journal.
func (n *simNode) misses(work func()) {
	n.isolate()
	work()
	n.w.wan.mend()
	time.Sleep(5 * time.Second)
}

// expectCalls counts a node's calls to the store and to peers.
func (n *simNode) expectCalls(want map[string]int, work func()) {
	n.w.t.Helper()
	if got := n.callsDuring(work); !maps.Equal(got, want) {
		n.w.t.Errorf("%s made the calls %v, want %v", n.name, got, want)
	}
}

// atOnce wants work to wait for no other region.
func (w *world) atOnce(what string, work func()) {
	w.t.Helper()
	began := time.Now()
	if work(); time.Since(began) >= w.roundTrip() {
		w.t.Errorf("%s took %s", what, time.Since(began))
	}
}

func (n *simNode) mustGenerate(url string) string {
	n.w.t.Helper()
	link, err := n.Generate(context.Background(), store.Link{LongURL: url})
	n.w.must(err)
	return link.Code
}

func TestRule20AGeneratedCreateIsOneLocalWrite(t *testing.T) {
	trio(t, func(w *world, a, _, _ *simNode) {
		a.generate("opens a block")
		time.Sleep(2 * time.Second)
		a.expectCalls(map[string]int{"Put": 1}, func() { w.atOnce("a create", func() { a.mustGenerate("u") }) })
		a.isolate()
		w.atOnce("a create in a cut", func() { a.expect(a.mustGenerate("u"), "u") })
	})
}

func TestRule20ANodeHoldsAnHoursWorthOfBlocks(t *testing.T) {
	for name, c := range map[string]struct{ before, perSecond int }{"a new node": {0, 9}, "a busy node": {600, 50}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(w *world) {
				w.spread(usualTrip)
				a := w.start("a1")
				for second := range c.before + 3600 {
					if second == c.before {
						w.wan.isolate(0)
					}
					ctx, cancel := context.WithTimeout(context.Background(), time.Second)
					for range c.perSecond {
						if _, err := a.pool.Take(ctx); err != nil {
							t.Fatalf("%d s into the cut: %v", second-c.before, err)
						}
					}
					<-ctx.Done()
					cancel()
				}
			})
		})
	}
}

func TestOneRegionPaysNothingForRegions(t *testing.T) {
	simulate(t, 1, func(w *world) {
		w.spread(0).oneMode = true
		ctx, a := context.Background(), w.start("a1")
		if ready := a.Stats().ReadyBlocks; ready > 12 {
			t.Errorf("%d blocks are ready", ready)
		}
		a.create("link", "old")
		a.edit("link", "new")
		w.must(a.PutAPIKey(ctx, store.APIKey{ID: "key"}))
		w.must(a.RevokeAPIKey(ctx, "key"))
		time.Sleep(time.Second)
		if a.view.has([]byte(editMark+"link")) || a.view.has([]byte(revocationMark+"key")) || a.encodeCheckpoint()[0] != checkpointFormat {
			t.Error("the filter has marks")
		}
		unused := w.code(codes.BlockSize)
		a.expectCalls(map[string]int{"Get": 2}, func() { a.expect("link", "new"); a.expect(unused, "404") })
		a.expectCalls(map[string]int{"Get": 1}, func() { _, _ = a.Read(ctx, store.Key{Code: unused}) })
		a.expectCalls(map[string]int{"GetQuorum": 1}, func() { _ = a.tryEdit(unused, "u") })
		a.expectCalls(map[string]int{"GetAPIKey": 1}, func() { _, _ = a.GetAPIKey(ctx, "unknown") })
		a.expectCalls(map[string]int{}, func() { w.must(a.AnnounceRevocations(ctx)) })
	})
}

func TestAHitAllocatesNothing(t *testing.T) {
	for _, regional := range []bool{false, true} {
		t.Run(fmt.Sprint("regional ", regional), func(t *testing.T) {
			simulate(t, 1, func(w *world) {
				w.spread(usualTrip).oneMode = !regional
				a := w.start("a1")
				a.create("link", "old")
				a.edit("link", "new")
				a.expect("link", "new")
				synctest.Wait()
				key, buf, now := []byte("link"), make([]byte, 0, 256), time.Now()
				if allocs := testing.AllocsPerRun(100, func() { _, _ = a.Lookup(key, buf, now) }); allocs != 0 || a.Stats().Lookups[FromLocal] < 100 {
					t.Errorf("%v allocations in each of %d hits", allocs, a.Stats().Lookups[FromLocal])
				}
			})
		})
	}
}
