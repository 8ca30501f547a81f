package search

import (
	"encoding/binary"
	"slices"
	"sort"
)

// The index is a log of entries, each with one link's terms. These sizes are part of its format.
const (
	// A block has so many parts of so many entries. It stays below the 1,000 tombstones at which Cassandra warns.
	Parts, PartEntries = 16, 60
	BlockEntries       = Parts * PartEntries
	// Slices is how many pieces a block's summary has. A term's is all that a search reads.
	Slices = 32
)

// A PartSet has a bit for each part of a block.
type PartSet uint16

// AllParts is what a block without a summary may have a term in.
const AllParts = ^PartSet(0)

// Has reports whether a part is in the set.
func (p PartSet) Has(part int) bool { return p>>part&1 != 0 }

// Slice says which piece of a summary tells of the term.
func (t Term) Slice() int { return int(t % Slices) }

// print is too short to give a word back, so it may outlive its link. It differs from block to block,
// or a word that looks like a common one would pass them all.
func (t Term) print(block uint64) uint32 {
	x := (uint64(t) ^ block*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return uint32((x ^ x>>32) * 0x94d049bb133111eb >> 48)
}

// A Summary gathers which parts of a block have which terms.
type Summary struct {
	Block uint64
	// Each mark is a print, and then a PartSet.
	marks [Slices][]uint32
}

// Add records the terms of the block's entry with a number.
func (s *Summary) Add(entry int, sets ...Terms) {
	for _, set := range sets {
		for term := range set.each {
			s.marks[term.Slice()] = append(s.marks[term.Slice()], term.print(s.Block)<<16|1<<(entry/PartEntries))
		}
	}
}

// Encode returns a slice as it is stored: its marks in order, one for each print.
func (s *Summary) Encode(slice int) []byte {
	data := []byte{}
	marks := s.marks[slice]
	slices.Sort(marks)
	for i, mark := range marks {
		if i+1 < len(marks) && marks[i+1]>>16 == mark>>16 {
			marks[i+1] |= mark
		} else {
			data = binary.BigEndian.AppendUint32(data, mark)
		}
	}
	return data
}

// PartsWith returns the parts that may have a term, given its slice of their block's summary.
func PartsWith(term Term, block uint64, slice []byte) PartSet {
	want, n := term.print(block), len(slice)/4
	mark := func(i int) uint32 { return binary.BigEndian.Uint32(slice[4*i:]) }
	if i := sort.Search(n, func(i int) bool { return mark(i)>>16 >= want }); i < n && mark(i)>>16 == want {
		return PartSet(mark(i))
	}
	return 0
}
