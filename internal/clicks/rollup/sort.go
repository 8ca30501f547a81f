package rollup

import (
	"bytes"
	"slices"
)

// fewCells are sorted faster by comparing them.
const fewCells = 24

// A sortKey is a cell, and the part of its key by which it is being sorted.
type sortKey struct {
	part   [4]byte
	number uint32
}

// A keyList holds cells' keys without pointers. Cell n, from 1, has the key keys[ends[n-1]:ends[n]].
type keyList struct {
	keys []byte
	ends []uint32
	// sortCells sets order.
	order, spare []sortKey
}

func (t *keyList) key(cell uint32) []byte { return t.keys[t.ends[cell-1]:t.ends[cell]] }

func (t *keyList) sortCells() {
	t.order = slices.Grow(t.order[:0], len(t.ends)-1)
	for number := range uint32(len(t.ends) - 1) {
		t.order = append(t.order, sortKey{number: number + 1})
	}
	t.spare = resized(t.spare, len(t.order))
	t.sort(t.order)
}

// sort is a radix sort by the first bytes in which the keys differ, and then again for each tie. So a
// domain's name, with which all its keys begin, costs little.
func (t *keyList) sort(cells []sortKey) {
	if len(cells) > fewCells {
		skip := t.shared(cells)
		for i := range cells {
			cells[i].part = [4]byte{}
			copy(cells[i].part[:], t.key(cells[i].number)[skip:])
		}
		sortByPart(cells, t.spare[:len(cells)])
	}
	if len(cells) <= fewCells || cells[0].part == cells[len(cells)-1].part {
		slices.SortFunc(cells, func(a, b sortKey) int { return bytes.Compare(t.key(a.number), t.key(b.number)) })
		return
	}
	for rest := cells; len(rest) > 0; {
		ties := 1
		for ties < len(rest) && rest[ties].part == rest[0].part {
			ties++
		}
		if ties > 1 {
			t.sort(rest[:ties])
		}
		rest = rest[ties:]
	}
}

// shared counts the bytes with which all the keys begin.
func (t *keyList) shared(cells []sortKey) int {
	common := t.key(cells[0].number)
	for _, cell := range cells[1:] {
		for key := t.key(cell.number); !bytes.HasPrefix(key, common); {
			common = common[:len(common)-1]
		}
	}
	return len(common)
}

// sortByPart makes an even number of passes, and so ends in cells.
func sortByPart(cells, spare []sortKey) {
	for digit := len(sortKey{}.part) - 1; digit >= 0; digit-- {
		var places [256]uint32
		for _, k := range cells {
			places[k.part[digit]]++
		}
		var next uint32
		for i, n := range places {
			places[i], next = next, next+n
		}
		for _, k := range cells {
			spare[places[k.part[digit]]] = k
			places[k.part[digit]]++
		}
		cells, spare = spare, cells
	}
}
