package core

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

func TestGeneratedLinksNeedNoQuorumUntilTheBlocksRunOut(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		for _, op := range []string{"ClaimBlock", "Append", "ReadJournal"} {
			a.every(op, fate{dropped: true})
		}
		made := 0
		for ; ; made++ {
			if _, err := a.Generate(context.Background(), store.Link{LongURL: "u"}); err != nil {
				break
			}
		}
		if made < 8*codes.BlockSize || len(w.data.overwritten) > 0 {
			t.Errorf("made %d links, and wrote over %v", made, w.data.overwritten)
		}
		a.heal()
		a.generate("u")
	})
}

func TestOneNodeAppendsForAllAndWritesShareRows(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		b.sees("a")
		b.every("Append", fate{dropped: true})
		before := w.rows()
		together(200, func(i int) {
			if err := b.tryCreate(fmt.Sprint("link-", i), "u"); err != nil {
				t.Error(err)
			}
		})
		if rows := w.rows() - before; rows > 10 {
			t.Errorf("200 creates took %d rows", rows)
		}
		a.crash()
		b.heal()
		b.create("alone", "u")
	})
}

func TestRepeatedConflictsDoNotGrowTheJournal(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		a.create("link", "u")
		time.Sleep(time.Second)
		before := w.rows()
		for range 10 {
			if a.tryCreate("link", "other") == nil {
				t.Fatal("the code was given out twice")
			}
		}
		if w.rows() != before {
			t.Errorf("%d more rows", w.rows()-before)
		}
	})
}

func TestAWriteThatFailedHalfWayIsJournalledLater(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.create("link", "old")
		b.expect("link", "old")
		a.every("Append", fate{dropped: true})
		if a.tryEdit("link", "new") == nil {
			t.Fatal("acknowledged without the journal")
		}
		a.heal()
		time.Sleep(10 * time.Second)
		b.expect("link", "new")
	})
}

func TestARevocationReachesOtherNodes(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		var heard atomic.Value
		b.OnKeyRevoked(func(id string) { heard.Store(id) })
		w.must(a.RevokeAPIKey(context.Background(), "k1"))
		if time.Sleep(time.Second); heard.Load() != "k1" {
			t.Errorf("heard %v", heard.Load())
		}
	})
}

func TestACheckpointSparesTheReplay(t *testing.T) {
	simulate(t, 1, func(w *world) {
		restore := w.data.backup()
		a := w.start("a")
		a.create("early", "u")
		w.pad(checkpointCost / rowCost)
		time.Sleep(10 * time.Second)
		a.create("late", "u")

		b := w.start("b")
		if reads := b.Stats().JournalReads; reads > 10 {
			t.Errorf("%d reads of the journal", reads)
		}
		b.expect("early", "u")
		b.expect("late", "u")

		// A checkpoint that outlived its journal is not believed (rule 14).
		a.crash()
		b.crash()
		restore(true)
		c := w.start("c")
		c.create("new", "u")
		if w.start("d").expect("new", "u"); c.Stats().JournalRows > 10 {
			t.Errorf("the cursor is at %d", c.Stats().JournalRows)
		}
	})
}

func TestUnknownEntriesAreSkippedAndUnknownRowsAreNot(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.must(a.journal(context.Background(), journal.Entry{Type: 200, Text: "from the future"}))
		a.create("link", "u")
		if b.expect("link", "u"); b.syncs.Wait() != nil {
			t.Error("an unknown entry failed the sync")
		}
		_, err := a.store.Append(context.Background(), store.JournalRow{Seq: w.rows(), Nonce: 99, Data: []byte{2}})
		if w.must(err); b.syncs.Wait() == nil {
			t.Error("a row of a newer format was skipped")
		}
	})
}
