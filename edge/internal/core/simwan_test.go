package core

import (
	"slices"
	"sync"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/region"
)

// There are three regions of three replicas and two nodes. A node's letter is its region.
const simRegions, simReplicas = 3, 9

var (
	simRings     = [simRegions][]string{{"a1", "a2"}, {"b1", "b2"}, {"c1", "c2"}}
	regionalSims = slices.Concat(simRings[:]...)
)

func regionOf(name string) int { return int(name[0] - 'a') }

// A simWAN is what lies between regions, and which of their replicas are up.
type simWAN struct {
	w         *world
	roundTrip time.Duration
	// notice is how long Cassandra takes to refuse at once what it cannot do.
	notice time.Duration
	// oneMode is set for a keyspace that has not been turned over to regions.
	oneMode bool
	// rows are guarded by the data's lock.
	rows replicas

	mu      sync.Mutex
	cuts    [simRegions][simRegions]bool
	down    [simReplicas]bool
	changed time.Time
	// prepared has the times of the latest Paxos rounds, by partition.
	prepared map[string][]time.Time
}

// spread makes it a world of regions, before any node is prepared.
func (w *world) spread(roundTrip time.Duration) *simWAN {
	w.wan = &simWAN{w: w, roundTrip: roundTrip, notice: 20 * time.Second, prepared: map[string][]time.Time{}}
	w.wan.rows = replicas{wan: w.wan, versions: map[string][]*simVersion{}}
	return w.wan
}

func (w *world) roundTrip() time.Duration {
	if w.wan == nil {
		return 0
	}
	return w.wan.roundTrip
}

func (g *simWAN) change(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
	g.changed = time.Now()
}

func (g *simWAN) cut(a, b int) { g.change(func() { g.cuts[a][b], g.cuts[b][a] = true, true }) }

func (g *simWAN) isolate(r int) {
	g.cut(r, (r+1)%simRegions)
	g.cut(r, (r+2)%simRegions)
}

func (g *simWAN) stop(replicas ...int) {
	for _, replica := range replicas {
		g.change(func() { g.down[replica] = true })
	}
}

// mend replays no hints: what a replica has missed, it lacks until a read repairs it.
func (g *simWAN) mend() {
	g.change(func() { g.cuts, g.down = [simRegions][simRegions]bool{}, [simReplicas]bool{} })
}

func (g *simWAN) connected(a, b int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.cuts[a][b]
}

// inReach lists the replicas that would answer a region.
func (g *simWAN) inReach(from int) []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	up := make([]int, 0, simReplicas)
	for replica, down := range g.down {
		if !down && !g.cuts[from][replica/3] {
			up = append(up, replica)
		}
	}
	return up
}

// enough takes as few replicas as a level needs, the earliest first, or none if there are too few.
func enough(candidates []int, from int, reach region.Reach) (taken []int) {
	need, inRegion := map[region.Reach]int{region.Local: 2, region.Majority: 5, region.Everywhere: 6}[reach], [simRegions]int{}
	for _, replica := range candidates {
		if r := replica / 3; reach == region.Majority || inRegion[r] < 2 && (reach == region.Everywhere || r == from) {
			inRegion[r]++
			if taken = append(taken, replica); len(taken) == need {
				return taken
			}
		}
	}
	return nil
}

// reach is the fate of a statement that needs a level, and takes effect half way.
func (g *simWAN) reach(f fate, from int, reach region.Reach) fate {
	if enough(g.inReach(from), from, reach) == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		f.dropped, f.refused = true, f.refused || time.Since(g.changed) >= g.notice
	} else if reach != region.Local {
		f.before, f.after = f.before+g.roundTrip/2, f.after+g.roundTrip/2
	}
	return f
}

// paxos adds the other three round trips of a conditional write on Paxos v1. A rival's prepare before
// its proposal undoes it.
func (g *simWAN) paxos(f fate, partition string) fate {
	if f.dropped || f.refused {
		return f
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	prepared := time.Now().Add(f.before)
	g.prepared[partition] = append(slices.DeleteFunc(g.prepared[partition], func(at time.Time) bool { return time.Since(at) > 3*g.roundTrip }), prepared)
	f.before, f.commit, f.after = f.before+2*g.roundTrip, f.commit+g.roundTrip, f.after+g.roundTrip
	f.preempted = func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return slices.ContainsFunc(g.prepared[partition], func(at time.Time) bool { return at.After(prepared) && at.Before(time.Now()) })
	}
	return f
}

// carry is the fate of a call between nodes.
func (g *simWAN) carry(f fate, from, to int) fate {
	if from != to {
		f.before, f.after, f.dropped = f.before+g.roundTrip/2, f.after+g.roundTrip/2, f.dropped || !g.connected(from, to)
	}
	return f
}

// follows names the regions that the node takes to come before its own.
func (n *simNode) follows(regions ...int) {
	var earlier []peer.Peer
	for _, r := range regions {
		earlier = append(earlier, simFarRegion{n, r})
	}
	n.SetEarlierRegions(earlier)
}

// A simFarRegion tries a region's nodes in turn, as package cluster does.
type simFarRegion struct {
	from *simNode
	to   int
}

func (r simFarRegion) Call(kind peer.Kind, request, reply []byte, timeout time.Duration) ([]byte, error) {
	end := time.Now().Add(timeout)
	for _, name := range simRings[r.to] {
		if r.from.w.node(name) == nil || r.knownAway() {
			continue
		}
		if answer, err := (simPeer{r.from, name}).Call(kind, request, reply, time.Until(end)); err == nil || !time.Now().Before(end) {
			return answer, err
		}
	}
	return nil, peer.ErrSilent
}

// knownAway is set once surveys have had time to fail.
func (r simFarRegion) knownAway() bool {
	g := r.from.w.wan
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.cuts[regionOf(r.from.name)][r.to] && time.Since(g.changed) > 4*time.Second
}
