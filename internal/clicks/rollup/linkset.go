package rollup

import (
	"bytes"
	"slices"

	"hopring/internal/clicks"
)

// A linkSet is the starts of links' cell keys, in order. So it is walked beside a run, where a hash
// table would miss the processor's cache for every link.
type linkSet [][]byte

func newLinkSet(keys *clicks.Keys) linkSet {
	list := keyList{keys: make([]byte, 0, keys.Bytes()+keyOverhead*keys.Len()), ends: make([]uint32, 1, 1+keys.Len())}
	for i := range keys.Len() {
		list.keys = linkPart(appendKey(list.keys, keys.At(i), 0))
		list.ends = append(list.ends, uint32(len(list.keys)))
	}
	list.sortCells()
	set, inOrder := make(linkSet, keys.Len()), make([]byte, 0, len(list.keys))
	for i, cell := range list.order {
		start := len(inOrder)
		inOrder = append(inOrder, list.key(cell.number)...)
		set[i] = inOrder[start:len(inOrder):len(inOrder)]
	}
	return slices.CompactFunc(set, bytes.Equal)
}

func linkPart(cellKey []byte) []byte { return cellKey[:len(cellKey)-4] }

// from returns the links that are not before a cell's, and whether the first is that one.
func (s linkSet) from(cellKey []byte) (_ linkSet, has bool) {
	link := linkPart(cellKey)
	// A walk mostly stays where it is, or goes on by one.
	for at := range min(len(s), 2) {
		if order := bytes.Compare(s[at], link); order >= 0 {
			return s[at:], order == 0
		}
	}
	at, has := slices.BinarySearchFunc(s, link, bytes.Compare)
	return s[at:], has
}
