package rollup

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"hopring/internal/clicks"
)

// A keyTable is a set of links that costs one cache miss to ask, where a map costs three and was most
// of a total's time. A slot holds a key of up to 7 bytes itself, after a 1. For a longer one it
// holds longKey, 31 bits of its hash and its number.
type keyTable struct {
	keys  *clicks.Keys
	slots []uint64
	shift int
	// Both are secret, as people choose aliases.
	seed   maphash.Seed
	spread uint64
}

const longKey = 1 << 63

func newKeyTable(keys *clicks.Keys) *keyTable {
	size := bits.Len(uint(2 * keys.Len()))
	t := &keyTable{keys: keys, slots: make([]uint64, 1<<size), shift: 64 - size, seed: maphash.MakeSeed(), spread: rand.Uint64() | 1}
	for i := range keys.Len() {
		slot, word := t.find(keys.At(i))
		if *slot = word; word&longKey != 0 {
			*slot |= uint64(i)
		}
	}
	return t
}

func (t *keyTable) has(key []byte) bool {
	slot, _ := t.find(key)
	return *slot != 0
}

// find returns the slot that has a key, or else the empty one that would.
func (t *keyTable) find(key []byte) (slot *uint64, word uint64) {
	long := len(key) > 7
	if long {
		word = longKey | maphash.Bytes(t.seed, key)<<32
	} else {
		word = 1
		for _, b := range key {
			word = word<<8 | uint64(b)
		}
	}
	high, low := bits.Mul64(word, t.spread)
	for i := int((high ^ low) * t.spread >> t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		held := t.slots[i]
		if held == 0 || !long && held == word || long && held>>32 == word>>32 && bytes.Equal(t.keys.At(int(uint32(held))), key) {
			return &t.slots[i], word
		}
	}
}
