package core

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

func (n *simNode) addDomain(name string) error {
	_, err := n.AddDomain(context.Background(), domains.Domain{Namespace: name})
	return err
}

func (n *simNode) setRoot(name, url string) (*domains.Domain, error) {
	return n.EditDomain(context.Background(), name, func(d *domains.Domain) error {
		d.RootURL = url
		return nil
	})
}

// resolves reports whether a visit would find a host's domain, as the node looks for it.
func (n *simNode) resolves(name string) bool {
	if behind := n.MayLackDomain(time.Now()); behind && n.Domains().Get(name) == nil {
		if !n.CatchUp() {
			n.w.t.Errorf("%s answers 503 for %s", n.name, name)
		}
	}
	return n.Domains().Get(name) != nil
}

func TestRule16ADomainIsActiveOnlyOnceEveryCurrentNodeKnowsIt(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		// This sync has read the journal, and keeps b from hearing of the domain for a while.
		b.next("ReadJournal", fate{after: 450 * time.Millisecond})
		time.Sleep(220 * time.Millisecond)
		w.must(a.addDomain("go.example"))
		if !b.Current() || b.Domains().Get("go.example") == nil {
			t.Errorf("b, whose lag is %v, takes the host for the default domain", b.Lag())
		}
	})
}

func TestRule16ANodeThatIsBehindCatchesUpBeforeItTakesAHostForUnknown(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.must(a.addDomain("first.example"))
		// Its syncs complete, but slowly.
		b.every("ReadJournal", fate{after: 400 * time.Millisecond})
		time.Sleep(3 * time.Second)
		b.next("ReadJournal", fate{after: 1100 * time.Millisecond})
		for len(b.pending("ReadJournal")) > 0 {
			time.Sleep(time.Millisecond)
		}
		w.must(a.addDomain("go.example"))
		if b.Domains().Get("go.example") != nil {
			t.Fatal("b is not behind")
		}
		if !b.resolves("go.example") {
			t.Error("b takes the host for the default domain")
		}
	})
}

func TestRule16HoldsOnASlowStore(t *testing.T) {
	for _, delay := range []time.Duration{300, 450, 700} {
		for offset := range time.Duration(10) {
			pair(t, func(w *world, a, b *simNode) {
				a.every("store", fate{after: delay * time.Millisecond})
				b.every("store", fate{after: delay * time.Millisecond})
				time.Sleep(10*time.Second + offset*97*time.Millisecond)
				for _, name := range []string{"first.example", "later.example"} {
					if w.must(a.addDomain(name)); !b.resolves(name) {
						t.Errorf("with calls of %d ms, b takes %s for the default domain", delay, name)
					}
					a.every("store", fate{})
				}
			})
		}
	}
}

func TestRule13AStalledReadOfADomainHoldsNothingUp(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		b.next("GetDocument", fate{after: 5 * time.Second})
		w.must(a.addDomain("first.example"))
		if !b.Current() || b.Domains().Get("first.example") == nil {
			t.Errorf("b has a lag of %v", b.Lag())
		}
		time.Sleep(maxLag)
		b.every("GetDocument", fate{dropped: true})
		if w.must(a.addDomain("later.example")); b.Domains().Get("later.example") == nil {
			t.Error("b needs the domain's row to know its name")
		}
	})
}

func TestAnUnjournalledEditOfTheOnlyDomainReachesEveryNode(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.every("Append", fate{dropped: true})
		if _, err := a.setRoot("", "new"); err == nil {
			t.Fatal("the edit needed no journal")
		}
		w.start("c")
		if time.Sleep(revalidateAfter + time.Minute); b.Domains().Default.RootURL != "new" {
			t.Error("b and c still disagree")
		}
	})
}

func (n *simNode) pending(op string) []fate {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.once[op]
}

func TestRule16AHalfAddedDomainTakesNoLinksUntilItIsAddedAgain(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		a.every("Append", fate{dropped: true})
		if a.addDomain("go.example") == nil {
			t.Fatal("the domain was added without the journal")
		}
		// A node that starts now finds it, although b will never hear of it.
		c := w.start("c")
		if d := c.Domains().Get("go.example"); d == nil || d.State != domains.Adding || b.resolves("go.example") {
			t.Fatalf("c has %+v", d)
		}
		w.must(c.addDomain("go.example"))
		if !b.resolves("go.example") || !errors.Is(b.addDomain("go.example"), ErrDomainExists) {
			t.Error("the second try has not completed it")
		}
	})
}

func TestRule9WhoeverMeetsADomainsUnjournalledEditJournalsIt(t *testing.T) {
	for name, meet := range map[string]func(n *simNode){
		"read":    func(n *simNode) { _, _ = n.ReadDomain(context.Background(), "go.example") },
		"an hour": func(*simNode) { time.Sleep(revalidateAfter) },
		"refusal": func(n *simNode) { _ = n.addDomain("go.example") },
	} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(w *world, a, b *simNode) {
				w.must(a.addDomain("go.example"))
				a.every("Append", fate{dropped: true})
				if _, err := a.setRoot("go.example", "new"); err == nil {
					t.Fatal("the edit needed no journal")
				}
				meet(b)
				if time.Sleep(maxLag); a.Domains().Get("go.example").RootURL != "new" {
					t.Error("the edit is still unknown")
				}
			})
		})
	}
}

func TestRule11ACodeIsFreeOnOtherDomainsOnlyOnceItWasGenerated(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.must(a.addDomain("go.example"))
		name := func(code string) error {
			b.expect("go.example\x00"+code, "404")
			_, err := a.ImportNamed(context.Background(), store.Link{Key: store.Key{Namespace: "go.example", Code: code}, LongURL: "named"})
			return err
		}
		code := a.generate("generated")
		w.must(name(code))
		b.expect("go.example\x00"+code, "named")
		b.expect(code, "generated")
		block, _ := a.BlockOf(code)
		if err := name(w.code(block*1024 + 1000)); !errors.Is(err, ErrReserved) {
			t.Errorf("a code that is yet to be generated gave %v", err)
		}
	})
}

func TestAnOutageHoldsNoHostUp(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		// With one domain, not even a slow store may.
		b.every("ReadJournal", fate{after: 900 * time.Millisecond})
		for range 100 {
			began := time.Now()
			if b.resolves("www.example"); time.Since(began) > loneDomainPatience {
				t.Fatalf("a visit waited %v", time.Since(began))
			}
			time.Sleep(70 * time.Millisecond)
		}
		w.must(a.addDomain("go.example"))
		a.every("store", fate{dropped: true})
		time.Sleep(5 * time.Second)
		began := time.Now()
		if a.resolves("www.example") || !a.resolves("go.example") || time.Since(began) > 0 {
			t.Errorf("a visit waited %v", time.Since(began))
		}
	})
}

func TestDomainsOutliveARestartDuringAnOutage(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.must(a.addDomain("go.example"))
		_, err := a.setRoot("", "old")
		w.must(err)
		file := a.exit()
		_, err = b.setRoot("", "new")
		w.must(err)

		a = w.resume("a", file).bootWithoutStore()
		if d := a.Domains(); d.Get("go.example") == nil || d.Default.RootURL != "old" || a.Stats().CachedLinks != 0 {
			t.Errorf("without the store it has %+v, and %d links", d, a.Stats().CachedLinks)
		}
		a.heal()
		if time.Sleep(5 * time.Second); a.Domains().Default.RootURL != "new" {
			t.Error("it keeps what it saved")
		}
	})
}

func TestARestoredStoreTakesItsDomainsAway(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		restore := w.data.backup()
		w.must(a.addDomain("go.example"))
		w.must(a.DeleteDocument(context.Background(), domains.Kind, "go.example"))
		restore(true)
		if time.Sleep(2 * time.Second); a.Domains().Added() != 0 {
			t.Error("the domain is still served")
		}
	})
}

func TestAReleasedCheckpointIsStillOfUse(t *testing.T) {
	data := emptyCheckpoint().encode()
	data[1] = byte(journal.Rekey)
	if _, err := decodeCheckpoint(resealed(data)); err != nil {
		t.Error(err)
	}
}

func TestAFileIsReadOnceAndOutlastsAnOutage(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		put := func(size int) domains.File {
			file, err := a.PutFile(context.Background(), make([]byte, size))
			w.must(err)
			return file
		}
		for range 2 * fileCacheBytes >> 20 {
			_, err := b.File(put(1 << 20))
			w.must(err)
		}
		if b.files.bytes != fileCacheBytes {
			t.Errorf("%d bytes are kept", b.files.bytes)
		}
		page, unread := put(7), put(1)
		b.next("GetDocument", fate{after: time.Second})
		b.every("GetDocument", fate{refused: true})
		together(100, func(int) {
			if data, err := b.File(page); len(data) != 7 {
				t.Errorf("got %q, %v", data, err)
			}
		})
		b.every("store", fate{dropped: true})
		time.Sleep(5 * time.Second)
		began := time.Now()
		data, _ := b.File(page)
		if _, err := b.File(unread); len(data) != 7 || err == nil || errors.Is(err, store.ErrNotFound) || time.Since(began) > 0 {
			t.Errorf("in an outage got %q and %v, after %v", data, err, time.Since(began))
		}
	})
}

// Rivals add and edit the same domains while calls fail, and nodes join.
func TestSimulationOfDomains(t *testing.T) {
	added := 0
	for seed := range uint64(100) {
		simulate(t, seed, func(w *world) {
			nodes := []*simNode{w.start("a"), w.start("b"), w.start("c")}
			w.chaos.Store(80)
			var mu sync.Mutex
			winners, versions := map[string]int{}, map[string]int64{}
			together(6, func(client int) {
				time.Sleep(time.Duration(client) * time.Microsecond)
				for step := range 8 {
					n, name := nodes[(client+step)%3], fmt.Sprint("d", step, ".example")
					if n.addDomain(name) != nil {
						continue
					}
					for _, other := range nodes {
						// A node is bound if it is current, or if a sync that it waits for completes.
						if (other.Current() || other.Sync() == nil) && other.Domains().Get(name) == nil {
							t.Errorf("seed %d: %s has not heard of %s", seed, other.name, name)
						}
					}
					d, err := n.setRoot(name, "edited")
					mu.Lock()
					if winners[name]++; err == nil {
						versions[name] = d.Version
					}
					mu.Unlock()
				}
			})
			w.chaos.Store(0)
			time.Sleep(15 * time.Second)
			for name, count := range winners {
				for _, n := range append(nodes[:3:3], w.start("new "+name)) {
					if d := n.Domains().Get(name); count != 1 || d == nil || d.State != domains.Active || d.Version < versions[name] {
						t.Errorf("seed %d: %s was added %d times and edited to version %d, and %s has %+v", seed, name, count, versions[name], n.name, d)
					}
				}
			}
			added += len(winners)
		})
	}
	if added < 600 {
		t.Errorf("only %d domains were added", added)
	}
}

func resealed(checkpoint []byte) []byte {
	body := checkpoint[:len(checkpoint)-8]
	return binary.LittleEndian.AppendUint64(body, xxhash.Sum64(body))
}
