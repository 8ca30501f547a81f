package embedded

import (
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

var (
	metaBucket  = bucket{name: "meta"}
	formatKey   = []byte("format")
	identityKey = []byte("identity")
)

type storedIdentity struct {
	store.Identity
	unknown []byte
}

func getIdentity(tx *bolt.Tx) (id storedIdentity, _ error) {
	value, err := metaBucket.get(tx, identityKey)
	if err == nil {
		id.unknown, err = decode(value, &id.ID, &id.Secret)
	}
	return id, err
}

func putIdentity(tx *bolt.Tx, id storedIdentity) error {
	return metaBucket.put(tx, identityKey, append(encode(&id.ID, &id.Secret), id.unknown...))
}

// Identity implements store.Identities.
func (s *Store) Identity(ctx context.Context, proposal store.Identity) (store.Identity, error) {
	// Reading first lets a node start on a full disk.
	if id, err := view(ctx, s, getIdentity); !errors.Is(err, store.ErrNotFound) {
		return id.Identity, err
	}
	return commit(ctx, s, func(tx *bolt.Tx) (store.Identity, error) {
		if id, err := getIdentity(tx); !errors.Is(err, store.ErrNotFound) {
			return id.Identity, err
		}
		return proposal, putIdentity(tx, storedIdentity{Identity: proposal})
	})
}

// ReplaceSecret implements store.Identities.
func (s *Store) ReplaceSecret(ctx context.Context, prev, next [32]byte) ([32]byte, error) {
	return commit(ctx, s, func(tx *bolt.Tx) ([32]byte, error) {
		id, err := getIdentity(tx)
		if err != nil || id.Secret != prev {
			return id.Secret, err
		}
		id.Secret = next
		return next, putIdentity(tx, id)
	})
}
