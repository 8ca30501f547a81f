package rollup

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
	"hopring/store"
)

// holds reads every chunk in the store, whatever the index says.
func (w *world) holds(t testclicks.Tester, keys []string) (found []string) {
	t.Helper()
	for _, name := range slices.Collect(maps.Keys(w.runs)) {
		if strings.HasPrefix(name, orderPrefix) {
			continue
		}
		must(t, interleave(t.Context(), []*cursor{newCursor(w, name, []byte{0})}, func(key, _ []byte) error {
			if link, _ := splitKey(key); slices.Contains(keys, string(link)) {
				found = append(found, fmt.Sprintf("%q in %s", link, name))
			}
			return nil
		}))
	}
	return found
}

func TestAnErasureLeavesNoCellWhateverTheStoreDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld()
			r := w.node(0)
			for range rapid.IntRange(1, 50).Draw(t, "flushes") {
				must(t, r.maintain(t.Context()))
				w.time = w.time.Add(time.Hour)
				must(t, w.seal(r, 4).Deliver(t.Context()))
			}
			keys := rapid.SliceOfN(rapid.SampledFrom(testclicks.Codes), 1, 20).Draw(t, "keys")
			faults := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			// Each try is at a new node, as after a crash. A merge overtakes some.
			for tries, done := 0, false; !done; tries++ {
				if w.faults, w.beforeRead = faults, nil; tries > 6 {
					w.faults = nil
				}
				if faults.IntN(2) == 0 {
					w.beforeRead = func() {
						_ = r.maintain(t.Context())
						w.time = w.time.Add(time.Minute)
						_ = r.maintain(t.Context())
					}
				}
				done, _ = newErasure(newLinkSet(clicks.KeysOf(keys...))).purge(t.Context(), w.node(0))
				w.time = w.time.Add(time.Minute)
				w.applyLate()
			}
			w.faults, w.beforeRead = nil, nil
			w.model.Without(keys...).Check(t, r, midnight, midnight.Add(9*day))
			if left := w.holds(t, keys); len(left) > 0 {
				t.Fatalf("the store still has %v", left)
			}
		})
	})
}

func TestAnErasureFindsOneLinkAmongManyChunks(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	const links = 60_000
	for i := range links {
		r.Add(&clicks.Click{Time: midnight, Key: fmt.Appendf(nil, "link-%x", i*7919), Agent: clicks.Agent{Browser: 1}})
	}
	must(t, r.Seal(clicks.Yield).Deliver(t.Context()))
	name := flushName(r.writer, 1)
	var absent []string
	for i := range 50 {
		absent = append(absent, fmt.Sprintf("link-%x-", i*1000*7919))
	}
	for _, chunk := range w.runs[name][:len(w.runs[name])-1] {
		atEdge, _ := splitKey(chunk.Last)
		if dirty, _, err := newErasure(newLinkSet(clicks.KeysOf(append(absent, string(atEdge))...))).look(t.Context(), w, name); !dirty || err != nil {
			t.Errorf("%s was not found: %v", atEdge, err)
		}
	}
	before := bytes.Clone(w.index)
	if done, err := r.Erase(t.Context(), absent); err != nil || done && !bytes.Equal(w.index, before) {
		t.Errorf("erasing links without clicks changed the index to %s (%v)", w.index, err)
	}
	r.Close()
}

func TestErasingBesideFlushesAndMerges(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Clicks) {
		erased, random := testclicks.Codes[:5], rand.New(rand.NewPCG(1, 2))
		// The eraser's clock runs ahead, so that it need not wait out a claim whose swap ended in doubt.
		var steps atomic.Int64
		writer, eraser := New(s, 0, time.Now, quiet), New(s, 0, func() time.Time { return time.Now().Add(time.Duration(steps.Load()) * time.Minute) }, quiet)
		defer eraser.Close()
		var model testclicks.Model
		var erasing sync.WaitGroup
		for flush := range 52 {
			if flush == 36 {
				erasing.Go(func() {
					for done := false; !done && t.Context().Err() == nil; steps.Add(1) {
						var err error
						if done, err = eraser.Erase(t.Context(), erased); err != nil {
							t.Log(err) // a contended swap may end in doubt
						}
					}
				})
			}
			for range 20 {
				c := testclicks.RandomClick(random, midnight.Add(time.Duration(flush)*time.Hour))
				if flush < 36 || !slices.Contains(erased, string(c.Key)) {
					model = append(model, c)
					writer.Add(&c)
				}
			}
			must(t, clicks.Retry(t.Context(), quiet, "flush", time.Minute, writer.Seal(clicks.Yield).Deliver))
			if err := writer.maintain(t.Context()); err != nil {
				t.Log(err)
			}
		}
		erasing.Wait()
		model.Without(erased...).Check(t, writer, midnight, midnight.Add(3*day))
	})
}

func TestEachRegionErasesItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, theirs, orphan := newWorld(), newWorld(), newWorld()
		var all testclicks.Model
		for _, w := range []*world{own, theirs, orphan} {
			r := w.node(0)
			for range 10 {
				must(t, w.seal(r, 20).Deliver(t.Context()))
				must(t, r.maintain(t.Context()))
			}
			all = slices.Concat(all, w.model)
		}
		node := func(s regionalWorld) *Rollups { return New(s, 0, func() time.Time { return s.time }, quiet) }
		here := node(regionalWorld{own, []store.Clicks{theirs}, []store.Clicks{orphan}})
		defer here.Close()
		keys, before := testclicks.Codes[3:8], theirs.version
		for range 3 {
			if done, err := here.Erase(t.Context(), keys); done || err != nil || theirs.version != before {
				t.Fatalf("with no node in the other region: %t, %v, and its index went from version %d to %d", done, err, before, theirs.version)
			}
		}

		defer node(regionalWorld{theirs, []store.Clicks{own}, nil}).FollowOrders()()
		for done := false; !done; {
			var err error
			done, err = here.Erase(t.Context(), keys)
			must(t, err)
		}
		all.Without(keys...).Check(t, here, midnight, midnight.Add(day))
		for _, w := range []*world{own, theirs, orphan} {
			if left := w.holds(t, keys); len(left) > 0 {
				t.Errorf("a store still has %v", left)
			}
		}
		own.tidy(t, own.node(0))
	})
}
