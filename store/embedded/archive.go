package embedded

import (
	"bytes"
	"context"
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

var (
	// group, key: spelled as a document's kind and name are
	archiveBucket = bucket{name: "archive"}
	// the time until which an item is kept, and its key in the archive
	archiveExpiryBucket = bucket{name: "archive-expiry"}
)

func itemFields(i *store.Item) []any { return []any{&i.Data, &i.Until} }

func parseItem(r row) (store.Item, error) {
	key, err := parseLinkKey(r.key)
	item := store.Item{Group: key.Namespace, Key: key.Code}
	if err == nil {
		_, err = decode(r.value, itemFields(&item)...)
	}
	return item, err
}

func getItem(tx *bolt.Tx, key []byte) (store.Item, error) {
	value, err := archiveBucket.get(tx, key)
	if err != nil {
		return store.Item{}, err
	}
	return parseItem(row{key, value})
}

func itemExpiryKey(key []byte, until time.Time) []byte {
	return append(appendNumber(nil, millis(until)), key...)
}

func putItem(tx *bolt.Tx, key, value []byte, until time.Time) error {
	if err := deleteItem(tx, key); err != nil {
		return err
	}
	if !until.IsZero() {
		if err := archiveExpiryBucket.put(tx, itemExpiryKey(key, until), nil); err != nil {
			return err
		}
	}
	return archiveBucket.put(tx, key, value)
}

func deleteItem(tx *bolt.Tx, key []byte) error {
	switch held, err := getItem(tx, key); {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	default:
		return errors.Join(archiveExpiryBucket.delete(tx, itemExpiryKey(key, held.Until)), archiveBucket.delete(tx, key))
	}
}

// PutItem implements store.Archive.
func (s *Store) PutItem(ctx context.Context, item store.Item) error {
	key, value := documentKey(item.Group, item.Key), encode(itemFields(&item)...)
	return s.update(ctx, func(tx *bolt.Tx) error { return putItem(tx, key, value, item.Until) })
}

// AddItem implements store.Archive.
func (s *Store) AddItem(ctx context.Context, item store.Item) (store.Item, error) {
	key, value := documentKey(item.Group, item.Key), encode(itemFields(&item)...)
	return commit(ctx, s, func(tx *bolt.Tx) (store.Item, error) {
		if held, err := getItem(tx, key); !errors.Is(err, store.ErrNotFound) && !held.Expired(time.Now()) {
			return held, err
		}
		return item, putItem(tx, key, value, item.Until)
	})
}

// Items implements store.Archive.
func (s *Store) Items(ctx context.Context, group, before string, limit int) ([]store.Item, error) {
	return view(ctx, s, func(tx *bolt.Tx) (items []store.Item, _ error) {
		for r, err := range archiveBucket.downFrom(tx, documentKey(group, ""), []byte(before)) {
			var item store.Item
			if err == nil {
				item, err = parseItem(r)
			}
			if err != nil {
				return nil, err
			}
			if !item.Expired(time.Now()) {
				if items = append(items, item); len(items) >= limit {
					break
				}
			}
		}
		return items, nil
	})
}

// DeleteItems implements store.Archive. Looking first spares an empty group a sync.
func (s *Store) DeleteItems(ctx context.Context, group string) error {
	prefix := documentKey(group, "")
	return s.drain(ctx, deleteItem, func(tx *bolt.Tx) (keys [][]byte, _ error) {
		for r, err := range archiveBucket.downFrom(tx, prefix, nil) {
			if err != nil || len(keys) == expiryStep {
				return keys, err
			}
			keys = append(keys, bytes.Clone(r.key))
		}
		return keys, nil
	})
}

// ScanItems implements store.Archive.
func (s *Store) ScanItems(ctx context.Context, visit func(store.Item) error) error {
	return scan(ctx, s, archiveBucket, parseItem, func(item store.Item) error {
		if item.Expired(time.Now()) {
			return nil
		}
		return visit(item)
	})
}

// ItemsAt returns the item with a key in each group that has one.
func (s inner) ItemsAt(ctx context.Context, groups []string, key string) ([]store.Item, error) {
	return view(ctx, s.Store, func(tx *bolt.Tx) (items []store.Item, _ error) {
		for _, group := range groups {
			if item, err := getItem(tx, documentKey(group, key)); err == nil && !item.Expired(time.Now()) {
				items = append(items, item)
			} else if err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
		return items, nil
	})
}
