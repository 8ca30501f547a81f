package cassandra

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"hopring/store"
)

const (
	// maxSkipped bounds the entries that one page passes over.
	maxSkipped = 1000
	// listReads is how many links a page reads at a time.
	listReads = 32
	timeBytes = 6
)

// An entry puts a link in a list. Entries are never removed, which would leave tombstones in the
// way of every page; a reader skips those that the link no longer bears out.
type entry struct{ list, key string }

// An empty owner or tag stands for any.
func newestList(owner, tag string) string { return fmt.Sprintf("n%d:%s%s", len(owner), owner, tag) }
func aliasList(owner string) string       { return "a" + owner }

func entriesOf(l store.Link) (entries []entry) {
	if l.Deleted {
		return nil
	}
	byCode := l.Code + "\x00" + l.Namespace
	// The milliseconds until the year 8659 sort the newest first, and reach back past year 1.
	age := min(max(3<<46-1-l.CreatedAt.UnixMilli(), 0), 1<<48-1)
	byAge := string(binary.BigEndian.AppendUint64(nil, uint64(age))[8-timeBytes:]) + byCode
	for _, owner := range slices.Compact([]string{"", l.Owner}) {
		entries = append(entries, entry{newestList(owner, ""), byAge})
		for _, tag := range l.Tags {
			entries = append(entries, entry{newestList(owner, tag), byAge})
		}
		if l.Alias {
			entries = append(entries, entry{aliasList(owner), byCode})
		}
	}
	return entries
}

// List returns a page of links, read at R.
func (s *Store) List(ctx context.Context, q store.ListQuery) (links []store.Link, next string, err error) {
	list := newestList(q.Owner, q.Tag)
	if q.Prefix != "" {
		list = aliasList(q.Owner)
	}
	from, err := decodeCursor(q)
	if err != nil || !storable(strings.ToValidUTF8(list+q.Prefix, "?")) {
		return nil, "", err
	}
	limit := max(q.Limit, 1)
	for skipped := 0; ; {
		// One more key than is needed shows whether there is another page.
		want := min(limit-len(links)+skipped, limit+maxSkipped-skipped)
		keys, err := s.firstKeys(ctx, list, "", from, q.Prefix, want+1)
		if err != nil {
			return nil, "", err
		}
		found, err := s.resolve(ctx, q, list, keys[:min(want, len(keys))])
		if err != nil {
			return nil, "", err
		}
		used := 0
		for ; used < len(found) && len(links) < limit; used++ {
			if found[used] == nil {
				skipped++
			} else {
				links = append(links, *found[used])
			}
		}
		if used == len(keys) {
			return links, "", nil
		}
		from = keys[used-1] + "\x00"
		if len(links) == limit || skipped >= maxSkipped {
			return links, encodeCursor(q, from), nil
		}
	}
}

// resolve reads the links that keys name. It gives nil for those that do not belong in the list.
func (s *Store) resolve(ctx context.Context, q store.ListQuery, list string, keys []string) ([]*store.Link, error) {
	links := make([]*store.Link, len(keys))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(listReads)
	for i, key := range keys {
		name := key
		if q.Prefix == "" {
			name = key[timeBytes:]
		}
		code, namespace, _ := strings.Cut(name, "\x00")
		reads.Go(func() error {
			link, err := s.Get(ctx, store.Key{Namespace: namespace, Code: code})
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			if err == nil && slices.Contains(entriesOf(link), entry{list, key}) && (q.Tag == "" || slices.Contains(link.Tags, q.Tag)) {
				links[i] = &link
			}
			return err
		})
	}
	return links, reads.Wait()
}

// A cursor is where the page starts, after a checksum that ties it to the query.
func encodeCursor(q store.ListQuery, from string) string {
	sum := xxhash.Sum64String(fmt.Sprintf("%q%q%q%s", q.Owner, q.Tag, q.Prefix, from))
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint64(nil, sum), from...))
}

func decodeCursor(q store.ListQuery) (from string, err error) {
	if q.Cursor == "" {
		return q.Prefix, nil
	}
	raw, _ := base64.RawURLEncoding.DecodeString(q.Cursor)
	from = string(raw[min(8, len(raw)):])
	if encodeCursor(q, from) != q.Cursor || !strings.HasPrefix(from, q.Prefix) {
		return "", store.ErrBadCursor
	}
	return from, nil
}
