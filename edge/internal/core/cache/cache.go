// Package cache is a sharded LRU that is bounded in bytes. Its memory lies outside the Go heap, so
// the garbage collector neither walks it nor counts it towards its next cycle.
//
// Cells of each size are packed densely, so a page that empties can serve any size.
package cache

import (
	"fmt"
	"math/bits"
	"math/rand/v2"

	"hopring/edge/internal/core/offheap"
)

const (
	// MinSize is the smallest cache that New makes.
	MinSize = 5 * pageSize
	// Smaller shards would lose too much to part-filled pages, and larger ones take longer to walk.
	shardSize = 4 << 20
	shardBits = 10
)

// Cache maps keys to values. Every method takes the key's xxhash, which callers need anyway.
type Cache struct {
	// mix keeps keys that were chosen for their hash, or for their slot, from sharing a chain.
	mix    uint64
	shards []shard
	memory []byte
}

// New reserves size bytes, index included. They become resident as the cache fills.
func New(size int64) (*Cache, error) {
	size = max(size, MinSize)
	count := 1 << min(bits.Len64(uint64(size/shardSize)|1)-1, shardBits)
	each := int(size) / count &^ (pageSize - 1)
	memory, err := offheap.Reserve(each * count)
	if err != nil {
		return nil, fmt.Errorf("reserving %d bytes: %w", size, err)
	}
	c := &Cache{mix: rand.Uint64() | 1, shards: make([]shard, count), memory: memory}
	for i := range c.shards {
		c.shards[i].reset(region{memory[i*pageSize:], count * pageSize, each})
	}
	return c, nil
}

func (c *Cache) lock(hash uint64) (*shard, uint32) {
	hash *= c.mix
	s := &c.shards[int(hash>>(64-shardBits))&(len(c.shards)-1)]
	s.mu.Lock()
	return s, uint32(hash >> (32 - shardBits))
}

// Get appends the key's value to dst, and makes it the most recently used.
func (c *Cache) Get(hash uint64, key, dst []byte) ([]byte, bool) {
	s, tag := c.lock(hash)
	at := s.find(tag, key)
	if at != none {
		s.touch(at)
		dst = append(dst, s.value(at)...)
	}
	s.mu.Unlock()
	return dst, at != none
}

// Peek is Get without the change of order.
func (c *Cache) Peek(hash uint64, key, dst []byte) ([]byte, bool) {
	s, tag := c.lock(hash)
	defer s.mu.Unlock()
	at := s.find(tag, key)
	if at == none {
		return dst, false
	}
	return append(dst, s.value(at)...), true
}

// Put stores a value as the most recently used, evicting what it must. It reports false for an
// entry larger than a page, which removes the key.
func (c *Cache) Put(hash uint64, key, value []byte) bool {
	s, tag := c.lock(hash)
	defer s.mu.Unlock()
	if at := s.find(tag, key); at != none {
		s.remove(at)
	}
	return s.insert(tag, key, value, hot)
}

// PutCold stores a value as the least recently used, if the key is new and there is room that is free
// or spare. It reports whether the cache now has the key.
func (c *Cache) PutCold(hash uint64, key, value []byte) bool { return c.offer(hash, key, value, cold) }

// PutSpare is PutCold for a value that has never been used. It takes only free room, and until its
// first Get it is evicted before any other kind.
func (c *Cache) PutSpare(hash uint64, key, value []byte) bool {
	return c.offer(hash, key, value, spare)
}

func (c *Cache) offer(hash uint64, key, value []byte, r rank) bool {
	s, tag := c.lock(hash)
	defer s.mu.Unlock()
	return s.find(tag, key) != none || s.insert(tag, key, value, r)
}

// DeleteIf removes the key if doomed says so of its value, and reports whether it did.
func (c *Cache) DeleteIf(hash uint64, key []byte, doomed func(value []byte) bool) bool {
	s, tag := c.lock(hash)
	defer s.mu.Unlock()
	at := s.find(tag, key)
	if at == none || !doomed(s.value(at)) {
		return false
	}
	s.remove(at)
	return true
}

// Shards is the number of shards, for Walk.
func (c *Cache) Shards() int { return len(c.shards) }

// Walk visits one shard's entries, most recently used first. The shard is locked meanwhile.
func (c *Cache) Walk(shard int, visit func(key, value []byte, spare bool)) {
	s := &c.shards[shard]
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, spare := s.newest, false; at != none; at = s.header(at).older {
		spare = spare || at == s.spare
		visit(s.key(at), s.value(at), spare)
	}
}

// Usage is how full a cache is. Bytes counts the cells in use and their index, and Stored the
// entries ever put in.
type Usage struct{ Entries, Bytes, Capacity, Stored int64 }

// Usage adds up the shards.
func (c *Cache) Usage() (total Usage) {
	c.each(func(s *shard) {
		total.Entries += int64(s.entries)
		total.Bytes += int64(s.slab.used + s.buckets*refSize)
		total.Stored += s.stored
		total.Capacity += int64(s.slab.size)
	})
	return total
}

// Clear removes every entry.
func (c *Cache) Clear() { c.each(func(s *shard) { s.reset(s.slab.region) }) }

// Close gives the memory back. From then on the cache is empty and stores nothing.
func (c *Cache) Close() {
	c.each(func(s *shard) { s.reset(region{make([]byte, bytesPerBucket), 0, bytesPerBucket}) })
	if c.memory != nil {
		offheap.Release(c.memory)
		c.memory = nil
	}
}

func (c *Cache) each(visit func(*shard)) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		visit(s)
		s.mu.Unlock()
	}
}
