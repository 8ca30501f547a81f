// Package membership keeps the list of a ring's members, by gossip.
package membership

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"hopring/internal/retry"
	"hopring/internal/wire"
)

// The dead are remembered, so that an operator sees them and a split can heal, within these bounds.
// Those that left are remembered for long enough to tell an operator how their drains ended.
const (
	maxDead  = 256
	mourning = 24 * time.Hour
	farewell = 10 * time.Minute
)

// List is one node's knowledge of the members.
type List struct {
	gossip   *memberlist.Memberlist // nil for a node that runs alone
	changed  chan struct{}
	updating sync.Mutex // keeps this node's announcements in order

	mu         sync.Mutex
	self       Member
	alive      map[string]Member // the others
	dead, left departures
}

// departures lists members that are gone, oldest first.
type departures []departure

type departure struct {
	Member
	at time.Time
}

func (ds *departures) add(m Member) {
	*ds = append((*ds)[max(len(*ds)+1-maxDead, 0):], departure{m, time.Now()})
}

func (ds *departures) remove(name string) (found bool) {
	before := len(*ds)
	*ds = slices.DeleteFunc(*ds, func(d departure) bool { return d.Name == name })
	return len(*ds) < before
}

func (ds *departures) within(age time.Duration) (members []Member) {
	for _, d := range *ds {
		if time.Since(d.at) < age {
			members = append(members, d.Member)
		}
	}
	return members
}

// New returns a list that holds only self, until Gossip is called.
func New(self Member) *List {
	return &List{self: self, alive: map[string]Member{}, changed: make(chan struct{}, 1)}
}

// Changed delivers a value after one or more changes. It is for one reader.
func (l *List) Changed() <-chan struct{} { return l.changed }

// Self returns this node.
func (l *List) Self() Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.self
}

// Alive returns the living members, this node included, sorted by name.
func (l *List) Alive() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	members := append(slices.Collect(maps.Values(l.alive)), l.self)
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// Dead returns the members that vanished without leaving, earliest first.
func (l *List) Dead() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dead.within(mourning)
}

// Left returns the members that have lately drained and gone, earliest first.
func (l *List) Left() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.left.within(farewell)
}

// Forget drops a dead member, and reports whether there was one.
func (l *List) Forget(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dead.remove(name)
}

// Update changes this node's description, and starts to gossip it.
func (l *List) Update(change func(self *Member)) {
	l.updating.Lock()
	defer l.updating.Unlock()
	l.mu.Lock()
	change(&l.self)
	l.self.Rev++
	l.mu.Unlock()
	retry.Wake(l.changed)
	if l.gossip != nil {
		// The only error is that the news has not spread yet.
		_ = l.gossip.UpdateNode(time.Nanosecond)
	}
}

// Hear takes news from a member itself, ahead of gossip. Only gossip brings a member to life.
func (l *List) Hear(m Member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.alive[m.Name]; ok && known.Boot == m.Boot && known.Rev < m.Rev && m.validate() == nil {
		l.alive[m.Name] = m
		retry.Wake(l.changed)
	}
}

func (l *List) arrive(m Member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.alive[m.Name]; m.Name == l.self.Name || ok && known.Boot == m.Boot && known.Rev >= m.Rev {
		return
	}
	l.alive[m.Name] = m
	l.dead.remove(m.Name)
	l.left.remove(m.Name)
	retry.Wake(l.changed)
}

func (l *List) depart(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, ok := l.alive[name]
	if !ok {
		return
	}
	delete(l.alive, name)
	if m.State() != wire.StateLeaving || m.Changing() {
		l.dead.add(m)
	} else {
		l.left.add(m)
	}
	retry.Wake(l.changed)
}
