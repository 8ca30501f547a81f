// Package filter is a Bloom filter that grows by chaining larger, stricter ones.
//
// Together they pass at most 0.1% of absent items.
package filter

import (
	"encoding/binary"
	"errors"
	"math"
	"runtime"
	"unsafe"

	"github.com/bits-and-blooms/bloom/v3"

	"hopring/edge/internal/core/offheap"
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
	defer runtime.KeepAlive(f)
	if f.room == 0 {
		f.room = f.first << len(f.layers)
		f.grow(f.shape(len(f.layers)))
	}
	f.layers[len(f.layers)-1].Add(item)
	f.room--
}

// largeLayer is the size in bytes from which a layer lies off the heap.
const largeLayer = 256 << 10

// grow adds an empty layer and returns its words. They may be unmapped once f is unreachable, so
// whoever uses a layer keeps f alive.
func (f *Filter) grow(bits, hashes uint) (words []uint64) {
	size := int(bits+63) / 64
	if 8*size >= largeLayer {
		if memory, err := offheap.Reserve(8 * size); err == nil {
			words = unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), size)
			runtime.AddCleanup(f, offheap.Release, memory)
		}
	}
	if words == nil {
		words = make([]uint64, size)
	}
	f.layers = append(f.layers, bloom.FromWithM(words, bits, hashes))
	return words
}

func (f *Filter) shape(layer int) (bits, hashes uint) {
	// The library rounds the number of hashes up, which costs a little accuracy.
	const margin = 0.95
	return bloom.EstimateParameters(uint(f.first<<layer), math.Ldexp(margin*FalsePositives, -layer-1))
}

// Has is false only for an item that was never added.
func (f *Filter) Has(item []byte) bool {
	defer runtime.KeepAlive(f)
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
	defer runtime.KeepAlive(f)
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
	next := func() uint64 {
		word := binary.LittleEndian.Uint64(data)
		data = data[8:]
		return word
	}
	if len(data) < 16 {
		return nil, errMalformed
	}
	f := &Filter{first: next(), room: next()}
	if f.first == 0 || f.first > math.MaxUint32 {
		return nil, errMalformed
	}
	for len(data) > 0 {
		if len(data) < 16 {
			return nil, errMalformed
		}
		bits, hashes := next(), next()
		if bits == 0 || bits < f.first<<len(f.layers) || bits > 64*uint64(len(data)/8) || hashes == 0 || hashes > 64 {
			return nil, errMalformed
		}
		words := f.grow(uint(bits), uint(hashes))
		for i := range words {
			words[i] = next()
		}
	}
	if len(f.layers) == 0 && f.room != 0 {
		return nil, errMalformed
	}
	return f, nil
}
