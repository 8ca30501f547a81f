package core

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// Each test here fails if its rule is taken out. Rule 10 is the Cassandra store's.

// pair runs a test on two nodes that each own every code, until it gives them another view.
func pair(t *testing.T, test func(w *world, a, b *simNode)) {
	simulate(t, 1, func(w *world) { test(w, w.start("a"), w.start("b")) })
}

// pad appends rows that name other links until the journal has so many.
func (w *world) pad(rows int64) {
	w.data.Lock()
	defer w.data.Unlock()
	for seq := int64(len(w.data.journal)); seq < rows; seq++ {
		data := journal.EncodeRow(journal.Entry{Type: journal.Code, Number: 1, Text: fmt.Sprint("pad", seq)})
		w.data.journal[seq] = &simEntry{JournalRow: store.JournalRow{Seq: seq, Nonce: store.Nonce(1000 + seq), Data: data}}
	}
}

func (w *world) rows() int64 {
	w.data.Lock()
	defer w.data.Unlock()
	return int64(len(w.data.journal))
}

func TestRule1ANoNeedsASyncThatBeganAfterTheRequest(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		// This sync has read the journal, and is still under way when the link is made.
		b.next("ReadJournal", fate{after: 450 * time.Millisecond})
		time.Sleep(220 * time.Millisecond)
		a.create("new", "u")
		b.expect("new", "u")
	})
}

func TestRule1AFailedSyncReadsTheRowOnItsOwnBudget(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.create("old", "u")
		time.Sleep(time.Second)
		b.every("ReadJournal", fate{dropped: true})
		a.create("new", "u")
		b.expect("new", "u")

		b.every("Get", fate{after: time.Second})
		time.Sleep(time.Second)
		w.meanwhile(func() { together(4*maxReads, func(i int) { b.visit(fmt.Sprint("junk", i)) }) })
		b.expect("old", "u")
	})
}

func TestRule1AnOwnerSyncsForItsPeers(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.sees("b")
		a.every("ReadJournal", fate{dropped: true})
		time.Sleep(2 * time.Second)
		b.create("new", "u")
		a.every("Get", fate{dropped: true})
		a.expect("new", "u")
	})
}

func TestRule2ABlockIsJournalledBeforeItsFirstUse(t *testing.T) {
	simulate(t, 1, func(w *world) {
		b, a := w.start("b"), w.prepare("a", 0)
		a.every("Append", fate{before: 900 * time.Millisecond})
		b.expect(a.boot().generate("u"), "u")
	})
}

func TestRule3ACachedAbsenceYieldsToTheBlock(t *testing.T) {
	simulate(t, 1, func(w *world) {
		b := w.start("b")
		code := w.code(w.nextBlock.Load() * codes.BlockSize)
		// The same as a false positive.
		w.must(b.journal(context.Background(), journal.Entry{Type: journal.Code, Text: code}))
		b.expect(code, "404")
		if b.expect(code, "404"); b.Stats().LinkReads != 1 {
			t.Fatalf("%d reads: the absence was not cached", b.Stats().LinkReads)
		}
		if made := w.start("a").generate("u"); made != code {
			t.Fatalf("generated %s, not %s", made, code)
		}
		b.expect(code, "u")
	})
}

func TestRule4AbsentCountsOnlyForEarlierRequests(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		b.next("Get", fate{after: time.Second})
		w.meanwhile(func() { b.expect(w.code(0), "404") })
		time.Sleep(100 * time.Millisecond)
		a.generate("u")
		b.expect(w.code(0), "u")
	})
}

func TestRule5AReadThatOverlapsAnEditIsNeitherJoinedNorCached(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("old")
		b.next("Get", fate{after: 1900 * time.Millisecond})
		w.meanwhile(func() { b.expect(code, "old") })
		time.Sleep(100 * time.Millisecond)
		a.edit(code, "new")
		time.Sleep(time.Second)
		b.expect(code, "new")
		time.Sleep(time.Second)
		b.expect(code, "new")
	})
}

func TestRule6AStaleOwnerIsNotBelieved(t *testing.T) {
	for name, rows := range map[string]int64{"later change": 0, "beyond memory": 5000} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(w *world, a, b *simNode) {
				code := a.generate("old")
				a.expect(code, "old")
				a.every("store", fate{dropped: true})
				b.edit(code, "new")
				w.pad(rows)
				time.Sleep(time.Second)
				b.sees("a")
				b.expect(code, "new")
			})
		})
	}
}

// Two syncs have failed, but the last good one is so recent that P3 still holds.
func TestRule6ANodeThatIsStillCurrentMakesNoException(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("old")
		a.expect(code, "old")
		a.every("store", fate{dropped: true})
		b.edit(code, "new")
		w.pad(5000)
		time.Sleep(2 * time.Second)
		b.every("ReadJournal", fate{refused: true})
		for !b.syncs.Failing() {
			time.Sleep(time.Millisecond)
		}
		if !b.Current() {
			t.Fatal("the lag is", b.Lag())
		}
		b.sees("a")
		b.expect(code, "new")
	})
}

func TestRule6AHandOverDropsWhatChangedOnTheWay(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		edited, kept := a.generate("old"), a.generate("kept")
		a.expect(edited, "old")
		a.expect(kept, "kept")
		batch, _ := a.Hottest(func(uint64) bool { return true }).Next(nil, 1<<20)
		b.edit(edited, "new")
		if n, err := b.Import(batch); n != 1 || err != nil {
			t.Errorf("kept %d links (%v), want 1", n, err)
		}
		b.expect(edited, "new")
		b.every("store", fate{dropped: true})
		b.expect(kept, "kept")
	})
}

func TestRule7NothingIsKeptBeforeTheFirstSync(t *testing.T) {
	simulate(t, 1, func(w *world) {
		a := w.start("a")
		a.create("link", "u")
		a.expect("link", "u")
		batch, _ := a.Hottest(func(uint64) bool { return true }).Next(nil, 1<<20)

		b := w.prepare("b", 0)
		b.every("ReadJournal", fate{dropped: true})
		w.meanwhile(func() { b.boot() })
		if kept, _ := b.Import(batch); kept != 0 {
			t.Errorf("took %d links from a peer", kept)
		}
		b.every("Get", fate{after: 100 * time.Millisecond})
		together(3, func(int) { b.expect("link", "u") })
		if s := b.Stats(); s.LinkReads != 3 || s.CachedLinks != 0 {
			t.Errorf("3 requests made %d reads and left %d links cached", s.LinkReads, s.CachedLinks)
		}
		b.heal()
		time.Sleep(5 * time.Second)
	})
}

func TestRule8AnUnknownOutcomeLeavesNoGap(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		time.Sleep(time.Second) // or the first block claims would fill the gap
		a.next("Append", fate{dropped: true}, fate{lost: true, commit: 1500 * time.Millisecond})
		a.create("link", "u")
		if b.expect("link", "u"); b.syncs.Wait() != nil {
			t.Error("the journal cannot be read")
		}
	})
}

func TestRule8APageOpensOnlyAfterAPlainRead(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		// The page's last row is decided, but no reader can see it yet.
		w.pad(store.JournalPageRows)
		w.data.Lock()
		w.data.journal[store.JournalPageRows-1].visible = time.Now().Add(3 * time.Second)
		w.data.Unlock()
		a.create("link", "u")
		b.expect("link", "u")
	})
}

func TestRule8AReaderNeverStepsOverAGap(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		time.Sleep(time.Second)
		b.next("ReadJournal", fate{before: 400 * time.Millisecond, skip: true})
		time.Sleep(210 * time.Millisecond)
		a.create("hidden", "u")
		a.create("seen", "u")
		time.Sleep(time.Second)
		b.expect("hidden", "u")

		b.every("ReadJournal", fate{dropped: true})
		a.create("lost", "u")
		lost := w.rows() - 1
		a.create("after", "u")
		w.data.Lock()
		delete(w.data.journal, lost)
		w.data.Unlock()
		b.heal()
		time.Sleep(3 * time.Second)
		if b.expect("lost", "u"); b.Current() {
			t.Error("syncs complete across a gap")
		}

		w.repair(a.store)
		time.Sleep(time.Second)
		if !b.Current() {
			t.Error("a reindex did not close the gap")
		}
		w.start("c").expect("lost", "u")
	})
}

// abandon runs a write whose node dies between the row and the journal.
func (w *world) abandon(write func(n *simNode) error) {
	n := w.start("doomed")
	n.every("Append", fate{dropped: true})
	if write(n) == nil {
		w.t.Fatal("a write was acknowledged without its journal entry")
	}
	n.crash()
}

func TestRule9AConflictJournalsTheRowThatItReports(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.abandon(func(n *simNode) error { return n.tryCreate("link", "u") })
		if _, ok := errors.AsType[*TakenError](a.tryCreate("link", "other")); !ok {
			t.Fatal("the code was not taken")
		}
		b.expect("link", "u")
	})
}

func TestRule9AnAnswerAboutAnEditJournalsIt(t *testing.T) {
	ctx, key := context.Background(), store.Key{Code: "link"}
	for name, ask := range map[string]func(n *simNode){
		"refusal": func(n *simNode) { _, _ = n.Edit(ctx, key, func(*store.Link) error { return errRefused }) },
		"no-op":   func(n *simNode) { n.edit("link", "new") },
		"read":    func(n *simNode) { _, _ = n.Read(ctx, key) },
	} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(w *world, a, b *simNode) {
				a.create("link", "old")
				b.expect("link", "old")
				w.abandon(func(n *simNode) error { return n.tryEdit("link", "new") })
				ask(a)
				time.Sleep(time.Second)
				b.expect("link", "new")
			})
		})
	}
}

func TestRule9ARefusalIsNotAQuorum(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.next("Insert", fate{lost: true, commit: 3 * time.Second})
		a.create("link", "u")
		b.expect("link", "u")
	})
}

func TestRule11NamedCodesAndGeneratorsKeepApart(t *testing.T) {
	simulate(t, 1, func(w *world) {
		a := w.start("a")
		if err := a.tryCreate(w.code(5), "u"); !errors.Is(err, ErrReserved) {
			t.Errorf("an alias in a generator's block: %v", err)
		}
		alias := w.code(w.nextBlock.Load() * codes.BlockSize)
		a.create(alias, "named")
		b := w.start("b")
		b.generate("generated")
		b.expect(alias, "named")
	})
}

func TestRule12ARetryKnowsItsOwnWrite(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.next("Insert", fate{lost: true})
		a.create("link", "old")
		a.next("Update", fate{lost: true})
		a.edit("link", "new")
		if link, _ := a.Read(context.Background(), store.Key{Code: "link"}); link.Version != 2 {
			t.Errorf("one edit led to version %d", link.Version)
		}

		// The first try wins, and b overwrites it before the second.
		a.next("Update", fate{lost: true})
		w.meanwhile(func() {
			time.Sleep(500 * time.Millisecond)
			_ = b.tryEdit("link", "last")
		})
		if err := a.tryEdit("link", "overwritten"); !errors.Is(err, ErrRaced) {
			t.Errorf("got %v, want an unknown outcome", err)
		}
		a.expect("link", "last")
	})
}

func TestRule12AnIDOfUnknownOutcomeIsAbandoned(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		a.next("Put", fate{lost: true, before: 3 * time.Second})
		if _, err := a.Generate(context.Background(), store.Link{LongURL: "late"}); err == nil {
			t.Fatal("a write without an answer was acknowledged")
		}
		code := a.generate("u")
		time.Sleep(5 * time.Second)
		a.expect(code, "u")
	})
}

func TestRule13AStalledSyncDoesNotHoldUpTheNext(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("old")
		b.expect(code, "old")
		b.next("ReadJournal", fate{after: 8 * time.Second})
		time.Sleep(syncPeriod)
		a.edit(code, "new")
		time.Sleep(time.Second)
		b.expect(code, "new")
	})
}

// syncPeriod is a little longer than the time between two syncs.
const syncPeriod = 210 * time.Millisecond

func TestRule14ARestoredJournalStartsTheNodeOver(t *testing.T) {
	for name, rows := range map[string]int64{"row gone": 0, "another row": 50} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(w *world, a, b *simNode) {
				a.create("link", "backed up")
				restore := w.data.backup()
				a.edit("link", "lost")
				time.Sleep(time.Second)
				b.expect("link", "lost")

				b.every("store", fate{dropped: true})
				a.crash()
				restore(true)
				w.pad(rows)
				b.heal()
				time.Sleep(3 * time.Second)
				b.expect("link", "backed up")
				// Its old blocks' claims might have been lost too.
				w.start("c").expect(b.generate("u"), "u")
			})
		})
	}
}
