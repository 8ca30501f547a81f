package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hopring/store"
)

// TestSimulationOfRegions checks P1 to P3 over nine replicas in three regions, which miss writes, go down
// and are cut apart, on top of all that TestSimulation does. Then it checks what must work when all is
// well, in a region that is cut off, after that cut, and with a region lost.
func TestSimulationOfRegions(t *testing.T) { simulateSeeds(t, 12, runRegions) }

func runRegions(w *world) {
	dice := w.dice("regions")
	wan := w.spread([]time.Duration{80, 80, 80, 20, 150, 250}[dice.IntN(6)] * time.Millisecond)
	wan.notice = []time.Duration{0, 2 * time.Second, 20 * time.Second}[dice.IntN(3)]
	wan.rows.loss, wan.rows.luck = []int{100, 600, 1000}[dice.IntN(3)], 300

	h := race(w, regionalSims, 20*time.Second+100*wan.roundTrip, disturbRegions)
	wan.mend()
	h.calm()
	h.checkAllWorks(regionalSims)
	h.checkNoWaitForOthers()
	h.checkCutOff(dice, dice.IntN(simRegions))
	h.checkAllWorks(regionalSims)
	h.checkLost(dice.IntN(simRegions))
	h.checkStore()
}

func disturbRegions(w *world, dice *rand.Rand, n *simNode) {
	switch r := regionOf(n.name); dice.IntN(24) {
	case 0, 1:
		w.wan.stop(dice.IntN(simReplicas))
	case 2:
		w.wan.cut(r, (r+1)%simRegions)
	case 3, 4:
		w.wan.mend()
		w.wan.isolate(r)
	case 5: // lost, with its nodes
		w.wan.mend()
		w.wan.stop(3*r, 3*r+1, 3*r+2)
		for _, name := range n.ring() {
			if lost := w.node(name); lost.up.Load() {
				restart(w, dice, lost, lost)
			}
		}
	case 6, 7:
		w.wan.mend()
	case 8, 9, 10:
		n.clearCaches()
	case 11, 12, 13:
		for _, name := range regionalSims {
			w.node(name).heal()
		}
	default:
		disturb(w, dice, n)
	}
}

// generate makes a link that must succeed, without waiting for another region.
func (h *history) generate(n *simNode) string {
	began := time.Now()
	link, err := n.Generate(context.Background(), store.Link{LongURL: fmt.Sprint(n.name, began.UnixNano())})
	if err != nil || time.Since(began) >= h.w.roundTrip() {
		h.w.t.Fatalf("%s took %s to generate a link: %v", n.name, time.Since(began), err)
	}
	h.tell(link, true)
	return link.Code
}

// edit makes one that must succeed.
func (h *history) edit(n *simNode, code, mark string) {
	link, err := n.Edit(context.Background(), store.Key{Code: code}, func(l *store.Link) error {
		l.LongURL, l.Title = mark, mark
		return nil
	})
	if err != nil {
		h.w.t.Errorf("%s cannot edit %s: %v", n.name, code, err)
		return
	}
	h.tell(link, false)
}

// checkAllWorks has nodes write all at once, and then find every link but those that are missing.
func (h *history) checkAllWorks(names []string, missing ...string) {
	ctx, t := context.Background(), h.w.t
	generated := make([]string, len(names))
	for i, name := range names {
		if n := h.w.node(name); !n.up.Load() || !n.Current() {
			t.Fatalf("P3: %s lags by %s although it has a quorum", name, n.Lag())
		}
		generated[i] = h.generate(h.w.node(name))
	}
	together(len(names), func(i int) {
		n, mark := h.w.node(names[i]), fmt.Sprintf("[%s %d]", names[i], time.Now().UnixNano())
		// The alias has the generated shape, in a block that nobody has.
		alias := store.Key{Code: h.w.code(1<<40 + h.w.dice(mark).Uint64N(1<<40))}
		if _, err := n.Read(ctx, alias); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s cannot tell that an alias is free: %v", n.name, err)
		}
		if link, err := n.CreateNamed(ctx, store.Link{Key: alias, LongURL: mark}); err != nil {
			t.Errorf("%s cannot make an alias: %v", n.name, err)
		} else {
			h.tell(link, true)
		}
		h.edit(n, generated[(i+2)%len(names)], mark)
	})
	time.Sleep(maxLag)
	h.visitAll(names, func(n *simNode, code string) bool { return !slices.Contains(missing, code) })
	for _, name := range names {
		h.w.node(name).expect("never-made", "404")
	}
}

// visitAll asks each node for every link, without caches, and wants an answer where one is owed.
func (h *history) visitAll(names []string, owed func(n *simNode, code string) bool) {
	for _, name := range names {
		h.w.node(name).clearCaches()
	}
	codes := slices.Sorted(slices.Values(h.codes))
	together(len(names), func(i int) {
		for _, code := range codes {
			n := h.w.node(names[i])
			if must := owed(n, code); !h.read(n, code) && must {
				h.w.t.Errorf("%s cannot serve %s", n.name, code)
			}
		}
	})
}

func (h *history) settledAt(n *simNode, code string) bool {
	h.w.data.Lock()
	defer h.w.data.Unlock()
	return h.w.wan.rows.settledIn(regionOf(n.name), linkRow(store.Key{Code: code}))
}

// checkNoWaitForOthers follows a visit to every link at every node.
func (h *history) checkNoWaitForOthers() {
	quickly := func(n *simNode, code, kind string) {
		if began := time.Now(); !h.read(n, code) || time.Since(began) >= h.w.roundTrip() {
			h.w.t.Errorf("%s took %s for %s, which is %s", n.name, time.Since(began), code, kind)
		}
	}
	for _, ring := range simRings {
		n := h.w.node(ring[0])
		for _, code := range h.codes {
			quickly(n, code, "cached")
		}
		n.clearCaches()
		h.w.node(ring[1]).clearCaches()
		for _, code := range h.codes {
			if h.stored(code, 2).Version == 0 && h.settledAt(n, code) {
				quickly(n, code, "unedited")
			}
		}
	}
}

// checkCutOff cuts a region off just after its replicas have missed an edit, and restarts one of its nodes meanwhile.
func (h *history) checkCutOff(dice *rand.Rand, r int) {
	w, inside := h.w, simRings[r]
	kept, restarted := w.node(inside[0]), w.node(inside[1])
	outside := slices.Concat(simRings[(r+1)%simRegions], simRings[(r+2)%simRegions])
	stale := h.generate(kept)
	h.inspect(kept, stale) // which puts it on a quorum
	w.wan.stop(3*r, 3*r+1, 3*r+2)
	h.edit(w.node(outside[0]), stale, "[missed]")
	time.Sleep(maxLag)
	w.wan.mend()
	w.wan.isolate(r)
	time.Sleep(5 * time.Second)
	stranded := h.generate(restarted)
	restart(w, dice, restarted, kept)
	h.generate(kept)
	time.Sleep(3 * cutOffPatience)
	if restarted = w.node(inside[1]); !restarted.up.Load() {
		w.t.Fatalf("%s does not start while it is cut off", restarted.name)
	}
	restarted.heal()
	h.visitAll(inside, h.settledAt)
	h.read(restarted, stale)
	kept.expect("never-made", "503")

	w.node(outside[0]).expect(stranded, "503")
	h.checkAllWorks(outside, h.codes[slices.Index(h.codes, stranded):]...)
	w.wan.mend()
	time.Sleep(20 * time.Second)
}

// checkLost destroys a region that has a link of which no other has heard.
func (h *history) checkLost(r int) {
	h.w.wan.isolate(r)
	stranded := h.generate(h.w.node(simRings[r][0]))
	for _, name := range simRings[r] {
		h.w.node(name).crash()
	}
	time.Sleep(5 * time.Second)
	others := slices.Concat(simRings[(r+1)%simRegions], simRings[(r+2)%simRegions])
	h.checkAllWorks(others, stranded)
	for _, name := range others {
		if h.w.node(name).expect(stranded, "503"); h.inspect(h.w.node(name), stranded) {
			h.w.t.Errorf("the API of %s answers for a link that is out of reach", name)
		}
	}
}
