package core

import (
	"cmp"
	"slices"
	"time"

	"hopring/internal/region"
	"hopring/store"
)

// replicas holds nine copies of each row, and keeps them as far apart as Cassandra's levels allow.
// Its methods need the data's lock held.
type replicas struct {
	wan      *simWAN
	versions map[string][]*simVersion
	// loss is the share of the copies beyond a write's level that come late or never, in thousandths.
	loss int
	// luck is the share of reads that ask any replicas. The others ask those that are furthest behind.
	luck int
}

type simVersion struct {
	value any
	// plain is set for a write that Paxos knows nothing of.
	plain bool
	// arrives is zero for a replica that does not get it.
	arrives [simReplicas]time.Time
}

// holds counts the versions of a row up to the latest that a replica has.
func (r *replicas) holds(row string, replica int) int {
	for i, version := range slices.Backward(r.versions[row]) {
		if at := version.arrives[replica]; !at.IsZero() && !at.After(time.Now()) {
			return i + 1
		}
	}
	return 0
}

// write has a version on as many replicas as its level needs by the time acknowledged, and spares one
// region if it can. It reports whether there were enough.
func (r *replicas) write(from int, reach region.Reach, row string, version simVersion, acknowledged time.Time) bool {
	dice, up := r.wan.w.dice("write "+row), r.wan.inReach(from)
	for _, replica := range up {
		at := time.Now().Add(time.Millisecond)
		if replica/3 != from {
			at = at.Add(r.wan.roundTrip / 2)
		}
		if dice.IntN(1000) >= r.loss {
			version.arrives[replica] = at
		} else if dice.IntN(2) == 0 {
			version.arrives[replica] = at.Add(time.Duration(dice.Int64N(int64(5 * time.Second))))
		}
	}
	dice.Shuffle(len(up), func(i, j int) { up[i], up[j] = up[j], up[i] })
	spared := dice.IntN(simRegions)
	slices.SortStableFunc(up, func(a, b int) int { return cmp.Compare((a/3+spared)%simRegions/2, (b/3+spared)%simRegions/2) })
	taken := enough(up, from, reach)
	version.deliver(taken, acknowledged)
	r.versions[row] = append(r.versions[row], &version)
	return taken != nil
}

func (v *simVersion) deliver(replicas []int, by time.Time) {
	for _, replica := range replicas {
		if at := &v.arrives[replica]; at.IsZero() || at.After(by) {
			*at = by
		}
	}
}

// ask picks the replicas for a read, and returns the least and the most that they hold.
func (r *replicas) ask(from int, reach region.Reach, row string) (asked []int, least, most int) {
	dice, up := r.wan.w.dice("read "+row), r.wan.inReach(from)
	var held [simReplicas]int
	for _, replica := range up {
		held[replica] = r.holds(row, replica)
	}
	if dice.Shuffle(len(up), func(i, j int) { up[i], up[j] = up[j], up[i] }); dice.IntN(1000) >= r.luck {
		slices.SortStableFunc(up, func(a, b int) int { return cmp.Compare(held[a], held[b]) })
	}
	asked, least = enough(up, from, reach), len(r.versions[row])
	for _, replica := range asked {
		least, most = min(least, held[replica]), max(most, held[replica])
	}
	return asked, least, most
}

// read repairs the replicas that it asks and no others, and says how long the reader must wait for that.
func (r *replicas) read(from int, reach region.Reach, row string) (value any, repair time.Duration, _ error) {
	asked, least, most := r.ask(from, reach, row)
	switch {
	case asked == nil:
		return nil, 0, errSimTimeout
	case most == 0:
		return nil, 0, store.ErrNotFound
	case least < most && reach == region.Local:
		repair = time.Millisecond
	case least < most:
		repair = r.wan.roundTrip
	}
	version := r.versions[row][most-1]
	version.deliver(asked, time.Now().Add(repair))
	return version.value, repair, nil
}

// hidden reports whether a conditional write misses a row that exists. Paxos finishes its own writes first.
func (r *replicas) hidden(from int, row string) bool {
	_, _, most := r.ask(from, region.Majority, row)
	return most == 0 && len(r.versions[row]) == 1 && r.versions[row][0].plain
}

// settledIn reports whether every local read in a region finds a row's last version.
func (r *replicas) settledIn(in int, row string) bool {
	current := 0
	for replica := 3 * in; replica < 3*in+3; replica++ {
		if r.holds(row, replica) == len(r.versions[row]) {
			current++
		}
	}
	return current >= 2
}
