package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

var (
	// A chunk's key is its run, 0, and its Last.
	clickChunksBucket = bucket{name: "click_chunks", appended: true}
	// The one row holds the version in 8 bytes, then the data.
	clickIndexBucket = bucket{name: "click_index"}
	clickIndexKey    = []byte("index")
)

func clickIndex(tx *bolt.Tx) (version int64, data []byte, err error) {
	value, err := clickIndexBucket.get(tx, clickIndexKey)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil, nil
	} else if err != nil {
		return 0, nil, err
	}
	return int64(binary.BigEndian.Uint64(value)), value[8:], nil
}

// ClickIndex implements store.Clicks.
func (s *Store) ClickIndex(ctx context.Context) (version int64, data []byte, err error) {
	data, err = view(ctx, s, func(tx *bolt.Tx) (data []byte, err error) {
		version, data, err = clickIndex(tx)
		return bytes.Clone(data), err
	})
	return version, data, err
}

// SwapClickIndex implements store.Clicks.
func (s *Store) SwapClickIndex(ctx context.Context, prev int64, data []byte) (bool, error) {
	value := append(binary.BigEndian.AppendUint64(nil, uint64(prev+1)), data...)
	return commit(ctx, s, func(tx *bolt.Tx) (bool, error) {
		if version, _, err := clickIndex(tx); err != nil || version != prev {
			return false, err
		}
		return true, clickIndexBucket.put(tx, clickIndexKey, value)
	})
}

func clickChunkKey(run string, last []byte) []byte {
	return slices.Concat([]byte(run), []byte{0}, last)
}

// PutClickChunks implements store.Clicks.
func (s *Store) PutClickChunks(ctx context.Context, run string, chunks []store.ClickChunk) error {
	return s.update(ctx, func(tx *bolt.Tx) error {
		for _, chunk := range chunks {
			if err := clickChunksBucket.put(tx, clickChunkKey(run, chunk.Last), chunk.Data); err != nil {
				return err
			}
		}
		return nil
	})
}

// ClickChunks implements store.Clicks.
func (s *Store) ClickChunks(ctx context.Context, run string, from []byte, limit int) ([]store.ClickChunk, error) {
	prefix := clickChunkKey(run, nil)
	return view(ctx, s, func(tx *bolt.Tx) (chunks []store.ClickChunk, _ error) {
		for r, err := range clickChunksBucket.from(tx, clickChunkKey(run, from)) {
			last, ours := bytes.CutPrefix(r.key, prefix)
			if !ours || len(chunks) == limit {
				break
			}
			if err != nil {
				return nil, err
			}
			chunks = append(chunks, store.ClickChunk{Last: bytes.Clone(last), Data: bytes.Clone(r.value)})
		}
		return chunks, nil
	})
}

// DeleteClickRun implements store.Clicks. It takes small steps, as link writes share its commits.
func (s *Store) DeleteClickRun(ctx context.Context, run string) error {
	const step = 128
	prefix := clickChunkKey(run, nil)
	for {
		deleted, err := commit(ctx, s, func(tx *bolt.Tx) (int, error) {
			var keys [][]byte
			for r := range clickChunksBucket.from(tx, prefix) {
				if !bytes.HasPrefix(r.key, prefix) || len(keys) == step {
					break
				}
				keys = append(keys, bytes.Clone(r.key))
			}
			for _, key := range keys {
				if err := clickChunksBucket.delete(tx, key); err != nil {
					return 0, err
				}
			}
			return len(keys), nil
		})
		if deleted < step {
			return err
		}
	}
}
