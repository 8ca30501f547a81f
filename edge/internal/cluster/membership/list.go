// Package membership keeps the list of a ring's members, by gossip.
package membership

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"hopring/internal/wire"
)

// The dead are remembered, so that an operator sees them and a split can heal, within these bounds.
const (
	maxDead  = 256
	mourning = 24 * time.Hour
)

// List is one node's knowledge of the members.
type List struct {
	gossip   *memberlist.Memberlist // nil for a node that runs alone
	changed  chan struct{}
	updating sync.Mutex // keeps this node's announcements in order

	mu    sync.Mutex
	self  Member
	alive map[string]Member // the others
	dead  []death           // oldest first
}

type death struct {
	Member
	at time.Time
}

// New returns a list that holds only self, until Gossip is called.
func New(self Member) *List {
	return &List{self: self, alive: map[string]Member{}, changed: make(chan struct{}, 1)}
}

// Changed delivers a value after one or more changes. It is for one reader.
func (l *List) Changed() <-chan struct{} { return l.changed }

func (l *List) notify() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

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
	var members []Member
	for _, d := range l.dead {
		if time.Since(d.at) < mourning {
			members = append(members, d.Member)
		}
	}
	return members
}

// Forget drops a dead member, and reports whether there was one.
func (l *List) Forget(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.dead)
	l.forget(name)
	return len(l.dead) < before
}

func (l *List) forget(name string) {
	l.dead = slices.DeleteFunc(l.dead, func(d death) bool { return d.Name == name })
}

// Update changes this node's description, and starts to gossip it.
func (l *List) Update(change func(self *Member)) {
	l.updating.Lock()
	defer l.updating.Unlock()
	l.mu.Lock()
	change(&l.self)
	l.self.Rev++
	l.mu.Unlock()
	l.notify()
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
		l.notify()
	}
}

func (l *List) arrive(m Member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.alive[m.Name]; m.Name == l.self.Name || ok && known.Boot == m.Boot && known.Rev >= m.Rev {
		return
	}
	l.alive[m.Name] = m
	l.forget(m.Name)
	l.notify()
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
		l.dead = append(l.dead[max(len(l.dead)+1-maxDead, 0):], death{m, time.Now()})
	}
	l.notify()
}
