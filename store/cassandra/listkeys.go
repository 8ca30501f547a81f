package cassandra

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"hopring/internal/linkkey"
	"hopring/store"
)

const (
	// Links' rows are checked so many to a statement, and so many before any is visited.
	checkedTogether = 20
	maxUnchecked    = 4096
)

// ListKeys visits the flat key of each selected link once. An entry may be stale, so it checks the rows of
// the links that are not pristine.
func (s *Store) ListKeys(ctx context.Context, sel linkkey.Selection, visit func(flat []byte) error) error {
	for _, shelf := range linkkey.ShelvesFor(sel.List) {
		var lists []string
		for _, tag := range sel.ListTags() {
			lists = append(lists, newestList(shelf, tag))
		}
		var unchecked []entry
		var flat []byte
		err := s.commonKeys(ctx, lists, func(key string) (err error) {
			e := entry{lists[0], key}
			link := e.link()
			if flat = linkkey.AppendFlat(flat[:0], link.Namespace, link.Code); sel.Pristine(flat) {
				return visit(flat)
			}
			if unchecked = append(unchecked, e); len(unchecked) == maxUnchecked {
				err, unchecked = s.check(ctx, sel, unchecked, visit), unchecked[:0]
			}
			return err
		})
		if err == nil {
			err = s.check(ctx, sel, unchecked, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commonKeys visits the keys that all the lists have.
func (s *Store) commonKeys(ctx context.Context, lists []string, visit func(string) error) error {
	if len(lists) == 1 {
		return s.eachKey(ctx, lists[0], visit)
	}
	var failure error
	next, stop := iter.Pull(func(yield func(string) bool) {
		failure = s.commonKeys(ctx, lists[1:], func(key string) error {
			if !yield(key) {
				return errEnough
			}
			return nil
		})
	})
	defer stop()
	other, more := "", true
	err := s.eachKey(ctx, lists[0], func(key string) error {
		for more && other < key {
			other, more = next()
		}
		if !more {
			return errEnough
		} else if other == key {
			return visit(key)
		}
		return nil
	})
	if errors.Is(err, errEnough) && !more {
		return failure
	}
	return err
}

// check visits the links whose rows bear their entries out.
func (s *Store) check(ctx context.Context, sel linkkey.Selection, entries []entry, visit func(flat []byte) error) error {
	codes := map[string][]string{}
	for _, e := range entries {
		key := e.link()
		codes[key.Namespace] = append(codes[key.Namespace], key.Code)
	}
	var statements []statement
	for namespace := range codes {
		for some := range slices.Chunk(codes[namespace], checkedTogether) {
			statements = append(statements, cql(`SELECT namespace, code, owner, created_at, deleted, tags FROM links WHERE namespace = ? AND code IN ?`, namespace, some))
		}
	}
	found := make([][]store.Link, len(statements))
	reads, reading := errgroup.WithContext(ctx)
	reads.SetLimit(readsAhead)
	for i, st := range statements {
		reads.Go(func() (err error) {
			found[i], err = readSeveral(reading, s, st, func(rows *gocql.Iter) (l store.Link, ok bool) {
				ok = rows.Scan(&l.Namespace, &l.Code, &l.Owner, &l.CreatedAt, &l.Deleted, &l.Tags)
				return l, ok
			})
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	borneOut := map[entry]bool{}
	for _, link := range slices.Concat(found...) {
		for _, e := range entriesOf(link) {
			if e.list == entries[0].list {
				borneOut[e] = sel.HasTags(link)
			}
		}
	}
	for _, e := range entries {
		if borneOut[e] {
			if err := visit([]byte(linkkey.Flatten(e.link()))); err != nil {
				return err
			}
		}
	}
	return nil
}
