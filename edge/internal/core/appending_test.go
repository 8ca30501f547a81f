package core

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// sextet runs a test on two nodes in each region, which know their ring and the earlier regions.
func sextet(t *testing.T, roundTrip time.Duration, test func(w *world)) {
	simulate(t, 1, func(w *world) {
		w.spread(roundTrip)
		for _, name := range regionalSims {
			w.start(name).join()
		}
		time.Sleep(time.Second)
		test(w)
	})
}

// expectAppender has some nodes make aliases at once, and wants one node of a region to append them all.
func (w *world) expectAppender(in int, writers ...string) {
	w.t.Helper()
	work := func() {
		together(len(writers), func(i int) {
			for range 3 {
				time.Sleep(time.Duration(i) * w.roundTrip() / 2)
				if err := w.node(writers[i]).tryCreate(fmt.Sprint(writers[i], "-", time.Now().UnixNano()), "u"); err != nil {
					w.t.Errorf("%s: %v", writers[i], err)
				}
			}
		})
	}
	var appenders []string
	for _, name := range regionalSims {
		inner := work
		work = func() {
			if w.node(name).callsDuring(inner)["Append"] > 0 {
				appenders = append(appenders, name)
			}
		}
	}
	if work(); len(appenders) != 1 || !slices.Contains(simRings[in], appenders[0]) {
		w.t.Errorf("%v appended, want one of %v", appenders, simRings[in])
	}
}

func TestRule19OneNodeAppendsForAllRegions(t *testing.T) {
	for _, roundTrip := range []time.Duration{usualTrip, maxRoundTrip} {
		t.Run(fmt.Sprint(roundTrip), func(t *testing.T) {
			sextet(t, roundTrip, func(w *world) { w.expectAppender(0, regionalSims...) })
		})
	}
}

func TestRule19EachEarlierRegionIsTriedInTurn(t *testing.T) {
	sextet(t, usualTrip, func(w *world) {
		w.wan.cut(0, 2)
		w.expectAppender(0, regionalSims...)

		w.node("a1").isolate()
		w.expectAppender(1, "b1", "b2", "c1", "c2")

		for _, name := range simRings[2] {
			w.node(name).every("b1", fate{dropped: true})
			w.node(name).every("b2", fate{dropped: true})
		}
		w.expectAppender(2, "c1", "c2")
	})
}

func TestRule19RelaysEnd(t *testing.T) {
	trio(t, func(w *world, a, b, _ *simNode) {
		a.follows(1)
		b.follows(0)
		if relays := a.callsDuring(func() { a.create("link", "u") })["b1"]; relays > maxRelays {
			t.Errorf("the entry went round %d times", relays)
		}
		a.follows()
	})
}

// At the pace of one region, a quarter of these writes fail.
func TestRule19RivalAppendersLeaveEachOtherTime(t *testing.T) {
	const rounds = 20
	sextet(t, usualTrip, func(w *world) {
		var failed atomic.Int64
		for round := range rounds {
			together(len(regionalSims), func(i int) {
				n := w.node(regionalSims[i])
				n.follows()
				n.sees(n.name)
				if time.Sleep(time.Duration(i) * usualTrip * 3 / 4); n.tryCreate(fmt.Sprint(n.name, "-", round), "u") != nil {
					failed.Add(1)
				}
			})
			time.Sleep(5 * time.Second)
		}
		if writes := rounds * int64(len(regionalSims)); failed.Load() > writes/20 {
			t.Errorf("%d of %d writes failed", failed.Load(), writes)
		}
	})
}

// A stall turns the nodes that wait into rivals, who slow the appender down, which makes more rivals.
func TestRule19AppendingReturnsToOneNodeAfterAStall(t *testing.T) {
	for _, roundTrip := range []time.Duration{150 * time.Millisecond, 200 * time.Millisecond} {
		sextet(t, roundTrip, func(w *world) {
			w.node("a1").next("Append", fate{before: 8 * time.Second, lost: true}, fate{after: 8 * time.Second})
			began := time.Now()
			together(8*len(regionalSims), func(i int) {
				for n := w.node(regionalSims[i%len(regionalSims)]); time.Since(began) < 55*time.Second; {
					time.Sleep(time.Duration(w.dice(fmt.Sprint(i)).Int64N(int64(time.Second))))
					since := time.Since(began)
					if err := n.tryCreate(fmt.Sprint(i, "-", since), "u"); err != nil && since > 40*time.Second {
						t.Errorf("%s after the stall, with regions %s apart: %v", since, roundTrip, err)
					}
				}
			})
		})
	}
}

func TestRule19ASlowAppenderGetsNoRivals(t *testing.T) {
	sextet(t, usualTrip, func(w *world) {
		for _, name := range simRings[0] {
			w.node(name).every("Append", fate{before: 4 * time.Second})
		}
		for _, name := range regionalSims[2:] {
			n := w.node(name)
			if appends := n.callsDuring(func() { _ = n.tryCreate(name, "u") })["Append"]; appends > 0 {
				t.Errorf("%s made %d appends of its own", name, appends)
			}
		}
	})
}

func TestRule19NobodyAppendsForAWriteThatHasGivenUp(t *testing.T) {
	sextet(t, usualTrip, func(w *world) {
		for _, name := range simRings[1] {
			n := w.node(name)
			n.every("a1", fate{after: time.Minute})
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			n.expectCalls(map[string]int{"a1": 1}, func() {
				_ = n.AnnounceBlocks(ctx, 1)
				time.Sleep(time.Second)
			})
			cancel()
		}
	})
}

// Each reads the store's identity with a conditional write.
func TestRule19NodesThatComeBackTogetherLeaveEachOtherTime(t *testing.T) {
	simulate(t, 1, func(w *world) {
		w.spread(usualTrip).isolate(2)
		nodes := make([]*simNode, 16)
		together(len(nodes), func(i int) {
			time.Sleep(time.Duration(i) * 130 * time.Millisecond)
			nodes[i] = w.start(fmt.Sprint("c", i))
		})
		w.wan.mend()
		time.Sleep(20 * time.Second)
		for _, n := range nodes {
			if !n.Current() {
				t.Errorf("%s has yet to sync", n.name)
			}
		}
	})
}

func TestRule19AWriteThatIsPreemptedPausesForSeveralRoundTrips(t *testing.T) {
	trio(t, func(w *world, a, _, _ *simNode) {
		a.create("link", "old")
		a.every("Update", fate{refused: true})
		tries := a.callsDuring(func() { _ = a.tryEdit("link", "new") })["Update"]
		// A rival's conditional write takes four.
		if most := int(a.writeTimeout() / (4 * usualTrip)); tries < 2 || tries > most {
			t.Errorf("%d tries, want at most %d", tries, most)
		}
	})
}

// A store that is slow by so much is borne within one region too.
func TestRule19AWriteHasTimeForItsRoundTrips(t *testing.T) {
	simulate(t, 1, func(w *world) {
		w.spread(maxRoundTrip)
		a := w.start("a1")
		time.Sleep(2 * time.Second)
		a.every("Append", fate{after: 3500 * time.Millisecond})
		a.create("link", "u")
	})
}
