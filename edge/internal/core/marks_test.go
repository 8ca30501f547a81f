package core

import (
	"context"
	"runtime"
	"testing"
	"time"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// staleLink makes a link whose edit from "old" to "new" the replicas of n's region lack.
func (n *simNode) staleLink(editor *simNode) {
	editor.create("link", "old")
	n.misses(func() { editor.edit("link", "new") })
}

func TestRule21AnUnmarkedLinkIsReadLocally(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		generated := a.generate("generated")
		a.create("named", "named")
		time.Sleep(time.Second)
		c.expectCalls(map[string]int{"Get": 2}, func() {
			w.atOnce("visiting", func() { c.expect(generated, "generated"); c.expect("named", "named") })
		})
	})
}

func TestRule21AMarkedLinkIsReadAtAQuorum(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		c.staleLink(a)
		c.expectCalls(map[string]int{"GetQuorum": 1}, func() { c.expect("link", "new") })
		c.expectCalls(map[string]int{}, func() { c.expect("link", "new") })
	})
}

func TestRule21AnIncompleteFilterCountsAsMarked(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		c.staleLink(a)
		starting := w.prepare("c2", 0)
		starting.next("ReadJournal", fate{before: 400 * time.Millisecond})
		w.meanwhile(func() { starting.boot() })
		starting.expect("link", "new")
		time.Sleep(5 * time.Second)
	})
}

func TestRule21OnlyACheckpointWithMarksIsUsed(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		w.wan.oneMode = true
		earlier := w.start("a2")
		w.wan.oneMode = false
		c.staleLink(a)
		w.must(earlier.SaveCheckpoint(context.Background()))
		w.start("c2").expect("link", "new")

		// No replay could pass a journal that has lost its first row.
		w.must(a.SaveCheckpoint(context.Background()))
		w.data.Lock()
		delete(w.data.journal, 0)
		w.data.Unlock()
		c.misses(func() { a.edit("link", "newer") })
		if next := w.start("b2"); !next.Current() || !next.KnowsEdit(store.Link{Key: store.Key{Code: "link"}, Version: 2}) {
			t.Error("a checkpoint with marks was not used")
		}
	})
}

func TestRule21AReindexRestoresMarks(t *testing.T) {
	trio(t, func(w *world, a, _, c *simNode) {
		ctx, generated := context.Background(), a.generate("old")
		a.create("link", "old")
		w.must(a.PutAPIKey(ctx, store.APIKey{ID: "key"}))
		restore := w.data.backup()
		c.misses(func() {
			a.edit("link", "new")
			a.edit(generated, "new")
			w.must(a.RevokeAPIKey(ctx, "key"))
		})
		restore(false)
		time.Sleep(10 * time.Second)
		// The scans repair what they read, so only the way of a read shows its mark.
		for _, want := range []int64{2, 0} {
			if added := w.repair(a.store); added != want {
				t.Errorf("added %d entries, want %d", added, want)
			}
		}
		time.Sleep(time.Second)
		c.expectCalls(map[string]int{"GetQuorum": 2, "GetAPIKey": 1}, func() {
			c.expect("link", "new")
			c.expect(generated, "new")
			_, _ = c.GetAPIKey(ctx, "key")
		})
		rows := w.rows()
		if w.repair(a.store); w.rows() != rows {
			t.Error("a reindex journals what has its mark")
		}
	})
}

func TestRule21AnAPIReadJournalsAnOldEditThatHasNoMark(t *testing.T) {
	simulate(t, 1, func(w *world) {
		w.spread(usualTrip)
		a, doomed := w.start("a1"), w.prepare("b1", -2*revalidateAfter).boot()
		a.create("link", "old")
		doomed.every("Append", fate{dropped: true})
		_ = doomed.tryEdit("link", "new")
		doomed.crash()
		link, err := a.Read(context.Background(), store.Key{Code: "link"})
		if time.Sleep(time.Second); err != nil || link.Version != 2 || !a.KnowsEdit(link) {
			t.Errorf("version %d was shown without a mark (%v)", link.Version, err)
		}
	})
}

// The entry comes just after a read's first hold of the view's lock. If that hold only tested the mark,
// the flight that follows is local, and open to later requests.
func TestRule21TheMarkIsTestedUnderTheLockThatStartsTheRead(t *testing.T) {
	for range 5 {
		trio(t, func(w *world, a, _, c *simNode) {
			a.create("link", "old")
			c.misses(func() {
				a.every("Append", fate{dropped: true})
				_ = a.tryEdit("link", "new")
				a.crash()
			})
			c.next("Get", fate{after: time.Second})
			edit := journal.Entry{Type: journal.Code, Number: 2, Text: "link"}
			c.view.Lock()
			w.calls.Go(func() { _, _ = c.read(c.own, c.reads, 0, []byte("link"), nil) })
			for range 1000 {
				runtime.Gosched()
			}
			c.view.Unlock()
			c.view.Lock()
			c.mark(edit)
			c.dropOlder(edit)
			c.view.Unlock()
			time.Sleep(time.Millisecond)
			c.expect("link", "new")
		})
	}
}
