package cassandra

import (
	"context"
	"errors"
	"iter"

	"hopring/internal/linkkey"
	"hopring/store"
)

// maxUnchecked rows are checked before any is visited.
const maxUnchecked = 4096

// ListKeys visits the flat key of each selected link once. An entry may be stale, so it checks the rows of
// the links that are not pristine.
func (s inner) ListKeys(ctx context.Context, sel linkkey.Selection, visit func(flat []byte) error) error {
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
	keys := make([]store.Key, len(entries))
	for i, e := range entries {
		keys[i] = e.link()
	}
	rows, err := s.readLinks(ctx, `SELECT namespace, code, owner, created_at, deleted, tags FROM links`, keys)
	if err != nil {
		return err
	}
	borneOut := map[entry]bool{}
	for _, row := range rows {
		for _, e := range entriesOf(row.Link) {
			if e.list == entries[0].list {
				borneOut[e] = sel.HasTags(row.Link)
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
