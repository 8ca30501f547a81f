package core

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"hopring/store"
)

// exit saves a node's cache and ends it.
func (n *simNode) exit() []byte {
	defer n.crash()
	return n.save()
}

// resume prepares a node with a file from a clean exit.
func (w *world) resume(name string, file []byte) *simNode {
	w.t.Helper()
	n := w.prepare(name, 0)
	if standsAlone, err := n.load(file, true); !standsAlone {
		w.t.Fatalf("the file cannot stand alone (%v)", err)
	}
	return n
}

func (n *simNode) cache(code, url string) {
	n.create(code, url)
	n.expect(code, url)
}

func TestARestartKeepsTheCacheAndItsOrder(t *testing.T) {
	simulate(t, 1, func(w *world) {
		a := w.start("a")
		hot := a.overfill()
		unvisited := a.publish("", "fresh")
		a = w.resume("a", a.exit()).boot()
		at := 0
		a.own.Walk(0, func(key, _ []byte, spare bool) {
			if !spare && string(key) == hot[at] {
				at++
			}
		})
		if a.expect(unvisited, "fresh"); at != len(hot) || a.Stats().LinkReads != 0 {
			t.Errorf("%d of %d links are in their place, after %d reads", at, len(hot), a.Stats().LinkReads)
		}
	})
}

func TestRule15WhatChangedWhileTheNodeWasDownIsDropped(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.cache("edited", "old")
		a.cache("kept", "u")
		unvisited := a.publish("", "old")
		file := a.exit()
		b.edit("edited", "new")
		b.edit(unvisited, "new")
		// The replay now begins after the edits.
		w.must(b.SaveCheckpoint(context.Background()))

		a = w.resume("a", file).boot()
		a.expect("edited", "new")
		a.expect(unvisited, "new")
		if a.expect("kept", "u"); a.Stats().LinkReads != 2 {
			t.Errorf("%d reads", a.Stats().LinkReads)
		}
	})
}

func TestRule15AFileOfAnotherJournalMeansAColdStart(t *testing.T) {
	for name, change := range map[string]func(w *world, restore func(bool)){
		"restored":           func(_ *world, restore func(bool)) { restore(true) },
		"restored and grown": func(w *world, restore func(bool)) { restore(true); w.pad(50) },
		"another store":      func(w *world, _ func(bool)) { w.data.identity.ID = "other" },
		"a lost row": func(w *world, _ func(bool)) {
			next := w.rows()
			w.pad(next + 3)
			b := w.start("b")
			w.must(b.SaveCheckpoint(context.Background()))
			b.crash()
			time.Sleep(time.Minute)
			delete(w.data.journal, next)
		},
		"a lost row that was filled": func(w *world, _ func(bool)) {
			b := w.start("b")
			w.must(b.FillGap(context.Background(), w.rows()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(w *world) {
				a := w.start("a")
				restore := w.data.backup()
				a.cache("link", "u")
				time.Sleep(time.Second)
				file := a.exit()
				time.Sleep(time.Minute)
				change(w, restore)
				if links := w.resume("a", file).boot().Stats().CachedLinks; links != 0 {
					t.Errorf("%d links were kept", links)
				}
			})
		})
	}
}

func TestOnlyARecentCleanExitFromThisStoreStandsAlone(t *testing.T) {
	simulate(t, 1, func(w *world) {
		file := w.start("a").exit()
		for name, c := range map[string]struct {
			age       time.Duration
			cleanExit bool
			address   string
			want      bool
		}{
			"recent":          {59 * time.Minute, true, "sim", true},
			"old":             {61 * time.Minute, true, "sim", false},
			"from the future": {-time.Minute, true, "sim", false},
			"periodic":        {0, false, "sim", false},
			"other address":   {0, true, "other", false},
		} {
			_, got, err := w.prepare(name, c.age).LoadCache(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), c.cleanExit, c.address)
			if got != c.want || err != nil {
				t.Errorf("%s: %v, %v", name, got, err)
			}
		}
	})
}

func TestANodeWithoutTheStoreServesItsSavedLinks(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.cache("edited", "old")
		a.cache("kept", "u")
		file := a.exit()
		b.edit("edited", "new")
		b.create("later", "u")

		a = w.resume("a", file).bootWithoutStore()
		if a.Current() || a.save() != nil {
			t.Error("it passes for current, or saves what it has not checked")
		}
		a.expect("kept", "u")
		a.expect("later", "503")
		a.expect("unknown", "503")
		b.sees("a")
		b.expect("edited", "new")

		// The store is back for all but the syncs.
		a.heal()
		a.every("Identity", fate{dropped: true})
		if _, err := a.CreateNamed(context.Background(), store.Link{Key: store.Key{Code: "early"}}); !errors.Is(err, errUnchecked) {
			t.Errorf("a write under a secret that may be old: %v", err)
		}
		a.heal()
		time.Sleep(5 * time.Second)
		a.expect("edited", "new")
		a.expect("unknown", "404")
		b.expect(a.generate("u"), "u")
	})
}

func TestALinkThatOnlyANearCacheHoldsOutlastsARestartInAnOutage(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		kept, edited := a.generate("u"), a.generate("old")
		b.sees("a")
		for range 2 {
			b.expect(kept, "u")
			b.expect(edited, "old")
		}
		file := b.exit()
		a.edit(edited, "new")
		a.crash()

		b = w.resume("b", file).bootWithoutStore()
		if b.expect(kept, "u"); b.Stats().NearLinks != 2 || b.Stats().CachedLinks != 0 {
			t.Errorf("%+v", b.Stats())
		}
		b.heal()
		time.Sleep(5 * time.Second)
		b.expect(edited, "new")
	})
}

// The store answers, but may be half loaded.
func TestAStoreIsNotBelievedUntilItIsAdmitted(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		simulate(t, 1, func(w *world) {
			a := w.start("a")
			a.cache("kept", "u")
			a = w.resume("a", a.exit())
			if replaced {
				w.data.identity.ID = "other"
			}
			a.StartWithoutStore()
			time.Sleep(5 * time.Second)
			a.expect("kept", "u")
			a.expect("unknown", "503")
			if err := a.AdmitStore(); (err != nil) != replaced {
				t.Errorf("replaced is %v, and admitting gives %v", replaced, err)
			}
			a.expect("unknown", "404")
		})
	}
}

// The replay has passed the edit, and the check has yet to.
func TestRule6AnUncheckedLinkKeepsItsOwnCursor(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.cache("link", "old")
		file := a.exit()
		b.edit("link", "new")
		w.pad(5000)
		time.Sleep(time.Second)
		w.must(b.SaveCheckpoint(context.Background()))

		a = w.resume("a", file).bootWithoutStore()
		a.heal()
		a.every("ReadJournal", fate{dropped: true})
		time.Sleep(5 * time.Second)
		b.sees("a")
		b.expect("link", "new")
	})
}

func TestANodeWithoutTheStoreTakesAHandOver(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		lagging := w.start("lagging")
		lagging.cache("stale", "old")
		lagging.every("store", fate{dropped: true})
		a.edit("stale", "new")
		a.cache("edited", "old")
		file := a.exit()
		b.edit("edited", "new")
		b.expect("edited", "new")
		b.cache("later", "u")

		a = w.resume("a", file).bootWithoutStore()
		for _, giver := range []*simNode{b, lagging} {
			batch, _ := giver.Hottest(func(uint64) bool { return true }).Next(nil, 1<<20)
			_, err := a.Import(batch)
			w.must(err)
		}
		a.expect("later", "u")
		a.expect("edited", "new")
		a.expect("stale", "old")

		// The edit is older than the file, and lies before the checkpoint.
		w.must(b.SaveCheckpoint(context.Background()))
		a.heal()
		time.Sleep(5 * time.Second)
		a.expect("stale", "new")
		a.every("store", fate{dropped: true})
		a.expect("later", "u")
	})
}

func TestRule15AHandOverFromALostJournalIsDropped(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.create("link", "backed up")
		file, restore := a.exit(), w.data.backup()
		b.edit("link", "lost")
		b.expect("link", "lost")
		batch, _ := b.Hottest(func(uint64) bool { return true }).Next(nil, 1<<20)
		b.crash()
		restore(true)

		a = w.resume("a", file).bootWithoutStore()
		_, err := a.Import(batch)
		w.must(err)
		a.expect("link", "lost")
		a.heal()
		time.Sleep(5 * time.Second)
		a.expect("link", "backed up")
	})
}
