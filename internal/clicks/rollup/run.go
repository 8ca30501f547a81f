package rollup

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"hopring/store"
)

// A run is cells in key order, cut into chunks. A chunk is a version byte and an S2 block of keys
// and values, each after its length.
const (
	formatVersion = 1
	// Larger chunks mean fewer statements for a flush, and more to decode for a query.
	chunkBytes    = 64 << 10
	maxChunkBytes = 256 << 10
	chunksPerCall = 8
	callTimeout   = 10 * time.Second
)

// endKey is the Last of a run's final chunk, so a run that ends without it has been deleted.
var endKey = []byte{0xff}

var errRunGone = errors.New("a run of click statistics was replaced while it was read")

// A runWriter turns cells, given in order, into chunks, which its owner takes away.
type runWriter struct {
	chunks      []store.ClickChunk
	raw, packed []byte
	bytes       int64
	first, last hour
	// pause is called between chunks.
	pause func()
}

func newRunWriter(pause func()) *runWriter { return &runWriter{first: math.MaxUint32, pause: pause} }

func (w *runWriter) add(key, value []byte) {
	_, h := splitKey(key)
	w.first, w.last = min(w.first, h), max(w.last, h)
	w.raw = appendField(appendField(w.raw, key), value)
	if len(w.raw) >= chunkBytes {
		w.cut(key)
		w.pause()
	}
}

func (w *runWriter) cut(last []byte) {
	w.packed = s2.Encode(w.packed[:cap(w.packed)], w.raw)
	w.chunks = append(w.chunks, store.ClickChunk{Last: bytes.Clone(last), Data: append([]byte{formatVersion}, w.packed...)})
	w.bytes += int64(len(w.packed))
	w.raw = w.raw[:0]
}

// upload sends the chunks that are cut, a few at a time, and forgets those that the store has.
func (w *runWriter) upload(ctx context.Context, to store.Clicks, run string) error {
	for len(w.chunks) > 0 {
		n := min(len(w.chunks), chunksPerCall)
		call, cancel := context.WithTimeout(ctx, callTimeout)
		err := to.PutClickChunks(call, run, w.chunks[:n])
		cancel()
		if err != nil {
			return err
		}
		w.chunks = w.chunks[n:]
	}
	return nil
}

func unpack(dst, chunk []byte) ([]byte, error) {
	if len(chunk) == 0 {
		return nil, errDamaged
	}
	if chunk[0] > formatVersion {
		return nil, store.ErrNewerFormat
	}
	if size, err := s2.DecodedLen(chunk[1:]); err != nil || size > maxChunkBytes {
		return nil, errDamaged
	}
	raw, err := s2.Decode(dst[:cap(dst)], chunk[1:])
	if err != nil {
		return nil, errDamaged
	}
	return raw, nil
}

// A cursor reads a run's cells in order.
type cursor struct {
	store store.Clicks
	run   string
	// from is where the next read of the store begins, or nil after the final chunk.
	from   []byte
	limit  int
	chunks []store.ClickChunk
	// raw is the chunk that is being decoded, and last is its Last.
	raw, last []byte
	cells     decoder
	// key is nil at the end. Key and value are valid until next.
	key, value []byte
	// gone is set if the run ended early.
	gone bool
}

// newCursor starts at the chunk that would hold from, and so maybe before from.
func newCursor(s store.Clicks, run string, from []byte) *cursor {
	return &cursor{store: s, run: run, from: from, limit: 1}
}

func (c *cursor) next(ctx context.Context) (err error) {
	for c.key = nil; len(c.cells.rest) == 0; {
		if len(c.chunks) == 0 {
			if c.from == nil {
				return nil
			}
			if err := c.read(ctx); err != nil {
				return err
			}
			continue
		}
		if c.raw, err = unpack(c.raw, c.chunks[0].Data); err != nil {
			return err
		}
		c.last, c.chunks, c.cells = c.chunks[0].Last, c.chunks[1:], decoder{rest: c.raw}
	}
	key, value := c.cells.field(), c.cells.field()
	if c.cells.damaged || len(key) < keyOverhead {
		return errDamaged
	}
	c.key, c.value = key, value
	return nil
}

// seek moves on to the next cell that is not before key. It decodes no chunk that it can pass over.
func (c *cursor) seek(ctx context.Context, key []byte) error {
	if bytes.Compare(c.last, key) < 0 {
		c.cells = decoder{}
		for len(c.chunks) > 0 && bytes.Compare(c.chunks[0].Last, key) < 0 {
			c.chunks = c.chunks[1:]
		}
		if len(c.chunks) == 0 && c.from != nil && bytes.Compare(c.from, key) < 0 {
			c.from = bytes.Clone(key)
		}
	}
	for {
		if err := c.next(ctx); err != nil || c.key == nil || bytes.Compare(c.key, key) >= 0 {
			return err
		}
	}
}

func (c *cursor) read(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if c.chunks, err = c.store.ClickChunks(ctx, c.run, c.from, c.limit); err != nil {
		return err
	}
	// Most links lie within one chunk. A reader that wants a second probably wants many.
	c.from, c.limit, c.gone = nil, chunksPerCall, len(c.chunks) == 0
	if !c.gone {
		if last := c.chunks[len(c.chunks)-1].Last; !bytes.Equal(last, endKey) {
			c.from = slices.Concat(last, []byte{0})
		}
	}
	return nil
}

// interleave visits the cells of all the cursors in key order. Equal keys follow one another.
func interleave(ctx context.Context, cursors []*cursor, visit func(key, value []byte) error) error {
	var open []*cursor // in key order
	for _, c := range cursors {
		if err := c.next(ctx); err != nil {
			return err
		}
		if c.key != nil {
			open = append(open, c)
		}
	}
	slices.SortFunc(open, func(a, b *cursor) int { return bytes.Compare(a.key, b.key) })
	for len(open) > 0 {
		c := open[0]
		if err := visit(c.key, c.value); err != nil {
			return err
		}
		if err := c.next(ctx); err != nil {
			return err
		}
		if c.key == nil {
			open = open[1:]
			continue
		}
		i := 1
		for ; i < len(open) && bytes.Compare(open[i].key, c.key) < 0; i++ {
			open[i-1] = open[i]
		}
		open[i-1] = c
	}
	return nil
}

// A summer adds up neighbouring cells that have one key, and writes the sums to a run.
type summer struct {
	*runWriter
	store             store.Clicks
	run               string
	key, value, spare []byte
}

func (s *summer) put(ctx context.Context, key, value []byte) (err error) {
	if bytes.Equal(key, s.key) {
		s.spare, err = appendSum(s.spare[:0], s.value, value)
		s.value, s.spare = s.spare, s.value
		return err
	}
	if len(s.key) > 0 {
		s.add(s.key, trim(s.value))
	}
	s.key, s.value = append(s.key[:0], key...), append(s.value[:0], value...)
	if len(s.chunks) < chunksPerCall {
		return nil
	}
	return s.upload(ctx, s.store, s.run)
}

func (s *summer) close(ctx context.Context) error {
	if err := s.put(ctx, endKey, nil); err != nil {
		return err
	}
	s.cut(endKey)
	return s.upload(ctx, s.store, s.run)
}
