package cluster

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"hopring/edge/internal/cluster/membership"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/ring"
	"hopring/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryPlannedStepIsWarm(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(1000, []string{"a", "b", "c"})
	a, b, c := nodes[0], nodes[1], nodes[2]

	// Everything has arrived by the time that a node is ready.
	d := r.start("d", via(a))
	testenv.Eventually(t, patience, "d to be ready", d.ready)
	if got, want := d.core.Stats().CachedLinks, r.ownedBy(d); got != want || want == 0 {
		t.Errorf("d is ready with %d of its %d links", got, want)
	}
	r.expectWarm("join", a, b, c, d)

	must(t, a.SetWeight("b", 3))
	r.expectWarm("weight", a, b, c, d)
	if share := a.Status().Members[1].Share; share < 0.4 || share > 0.56 {
		t.Errorf("a weight of 3 in 6 gives a share of %v", share)
	}

	testenv.Eventually(t, patience, "c to take the order", func() bool { return c.Drain("a", false) == nil })
	receive(t, "a to exit", a.gone)
	r.expectWarm("drain", b, c, d)
	if dead := b.Status().Dead; len(dead) != 0 {
		t.Errorf("a drained node is listed as dead: %v", dead)
	}
}

func TestAColdResizeReadsWhatMoved(t *testing.T) {
	r := newRig(t)
	a := r.ringOf(300, []string{"a"}, rateOf(0))[0]
	b := r.start("b", via(a), rateOf(0))
	r.settle(a, b)
	if reads, moved := r.coldReads(a, b), r.ownedBy(b); reads != moved || moved == 0 {
		t.Errorf("%d reads for %d links that moved", reads, moved)
	}
}

func TestResizesAtOnceAreWarm(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(1000, []string{"a", "b", "c"}, rateOf(3000))
	d, e := r.start("d", via(nodes[0])), r.start("e", via(nodes[1]))
	r.expectWarm("two joins", append(nodes, d, e)...)

	go nodes[0].drain()
	go nodes[1].drain()
	must(t, d.SetWeight("e", 2))
	f := r.start("f", via(d))
	r.expectWarm("two drains, a weight and a join", nodes[2], d, e, f)

	// With nobody to take over, the last nodes just go.
	last := []*node{nodes[2], d, e, f}
	for _, n := range last {
		go n.drain()
	}
	for _, n := range last {
		receive(t, "the last nodes to exit", n.gone)
	}
}

func TestTheLastNodeDrainsOnlyByForce(t *testing.T) {
	for _, listen := range []string{"127.0.0.1:0", ""} {
		t.Run(fmt.Sprintf("listen=%q", listen), func(t *testing.T) {
			a := newRig(t).ringOf(10, []string{"a"}, func(c *Config) { c.Listen = listen })[0]
			if s := a.Status(); len(s.Members) != 1 || s.Members[0].Share != 1 || s.Members[0].Report.CachedLinks != 10 {
				t.Errorf("a ring of one is %+v", s.Members)
			}
			expectRefusal(t, a.Drain("a", false), WrongState)
			expectRefusal(t, a.Drain("nobody", true), NoSuchMember)
			expectRefusal(t, a.SetWeight("a", 0), BadWeight)
			expectRefusal(t, a.Forget(t.Context(), "a"), WrongState)
			expectRefusal(t, a.Forget(t.Context(), "nobody"), NoSuchMember)
			must(t, a.Drain("a", true))
			receive(t, "a to exit", a.gone)
		})
	}
}

func awaitHandover(t *testing.T, n *node) {
	t.Helper()
	testenv.Eventually(t, patience, "a hand-over to be under way", func() bool {
		p := n.progress.Load()
		return p != nil && p.Links > 0 && p.Links < p.Total
	})
}

func TestNodesKilledInMidHandover(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(600, []string{"a", "b", "c"})
	a, b, c := nodes[0], nodes[1], nodes[2]

	// A joiner dies while a drain waits its turn behind it.
	d := r.start("d", via(a), rateOf(1), func(c *Config) { c.Weight = 8 })
	testenv.Eventually(t, patience, "d to pull", func() bool { return d.taker.received.Load() > 0 })
	go c.drain()
	testenv.Eventually(t, patience, "c to wait for d", func() bool {
		p := c.progress.Load()
		return p != nil && p.WaitingFor == "d"
	})
	d.kill()
	receive(t, "c to exit", c.gone)
	r.expectWarm("a drain behind a dead joiner", a, b)

	// A source dies, and the join goes on without it.
	e := r.start("e", via(a), rateOf(100), func(c *Config) { c.Weight = 2 })
	awaitHandover(t, e)
	b.kill()
	must(t, a.Forget(t.Context(), "b"))
	r.settle(a, e)
	r.coldReads(a, e)
	if dead := a.Status().Dead; len(dead) != 1 || dead[0].Name != "d" || dead[0].State != wire.StateDead {
		t.Errorf("a lists as dead %+v, want only d", dead)
	}
	if slices.ContainsFunc(e.Status().Dead, func(m wire.RingMember) bool { return m.Name == "b" }) {
		t.Error("e has not forgotten b")
	}
}

func TestASlowHandoverIsCutShort(t *testing.T) {
	r := newRig(t)
	a := r.ringOf(600, []string{"a"}, rateOf(1))[0]
	b := r.start("b", via(a), func(c *Config) { c.HandoverTimeout = time.Second })
	r.settle(a, b)
	if got, all := b.core.Stats().CachedLinks, r.ownedBy(b); got >= all {
		t.Errorf("at one link a second, %d of %d arrived", got, all)
	}

	// A joiner that is told to stop does not finish joining first.
	c := r.start("c", via(a))
	testenv.Eventually(t, patience, "c to start its hand-over", func() bool { return c.progress.Load() != nil })
	must(t, a.Drain("c", false))
	must(t, c.Join(t.Context()))
	receive(t, "c to exit", c.gone)
	if c.ready() {
		t.Error("c joined before it left")
	}
	r.settle(a, b)
}

// P4: with the store down, the cached copies are all there is.
func TestCachedLinksSurviveResizesInAnOutage(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(600, []string{"a", "b", "c"})
	a, b, c := nodes[0], nodes[1], nodes[2]
	d := r.open("d", via(a))
	r.down.Store(true)

	d.Start(d.core.Handlers())
	r.expectWarm("join", a, b, c, d)
	a.drain()
	r.expectWarm("drain", b, c, d)

	// A change that nobody prepared: the gainers pull afterwards.
	b.list.Update(func(self *membership.Member) { self.Weight, self.Target = 4, 4 })
	r.settle(b, c, d)
	testenv.Eventually(t, patience, "b to catch up", func() bool {
		return !slices.ContainsFunc(r.links, func(link store.Link) bool {
			_, err := c.core.Lookup([]byte(link.Code), nil, time.Now())
			return err != nil
		})
	})
}

func TestOldOwnersEvictOnlyWhileTheStoreAnswers(t *testing.T) {
	r := newRig(t)
	a := r.ringOf(300, []string{"a"})[0]
	b := r.open("b", via(a))
	r.down.Store(true)
	testenv.Eventually(t, patience, "a to lag", func() bool { return a.core.Lag() > healthyLag })
	b.Start(b.core.Handlers())
	r.settle(a, b)

	// The checks are driven by hand, to spare the test their interval.
	var calm calmness
	check := func() int64 {
		for range 2 * settleChecks {
			a.tidy(&calm)
		}
		return a.core.Stats().CachedLinks
	}
	if cached := check(); cached != 300 {
		t.Errorf("in an outage, a went down to %d links", cached)
	}
	r.down.Store(false)
	testenv.Eventually(t, patience, "a to evict b's links", func() bool { return check() == r.ownedBy(a) })
	r.expectWarm("eviction", a, b)
}

// It would starve the other tests, so it runs before them.
func TestThirtyNodesConverge(t *testing.T) {
	r := newSerialRig(t)
	names := make([]string, 30)
	if testenv.Race {
		names = names[:10] // thirty take minutes there, and make test runs them
	}
	for i := range names {
		names[i] = fmt.Sprint("edge-", i)
	}
	nodes := r.ringOf(0, names, func(c *Config) { c.Log = slog.New(slog.DiscardHandler) })
	slots := 0
	for _, m := range nodes[7].Status().Members {
		if slots += m.Slots; m.State != wire.StateActive || m.Share > 1.12/float64(len(names)) {
			t.Errorf("%s is %s with a share of %v", m.Name, m.State, m.Share)
		}
	}
	if slots != ring.Slots {
		t.Errorf("%d slots have an owner", slots)
	}
}
