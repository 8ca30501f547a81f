package core

import (
	"context"
	"fmt"
	"testing"
	"time"

	"hopring/edge/internal/core/stops"
)

func (n *simNode) block(hosts ...string) error {
	change := stops.Change{Table: stops.Hosts}
	for _, host := range hosts {
		change.Add = append(change.Add, stops.Entry{Name: host})
	}
	_, err := n.ChangeStops(context.Background(), change)
	return err
}

func (n *simNode) blocks(host string) bool { return n.Stops().Blocks([]byte("https://" + host + "/")) }

func manyHosts(n int) (hosts []string) {
	for i := range n {
		hosts = append(hosts, fmt.Sprintf("a-host-with-a-rather-long-name-so-that-its-part-is-saved-in-pieces-%d.example", i))
	}
	return hosts
}

func TestAChangeOfTheStopsReachesEveryNodeWithinASecond(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.must(a.block("first.example"))
		// One stalled read must not use the second up (rule 13).
		b.next("GetDocument", fate{after: 5 * time.Second})
		w.must(a.block("lure.example"))
		if !a.blocks("lure.example") {
			t.Error("the node that acknowledged it does not show it")
		}
		if time.Sleep(maxLag); !b.blocks("www.lure.example") {
			t.Error("b still redirects")
		}
		flagged := []byte("https://example.com/login")
		w.must(b.Flag(context.Background(), stops.Verdict{Destination: stops.DigestOf(flagged), Threats: stops.Malware}))
		if c := w.start("c"); !c.blocks("lure.example") || c.Stops().Threats(flagged) != stops.Malware {
			t.Error("a node is ready without the set")
		}
		w.must(b.Lift(context.Background(), stops.DigestOf(flagged)))
		if time.Sleep(maxLag); a.Stops().Threats(flagged) != 0 {
			t.Error("a still warns")
		}
	})
}

func TestManyHostsTakeOneRowOfTheJournalAndARepeatNone(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		w.must(a.block("first.example"))
		for _, want := range []int64{1, 0} {
			before := a.view.position().Next
			w.must(a.block(manyHosts(5000)...))
			if time.Sleep(maxLag); a.view.position().Next-before != want || b.Stops().Len(stops.Hosts) != 5001 {
				t.Errorf("%d rows brought %d hosts", a.view.position().Next-before, b.Stops().Len(stops.Hosts))
			}
		}
	})
}

func TestRule9AnUnjournalledBlockIsMended(t *testing.T) {
	for name, mend := range map[string]func(w *world, a, b *simNode){
		"by its writer": func(_ *world, a, _ *simNode) { a.heal(); time.Sleep(2 * time.Minute) },
		"by a repeat":   func(w *world, a, _ *simNode) { a.crash(); w.must(w.start("c").block("lure.example")) },
		"in an hour":    func(_ *world, a, _ *simNode) { a.crash(); time.Sleep(revalidateAfter) },
	} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(w *world, a, b *simNode) {
				w.must(a.prepareStops(context.Background()))
				a.every("Append", fate{dropped: true})
				if a.block("lure.example") == nil || b.blocks("lure.example") {
					t.Fatal("the block needed no journal")
				}
				mend(w, a, b)
				if time.Sleep(maxLag); !b.blocks("lure.example") {
					t.Error("b still redirects")
				}
			})
		})
	}
}

func TestStopsOutliveARestartDuringAnOutage(t *testing.T) {
	pair(t, func(w *world, a, b *simNode) {
		hosts := manyHosts(30_000)
		w.must(a.block(hosts...))
		file := a.exit()
		_, err := b.ChangeStops(context.Background(), stops.Change{Table: stops.Hosts, Remove: hosts[:1]})
		w.must(err)

		a = w.resume("a", file).bootWithoutStore()
		if !a.blocks(hosts[0]) || a.Stops().Len(stops.Hosts) != len(hosts) || a.Stats().CachedLinks != 0 {
			t.Errorf("without the store it has %d hosts, and %d links", a.Stops().Len(stops.Hosts), a.Stats().CachedLinks)
		}
		a.heal()
		if time.Sleep(5 * time.Second); a.blocks(hosts[0]) || !a.blocks(hosts[1]) {
			t.Error("it keeps what it saved")
		}
	})
}

func TestARestoredStoreTakesItsStopsAway(t *testing.T) {
	pair(t, func(w *world, a, _ *simNode) {
		restore := w.data.backup()
		w.must(a.block("lure.example"))
		w.must(a.DeleteDocument(context.Background(), stops.Kind, stops.Hosts.PartOf([]byte("lure.example")).Name()))
		restore(true)
		if time.Sleep(2 * time.Second); a.blocks("lure.example") {
			t.Error("the host is still blocked")
		}
	})
}
