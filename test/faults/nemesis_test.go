package faults

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"hopring/internal/testkit/shim"
	"hopring/internal/testkit/testcassandra"
)

// maxSkew keeps any two clocks within the hour that rule 10 allows.
const maxSkew = 25 * time.Minute

// A nemesis does harm to a tier, an episode at a time.
type nemesis struct {
	*clients
	cassandra *testcassandra.Cluster
	rand      *rand.Rand
	// spared are the nodes that this episode has yet to touch.
	spared []*node
	// calm is when the ring last changed.
	calm time.Duration
	// recoveries has, for each kind of fault, how long the tier took to mend after each episode.
	recoveries map[FaultKind][]time.Duration
}

// A blow injects a fault.
type blow func(*nemesis) harm

// A harm is a fault that has landed. Only its kind is required.
type harm struct {
	kind    FaultKind
	victim  *node
	regions []string
	// lift undoes it, finish then waits for its end, and afterwards runs once the tier has mended.
	lift, finish, afterwards func()
}

func call(step func()) {
	if step != nil {
		step()
	}
}

// episode lands blows one after another, hold apart, lifts them, and waits for the tier to mend.
func (x *nemesis) episode(hold time.Duration, blows ...blow) {
	x.spared = x.members()
	faults, harms := make([]Fault, len(blows)), make([]harm, len(blows))
	var names []string
	for i, land := range blows {
		start := x.now()
		h := land(x)
		faults[i], harms[i] = Fault{Kind: h.kind, Regions: h.regions, Start: start, From: x.now()}, h
		if h.victim != nil {
			faults[i].Node = h.victim.Name
		}
		if faults[i].is(Outage, CutOff) {
			x.outage.Store(true)
		}
		names = append(names, strings.TrimSpace(string(h.kind)+" "+faults[i].Node+strings.Join(h.regions, " and ")))
		time.Sleep(hold)
	}
	for _, i := range x.rand.Perm(len(blows)) {
		faults[i].Until = x.now()
		call(harms[i].lift)
	}
	x.outage.Store(false)
	lifted := x.now()
	for _, h := range harms {
		call(h.finish)
	}
	x.awaitHealth()

	end := x.now()
	x.t.Logf("%7.1f s: %s, held %s; mended in %.1f s", faults[0].Start.Seconds(), strings.Join(names, " + "), hold, (end - lifted).Seconds())
	for _, f := range faults {
		if f.End = end; f.hitsRing() {
			x.calm = end
		}
		x.recoveries[f.Kind] = append(x.recoveries[f.Kind], end-lifted)
		x.record(func(h *History) { h.Faults = append(h.Faults, f) })
	}
	for _, h := range harms {
		call(h.afterwards)
	}
}

// awaitCalm lets nodes serve links that the checker can then be sure are cached.
func (x *nemesis) awaitCalm() { time.Sleep(x.calm + RingSettles + 2*time.Second - x.now()) }

func (x *nemesis) victim() *node {
	i := x.rand.IntN(len(x.spared))
	n := x.spared[i]
	x.spared = slices.Delete(x.spared, i, i+1)
	return n
}

// resize takes the ring from three nodes to four, or back.
func (x *nemesis) resize() harm {
	if len(x.members()) <= 3 {
		return harm{kind: Join, victim: x.add()}
	}
	return x.drain(x.victim())
}

func (x *nemesis) drain(n *node) harm {
	n.Signal(syscall.SIGTERM)
	time.Sleep(100 * time.Millisecond) // as a load balancer takes to notice
	x.remove(n)
	return harm{kind: Drain, victim: n, finish: func() {
		if status := n.Wait(); status != 0 {
			x.t.Errorf("%s drained with status %d", n.Name, status)
		}
	}}
}

func (x *nemesis) reweigh() harm {
	n := x.victim()
	api := n.Client()
	defer api.Close()
	x.must(api.SetWeight(x.t.Context(), n.Name, 2+x.rand.IntN(3)))
	return harm{kind: Weight, victim: n}
}

func (x *nemesis) kill() harm {
	n := x.victim()
	n.Kill()
	n.connect()
	return harm{kind: Kill, victim: n, lift: func() { x.launch(n) }}
}

// restart is for an outage, in which only its saved cache lets the node become ready.
func (x *nemesis) restart() harm {
	n := x.victim()
	n.Stop()
	x.launch(n)
	n.AwaitReady()
	n.connect()
	return harm{kind: Restart, victim: n}
}

func (x *nemesis) freeze() harm {
	n := x.victim()
	n.Signal(syscall.SIGSTOP)
	return harm{kind: Freeze, victim: n, lift: func() { n.Signal(syscall.SIGCONT) }}
}

// cut parts a node from all the others, or from one. Sometimes the others can still call it.
func (x *nemesis) cut() harm {
	n := x.victim()
	others := slices.DeleteFunc(x.members(), func(other *node) bool { return other == n })
	if x.rand.IntN(3) == 0 {
		others = others[:1]
	}
	oneWay, wires := x.rand.IntN(4) == 0, map[shim.Dir][]string{}
	for _, other := range others {
		if wires[n.Dir] = append(wires[n.Dir], other.ports()...); !oneWay {
			wires[other.Dir] = n.ports()
		}
	}
	return harm{kind: Cut, victim: n, lift: x.sever(wires)}
}

func (n *node) ports() []string {
	gossip := netip.MustParseAddrPort(n.Gossip)
	return []string{n.Gossip, netip.AddrPortFrom(gossip.Addr(), gossip.Port()+1).String()}
}

func (x *nemesis) cutOff() harm {
	n := x.victim()
	return harm{kind: CutOff, victim: n, lift: x.sever(map[shim.Dir][]string{n.Dir: replicas(x.t)})}
}

func (x *nemesis) sever(wires map[shim.Dir][]string) (mend func()) {
	each := func(do func(shim.Dir, string) error) {
		for dir, addrs := range wires {
			for _, addr := range addrs {
				x.must(do(dir, addr))
			}
		}
	}
	each(shim.Dir.Cut)
	return func() { each(shim.Dir.Mend) }
}

// skew steps every clock but one, and leaves them wrong.
func (x *nemesis) skew() harm {
	right := x.members()[0]
	for _, n := range x.members() {
		limit := []time.Duration{5 * time.Second, time.Minute, maxSkew}[x.rand.IntN(3)]
		if n == right {
			limit = 1
		}
		x.must(n.Skew(time.Duration(x.rand.Int64N(int64(2*limit))) - limit))
	}
	return harm{kind: Skew}
}

func (x *nemesis) freezeReplica() harm {
	replica := 1 + x.rand.IntN(3)
	x.cassandra.Pause(replica)
	return harm{kind: FreezeReplica, lift: func() { x.cassandra.Resume(replica) }}
}

func (x *nemesis) killReplica() harm {
	replica := 1 + x.rand.IntN(3)
	x.cassandra.Kill(replica)
	return harm{kind: KillReplica, lift: func() { x.cassandra.Start(replica) }}
}

// quorum picks two of the replicas, or all three.
func (x *nemesis) quorum() []int {
	replicas := []int{1, 2, 3}
	x.rand.Shuffle(3, func(i, j int) { replicas[i], replicas[j] = replicas[j], replicas[i] })
	if len(x.recoveries[Outage])%3 == 2 {
		return replicas[:2]
	}
	return replicas
}

func (x *nemesis) freezeStore() harm {
	replicas := x.quorum()
	x.cassandra.Pause(replicas...)
	time.Sleep(100 * time.Millisecond) // a signal takes a moment to stop every thread
	return harm{kind: Outage, lift: func() { x.cassandra.Resume(replicas...) }}
}

func (x *nemesis) killStore() harm {
	replicas := x.quorum()
	x.cassandra.Kill(replicas...)
	return harm{kind: Outage, lift: func() { x.cassandra.Start(replicas...) }}
}
