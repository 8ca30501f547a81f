package rollup

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testclicks"
	"hopring/store"
)

func TestClicksCountOnceWhateverTheStoreDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld()
			w.faults = rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			nodes := []*Rollups{w.node(0), w.node(0), w.node(0)}
			for range rapid.IntRange(1, 40).Draw(t, "flushes") {
				i := w.faults.IntN(len(nodes))
				if w.faults.IntN(10) == 0 {
					nodes[i] = w.node(0)
				}
				w.time = w.time.Add(time.Duration(w.faults.IntN(3*3600)) * time.Second)
				// Between tries, another node may merge the very run that is in doubt.
				for batch := w.seal(nodes[i], 5); batch.Deliver(t.Context()) != nil; {
					_ = nodes[(i+1)%len(nodes)].maintain(t.Context())
				}
			}
			w.model.Check(t, nodes[0], midnight, midnight.Add(9*day))
			w.faults = nil
			w.applyLate()
			must(t, nodes[1].maintain(t.Context()))
			w.model.Check(t, nodes[0], midnight.Add(5*time.Hour), midnight.Add(2*day))
		})
	})
}

func TestNodesShareARealStore(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Clicks) {
		var models [3]testclicks.Model
		var nodes sync.WaitGroup
		for i := range models {
			nodes.Go(func() {
				r, random := New(s, 0, time.Now, quiet), rand.New(rand.NewPCG(uint64(i), 0))
				for flush := range 14 {
					for range 20 {
						c := testclicks.RandomClick(random, midnight.Add(time.Duration(flush)*5*time.Hour))
						models[i] = append(models[i], c)
						r.Add(&c)
					}
					if err := clicks.Retry(t.Context(), quiet, "flush", time.Minute, r.Seal(clicks.Yield).Deliver); err != nil {
						t.Error(err)
					}
					if err := r.maintain(t.Context()); err != nil {
						t.Log(err) // a contended swap may end in doubt, and totals must not care
					}
				}
			})
		}
		nodes.Wait()
		append(append(models[0], models[1]...), models[2]...).Check(t, New(s, 0, time.Now, quiet), midnight.Add(day), midnight.Add(3*day))
	})
}

func eachStore[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, test func(T, store.Clicks)) {
	t.Run("embedded", func(t T) { test(t, openEmbedded(t)) })
	t.Run("cassandra", func(t T) { test(t, testcassandra.Open(t, testcassandra.Config(t))) })
}

func TestMergesKeepRunsFewAndLeaveNothingBehind(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	for range 400 {
		must(t, w.seal(r, 3).Deliver(t.Context()))
		must(t, r.maintain(t.Context()))
		w.time = w.time.Add(2 * time.Hour)
	}
	// One node dies between its chunks and the index, and another in the middle of a merge.
	must(t, w.PutClickChunks(t.Context(), flushName(r.writer, r.flushes+1), []store.ClickChunk{{Last: endKey}}))
	for range flushFanIn {
		must(t, w.seal(w.node(0), 3).Deliver(t.Context()))
	}
	must(t, r.update(t.Context(), func(ix *index) bool { return len(r.claim(ix, "half-made")) > 0 }))
	must(t, w.PutClickChunks(t.Context(), "half-made", []store.ClickChunk{{Last: endKey}}))

	if runs := w.tidy(t, r).Runs; len(runs) > 10 {
		t.Errorf("408 flushes left %d runs", len(runs))
	}
	w.model.Check(t, r, midnight, midnight.Add(40*day))
	w.model.Check(t, r, midnight.Add(3*day), midnight.Add(4*day))
}

func TestRetention(t *testing.T) {
	w := newWorld()
	r := w.node(20 * day)
	for range 42 {
		must(t, w.seal(r, 10).Deliver(t.Context()))
		must(t, r.maintain(t.Context()))
		w.time = w.time.Add(day)
	}
	w.model[22*10:].Check(t, r, midnight, w.time)
	for _, x := range w.tidy(t, r).Runs {
		if x.First+expirySlack < r.oldest() {
			t.Errorf("%+v is still stored, though the oldest hour to keep is %d", x, r.oldest())
		}
	}
	w.time = w.time.Add(20 * day)
	if w.tidy(t, r); len(w.runs) > 0 {
		t.Errorf("%d runs outlived all their clicks", len(w.runs))
	}
}

func TestAWriterThatWasForgotten(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	must(t, w.seal(r, 5).Deliver(t.Context()))
	w.tidy(t, w.node(0))
	must(t, w.seal(r, 5).Deliver(t.Context()))

	// This time its flush lands, and it hears nothing until it has been forgotten again.
	batch := w.seal(r, 5)
	r.store = deafStore{w}
	if err := batch.Deliver(t.Context()); !errors.Is(err, errFault) {
		t.Fatalf("got %v", err)
	}
	r.store = w
	w.tidy(t, w.node(0))
	if err := batch.Deliver(t.Context()); !errors.Is(err, clicks.ErrAbandoned) {
		t.Fatalf("got %v, want the batch abandoned", err)
	}
	must(t, w.seal(r, 5).Deliver(t.Context()))
	w.model.Check(t, r, midnight, midnight.Add(9*day))
}

type deafStore struct{ store.Clicks }

func (s deafStore) SwapClickIndex(ctx context.Context, prev int64, data []byte) (bool, error) {
	_, err := s.Clicks.SwapClickIndex(ctx, prev, data)
	return false, errors.Join(err, errFault)
}

func TestAQueryOutlivesTheRunsThatItBeganWith(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	for range flushFanIn {
		must(t, w.seal(r, 10).Deliver(t.Context()))
	}
	want, err := r.Top(t.Context(), midnight, midnight.Add(day), clicks.Among{}, 1)
	must(t, err)
	w.beforeRead = func() { w.tidy(t, w.node(0)) }
	if got, err := r.Top(t.Context(), midnight, midnight.Add(day), clicks.Among{}, 1); err != nil || len(got) != 1 || got[0] != want[0] {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
	// A run that the index still names is lost for good, and must not take the rest with it.
	clear(w.runs)
	w.model = nil
	must(t, w.seal(r, 10).Deliver(t.Context()))
	w.model.Check(t, r, midnight, midnight.Add(9*day))
}

func TestManyLinksTakeFewChunks(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	const links = 12_000
	code := func(i int) string { return fmt.Sprintf("link-%x", i*7919) }
	for flush := range flushFanIn {
		for i := flush % 2; i < links; i += 2 {
			r.Add(&clicks.Click{Time: midnight, Key: []byte(code(i)), Agent: clicks.Agent{Browser: 1, System: 1, Device: 1}})
		}
		must(t, r.Seal(clicks.Yield).Deliver(t.Context()))
	}
	if w.tidy(t, r); len(w.runs) != 1 {
		t.Fatalf("%d runs", len(w.runs))
	}
	for name, chunks := range w.runs {
		if len(chunks) <= chunksPerCall || len(chunks) > links/1000 {
			t.Errorf("%s has %d chunks", name, len(chunks))
		}
		for _, chunk := range chunks[:len(chunks)-1] {
			atEdge, _ := splitKey(chunk.Last)
			if stats, err := r.Stats(t.Context(), string(atEdge), midnight, midnight.Add(day)); err != nil || stats.People != flushFanIn/2 {
				t.Errorf("%s: %+v, %v", atEdge, stats, err)
			}
		}
	}
	if top, err := r.Top(t.Context(), midnight, midnight.Add(day), clicks.Among{}, links+1); err != nil || len(top) != links {
		t.Errorf("ranked %d links: %v", len(top), err)
	}
}

func TestEndlessReferrersStayBounded(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	const hours, perHour = 80, 500
	for i := range hours * perHour {
		c := &clicks.Click{Time: midnight.Add(time.Duration(i/perHour) * time.Hour), Key: []byte("a"), Referrer: fmt.Appendf(nil, "%d.example", i)}
		if i%10 == 0 {
			c.Referrer = []byte("t.co")
		}
		r.Add(c)
	}
	if len(r.tally.hosts) != maxHosts {
		t.Errorf("the tally holds %d hosts", len(r.tally.hosts))
	}
	must(t, r.Seal(clicks.Yield).Deliver(t.Context()))
	for span, most := range map[int]int{1: maxReferrers, hours: clicks.MaxNames} {
		stats, err := r.Stats(t.Context(), "a", midnight, midnight.Add(time.Duration(span)*time.Hour))
		must(t, err)
		var sum int64
		referrers := stats.By[clicks.Referrer]
		for _, n := range referrers {
			sum += n
		}
		if want := int64(span * perHour); sum != want || referrers["t.co"] != want/10 || len(referrers) != most+1 {
			t.Errorf("over %d hours: %d clicks from %d referrers, %d from t.co", span, sum, len(referrers), referrers["t.co"])
		}
	}
}

func TestANewerIndexIsLeftAlone(t *testing.T) {
	w := newWorld()
	w.version, w.index = 1, []byte(`{"format": 2, "runs": "elsewhere"}`)
	r := w.node(0)
	for _, err := range []error{w.seal(r, 1).Deliver(t.Context()), r.maintain(t.Context())} {
		if !errors.Is(err, store.ErrNewerFormat) || w.version != 1 || len(w.runs) > 0 {
			t.Errorf("got %v, with version %d and %d runs", err, w.version, len(w.runs))
		}
	}
}

// FuzzChunk checks that damaged cells give an error or an answer, never a panic.
func FuzzChunk(f *testing.F) {
	value := appendLabel(appendTotals(nil, 2, 1), label(clicks.Referrer, "t.co"), 2)
	cell := appendField(appendField(nil, appendKey(nil, "a", hourOf(midnight))), value)
	f.Add(append(cell, cell...))
	f.Add(cell[:len(cell)-3])
	f.Fuzz(func(t *testing.T, raw []byte) {
		w, writer := newWorld(), &runWriter{raw: raw}
		writer.cut(endKey)
		r, damaged := w.node(0), run{Name: "x", Level: dailyLevel, Last: hourOf(midnight)}
		w.runs["x"] = writer.chunks
		must(t, r.update(t.Context(), func(ix *index) bool { ix.Runs = []run{damaged}; return true }))
		_, statsErr := r.Stats(t.Context(), "a", midnight, midnight.Add(day))
		_, topErr := r.Top(t.Context(), midnight, midnight.Add(day), clicks.Among{}, 1)
		_, mergeErr := r.rewrite(t.Context(), []run{damaged, damaged}, run{Name: "y", Daily: true}, nil)
		_, totalErr := r.Total(t.Context(), clicks.KeysOf("a", "b"), midnight, midnight.Add(day))
		_, _, lookErr := newErasure(newLinkSet(clicks.KeysOf("b"))).look(t.Context(), w, "x")
		for _, err := range []error{totalErr, lookErr, statsErr, topErr, mergeErr} {
			if err != nil && !errors.Is(err, errDamaged) {
				t.Fatal(err)
			}
		}
	})
}
