package core

import (
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"
)

// A batch is: stamp | hot 1 | links, each a flat key and a target with 2-byte lengths.

// An Export is a list of cached links to hand over. It holds only their keys, and reads each link
// when its turn comes. It is not safe for concurrent use.
type Export struct {
	core *Core
	// shards holds each shard's keys, hottest first. Taking from each in turn merges them.
	shards      [][]byte
	turn        int
	total, left int
}

// Hottest lists the visited links whose hash is wanted, most recently used first.
func (c *Core) Hottest(want func(hash uint64) bool) *Export {
	e := &Export{core: c}
	for shard := range c.own.Shards() {
		keys, n := c.keysIn(shard, want)
		e.shards, e.total = append(e.shards, keys), e.total+n
	}
	e.left = e.total
	return e
}

func (c *Core) keysIn(shard int, want func(hash uint64) bool) (keys []byte, n int) {
	c.own.Walk(shard, func(key, _ []byte, unvisited bool) {
		if !unvisited && want(xxhash.Sum64(key)) {
			keys, n = appendField(keys, key), n+1
		}
	})
	return keys, n
}

// Len is the number of links that were listed.
func (e *Export) Len() int { return e.total }

// Next appends a batch of at most maxBytes to dst, or of one link if that is larger. At the end,
// links is 0.
func (e *Export) Next(dst []byte, maxBytes int) (batch []byte, links int) {
	hot := byte(0)
	if 2*e.left > e.total {
		hot = 1
	}
	batch = append(e.core.appendStamp(dst), hot)
	var value []byte
	for ; e.left > 0; e.turn = (e.turn + 1) % len(e.shards) {
		key, rest, ok := cutField(e.shards[e.turn])
		if !ok {
			continue
		}
		if value, ok = e.core.own.Peek(xxhash.Sum64(key), key, value[:0]); ok && !Target(value).absent() {
			if links > 0 && len(batch)-len(dst)+len(key)+len(value)+4 > maxBytes {
				break
			}
			batch, links = appendField(appendField(batch, key), value), links+1
		}
		e.shards[e.turn], e.left = rest, e.left-1
	}
	return batch, links
}

var errMalformedBatch = errors.New("malformed batch of links")

// Import caches the links of a batch that are still fresh (rule 6), and counts them. When the cache
// is full, only the hotter half of an export may evict this node's own links.
func (c *Core) Import(batch []byte) (kept int, err error) {
	if len(batch) <= stampSize {
		return 0, errMalformedBatch
	}
	stamp, hot := readStamp(batch), batch[stampSize] == 1
	c.checkLater(stamp)
	for rest := batch[stampSize+1:]; len(rest) > 0; {
		var key, target []byte
		key, rest, _ = cutField(rest)
		if target, rest, _ = cutField(rest); !wellFormed(key, target) {
			return kept, errMalformedBatch
		}
		if Target(target).unusable() {
			continue
		}
		hash := xxhash.Sum64(key)
		c.view.RLock()
		if c.trusts(stamp, key, target) || c.willCheck(stamp) {
			c.own.DeleteIf(hash, key, func(held []byte) bool { return Target(held).version() < Target(target).version() })
			if c.own.PutCold(hash, key, target) || hot && c.own.Put(hash, key, target) {
				kept++
			}
		}
		c.view.RUnlock()
	}
	return kept, nil
}

// Evict drops the visited links whose hash is wanted, and counts them.
func (c *Core) Evict(want func(hash uint64) bool) (evicted int) {
	for shard := range c.own.Shards() {
		keys, _ := c.keysIn(shard, want)
		for key, rest, ok := cutField(keys); ok; key, rest, ok = cutField(rest) {
			if c.own.DeleteIf(xxhash.Sum64(key), key, func([]byte) bool { return true }) {
				evicted++
			}
		}
	}
	return evicted
}

// wellFormed judges a link that has come from outside the process.
func wellFormed(key []byte, target Target) bool {
	return len(key) > 0 && len(target) >= targetHeader && !target.absent()
}

func appendField(dst, field []byte) []byte {
	return append(binary.LittleEndian.AppendUint16(dst, uint16(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte, ok bool) {
	if len(data) < 2 {
		return nil, nil, false
	}
	size, data := int(binary.LittleEndian.Uint16(data)), data[2:]
	if size > len(data) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}
