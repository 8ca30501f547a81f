package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

// A bucket is a sorted table, made by its first put. Every value ends in a checksum of its key and
// itself, as bbolt has none and a flipped bit would send visitors to the wrong place.
//
// Slices that come from a bucket are valid only until their transaction ends.
type bucket struct {
	name string
	// appended is set where keys mostly arrive in order, so that pages may be filled.
	appended bool
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// nameSum is kept as a bucket's sequence. Without it, a damaged name would read as an empty table.
func nameSum(name []byte) uint64 { return uint64(checksum(name, nil)) }

func unseal(key, sealed []byte) ([]byte, error) {
	n := len(sealed) - crc32.Size
	if n < 0 || checksum(key, sealed[:n]) != binary.BigEndian.Uint32(sealed[n:]) {
		return nil, damaged("row %.64q fails its checksum", key)
	}
	return sealed[:n:n], nil
}

// get returns store.ErrNotFound for a missing key.
func (b bucket) get(tx *bolt.Tx, key []byte) ([]byte, error) {
	if table := tx.Bucket([]byte(b.name)); table != nil {
		if sealed := table.Get(key); sealed != nil {
			return unseal(key, sealed)
		}
	}
	return nil, store.ErrNotFound
}

func (b bucket) put(tx *bolt.Tx, key, value []byte) error {
	table := tx.Bucket([]byte(b.name))
	if table == nil {
		var err error
		if table, err = tx.CreateBucket([]byte(b.name)); err != nil {
			return err
		}
		if err := table.SetSequence(nameSum([]byte(b.name))); err != nil {
			return err
		}
	}
	if b.appended {
		table.FillPercent = 0.9
	}
	sealed := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return table.Put(key, binary.BigEndian.AppendUint32(sealed, checksum(key, value)))
}

// putIfAbsent returns the value in force, and whether it is the given one.
func (b bucket) putIfAbsent(tx *bolt.Tx, key, value []byte) (held []byte, applied bool, err error) {
	if held, err = b.get(tx, key); !errors.Is(err, store.ErrNotFound) {
		return held, false, err
	}
	return value, true, b.put(tx, key, value)
}

func (b bucket) delete(tx *bolt.Tx, key []byte) error {
	if table := tx.Bucket([]byte(b.name)); table != nil {
		return table.Delete(key)
	}
	return nil
}

type row struct{ key, value []byte }

// from yields rows in order, starting at the first whose key is not below start. The loop must not
// write to the bucket.
func (b bucket) from(tx *bolt.Tx, start []byte) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		table := tx.Bucket([]byte(b.name))
		if table == nil {
			return
		}
		c := table.Cursor()
		for key, sealed := c.Seek(start); key != nil; key, sealed = c.Next() {
			if value, err := unseal(key, sealed); !yield(row{key, value}, err) {
				return
			}
		}
	}
}

// downFrom yields the rows whose keys start with a prefix, the greatest first. Unless before is empty,
// it starts below the key that goes on with those bytes.
func (b bucket) downFrom(tx *bolt.Tx, prefix, before []byte) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		table := tx.Bucket([]byte(b.name))
		if table == nil {
			return
		}
		end := slices.Concat(prefix, before)
		if len(before) == 0 {
			// The least key that follows every one with the prefix.
			for len(end) > 0 && end[len(end)-1] == 0xff {
				end = end[:len(end)-1]
			}
			if len(end) > 0 {
				end[len(end)-1]++
			}
		}
		c := table.Cursor()
		key, _ := c.Seek(end)
		var sealed []byte
		if key == nil || len(end) == 0 {
			key, sealed = c.Last()
		} else {
			key, sealed = c.Prev()
		}
		for ; key != nil && bytes.HasPrefix(key, prefix); key, sealed = c.Prev() {
			if value, err := unseal(key, sealed); !yield(row{key, value}, err) {
				return
			}
		}
	}
}

// scan visits a whole bucket. No transaction is open during a visit, because a long one keeps
// bbolt from reusing pages.
func scan[T any](ctx context.Context, s *Store, b bucket, parse func(row) (T, error), visit func(T) error) error {
	return scanPrefix(ctx, s, b, nil, parse, visit)
}

// scanPrefix is scan for the rows whose keys start with a prefix.
func scanPrefix[T any](ctx context.Context, s *Store, b bucket, prefix []byte, parse func(row) (T, error), visit func(T) error) error {
	const step = 256
	for start, more := prefix, true; more; {
		items, err := view(ctx, s, func(tx *bolt.Tx) (items []T, _ error) {
			more = false
			for r, err := range b.from(tx, start) {
				if err != nil {
					return nil, err
				}
				if !bytes.HasPrefix(r.key, prefix) {
					break
				}
				if more = len(items) == step; more {
					start = bytes.Clone(r.key)
					break
				}
				item, err := parse(r)
				if err != nil {
					return nil, err
				}
				items = append(items, item)
			}
			return items, nil
		})
		if err != nil {
			return err
		}
		for _, item := range items {
			if err := visit(item); err != nil {
				return err
			}
		}
	}
	return nil
}
