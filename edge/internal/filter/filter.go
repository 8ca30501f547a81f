// Package filter is a Bloom filter that grows by chaining larger, stricter ones.
package filter

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/bits-and-blooms/bloom/v3"
)

// FalsePositives bounds the whole chain: each layer gets half of what the earlier ones left.
const FalsePositives = 0.001

// Filter is not safe for concurrent use: a racing Add loses bits, and so gives false negatives.
type Filter struct {
	// first is the capacity of the first layer. Each later one holds twice its predecessor.
	first  uint64
	layers []*bloom.BloomFilter
	// room is how many more items the last layer takes.
	room uint64
}

// New returns an empty filter whose first layer holds first items.
func New(first uint64) *Filter { return &Filter{first: max(first, 1)} }

// Add makes Has true for the item from now on.
func (f *Filter) Add(item []byte) {
	if f.Has(item) {
		return
	}
	if f.room == 0 {
		f.room = f.first << len(f.layers)
		f.layers = append(f.layers, bloom.New(f.shape(len(f.layers))))
	}
	f.layers[len(f.layers)-1].Add(item)
	f.room--
}

func (f *Filter) shape(layer int) (bits, hashes uint) {
	// The library rounds the number of hashes up, which costs a little accuracy.
	const margin = 0.95
	return bloom.EstimateParameters(uint(f.first<<layer), math.Ldexp(margin*FalsePositives, -layer-1))
}

// Has is false only for an item that was never added.
func (f *Filter) Has(item []byte) bool {
	for i := len(f.layers) - 1; i >= 0; i-- {
		if f.layers[i].Test(item) {
			return true
		}
	}
	return false
}

// Bytes is the memory that the layers take.
func (f *Filter) Bytes() (total int64) {
	for _, layer := range f.layers {
		total += int64(layer.Cap() / 8)
	}
	return total
}

// Append encodes the filter: first and room, then each layer's bits, hashes and words.
func (f *Filter) Append(dst []byte) []byte {
	put := binary.LittleEndian.AppendUint64
	dst = put(put(dst, f.first), f.room)
	for _, layer := range f.layers {
		dst = put(put(dst, uint64(layer.Cap())), uint64(layer.K()))
		for _, word := range layer.BitSet().Words() {
			dst = put(dst, word)
		}
	}
	return dst
}

var errMalformed = errors.New("malformed filter")

// Decode reverses Append. Unlike the library's reader, it allocates no more than it is given.
func Decode(data []byte) (*Filter, error) {
	words := make([]uint64, len(data)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	if len(data)%8 != 0 || len(words) < 2 || words[0] == 0 || words[0] > math.MaxUint32 {
		return nil, errMalformed
	}
	f := &Filter{first: words[0], room: words[1]}
	for words = words[2:]; len(words) > 0; {
		if len(words) < 2 {
			return nil, errMalformed
		}
		bits, hashes, rest := words[0], words[1], words[2:]
		if bits < f.first<<len(f.layers) || bits > 64*uint64(len(rest)) || hashes == 0 || hashes > 64 {
			return nil, errMalformed
		}
		size := (bits + 63) / 64
		f.layers = append(f.layers, bloom.FromWithM(rest[:size:size], uint(bits), uint(hashes)))
		words = rest[size:]
	}
	if len(f.layers) == 0 && f.room != 0 {
		return nil, errMalformed
	}
	return f, nil
}
