package faults

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testregions"
)

const (
	perRegion = 2
	// expires is longer than Cassandra takes a message for, however late TCP delivers it.
	expires = 5 * time.Second
	// longHold leaves time to judge the others, once they have settled.
	longHold = LossSettles + showsWork + 2*time.Second
)

// A regionNemesis harms whole regions too.
type regionNemesis struct {
	*nemesis
	regions  *testregions.Regions
	keyspace string
	// list is the --regions of every node. It names the first ones, which never drain.
	list string
}

// TestRegionFaults is TestFaults for three regions, and takes the same variables.
func TestRegionFaults(t *testing.T) {
	// A generated link may have one replica, which must not forget it when it is killed.
	t.Setenv("COMMITLOG", "batch")
	// A lazy kill runs nodetool, whose JVM can take most of a minute to start beside the clients.
	t.Setenv("CASSANDRA_LAZY", "")
	regions := testregions.Start(t)
	if regions.CommitLog() != "batch" {
		t.Log("these regions were not made with COMMITLOG=batch, so killing one can lose acknowledged writes")
	}
	tr := newTier(t, "--cache-save", "1s")
	tr.plain, tr.apart, tr.history.Regions = true, true, map[string]string{}
	x := &regionNemesis{nemesis: newNemesis(tr, regions.Cluster), regions: regions, keyspace: regions.Keyspace()}
	// For the same reason the tour has no hints from the start, and only rounds switch them.
	regions.KeepHints(false)
	t.Cleanup(func() { regions.KeepHints(true) })
	defer keepEvidence(tr)
	x.populate()

	// Six nodes share the machine.
	visits := float64(testenv.Size(t, "FAULTS_RATE", 100))
	x.begin(pace{visits: visits, rest: 4 * visits})
	x.every(1.5, x.aliasInTurn)
	x.every(0.7, x.visitOldest)
	x.run(x.tour, x.round, x.summary)
}

func (x *regionNemesis) populate() {
	var first []*testnode.Node
	var nodes []*node
	for range perRegion {
		for _, region := range testregions.All {
			n := x.prepare(region)
			nodes, first = append(nodes, n), append(first, n.Node)
		}
	}
	x.list = x.regions.List(first...)
	for wave := range slices.Chunk(nodes, len(testregions.All)) {
		for _, n := range wave {
			x.enterRegion(n)
		}
		for _, n := range wave {
			n.AwaitReady()
			n.connect()
		}
	}
}

func (x *regionNemesis) prepare(region int) *node {
	var name string
	x.record(func(h *History) {
		for i := 1; name == "" || h.Regions[name] != ""; i++ {
			name = fmt.Sprint(testregions.Name(region), i)
		}
		h.Regions[name] = testregions.Name(region)
	})
	return &node{Node: x.regions.NewNode(region, name, x.keyspace, x.args...), region: region}
}

func (x *regionNemesis) enterRegion(n *node) *node {
	n.Args = append(n.Args, "--regions", x.list)
	return x.enter(n)
}

// tour has one long fault, and that is the worst: the region that appends is cut off without hints.
func (x *regionNemesis) tour() {
	const hold = 3 * time.Second
	other := func() int { return testregions.US + x.rand.IntN(2) }
	time.Sleep(2 * replicates) // for links that every region surely holds
	x.episode(hold/2, (*nemesis).kill, x.resize)
	x.episode(hold, x.cutPair(testregions.EU))
	x.episode(hold/2, x.freezeRegion(other()), (*nemesis).freeze)
	x.episode(longHold, x.isolateWithoutHints(testregions.EU))
	x.episode(hold, x.killRegion(other()))
}

// round does each harm to the first region and to another, for long to one of them, in a random order
// until the deadline. Half of them get a fault of an edge node on top, and those also come alone.
func (x *regionNemesis) round(deadline time.Time) {
	type plan struct {
		land blow
		hold time.Duration
	}
	seconds := []blow{(*nemesis).kill, (*nemesis).freeze, x.resize}
	x.regions.KeepHints(true)
	var plans []plan
	for _, harm := range []func(int) blow{x.isolate, x.cutPair, x.killRegion, x.freezeRegion, x.outlast} {
		holds := []time.Duration{longHold + stalled, []time.Duration{time.Second, 8 * time.Second, 20 * time.Second}[x.rand.IntN(3)]}
		long := x.rand.IntN(2)
		plans = append(plans, plan{harm(testregions.EU), holds[long]}, plan{harm(testregions.US + x.rand.IntN(2)), holds[1-long]})
	}
	for _, i := range x.rand.Perm(len(plans)) {
		if time.Now().After(deadline) {
			return
		}
		second := seconds[x.rand.IntN(len(seconds))]
		if p := plans[i]; x.rand.IntN(2) == 0 {
			x.episode(p.hold/2, p.land, second)
		} else if x.episode(p.hold, p.land); x.rand.IntN(2) == 0 {
			x.episode(5*time.Second, second)
		}
		time.Sleep(2 * replicates)
	}
}

// harm describes a fault of regions, which has not ended until every replica can reach every other.
func (x *regionNemesis) harm(kind FaultKind, lift func(), regions ...int) harm {
	h := harm{kind: kind, lift: lift, finish: func() { x.regions.AwaitReplicas(x.keyspace) }}
	for _, region := range regions {
		h.regions = append(h.regions, testregions.Name(region))
	}
	return h
}

func (x *regionNemesis) isolate(region int) blow {
	return func(*nemesis) harm {
		x.regions.Isolate(region)
		return x.harm(Isolate, func() { x.regions.Mend() }, region)
	}
}

// cutPair parts the first region from another, or the other two from each other.
func (x *regionNemesis) cutPair(region int) blow {
	return func(*nemesis) harm {
		other := testregions.US + testregions.AP - region
		if region == testregions.EU {
			other = testregions.US + x.rand.IntN(2)
		}
		x.regions.Cut(region, other)
		return x.harm(CutPair, func() { x.regions.Mend() }, region, other)
	}
}

// outlast is a cut after which no replica is sent what it missed.
func (x *regionNemesis) outlast(region int) blow {
	return func(*nemesis) harm {
		x.regions.KeepHints(false)
		h := x.isolateWithoutHints(region)(x.nemesis)
		check := h.afterwards
		h.afterwards = func() {
			x.regions.KeepHints(true)
			check()
		}
		return h
	}
}

// isolateWithoutHints is outlast where hints are off already. It makes sure that they were.
func (x *regionNemesis) isolateWithoutHints(region int) blow {
	return func(*nemesis) harm {
		x.regions.Isolate(region)
		// Nobody visits this link until the audit, so only a hint could take it to another region.
		var witness Op
		testenv.Eventually(x.t, patience, "a region that is cut off to generate a link", func() bool {
			witness = x.send(x.ringOf(region)[0], newLinkOp(Generate))
			return witness.Status == http.StatusCreated
		})
		h := x.harm(Outlast, func() {
			time.Sleep(witness.End + expires - x.now())
			x.regions.Mend()
		}, region)
		h.afterwards = func() {
			if x.stores(region%3+1, witness.Code) {
				x.t.Errorf("the cut did not outlast hints: another region has %s", &witness)
			} else if !x.stores(region, witness.Code) {
				x.t.Errorf("its own region lacks %s", &witness)
			}
		}
		return h
	}
}

func (x *regionNemesis) stores(region int, code string) bool {
	return len(x.regions.CQL(region, gocql.LocalOne)("SELECT code FROM "+x.keyspace+".links WHERE namespace = '' AND code = ?", code)) > 0
}

// take keeps further blows from the nodes of a region, and returns them.
func (x *regionNemesis) take(region int) []*node {
	x.spared = slices.DeleteFunc(x.spared, func(n *node) bool { return n.region == region })
	return x.ringOf(region)
}

func (x *regionNemesis) killRegion(region int) blow {
	return func(*nemesis) harm {
		nodes := x.take(region)
		x.regions.Kill(region)
		for _, n := range nodes {
			n.Kill()
			n.connect()
		}
		return x.harm(KillRegion, func() {
			x.regions.Start(region)
			for _, n := range nodes {
				x.launch(n)
			}
		}, region)
	}
}

func (x *regionNemesis) freezeRegion(region int) blow {
	return func(*nemesis) harm {
		nodes := x.take(region)
		signal := func(signal syscall.Signal) {
			for _, n := range nodes {
				n.Signal(signal)
			}
		}
		x.regions.Pause(region)
		signal(syscall.SIGSTOP)
		return x.harm(FreezeRegion, func() {
			signal(syscall.SIGCONT)
			x.regions.Resume(region)
		}, region)
	}
}

// resize drains a third node of a region if it can, and otherwise adds one.
func (x *regionNemesis) resize(*nemesis) harm {
	for _, region := range testregions.All {
		if ring := x.ringOf(region); len(ring) > perRegion && slices.Contains(x.spared, ring[perRegion]) {
			return x.drain(ring[perRegion])
		}
	}
	region := x.spared[x.rand.IntN(len(x.spared))].region
	return harm{kind: Join, victim: x.enterRegion(x.prepare(region))}
}

// summary adds, for each kind of fault, the worst that the regions with a majority saw of it.
func (x *regionNemesis) summary(report *Report) string {
	rows := map[string][]Resumption{}
	for _, r := range report.Resumptions {
		name := string(r.Kind)
		if r.Regions[0] == testregions.Name(testregions.EU) {
			name += ", the first"
		}
		rows[name] = append(rows[name], r)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%-34s %5s %12s %13s %11s %12s %9s %14s", x.nemesis.summary(report),
		"in the other regions, at worst", "times", "longest hold", "aliases again", "edits again", "last failure", "mending", "failed in that")
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		var held, aliases, edits, failure, mending time.Duration
		failed := 0
		for _, r := range rows[name] {
			held, mending, failed = max(held, r.Until-r.From), max(mending, r.End-r.Until), failed+r.FailedMending
			aliases, edits, failure = max(aliases, r.Aliases), max(edits, r.Edits), max(failure, r.LastFailure)
		}
		fmt.Fprintf(&text, "\n%-34s %5d %10.1f s %11.1f s %9.1f s %10.1f s %7.1f s %14d",
			name, len(rows[name]), held.Seconds(), aliases.Seconds(), edits.Seconds(), failure.Seconds(), mending.Seconds(), failed)
	}
	return text.String()
}
