package core

import (
	"fmt"
	"slices"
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

func TestRule19RivalsLeaveEachOtherTime(t *testing.T) {
	for name, write := range map[string]func(n *simNode) error{
		"for the journal": func(n *simNode) error { n.follows(); return n.tryCreate("link-"+n.name, "u") },
		"for a link":      func(n *simNode) error { return n.tryCreate("link", "u") },
	} {
		t.Run(name, func(t *testing.T) {
			sextet(t, usualTrip, func(w *world) {
				together(simRegions, func(i int) {
					time.Sleep(time.Duration(i) * usualTrip)
					if err := write(w.node(simRings[i][0])); err != nil && err.Error() != new(TakenError).Error() {
						t.Error(err)
					}
				})
			})
		})
	}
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
