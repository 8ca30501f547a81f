package cache

import (
	"bytes"
	"math/bits"
	"sync"
	"unsafe"
)

// bytesPerBucket sets the index's share of a shard: about one bucket for each usual link.
const bytesPerBucket = 128

// A header starts each cell. The key and the value follow it.
type header struct {
	newer, older ref
	chain        ref
	tag          uint32
	keyLen       uint16
	valueLen     uint16
}

const headerSize = int(unsafe.Sizeof(header{}))

// A shard is a hash table and a recency list, both threaded through the cells of a slab.
type shard struct {
	mu             sync.Mutex
	newest, oldest ref
	// spare is the first of the entries that were never used, which end the list.
	spare ref
	// stored counts the entries ever put in.
	stored int64
	// buckets grows by linear hashing, one at a time, so that no request waits for a rehash.
	buckets int
	entries int
	slab    slab
}

// reset puts the index at the start of memory, which also keeps any cell from being ref 0.
func (s *shard) reset(memory region) {
	s.slab = slab{
		region:  memory,
		fresh:   (memory.size/bytesPerBucket*refSize + pageSize - 1) &^ (pageSize - 1),
		classes: make([]class, len(cellSizes)),
	}
	s.buckets, s.newest, s.oldest, s.spare, s.entries = 1, none, none, none, 0
	*s.bucket(0) = none
}

func (s *shard) header(at ref) *header { return (*header)(unsafe.Pointer(&s.slab.cell(at)[0])) }

func (s *shard) key(at ref) []byte {
	return s.slab.cell(at)[headerSize:][:s.header(at).keyLen]
}

func (s *shard) value(at ref) []byte {
	h := s.header(at)
	return s.slab.cell(at)[headerSize+int(h.keyLen):][:h.valueLen]
}

func (s *shard) bucket(tag uint32) *ref {
	mask := 1<<bits.Len(uint(s.buckets)) - 1
	i := int(tag) & mask
	if i >= s.buckets {
		i &= mask >> 1
	}
	return (*ref)(unsafe.Pointer(&s.slab.from(i * refSize)[0]))
}

func (s *shard) find(tag uint32, key []byte) ref {
	at := *s.bucket(tag)
	for at != none && (s.header(at).tag != tag || !bytes.Equal(s.key(at), key)) {
		at = s.header(at).chain
	}
	return at
}

// chainTo returns the place in the index that refers to a cell.
func (s *shard) chainTo(at ref, tag uint32) *ref {
	from := s.bucket(tag)
	for *from != at {
		from = &s.header(*from).chain
	}
	return from
}

func (s *shard) index(at ref) {
	h := s.header(at)
	bucket := s.bucket(h.tag)
	h.chain, *bucket = *bucket, at
}

// split adds a bucket, and deals its sibling's chain between the two.
func (s *shard) split() {
	sibling := s.bucket(uint32(s.buckets))
	at := *sibling
	*sibling = none
	s.buckets++
	*s.bucket(uint32(s.buckets - 1)) = none
	for at != none {
		next := s.header(at).chain
		s.index(at)
		at = next
	}
}

// join makes two cells neighbours in the recency list. None stands for either end.
func (s *shard) join(newer, older ref) {
	if newer == none {
		s.newest = older
	} else {
		s.header(newer).older = older
	}
	if older == none {
		s.oldest = newer
	} else {
		s.header(older).newer = newer
	}
}

func (s *shard) place(newer, at, older ref) {
	s.join(newer, at)
	s.join(at, older)
}

func (s *shard) touch(at ref) {
	h := s.header(at)
	if at == s.spare {
		s.spare = h.older
	}
	if at != s.newest {
		s.join(h.newer, h.older)
		s.place(none, at, s.newest)
	}
}

// A rank says where a new entry goes, and what it may evict.
type rank int

const (
	hot   rank = iota // first, evicting anything
	cold              // last of those that were used, evicting spare ones
	spare             // first of the spare ones, evicting nothing
)

func (s *shard) insert(tag uint32, key, value []byte, r rank) bool {
	size := headerSize + len(key) + len(value)
	if size > pageSize {
		return false
	}
	at := s.slab.take(size)
	for ; at == none; at = s.slab.take(size) {
		if r == spare || r == cold && s.spare == none || s.oldest == none {
			return false
		}
		s.remove(s.oldest)
	}
	*s.header(at) = header{tag: tag, keyLen: uint16(len(key)), valueLen: uint16(len(value))}
	copy(s.key(at), key)
	copy(s.value(at), value)
	s.index(at)
	switch {
	case r == hot:
		s.place(none, at, s.newest)
	case s.spare == none:
		s.place(s.oldest, at, none)
	default:
		s.place(s.header(s.spare).newer, at, s.spare)
	}
	if s.stored++; r == spare {
		s.spare = at
	}
	if s.entries++; s.entries > s.buckets && s.buckets < s.slab.size/bytesPerBucket {
		s.split()
	}
	return true
}

func (s *shard) remove(at ref) {
	h := s.header(at)
	*s.chainTo(at, h.tag) = h.chain
	s.join(h.newer, h.older)
	if s.entries--; at == s.spare {
		s.spare = h.older
	}
	if moved := s.slab.free(at, headerSize+int(h.keyLen)+int(h.valueLen)); moved != at {
		// h now shows the cell that was moved here.
		*s.chainTo(moved, h.tag) = at
		s.place(h.newer, at, h.older)
		if moved == s.spare {
			s.spare = at
		}
	}
}
