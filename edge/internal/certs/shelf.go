package certs

import (
	"crypto/tls"
	"maps"
	"slices"
	"sync"
	"time"

	"hopring/internal/retry"
)

// An entry is a record and what this node alone knows of it.
type entry struct {
	*record
	pair *tls.Certificate
	// visited is set if a client has asked for the host since the record changed, and got nothing.
	visited bool
	// otherCA is set if the node found at its start that the last order went to another CA. It is never
	// set later, or two nodes that disagree about the CA would order in turns for ever.
	otherCA bool
}

// noEntry stands for a host that has no record.
var noEntry = entry{record: new(record)}

// A shelf holds the latest record that the node has seen of each name, in memory and on the disk.
type shelf struct {
	mu      sync.RWMutex
	entries map[string]entry

	// saving keeps an earlier record from being written over a later one.
	saving  sync.Mutex
	disk    *disk
	unsaved map[string]bool
}

func newShelf(d *disk) *shelf {
	s := &shelf{entries: map[string]entry{}, disk: d, unsaved: map[string]bool{}}
	d.load(func(name string, r *record) { s.entries[name] = entry{record: r, pair: r.pair()} })
	return s
}

func (s *shelf) get(name string) entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e, ok := s.entries[name]; ok {
		return e
	}
	return noEntry
}

func (s *shelf) names() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.entries))
}

// put keeps a record unless it has a later one.
func (s *shelf) put(name string, r *record) {
	s.saving.Lock()
	defer s.saving.Unlock()
	if r.Changed <= s.get(name).Changed {
		return
	}
	e := entry{record: r, pair: r.pair()}
	s.mu.Lock()
	s.entries[name] = e
	s.mu.Unlock()
	if delete(s.unsaved, name); !s.disk.save(name, r) {
		s.unsaved[name] = true
	}
}

// saveTheRest tries again what the disk has refused.
func (s *shelf) saveTheRest() {
	s.saving.Lock()
	defer s.saving.Unlock()
	maps.DeleteFunc(s.unsaved, func(name string, _ bool) bool { return s.disk.save(name, s.get(name).record) })
}

// mark changes what the node knows of a record, if there is one.
func (s *shelf) mark(name string, change func(*entry)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.entries[name]; ok {
		change(&e)
		s.entries[name] = e
	}
}

// Certificate returns a host's from memory, or nil. A removed domain has its own until that expires.
func (m *Manager) Certificate(host string) *tls.Certificate {
	e := m.shelf.get(host)
	if e.validAt(time.Now()) {
		return e.pair
	}
	if e.Failure.Count > 0 && !e.visited {
		m.shelf.mark(host, func(e *entry) { e.visited = true })
		retry.Wake(m.stir)
	}
	return nil
}
