package stops

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/store"
)

// Kind is that of the parts' documents.
const Kind = "stops"

// maxPart is the most that a document holds.
const maxPart = 128 << 10

// ErrFull refuses an entry for which its part has no room.
var ErrFull = errors.New("the list is full")

// A Table is one sort of entry.
type Table int

// The tables.
const (
	// Hosts are named as package hostname spells them.
	Hosts Table = iota
	// Verdicts are named by their Digest.
	Verdicts
	// Overrules are named by their whole URL, since people must be able to review them.
	Overrules
	noTable
)

// A PartID is a part's number, and in decimal its document's name.
type PartID int

// tables is part of the stored format.
var tables = [...]struct{ first, parts PartID }{Hosts: {1, 64}, Verdicts: {65, 256}, Overrules: {321, 8}, noTable: {Marker, 1}}

const partCount = 329

// Marker is a part without entries, which is stored and journalled before any other. Without it a
// node need not look for the rest, at its start or later.
const Marker PartID = 0

// PartOf returns where an entry belongs.
func (t Table) PartOf(name []byte) PartID {
	return tables[t].first + PartID(xxhash.Sum64(name)%uint64(tables[t].parts))
}

func (id PartID) table() Table {
	for t, span := range tables {
		if span.first <= id && id < span.first+span.parts {
			return Table(t)
		}
	}
	return noTable
}

// Name is that of the part's document.
func (id PartID) Name() string { return strconv.Itoa(int(id)) }

// PartNamed reports false for a document that is no part, or only a later release's.
func PartNamed(doc store.Document) (PartID, bool) {
	id, err := strconv.Atoi(doc.Name)
	return PartID(id), doc.Kind == Kind && err == nil && id >= 0 && id < partCount
}

// An Entry is a member of a table.
type Entry struct {
	Name string
	Origin
}

// An Origin is what the entries of one change share, and is stored once in each part.
type Origin struct {
	Note string
	// By and ByName are those of an admin's key.
	By, ByName string
	At         time.Time
	Threats    Threats
	// Tell is set until each link that the entry stops has had its event.
	Tell bool
	// Version is that of the part which first had the entry. It is set by the write.
	Version int64
}

// A Part is one document's entries.
type Part struct {
	id PartID
	// Announced is the latest version that the node has seen in the journal.
	Version, Announced int64
	entries            map[string]*Origin
	untold             bool
}

// ID says which part it is.
func (p *Part) ID() PartID { return p.id }

// A group is the stored form of an origin and its entries. Digests and memos are not text.
type group struct {
	Names   []string `json:"names,omitempty"`
	Digests []byte   `json:"digests,omitempty"`
	Note    string   `json:"note,omitempty"`
	Memo    []byte   `json:"memo,omitempty"`
	By      string   `json:"by,omitempty"`
	ByName  string   `json:"by_name,omitempty"`
	At      int64    `json:"at"`
	Threats Threats  `json:"threats,omitempty"`
	Tell    bool     `json:"tell,omitempty"`
	Version int64    `json:"v"`
}

// Decode reads a part's document, which need not be stored yet. It returns nil for any other.
func Decode(doc store.Document) (*Part, error) {
	id, ok := PartNamed(doc)
	if !ok {
		return nil, nil
	}
	var groups []group
	if doc.Version > 0 {
		if err := json.Unmarshal(doc.Data, &groups); err != nil {
			return nil, fmt.Errorf("part %s of the blocklist: %w", doc.Name, err)
		}
	}
	p := &Part{id: id, Version: doc.Version, entries: map[string]*Origin{}}
	for _, g := range groups {
		origin := &Origin{g.Note + string(g.Memo), g.By, g.ByName, time.UnixMilli(g.At).UTC(), g.Threats, g.Tell, g.Version}
		if p.untold = p.untold || g.Tell; id.table() != Verdicts {
			for _, name := range g.Names {
				p.entries[name] = origin
			}
			continue
		}
		for rest := g.Digests; len(rest) >= len(Digest{}); rest = rest[len(Digest{}):] {
			p.entries[string(rest[:len(Digest{})])] = origin
		}
	}
	return p, nil
}

// Encode gives the data of the part's document.
func (p *Part) Encode() []byte {
	groups, places := []group{}, map[Origin]int{}
	for _, name := range slices.Sorted(maps.Keys(p.entries)) {
		o := *p.entries[name]
		at, seen := places[o]
		if !seen {
			at, places[o] = len(groups), len(groups)
			groups = append(groups, group{By: o.By, ByName: o.ByName, At: o.At.UnixMilli(), Threats: o.Threats, Tell: o.Tell, Version: o.Version})
		}
		if g := &groups[at]; p.id.table() == Verdicts {
			g.Digests, g.Memo = append(g.Digests, name...), []byte(o.Note)
		} else {
			g.Names, g.Note = append(g.Names, name), o.Note
		}
	}
	data, _ := json.Marshal(groups) // strings and numbers always encode
	return data
}

// A Change is a set of entries to add to one table, and of names to remove from it. An entry that is
// there already stays as it is, except that a verdict takes the new threats and memo.
type Change struct {
	Table  Table
	Add    []Entry
	Remove []string
	// Told lose their Tell, unless they have been removed and added again.
	Told []Entry
}

// ByPart splits a change.
func (c Change) ByPart() map[PartID]*Change {
	split := map[PartID]*Change{}
	share := func(name string) *Change {
		id := c.Table.PartOf([]byte(name))
		if split[id] == nil {
			split[id] = &Change{Table: c.Table}
		}
		return split[id]
	}
	for _, e := range c.Add {
		to := share(e.Name)
		to.Add = append(to.Add, e)
	}
	for _, name := range c.Remove {
		to := share(name)
		to.Remove = append(to.Remove, name)
	}
	for _, e := range c.Told {
		to := share(e.Name)
		to.Told = append(to.Told, e)
	}
	return split
}

// Apply returns the data of the part's next version, and the names whose entries differ in it.
func (p *Part) Apply(c *Change) (data []byte, changed []string, _ error) {
	next := &Part{id: p.id, entries: map[string]*Origin{}}
	maps.Copy(next.entries, p.entries)
	for _, e := range c.Add {
		switch old := next.entries[e.Name]; {
		case old == nil, c.Table == Verdicts && old.Threats == 0 && e.Threats != 0:
			e.Version = p.Version + 1
		case c.Table == Verdicts && (old.Threats != e.Threats || old.Note != e.Note):
			e.At, e.Version = old.At, old.Version
		default:
			continue
		}
		next.entries[e.Name], changed = &e.Origin, append(changed, e.Name)
	}
	for _, name := range c.Remove {
		if next.entries[name] != nil {
			delete(next.entries, name)
			changed = append(changed, name)
		}
	}
	for _, e := range c.Told {
		if old := next.entries[e.Name]; old != nil && old.Tell && old.Version == e.Version {
			told := *old
			told.Tell = false
			next.entries[e.Name], changed = &told, append(changed, e.Name)
		}
	}
	if data = next.Encode(); len(data) > maxPart {
		return nil, nil, ErrFull
	}
	return data, changed, nil
}
