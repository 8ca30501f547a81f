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

	"hopring/store"
)

// Every list is a run of keys in an index, so a page costs one seek however many links there are.
// An empty owner or tag stands for all of them.
var (
	// owner, tag, creation time, link key
	recentBucket = bucket{name: "recent", appended: true}
	// owner, link key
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
	add := func(b bucket, prefix []byte) {
		if e := (indexEntry{b, string(appendLinkKey(prefix, l.Key))}); !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	for _, owner := range []string{"", l.Owner} {
		for _, tag := range append([]string{""}, l.Tags...) {
			add(recentBucket, appendNumber(appendText(appendText(nil, owner), tag), millis(l.CreatedAt)))
		}
		if l.Alias {
			add(aliasBucket, appendText(nil, owner))
		}
	}
	if !l.ExpiresAt.IsZero() && l.LongURL != "" {
		add(expiryBucket, appendNumber(nil, millis(l.ExpiresAt)))
	}
	return entries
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
	index, run := recentBucket, appendText(appendText(nil, q.Owner), q.Tag)
	linkKeyAt := len(run) + 8
	if q.Prefix != "" {
		index, run = aliasBucket, appendText(nil, q.Owner)
		linkKeyAt = len(run)
		run = appendLinkKey(run, store.Key{Code: q.Prefix})
	}
	links, err = view(ctx, s, func(tx *bolt.Tx) (links []store.Link, _ error) {
		table := tx.Bucket([]byte(index.name))
		if table == nil {
			return nil, nil
		}
		c := table.Cursor()
		key, step := seekPage(c, run, position, q.Prefix == "")
		for work := 0; bytes.HasPrefix(key, run); key, _ = step() {
			if work++; len(links) == q.Limit || work > pageWork {
				next = formatCursor(q, key[len(run):])
				break
			}
			l, err := getLink(tx, key[linkKeyAt:])
			if err != nil {
				return nil, err
			}
			if q.Tag == "" || slices.Contains(l.Tags, q.Tag) {
				links = append(links, l.Link)
			}
		}
		return links, nil
	})
	return links, next, err
}

// seekPage returns a page's first key, which is the one at position unless that has gone, and the
// way to the rest.
func seekPage(c *bolt.Cursor, run, position []byte, backward bool) ([]byte, func() (key, value []byte)) {
	if backward && position == nil {
		position = bytes.Repeat([]byte{0xff}, 9) // past every time
	}
	start := slices.Concat(run, position)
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
	query := strings.Join([]string{q.Owner, q.Tag, q.Prefix}, "\x00")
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
