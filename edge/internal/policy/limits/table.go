package limits

import (
	"hash/maphash"
	"sync"
)

const (
	maxClients    = 1 << 19 // for each rule, at 24 bytes each
	maxLogEntries = 1 << 20 // for each sliding log rule, at 8 bytes each
	ways          = 8
	shardSets     = 256
)

// A table holds one rule's counters in bounded memory. A client has one set of a few places, and
// takes that of the client with the most allowance left. So a crowd of one-time visitors pushes out
// its own kind, and not the client that is at its limit.
type table struct {
	rule   *rule
	seed   maphash.Seed // so that nobody can choose a set
	sets   uint64
	shards []shard
}

// A shard's memory is allocated at its first use.
type shard struct {
	sync.Mutex
	counters []counter
	logs     [][]int64
	now      int64
}

func newTable(r *rule) *table {
	size := int64(maxClients)
	if r.algorithm == slidingLog {
		size = min(maxClients/4, maxLogEntries/r.limit)
	}
	sets := uint64(size / ways)
	return &table{rule: r, seed: maphash.MakeSeed(), sets: sets, shards: make([]shard, (sets+shardSets-1)/shardSets)}
}

// take charges a client. A cost of zero asks how a cost of one would fare, and charges nothing.
func (t *table) take(client uint64, now, cost int64) outcome {
	set := maphash.Comparable(t.seed, client) % t.sets
	s, first := &t.shards[set/shardSets], int(set%shardSets)*ways
	s.Lock()
	defer s.Unlock()
	if s.counters == nil {
		s.counters = make([]counter, shardSets*ways)
		if t.rule.algorithm == slidingLog {
			s.logs = make([][]int64, len(s.counters))
		}
	}
	// Requests read the clock in one order and may get the lock in another.
	s.now = max(s.now, now)
	place := s.place(t.rule, first, client)
	out := t.rule.take(&s.counters[place], s.log(place), s.now, cost)
	if cost == 0 && out.remaining == 0 {
		return t.rule.take(&s.counters[place], s.log(place), s.now, 1)
	}
	return out
}

func (s *shard) place(r *rule, first int, client uint64) int {
	for i := first; i < first+ways; i++ {
		if s.counters[i].client == client {
			return i
		}
	}
	idlest, most := first, int64(-1)
	for i := first; i < first+ways; i++ {
		if left := r.take(&s.counters[i], s.log(i), s.now, 0).remaining; left > most {
			idlest, most = i, left
		}
	}
	s.counters[idlest] = counter{client: client}
	if s.logs != nil {
		s.logs[idlest] = nil
	}
	return idlest
}

func (s *shard) log(i int) *[]int64 {
	if s.logs == nil {
		return nil
	}
	return &s.logs[i]
}
