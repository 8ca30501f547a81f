// Package ring decides which node caches which code. A code hashes to one of 4,096 slots, and
// consistent hashing with bounded loads places the slots on members.
//
// Nodes of different releases share a ring during an upgrade, so a given set of members must give
// the same placement for ever.
package ring

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/buraksezer/consistent"
	"github.com/cespare/xxhash/v2"
)

const (
	// Slots is the number of slots.
	Slots = 4096
	// MaxWeight is the greatest weight of a member.
	MaxWeight = 16

	maxName = 128
	// virtualNodes is per unit of weight. More of them even out shares, and slow New down.
	virtualNodes = 256
	// load caps a unit's slots at this multiple of the mean. A lower cap moves more in a resize.
	load = 1.10
)

// Member is a node. Its share of the slots follows its weight.
type Member struct {
	Name   string
	Weight int
}

// Validate reports why the member could not be part of a ring.
func (m Member) Validate() error {
	if m.Name == "" || len(m.Name) > maxName || strings.ContainsFunc(m.Name, foreign) {
		return fmt.Errorf("the name %q is not 1 to %d ASCII letters, digits, '.', '-' and '_'", m.Name, maxName)
	}
	if m.Weight < 1 || m.Weight > MaxWeight {
		return fmt.Errorf("the weight of %s is %d, and must be from 1 to %d", m.Name, m.Weight, MaxWeight)
	}
	return nil
}

func foreign(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '-' && r != '_'
}

// Ring is a placement of slots on members. It never changes, and is safe for concurrent use.
type Ring struct {
	members []Member
	owners  [Slots]int32
}

// New places the slots. The order of members does not matter. Its cost grows with the square of
// the total weight, so keep weights small.
func New(members []Member) (*Ring, error) {
	if len(members) == 0 {
		return nil, errors.New("a ring needs at least one member")
	}
	r := &Ring{members: slices.Clone(members)}
	slices.SortFunc(r.members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })

	// The library has no weights, so each unit of weight is a member of its own.
	var units []consistent.Member
	for i, m := range r.members {
		if err := m.Validate(); err != nil {
			return nil, err
		}
		if i > 0 && m.Name == r.members[i-1].Name {
			return nil, fmt.Errorf("the name %s appears twice", m.Name)
		}
		for n := range m.Weight {
			units = append(units, &unit{key: m.Name + "#" + strconv.Itoa(n), member: int32(i)})
		}
	}
	placed := consistent.New(units, consistent.Config{
		Hasher:            hasher{},
		PartitionCount:    Slots,
		ReplicationFactor: virtualNodes,
		Load:              load,
	})
	// The library's lookups take a lock and read a map. An array does neither.
	for slot := range r.owners {
		r.owners[slot] = placed.GetPartitionOwner(slot).(*unit).member
	}
	return r, nil
}

// Slot returns the slot of a code.
func Slot(code string) int { return int(xxhash.Sum64String(code) % Slots) }

// Owner returns the name of the member that owns a slot.
func (r *Ring) Owner(slot int) string { return r.members[r.owners[slot]].Name }

// Members returns the members, sorted by name.
func (r *Ring) Members() []Member { return slices.Clone(r.members) }

type unit struct {
	key    string
	member int32
}

func (u *unit) String() string { return u.key }

type hasher struct{}

func (hasher) Sum64(b []byte) uint64 { return xxhash.Sum64(b) }
