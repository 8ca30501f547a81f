package rollup

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
	"hopring/store"
	"hopring/store/embedded"
)

var (
	quiet    = slog.New(slog.DiscardHandler)
	midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	errFault = errors.New("injected fault")
)

const day = 24 * time.Hour

func openEmbedded(t testing.TB) *embedded.Store {
	s, err := embedded.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// A world is nodes' common store and clock. The store is in memory, so that it can fail on cue.
type world struct {
	sync.Mutex
	time    time.Time
	version int64
	index   []byte
	runs    map[string][]store.ClickChunk
	// faults, if set, makes a third of the writes fail: before, after or long before they apply.
	faults *rand.Rand
	late   []func()
	// beforeRead runs once, before the next read of chunks.
	beforeRead func()
	model      testclicks.Model
}

func newWorld() *world { return &world{time: midnight, runs: map[string][]store.ClickChunk{}} }

func (w *world) node(retention time.Duration) *Rollups {
	return New(w, retention, func() time.Time { return w.time }, quiet)
}

// seal gives a node n random clicks, at the world's time.
func (w *world) seal(r *Rollups, n int) clicks.Batch {
	random := rand.New(rand.NewPCG(uint64(len(w.model)), 0))
	for range n {
		c := testclicks.RandomClick(random, w.time)
		w.model = append(w.model, c)
		r.Add(&c)
	}
	return r.Seal(clicks.Yield)
}

func must(t testclicks.Tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// tidy lets every claim and grace run out, and checks that the store holds only the runs in force.
func (w *world) tidy(t testclicks.Tester, r *Rollups) *index {
	t.Helper()
	for _, wait := range []time.Duration{writerMemory + time.Second, time.Minute, time.Minute} {
		w.time = w.time.Add(wait)
		must(t, r.maintain(t.Context()))
	}
	ix, _, err := r.load(t.Context())
	must(t, err)
	for name := range w.runs {
		if !slices.ContainsFunc(ix.Runs, func(x run) bool { return name == x.Name || name == dailyName(x.Name) }) {
			t.Fatalf("run %s was left behind", name)
		}
	}
	if len(ix.Writers)+len(ix.Merges)+len(ix.Trash) > 0 {
		t.Fatalf("the index was left with %+v", ix)
	}
	return ix
}

func (w *world) write(apply func()) error {
	w.Lock()
	defer w.Unlock()
	if w.faults != nil {
		switch w.faults.IntN(9) {
		case 0:
			return errFault
		case 1:
			apply()
			return errFault
		case 2:
			w.late = append(w.late, apply)
			return errFault
		case 3:
			w.applyLate()
		}
	}
	apply()
	return nil
}

func (w *world) applyLate() {
	for _, apply := range w.late {
		apply()
	}
	w.late = nil
}

func (w *world) ClickIndex(context.Context) (int64, []byte, error) {
	w.Lock()
	defer w.Unlock()
	return w.version, w.index, nil
}

func (w *world) SwapClickIndex(_ context.Context, prev int64, data []byte) (bool, error) {
	var applied bool
	err := w.write(func() {
		if applied = w.version == prev; applied {
			w.version, w.index = prev+1, data
		}
	})
	return applied && err == nil, err
}

func (w *world) find(run string, key []byte) (int, bool) {
	return slices.BinarySearchFunc(w.runs[run], key, func(c store.ClickChunk, key []byte) int { return bytes.Compare(c.Last, key) })
}

func (w *world) PutClickChunks(_ context.Context, run string, chunks []store.ClickChunk) error {
	return w.write(func() {
		for _, chunk := range chunks {
			if at, found := w.find(run, chunk.Last); !found {
				w.runs[run] = slices.Insert(w.runs[run], at, chunk)
			}
		}
	})
}

func (w *world) ClickChunks(_ context.Context, run string, from []byte, limit int) ([]store.ClickChunk, error) {
	w.Lock()
	defer w.Unlock()
	if hook := w.beforeRead; hook != nil {
		w.beforeRead = nil
		w.Unlock()
		hook()
		w.Lock()
	}
	at, _ := w.find(run, from)
	return slices.Clone(w.runs[run][at:min(at+limit, len(w.runs[run]))]), nil
}

func (w *world) DeleteClickRun(_ context.Context, run string) error {
	return w.write(func() { delete(w.runs, run) })
}
