package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/store"
)

var flagged = Config{Flag: true}

// TestRule31UnderFaults has clients repeat their writes while calls go wrong, nodes with skewed clocks die at any call,
// and regions are cut off. HOPRING_SIM_SEEDS runs more seeds, and HOPRING_SIM_FIRST others.
func TestRule31UnderFaults(t *testing.T) {
	first := testenv.Size(t, "HOPRING_SIM_FIRST", 1)
	for seed := first; seed < first+testenv.Size(t, "HOPRING_SIM_SEEDS", 10); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, uint64(seed), func(_ *testing.T, w *world) {
				w.regional = seed%2 == 0
				r := &race{w: w}
				r.run()
				r.check()
			})
		})
	}
}

var names = []string{"a", "b", "c"}

// A race is what clients have been told, and what one reader has seen meanwhile.
type race struct {
	w        *world
	mu       sync.Mutex
	acked    []store.Link
	followed []Event
	cursor   Cursor
}

func (r *race) anyNode() (n *node) {
	name := names[r.w.roll(len(names))]
	r.w.locked(func() { n = r.w.nodes[name] })
	return n
}

func (r *race) run() {
	w := r.w
	for _, name := range names {
		w.start(name, 0, flagged)
	}
	w.chaos.Store(int64(10 + w.roll(40)))
	end := time.Now().Add(time.Minute)
	var all sync.WaitGroup
	often := func(step func()) {
		all.Go(func() {
			for time.Now().Before(end) {
				time.Sleep(time.Duration(w.roll(300)) * time.Millisecond)
				step()
			}
		})
	}
	for range 8 {
		often(r.write)
	}
	often(r.follow)
	for _, name := range names {
		often(func() { r.revive(name) })
	}
	often(func() {
		if name := names[w.roll(len(names))]; w.regional && w.roll(10) == 0 {
			w.locked(func() { w.cut[name] = true })
			time.Sleep(time.Duration(w.roll(25)) * time.Second)
			w.locked(func() { delete(w.cut, name) })
		}
	})
	all.Wait()
	w.chaos.Store(0)
	for _, name := range names {
		r.revive(name)
	}
	time.Sleep(time.Minute)
}

func (r *race) revive(name string) {
	var n *node
	if r.w.locked(func() { n = r.w.nodes[name] }); n.dead.Load() {
		n.kill()
		r.w.start(name, time.Duration(r.w.roll(240)-120)*time.Minute, flagged)
	}
}

// write repeats one request at any node until it is answered.
func (r *race) write() {
	ctx, mark := context.Background(), fmt.Sprint("mark-", r.w.roll(1<<40))
	alias := store.Key{Code: fmt.Sprint("alias-", time.Now().Unix()%1000)}
	var try func(n *node) ([]store.Link, error)
	one := func(link store.Link, err error) ([]store.Link, error) { return []store.Link{link}, err }
	r.mu.Lock()
	switch roll := r.w.roll(10); {
	case roll == 0 || len(r.acked) == 0:
		try = func(n *node) ([]store.Link, error) { return one(n.Generate(ctx, store.Link{Title: mark})) }
	case roll == 1:
		try = func(n *node) ([]store.Link, error) { return n.batch(5, mark) }
	case roll == 2:
		try = func(n *node) ([]store.Link, error) { return one(n.createOnce(mark)) }
	case roll < 5:
		try = func(n *node) ([]store.Link, error) {
			link, err := n.ImportNamed(ctx, store.Link{Key: alias, Title: mark})
			if taken, ok := errors.AsType[*core.TakenError](err); ok {
				return one(taken.Link, nil)
			}
			return one(link, err)
		}
	default: // of the latest links, so that edits meet and follow each other quickly
		key := r.acked[max(0, len(r.acked)-1-r.w.roll(4))].Key
		try = func(n *node) ([]store.Link, error) { return one(n.retitle(key, mark)) }
	}
	r.mu.Unlock()
	for range 3 {
		if n := r.anyNode(); !n.dead.Load() {
			if links, err := try(n); err == nil && !n.dead.Load() {
				r.mu.Lock()
				r.acked = append(r.acked, links...)
				r.mu.Unlock()
				return
			}
		}
	}
}

// createOnce is a try of a create with an Idempotency-Key.
func (n *node) createOnce(mark string) (store.Link, error) {
	ctx := context.Background()
	pledge, err := n.MakePledge(ctx, mark, core.Pledge{}, 1)
	if err != nil {
		return store.Link{}, err
	}
	return n.CreatePledged(ctx, pledge, 0, store.Link{Key: store.Key{Code: pledge.Codes[0]}, Title: mark})
}

func (r *race) follow() {
	page, err := r.anyNode().feed.Read(context.Background(), r.cursor, 1+r.w.roll(50), nil)
	if errors.As(err, new(*GoneError)) {
		r.w.t.Errorf("the cursor %s: %v", r.cursor, err)
	} else if err == nil {
		r.followed, r.cursor = append(r.followed, page.Events...), page.Next
	}
}

func (r *race) check() {
	t, n := r.w.t, r.anyNode()
	feed := n.all(Cursor{})
	if !slices.EqualFunc(feed, append(r.followed, n.all(r.cursor)...), func(a, b Event) bool { return a.ID == b.ID && a.After == b.After }) {
		t.Error("a reader that followed the feed has not seen what it holds")
	}
	if len(r.acked) < 30 {
		t.Errorf("only %d writes were acknowledged: the run proves nothing", len(r.acked))
	}
	r.w.mu.Lock()
	defer r.w.mu.Unlock()
	ids, versions := map[string]string{}, map[string]string{}
	for _, e := range feed {
		stored, version := r.w.versions[store.Key{Code: e.Data.Code}], fmt.Sprint(e.Data.Code, " ", e.Data.Version)
		if int(e.Data.Version) > len(stored) || stored[e.Data.Version-1].Title != e.Data.Title || e.Type == wire.LinkCreated != (e.Data.Version == 1) {
			t.Errorf("the feed has %s of %s as %q, which was never applied", e.Type, version, e.Data.Title)
		}
		if id, told := ids[version]; told && (id != e.ID || e.Data.Version > 1) || !told && versions[e.ID] != "" {
			t.Errorf("%s is told again as %s, after %s", version, e.ID, id)
		}
		ids[version], versions[e.ID] = e.ID, version
	}
	for _, link := range r.acked {
		if ids[fmt.Sprint(link.Code, " ", link.Version)] == "" {
			t.Errorf("version %d of %s was acknowledged, and is not in the feed", link.Version, link.Code)
		}
	}
	t.Logf("%d writes acknowledged, %d events", len(r.acked), len(feed))
}

// pair gives a node that has the lease, and another.
func pair(w *world) (a, b *node) {
	a = w.start("a", 0, flagged)
	time.Sleep(time.Second)
	return a, w.start("b", 0, flagged)
}

func TestRule31WhenARepeatFindsNothingToDo(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := pair(w)
		key := a.generate("one").Key
		// The edit is applied, and its node dies with the lease, before anybody has checked it.
		a.failing(func(op, _ string) bool { return op == "Append" || op == "Items" })
		if _, err := a.retitle(key, "two"); err == nil {
			t.Fatal("the edit was acknowledged")
		}
		a.kill()
		for _, title := range []string{"two", "three", "four"} {
			_, err := b.retitle(key, title)
			w.must(err)
		}
		time.Sleep(20 * time.Second)
		b.expect("one", "two", "three", "four")
	})
}

func TestRule31WhenAWriteIsCompletedMuchLater(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := pair(w)
		key := a.generate("one").Key
		b.failing(func(op, _ string) bool { return op == "Update" })
		if _, err := b.retitle(key, "two"); err == nil {
			t.Fatal("the edit was acknowledged")
		}
		b.failing(nil)
		for i := range outboxPageRows + 1 { // the page of its intent is passed, and the lease changes hands
			w.must(b.feed.Emit(t.Context(), News{Type: wire.LinkBroken, Link: store.Link{Title: "news"}, Occasion: fmt.Sprint(i / 100)}))
		}
		time.Sleep(5 * time.Second)
		a.kill()
		time.Sleep(5 * time.Minute)
		b.expect("one", "news")

		w.locked(func() {
			for _, item := range w.items[outboxGroup(b.feed.firm.name, 0)] {
				if entries, _ := unpackRow(item.Data); entries[0].Edit {
					w.versions[key] = append(w.versions[key], store.Link{Key: key, Title: "two", Version: 2, EditNonce: entries[0].Nonce})
				}
			}
		})
		time.Sleep(time.Minute)
		b.expect("one", "news", "two")
	})
}

func TestRule31AcknowledgesNothingWithoutItsEvent(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a := w.start("a", 0, flagged)
		key := a.generate("one").Key
		a.failing(func(op, group string) bool { return op == "PutItem" && strings.HasPrefix(group, "events/outbox") })
		_, generating := a.Generate(t.Context(), store.Link{Title: "made"})
		_, batching := a.batch(1, "made")
		_, naming := a.CreateNamed(t.Context(), store.Link{Key: store.Key{Code: "a-name"}, Title: "never"})
		_, editing := a.retitle(key, "never")
		if failures := []error{generating, batching, naming, editing}; slices.Contains(failures, nil) {
			t.Fatalf("without an outbox, writes ended in %v", failures)
		}
		a.failing(nil)
		time.Sleep(5 * time.Second)
		a.expect("one", "made", "made")
	})
}

func TestRule31ThroughACutAndTheLossOfARegion(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		w.regional = true
		a, b := pair(w)
		c := w.start("c", -2*time.Hour, flagged)
		w.locked(func() { w.cut["c"] = true })
		c.generate("as the cut begins")
		time.Sleep(5 * time.Second)
		began := time.Now()
		if c.generate("in the cut"); time.Since(began) > 100*time.Millisecond {
			t.Errorf("a create in a cut-off region took %s", time.Since(began))
		}
		c.kill()
		b.generate("meanwhile")
		time.Sleep(gapPatience + time.Minute)
		w.locked(func() { delete(w.cut, "c") })
		time.Sleep(2 * time.Second)
		b.expect("meanwhile", "as the cut begins", "in the cut")

		a.generate("before the loss")
		w.locked(func() { w.cut["a"] = true })
		a.kill()
		time.Sleep(20 * time.Second)
		b.expect("meanwhile", "as the cut begins", "in the cut", "before the loss")
	})
}

func TestRule31HoldsAtEveryNodeOnceEventsAreOn(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := w.start("a", 0, Config{}), w.start("b", 0, Config{})
		b.generate("untold")
		// It hears of the settings, and cannot read them.
		b.failing(func(op, _ string) bool { return op == "GetDocument" })
		w.must(a.feed.Keep(t.Context(), "webhook"))
		b.generate("told")
		time.Sleep(time.Second)
		a.expect("told")
	})
}

func journalReads(op, _ string) bool { return op == "ReadJournal" }

func TestRule31AtANodeThatCannotFollowTheJournal(t *testing.T) {
	for name, write := range map[string]func(*node, store.Key){
		"edit":     func(n *node, key store.Key) { _, err := n.retitle(key, "told"); n.w.must(err) },
		"generate": func(n *node, _ store.Key) { n.generate("told") },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(t *testing.T, w *world) {
				a, b := w.start("a", 0, Config{}), w.start("b", 0, Config{})
				key := b.generate("untold").Key
				b.failing(journalReads)
				time.Sleep(10 * time.Second)
				w.must(a.feed.Keep(t.Context(), "webhook"))
				b.failing(nil) // the store is back, and no sync has ended yet
				write(b, key)
				time.Sleep(5 * time.Second)
				a.expect("told")
			})
		})
	}
}

func TestRule31WhenTheNodeThatTurnsEventsOnDiesBeforeItSaysSo(t *testing.T) {
	simulate(t, 1, func(t *testing.T, w *world) {
		a, b := w.start("a", 0, Config{}), w.start("b", 0, Config{})
		time.Sleep(time.Second)
		a.failing(func(op, _ string) bool { return op == "Append" })
		if a.feed.keep(t.Context(), flagKeeper, time.Now().Add(flagLife)) == nil {
			t.Fatal("the settings were journalled")
		}
		a.kill()
		a = w.start("a", 0, flagged)
		time.Sleep(time.Second)
		b.settledBatch(1, "told")
		a.expect("told")
	})
}

func TestRule31WhenTheHolderMissesThatTheFeedHasBegunAnew(t *testing.T) {
	for name, deaf := range map[string]func(op, about string) bool{
		"journal":  journalReads,
		"settings": func(op, about string) bool { return op == "GetDocument" && about == settingsName },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(t *testing.T, w *world) {
				a := w.start("a", 0, Config{})
				w.must(a.feed.Keep(t.Context(), "old"))
				b := w.start("b", 0, Config{})
				time.Sleep(time.Second)
				a.failing(deaf)
				w.must(b.feed.Release(t.Context(), "old"))
				w.must(b.feed.Keep(t.Context(), "new"))
				b.generate("told")
				time.Sleep(10 * time.Second)
				a.failing(nil)
				time.Sleep(20 * time.Second)
				b.expect("told")
			})
		})
	}
}

func TestEventsNeedNoMoreReplicasThanTheirChanges(t *testing.T) {
	t.Run("W=3, one down", func(t *testing.T) {
		simulate(t, 1, func(t *testing.T, w *world) {
			w.writeQuorum = 3
			a, b := pair(w)
			key := b.generate("one").Key
			w.down.Store(1)
			if _, err := b.Generate(t.Context(), store.Link{Title: "never"}); err == nil {
				t.Fatal("a link was generated without its replicas")
			}
			for _, title := range []string{"two", "three"} {
				_, err := b.retitle(key, title)
				w.must(err)
			}
			time.Sleep(time.Second)
			a.expect("one", "two", "three")
		})
	})
	t.Run("W=1, one down and then two", func(t *testing.T) {
		simulate(t, 1, func(t *testing.T, w *world) {
			w.writeQuorum = 1
			a, b := pair(w)
			w.down.Store(1)
			_, err := b.retitle(b.generate("one").Key, "two")
			w.must(err)
			time.Sleep(time.Second)
			w.down.Store(2)
			b.generate("as the majority goes")
			time.Sleep(10 * time.Second)
			began := time.Now()
			if b.generate("without it"); time.Since(began) > 100*time.Millisecond {
				t.Errorf("a create without a majority took %s", time.Since(began))
			}
			b.kill()
			time.Sleep(gapPatience + time.Minute)
			w.down.Store(1)
			time.Sleep(20 * time.Second)
			a.expect("one", "two", "as the majority goes", "without it")
		})
	})
}

func TestALoneNodeGoesOnAtOnceAfterACrash(t *testing.T) {
	simulate(t, 1, func(_ *testing.T, w *world) {
		a := w.start("a", 0, Config{Flag: true, Alone: true})
		a.settledBatch(1, "before")
		a.kill()
		a = w.start("a", 0, Config{Flag: true, Alone: true})
		a.settledBatch(1, "after")
		a.expect("before", "after")
	})
}
