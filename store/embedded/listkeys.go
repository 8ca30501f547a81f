package embedded

import (
	"bytes"
	"context"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/linkkey"
	"hopring/store"
)

// ListKeys visits the key of each selected link once. The index is exact, so it reads no link.
func (s *Store) ListKeys(ctx context.Context, sel linkkey.Selection, visit func(store.Key) error) error {
	for _, shelf := range linkkey.ShelvesFor(sel.List) {
		var lists [][]byte
		for _, tag := range sel.ListTags() {
			lists = append(lists, appendText(appendText(nil, shelf), tag))
		}
		// No transaction is open during a visit.
		for from := lists[0]; from != nil; {
			page, err := view(ctx, s, func(tx *bolt.Tx) (keyPage, error) { return commonKeys(tx, lists, from) })
			if err != nil {
				return err
			}
			for _, key := range page.keys {
				if err := visit(key); err != nil {
					return err
				}
			}
			from = page.next
		}
	}
	return nil
}

type keyPage struct {
	keys []store.Key
	// next is nil at the end.
	next []byte
}

// commonKeys goes through a stretch of the first list, and keeps the links that the others have too.
func commonKeys(tx *bolt.Tx, lists [][]byte, from []byte) (keyPage, error) {
	page, work := keyPage{keys: make([]store.Key, 0, pageWork)}, 0
	for r, err := range recentBucket.from(tx, from) {
		position, ours := bytes.CutPrefix(r.key, lists[0])
		if !ours {
			break
		}
		if work++; work > pageWork {
			page.next = bytes.Clone(r.key)
			break
		}
		for _, list := range lists[1:] {
			if err == nil {
				_, err = recentBucket.get(tx, slices.Concat(list, position))
			}
		}
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return page, err
		}
		key, err := parseLinkKey(position[8:]) // after the time
		if err != nil {
			return page, err
		}
		page.keys = append(page.keys, key)
	}
	return page, nil
}
