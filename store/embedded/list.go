package embedded

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/linkkey"
	"hopring/store"
)

// Every list is a run of keys in an index, so a page costs one seek however many links there are.
// An empty tag stands for all of them.
var (
	// shelf, tag, creation time, link key
	recentBucket = bucket{name: "recent", appended: true}
	// shelf, aliasKey
	aliasBucket = bucket{name: "aliases"}
)

const (
	defaultPage = 100
	// pageWork bounds the links that one page reads. Only a tag within a prefix skips any.
	pageWork = 4096
)

type indexEntry struct {
	bucket bucket
	key    string
}

func indexEntries(l store.Link) (entries []indexEntry) {
	if l.Deleted {
		return nil
	}
	add := func(b bucket, prefix []byte, key store.Key) {
		if e := (indexEntry{b, string(appendLinkKey(prefix, key))}); !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	for _, shelf := range linkkey.Shelves(l) {
		for _, tag := range append([]string{""}, l.Tags...) {
			add(recentBucket, appendNumber(appendText(appendText(nil, shelf), tag), millis(l.CreatedAt)), l.Key)
		}
		if l.Alias {
			add(aliasBucket, appendText(nil, shelf), aliasKey(l.Key))
		}
	}
	if !l.ExpiresAt.IsZero() && l.LongURL != "" {
		add(expiryBucket, appendNumber(nil, millis(l.ExpiresAt)), l.Key)
	}
	return entries
}

// aliasKey puts a namespace after its code, so that the aliases of all namespaces sort by code.
func aliasKey(key store.Key) store.Key {
	if key.Namespace == "" {
		return key
	}
	return store.Key{Code: key.Code + "\x00" + key.Namespace}
}

// A run is a place in the keys that answer a query on one shelf.
type run struct {
	prefix, key []byte
	// linkKeyAt is where a key begins to name its link.
	linkKeyAt int
	step      func() (key, value []byte)
}

func openRuns(tx *bolt.Tx, q store.ListQuery, position []byte) (runs []*run) {
	for _, shelf := range linkkey.ShelvesFor(q) {
		r, index := &run{prefix: appendText(nil, shelf)}, recentBucket
		if q.Prefix != "" {
			index, r.linkKeyAt, r.prefix = aliasBucket, len(r.prefix), appendLinkKey(r.prefix, store.Key{Code: q.Prefix})
		} else {
			r.prefix = appendText(r.prefix, q.Tag)
			r.linkKeyAt = len(r.prefix) + 8
		}
		if table := tx.Bucket([]byte(index.name)); table != nil {
			r.key, r.step = seekPage(table.Cursor(), r.prefix, position, q.Prefix == "")
			runs = append(runs, r)
		}
	}
	return runs
}

func (r *run) ended() bool            { return !bytes.HasPrefix(r.key, r.prefix) }
func (r *run) position() []byte       { return r.key[len(r.prefix):] }
func (r *run) compare(other *run) int { return bytes.Compare(r.position(), other.position()) }

func (r *run) link(tx *bolt.Tx) (storedLink, error) {
	key, err := parseLinkKey(r.key[r.linkKeyAt:])
	if err != nil {
		return storedLink{}, err
	}
	if code, namespace, isAliasKey := strings.Cut(key.Code, "\x00"); isAliasKey {
		key = store.Key{Namespace: namespace, Code: code}
	}
	return getLink(tx, appendLinkKey(nil, key))
}

// List implements store.Lister.
func (s *Store) List(ctx context.Context, q store.ListQuery) (links []store.Link, next string, err error) {
	if q.Limit <= 0 {
		q.Limit = defaultPage
	}
	position, err := parseCursor(q)
	if err != nil {
		return nil, "", err
	}
	first := slices.MaxFunc[[]*run]
	if q.Prefix != "" {
		first = slices.MinFunc[[]*run]
	}
	links, err = view(ctx, s, func(tx *bolt.Tx) (links []store.Link, _ error) {
		runs := openRuns(tx, q, position)
		for work := 0; ; work++ {
			if runs = slices.DeleteFunc(runs, (*run).ended); len(runs) == 0 {
				return links, nil
			}
			r := first(runs, (*run).compare)
			if len(links) == q.Limit || work == pageWork {
				next = formatCursor(q, r.position())
				return links, nil
			}
			l, err := r.link(tx)
			if err != nil {
				return nil, err
			}
			if q.Tag == "" || slices.Contains(l.Tags, q.Tag) {
				links = append(links, l.Link)
			}
			r.key, _ = r.step()
		}
	})
	return links, next, err
}

// seekPage returns a page's first key, which is the one at position unless that has gone, and the
// way to the rest.
func seekPage(c *bolt.Cursor, prefix, position []byte, backward bool) ([]byte, func() (key, value []byte)) {
	if backward && position == nil {
		position = bytes.Repeat([]byte{0xff}, 9) // past every time
	}
	start := slices.Concat(prefix, position)
	key, _ := c.Seek(start)
	switch {
	case !backward:
		return key, c.Next
	case key == nil:
		key, _ = c.Last()
	case !bytes.Equal(key, start):
		key, _ = c.Prev()
	}
	return key, c.Prev
}

// A cursor is a position in a run, and a checksum that ties it to its query.
func formatCursor(q store.ListQuery, position []byte) string {
	query := strings.Join([]string{q.Namespace + q.Owner, q.Tag, q.Prefix}, "\x00")
	sum := binary.BigEndian.AppendUint32(nil, checksum([]byte(query), position))
	return base64.RawURLEncoding.EncodeToString(append(sum, position...))
}

func parseCursor(q store.ListQuery) (position []byte, _ error) {
	if q.Cursor == "" {
		return nil, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	if err != nil || len(raw) < crc32.Size || formatCursor(q, raw[crc32.Size:]) != q.Cursor {
		return nil, store.ErrBadCursor
	}
	return raw[crc32.Size:], nil
}
