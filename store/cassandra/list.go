package cassandra

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"hopring/internal/fair"
	"hopring/internal/linkkey"
	"hopring/store"
)

const (
	// maxSkipped bounds the entries that one page passes over.
	maxSkipped = 1000
	// listReads is how many links a page reads at a time.
	listReads = 32
	timeBytes = 6
)

// An entry puts a link in a list. An edit removes none: a reader skips those that the link no longer
// bears out, and sweeps them away where they are many.
type entry struct{ list, key string }

// link returns the key of the link that an entry names.
func (e entry) link() store.Key {
	name := e.key
	if strings.HasPrefix(e.list, "n") {
		name = name[min(timeBytes, len(name)):]
	}
	code, namespace, _ := strings.Cut(name, "\x00")
	return store.Key{Namespace: namespace, Code: code}
}

// An empty tag stands for any.
func newestList(shelf, tag string) string { return fmt.Sprintf("n%d:%s%s", len(shelf), shelf, tag) }
func aliasList(shelf string) string       { return "a" + shelf }

// listsFor returns the lists whose merged keys answer a query.
func listsFor(q store.ListQuery) (lists []string) {
	for _, shelf := range linkkey.ShelvesFor(q) {
		if q.Prefix != "" {
			lists = append(lists, aliasList(shelf))
		} else {
			lists = append(lists, newestList(shelf, q.Tag))
		}
	}
	return lists
}

func entriesOf(l store.Link) (entries []entry) {
	if l.Deleted {
		return nil
	}
	byCode := l.Code + "\x00" + l.Namespace
	// The milliseconds until the year 8659 sort the newest first, and reach back past year 1.
	age := min(max(3<<46-1-l.CreatedAt.UnixMilli(), 0), 1<<48-1)
	byAge := string(binary.BigEndian.AppendUint64(nil, uint64(age))[8-timeBytes:]) + byCode
	for _, shelf := range linkkey.Shelves(l) {
		entries = append(entries, entry{newestList(shelf, ""), byAge})
		for _, tag := range l.Tags {
			entries = append(entries, entry{newestList(shelf, tag), byAge})
		}
		if l.Alias {
			entries = append(entries, entry{aliasList(shelf), byCode})
		}
	}
	return entries
}

// List returns a page of links, read at R or in every region that answers.
func (s *Store) List(ctx context.Context, q store.ListQuery) (links []store.Link, next string, err error) {
	lists := listsFor(q)
	from, err := decodeCursor(q)
	if err != nil || !storable(strings.ToValidUTF8(lists[0]+q.Prefix, "?")) {
		return nil, "", err
	}
	limit, late := max(q.Limit, 1), halfTime(ctx)
	w := walk{Store: s, prefix: q.Prefix, late: late, budget: maxWalked}
	var dead []slot
	defer func() { _ = s.sweep(ctx, dead, sweepAt) }() // the next reader tries again
	for skipped := 0; ; {
		// One more key than is needed shows whether there is another page.
		want := min(limit-len(links)+skipped, limit+maxSkipped-skipped)
		keys, err := w.first(ctx, lists, from, want+1)
		if err != nil {
			return nil, "", err
		}
		found, err := s.resolve(ctx, keys[:min(want, len(keys))], late)
		if err != nil {
			return nil, "", err
		}
		used := 0
		for ; used < len(found) && len(links) < limit; used++ {
			e, link := keys[used].entry, found[used]
			if link.Version > 0 && slices.Contains(entriesOf(link), e) && (q.Tag == "" || slices.Contains(link.Tags, q.Tag)) {
				links = append(links, link)
				continue
			}
			skipped++
			if since, ok := deadSince(e, link); ok {
				dead = append(dead, slot{e, keys[used].node, since})
			}
		}
		if used == len(keys) && w.horizon != "" {
			return links, encodeCursor(q, w.horizon), nil
		} else if used == len(keys) {
			return links, "", nil
		}
		from = keys[used-1].key + "\x00"
		if len(links) == limit || skipped >= maxSkipped || late() {
			return links, encodeCursor(q, from), nil
		}
	}
}

// halfTime returns a function that reports whether half of ctx's time has gone. A page whose reads
// have to wait for their turns then ends early, which is better than not at all.
func halfTime(ctx context.Context) func() bool {
	deadline, bounded := ctx.Deadline()
	half := time.Until(deadline) / 2
	return func() bool { return bounded && time.Until(deadline) < half }
}

// resolve reads the links that keys name, or at least the first if it is late. One that has no row is zero.
func (s *Store) resolve(ctx context.Context, keys []placed, late func() bool) ([]store.Link, error) {
	links, begun := make([]store.Link, len(keys)), 0
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(listReads)
	for ; begun < len(keys) && (begun == 0 || !late()); begun++ {
		leave, err := fair.Step(ctx)
		if err != nil {
			return nil, cmp.Or(reads.Wait(), err)
		}
		link, key := &links[begun], keys[begun].link()
		reads.Go(func() (err error) {
			defer leave()
			if *link, err = s.get(ctx, s.listLevel(), key); errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return links[:begun], reads.Wait()
}

// inParallel runs work for each number below n, listReads at a time.
func inParallel(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listReads)
	for i := range n {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

// A cursor is where the page starts, after a checksum that ties it to the query.
func encodeCursor(q store.ListQuery, from string) string {
	sum := xxhash.Sum64String(fmt.Sprintf("%q%q%q%s", q.Namespace+q.Owner, q.Tag, q.Prefix, from))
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
