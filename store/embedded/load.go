package embedded

import (
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

var loadingKey = []byte("loading")

// Loading reports whether an edge.Load has begun and not ended.
func (s inner) Loading(ctx context.Context) (bool, error) {
	return view(ctx, s.Store, func(tx *bolt.Tx) (bool, error) {
		_, err := metaBucket.get(tx, loadingKey)
		if errors.Is(err, store.ErrNotFound) {
			return false, nil
		}
		return err == nil, err
	})
}

// SetLoading records that an edge.Load begins, or has ended.
func (s inner) SetLoading(ctx context.Context, loading bool) error {
	return s.update(ctx, func(tx *bolt.Tx) error {
		if loading {
			return metaBucket.put(tx, loadingKey, nil)
		}
		return metaBucket.delete(tx, loadingKey)
	})
}
