package core

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/internal/linkkey"
	"hopring/store"
)

func TestMissesShareOneRead(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("u")
		b.sees("a")
		together(1000, func(i int) { []*simNode{a, b}[i%2].expect(code, "u") })
		if reads := a.Stats().LinkReads + b.Stats().LinkReads; reads != 1 {
			t.Errorf("%d reads", reads)
		}
	})
}

func TestAFloodOfUnknownCodesCostsAHundredReadsASecond(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		before, began := a.Stats(), time.Now()
		together(100, func(i int) {
			for j := range 100 {
				a.expect(fmt.Sprintf("x%03d%03d", i, j), "404")
			}
		})
		after := a.Stats()
		if reads, most := after.JournalReads-before.JournalReads, 1+int64(time.Since(began)/(10*time.Millisecond)); reads > most || after.LinkReads > 20 {
			t.Errorf("%d journal reads (at most %d) and %d link reads", reads, most, after.LinkReads)
		}
	})
}

func TestOnlyHotLinksEnterTheNearCache(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("old")
		b.sees("a")
		if b.expect(code, "old"); b.Stats().NearLinks != 0 {
			t.Error("one visit was enough")
		}
		b.expect(code, "old")
		if b.expect(code, "old"); b.Stats().Lookups != [Sources]int64{FromPeer: 2, FromNear: 1} || b.Stats().CachedLinks != 0 {
			t.Errorf("%+v", b.Stats())
		}
		a.edit(code, "new")
		time.Sleep(time.Second)
		b.expect(code, "new")
	})
}

func TestAReadInASilentOwnersPlaceIsCached(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("u")
		b.sees("a")
		a.crash()
		b.expect(code, "u")
		b.every("store", fate{dropped: true})
		b.expect(code, "u")
	})
}

func TestAnOwnerWithoutTheStoreHandsTheReadBack(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		early, late := a.generate("early"), a.generate("late")
		b.sees("a")
		a.every("store", fate{dropped: true})
		b.expect(early, "early")
		began := time.Now()
		time.Sleep(time.Second)
		if b.expect(late, "late"); time.Since(began) > 1100*time.Millisecond {
			t.Errorf("waited for an owner that knows it is cut off")
		}
	})
}

func TestCachedLinksOutliveALongOutageAndAreThenRevalidated(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		cached, cold := a.generate("old"), a.generate("cold")
		b.sees("a")
		b.expect(cached, "old")
		w.abandon(func(n *simNode) error { return n.tryEdit(cached, "new") })
		a.every("store", fate{dropped: true})
		b.every("store", fate{dropped: true})
		time.Sleep(revalidateAfter + time.Minute)
		for _, n := range []*simNode{a, b} {
			n.expect(cached, "old")
			n.expect(cold, "503")
			n.expect("unknown", "503")
			if n.Lag() < revalidateAfter {
				t.Errorf("%s reports a lag of %s", n.name, n.Lag())
			}
		}
		a.heal()
		time.Sleep(3 * time.Second)
		a.expect(cached, "old")
		time.Sleep(time.Second)
		a.expect(cached, "new")
	})
}

func TestOverloadIsShedQuicklyAndEndsWithTheLoad(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		var links []string
		for range 1000 {
			links = append(links, a.generate("u"))
		}
		a.every("Get", fate{after: time.Second})
		var shed atomic.Int64
		together(len(links), func(i int) {
			if began := time.Now(); a.visit(links[i]) == "503" {
				if shed.Add(1); time.Since(began) > 2*readQueueTime {
					t.Errorf("a 503 took %s", time.Since(began))
				}
			}
		})
		if shed.Load() != int64(len(links)-maxReads) {
			t.Errorf("%d of %d were shed", shed.Load(), len(links))
		}
		a.heal()
		time.Sleep(time.Second)
		together(len(links), func(i int) { a.expect(links[i], "u") })
	})
}

func TestExpiryAndRequiredFeaturesAreCheckedOnEveryHit(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		expiring, err := a.Generate(context.Background(), store.Link{LongURL: "u", ExpiresAt: time.Now().Add(time.Second)})
		w.must(err)
		a.expect(expiring.Code, "u")
		time.Sleep(time.Second)
		a.expect(expiring.Code, "410")

		guarded, err := a.Generate(context.Background(), store.Link{LongURL: "u", Requires: []string{"password"}})
		w.must(err)
		a.expect(guarded.Code, "503")
		a.expect(guarded.Code, "503")
	})
}

func TestNamespacesKeepCodesApart(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		key := store.Key{Namespace: "other.example", Code: "link"}
		_, err := a.CreateNamed(context.Background(), store.Link{Key: key, LongURL: "u"})
		w.must(err)
		b.sees("a")
		b.expect(linkkey.Flatten(key), "u")
		b.expect("link", "404")
	})
}

func TestASlowStoreIsStillFollowed(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("old")
		b.expect(code, "old")
		b.every("ReadJournal", fate{after: 1200 * time.Millisecond})
		a.edit(code, "new")
		time.Sleep(10 * time.Second)
		b.expect(code, "new")
	})
}

func TestInAnOutageEvenAnOwnerThatIsFarBehindServes(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		code := a.generate("u")
		a.expect(code, "u")
		a.every("store", fate{dropped: true})
		time.Sleep(time.Second)
		w.pad(5000)
		time.Sleep(time.Second)
		b.every("store", fate{dropped: true})
		time.Sleep(3 * time.Second)
		b.sees("a")
		b.expect(code, "u")
	})
}

func TestWhatAnotherReleaseCannotServeIsAMiss(t *testing.T) {
	for name, spoil := range map[string]func(Target){
		"an earlier release": func(target Target) { target[0] = byte(Unsupported) },
		"a later release":    func(target Target) { target[1] = 0x80 },
	} {
		pair(t, func(w *world, a, b *simNode) {
			code := a.generate("u")
			target := appendTarget(nil, store.Link{LongURL: "other", Version: 1}, time.Now())
			spoil(target)
			a.own.Put(xxhash.Sum64String(code), []byte(code), target)
			time.Sleep(time.Second)

			batch, links := a.Hottest(func(uint64) bool { return true }).Next(nil, 1<<10)
			if kept, err := b.Import(batch); links != 1 || kept != 0 || err != nil {
				t.Errorf("from %s, %d of %d links were kept: %v", name, kept, links, err)
			}
			b.sees("a")
			b.expect(code, "u")
		})
	}
}
