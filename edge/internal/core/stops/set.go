// Package stops is the set of destinations to which no visitor is sent: the hosts that an admin has
// blocked, and the exact URLs that Safe Browsing has flagged. Every node holds all of it.
//
// The store keeps it in a few hundred documents, its parts, among which entries are spread by hash. So
// a change of one entry is small, and one of any number takes a bounded number of journal entries.
package stops

import (
	"bytes"
	"iter"
	"slices"

	"hopring/internal/hostname"
)

// A Set is never changed, so a redirect takes no lock for it.
type Set struct {
	parts [partCount]*Part
	sizes [len(tables)]int
}

// Empty is the set of a store that has never had an entry.
var Empty = new(Set)

// With returns the set with each of the parts that is later than the one it has. Nil ones are skipped.
func (s *Set) With(parts ...*Part) *Set {
	next := *s
	for _, p := range parts {
		if p == nil {
			continue
		}
		if old := next.parts[p.id]; old != nil {
			if p.Version < old.Version || p.Version == old.Version && p.Announced <= old.Announced {
				continue
			}
			next.sizes[p.id.table()] -= len(old.entries)
		}
		next.parts[p.id] = p
		next.sizes[p.id.table()] += len(p.entries)
	}
	return &next
}

// Try returns the names whose entries a change would change, or ErrFull.
func (s *Set) Try(c Change) (changed []string, _ error) {
	for id, share := range c.ByPart() {
		_, names, err := s.Part(id).Apply(share)
		if err != nil {
			return nil, err
		}
		changed = append(changed, names...)
	}
	return changed, nil
}

// Used reports whether the store has, or is about to have, any part with entries.
func (s *Set) Used() bool { return s.parts[Marker] != nil }

// HasUntold reports whether any entry has Tell set.
func (s *Set) HasUntold() bool {
	return slices.ContainsFunc(s.parts[:], func(p *Part) bool { return p != nil && p.untold })
}

// Part returns one without a version if the set lacks it.
func (s *Set) Part(id PartID) *Part {
	if p := s.parts[id]; p != nil {
		return p
	}
	return &Part{id: id}
}

// Parts yields those that are stored.
func (s *Set) Parts() iter.Seq[*Part] {
	return func(yield func(*Part) bool) {
		for _, p := range s.parts {
			if p != nil && !yield(p) {
				return
			}
		}
	}
}

// Len counts a table's entries.
func (s *Set) Len(t Table) int { return s.sizes[t] }

// All yields a table's entries, in no order.
func (s *Set) All(t Table) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for p := range s.Parts() {
			if p.id.table() != t {
				continue
			}
			for name, origin := range p.entries {
				if !yield(Entry{name, *origin}) {
					return
				}
			}
		}
	}
}

// Get returns the entry with exactly this name.
func (s *Set) Get(t Table, name string) (Entry, bool) {
	if origin := s.find(t, []byte(name)); origin != nil {
		return Entry{name, *origin}, true
	}
	return Entry{}, false
}

func (s *Set) find(t Table, name []byte) *Origin {
	if p := s.parts[t.PartOf(name)]; p != nil {
		return p.entries[string(name)]
	}
	return nil
}

// Blocks reports whether a destination's host is blocked, itself or as a subdomain. Like Threats, it
// allocates nothing for a plainly written URL, and returns at once while its table is empty.
func (s *Set) Blocks(destination []byte) bool {
	if s.sizes[Hosts] == 0 {
		return false
	}
	var buf [256]byte
	_, origin := s.blocker(buf[:0], destination)
	return origin != nil
}

// Blocker returns the narrowest entry that blocks a destination.
func (s *Set) Blocker(destination []byte) (Entry, bool) {
	if s.sizes[Hosts] > 0 {
		if host, origin := s.blocker(nil, destination); origin != nil {
			return Entry{string(host), *origin}, true
		}
	}
	return Entry{}, false
}

func (s *Set) blocker(buf, destination []byte) ([]byte, *Origin) {
	for host := hostname.OfURL(buf, destination); len(host) > 0; _, host, _ = bytes.Cut(host, []byte(".")) {
		if origin := s.find(Hosts, host); origin != nil {
			return host, origin
		}
	}
	return nil, nil
}

// Threats are those of the verdict on exactly this destination, unless an admin has overruled it.
func (s *Set) Threats(destination []byte) Threats {
	if s.sizes[Verdicts] == 0 {
		return 0
	}
	digest := DigestOf(destination)
	if origin := s.find(Verdicts, digest[:]); origin != nil && !s.Overruled(destination) {
		return origin.Threats
	}
	return 0
}

// Overruled reports whether an admin has allowed exactly this destination, whatever Safe Browsing says.
func (s *Set) Overruled(destination []byte) bool {
	return s.sizes[Overrules] > 0 && s.find(Overrules, destination) != nil
}

// Verdict returns the one on a destination, even if it is overruled.
func (s *Set) Verdict(destination Digest) (Verdict, bool) {
	e, ok := s.Get(Verdicts, string(destination[:]))
	if !ok {
		return Verdict{}, false
	}
	return verdictOf(e), true
}

// Verdicts yields them all, in no order.
func (s *Set) Verdicts() iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		for e := range s.All(Verdicts) {
			if !yield(verdictOf(e)) {
				return
			}
		}
	}
}
