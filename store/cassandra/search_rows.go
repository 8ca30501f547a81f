package cassandra

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gocql/gocql"

	"hopring/internal/linkkey"
	"hopring/internal/search"
	"hopring/store"
)

// The kinds of row in the table search, each with what its id and its n are.
const (
	kindEntry   = "entry"   // the block; the entry's number
	kindBlock   = "block"   // 0; the block
	kindSummary = "summary" // the era and the slice; the block
	kindState   = "state"   // 0; 0

	entryColumn  = "search_entry"
	insertSearch = `INSERT INTO search (kind, id, n, data) VALUES (?, ?, ?, ?)`
	whereSearch  = ` WHERE kind = ? AND id = ?`
	selectSearch = `SELECT id, n, data, fading FROM search` + whereSearch
)

// A block's id is its class, the millisecond at which it was opened, and some random bits. Links
// that were indexed long after they were written have the lower class, and so are found last.
const (
	lateBlocks, liveBlocks = 0, 1 << 62
	blockRandomBits        = 20
	// eraBlocks keeps a partition of summaries to some 10 MB.
	eraBlocks = 1 << 14
)

func openedAt(block int64) time.Time { return time.UnixMilli(block &^ liveBlocks >> blockRandomBits) }

type searchRow struct {
	id, n        int64
	data, fading []byte
}

func decodeSearchRow(iter *gocql.Iter) (r searchRow, ok bool) {
	ok = iter.Scan(&r.id, &r.n, &r.data, &r.fading)
	return r, ok
}

// A block is listed before it has entries, and again once it has a summary.
type block struct {
	id int64
	// ordinal is about how many blocks of its class came before.
	ordinal int64
	sealed  bool
}

func blockOf(r searchRow) block {
	ordinal, size := binary.Varint(r.data)
	return block{r.n, ordinal, size > 0 && len(r.data) > size}
}

func (b block) listing() statement {
	data := binary.AppendVarint(nil, b.ordinal)
	if b.sealed {
		data = append(data, 1)
	}
	return cql(insertSearch, kindBlock, 0, b.id, data)
}

func (b block) summaries(slice int) int64 { return b.ordinal/eraBlocks*search.Slices + int64(slice) }

// A place is that of an entry. None is used twice.
type place struct{ block, n int64 }

func (p place) encode() []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(nil, uint64(p.block)), uint16(p.n))
}

func decodePlace(b []byte) (_ place, ok bool) {
	if len(b) < placeBytes {
		return place{}, false
	}
	return place{int64(binary.BigEndian.Uint64(b)), int64(binary.BigEndian.Uint16(b[8:]))}, true
}

const placeBytes = 10

// An indexEntry has a link's key and terms. It counts only while the link's row points to it.
type indexEntry struct {
	link            store.Key
	lasting, fading search.Terms
	expiresAt       time.Time
}

func indexEntryOf(link store.Link) indexEntry {
	e := indexEntry{link: link.Key, expiresAt: link.ExpiresAt}
	e.lasting, e.fading = search.TermsOf(link)
	return e
}

func (e indexEntry) equal(other indexEntry) bool {
	return bytes.Equal(e.lasting, other.lasting) && bytes.Equal(e.fading, other.fading) && e.expiresAt.Equal(other.expiresAt)
}

// No key has this byte, as it is not UTF-8.
const endOfKey = "\xff"

func (e indexEntry) statements(at place, ttl int) []statement {
	data := slices.Concat([]byte(linkkey.Flatten(e.link)+endOfKey), e.lasting)
	if ttl == 0 {
		return []statement{cql(insertSearch, kindEntry, at.block, at.n, append(data, e.fading...))}
	}
	return []statement{
		cql(insertSearch, kindEntry, at.block, at.n, data),
		cql(`UPDATE search USING TTL ? SET fading = ?`+whereSearch+` AND n = ?`, ttl, []byte(e.fading), kindEntry, at.block, at.n),
	}
}

func (r searchRow) entry() indexEntry {
	key, terms, _ := bytes.Cut(r.data, []byte(endOfKey))
	return indexEntry{link: linkkey.Unflatten(string(key)), lasting: terms, fading: r.fading}
}

// A pointer is a place and a short digest of the entry, by which an edit of the first release shows.
type pointer []byte

func (e indexEntry) pointer(at place) pointer {
	digest := xxhash.Sum64(binary.AppendVarint(slices.Concat(e.lasting, e.fading), e.expiresAt.UnixMilli()))
	return binary.BigEndian.AppendUint32(at.encode(), uint32(digest))
}

func (p pointer) value() any {
	if p == nil {
		return gocql.UnsetValue
	}
	return []byte(p)
}

// A pointedLink is a link and its row's pointer.
type pointedLink struct {
	store.Link
	pointer pointer
	// The stamps of the row's version and of its pointer, for a query that asks for them.
	written, pointed int64
}

func decodePointedLink(iter *gocql.Iter) (l pointedLink, ok bool) {
	l.Link, ok = decodeLinkAnd(iter, map[string]any{entryColumn: (*[]byte)(&l.pointer), "written": &l.written, "pointed": &l.pointed})
	return l, ok
}

func (l pointedLink) pointsTo(at place) bool {
	return !l.Deleted && bytes.HasPrefix(l.pointer, at.encode())
}

// getPointed gives a zero link where there is no row.
func (s *Store) getPointed(ctx context.Context, level gocql.Consistency, key store.Key) (pointedLink, error) {
	link, err := readOne(ctx, s, level, cql(wideLinks.selectAll+whereLink, key.Namespace, key.Code), decodePointedLink)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return link, err
}

// dropEntry's tombstone lies ahead, since another clock stamped the entry and nothing will take its place.
func (s *Store) dropEntry(ctx context.Context, at pointer) error {
	p, ok := decodePlace(at)
	if !ok {
		return nil
	}
	return s.writeAt(ctx, s.indexW, time.Now().Add(backdate), cql(`DELETE FROM search`+whereSearch+` AND n = ?`, kindEntry, p.block, p.n))
}
