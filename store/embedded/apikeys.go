package embedded

import (
	"bytes"
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

var apiKeysBucket = bucket{name: "apikeys"}

type storedAPIKey struct {
	store.APIKey
	unknown []byte
}

func apiKeyFields(k *store.APIKey) []any {
	return []any{&k.Name, &k.Role, &k.Owner, &k.Hash, &k.CreatedAt, &k.Revoked}
}

func parseAPIKey(r row) (k storedAPIKey, err error) {
	k.ID = string(r.key)
	k.unknown, err = decode(r.value, apiKeyFields(&k.APIKey)...)
	return k, err
}

func getAPIKey(tx *bolt.Tx, id string) (storedAPIKey, error) {
	value, err := apiKeysBucket.get(tx, []byte(id))
	if err != nil {
		return storedAPIKey{}, err
	}
	return parseAPIKey(row{[]byte(id), value})
}

func putAPIKey(tx *bolt.Tx, k storedAPIKey) error {
	return apiKeysBucket.put(tx, []byte(k.ID), append(encode(apiKeyFields(&k.APIKey)...), k.unknown...))
}

// PutAPIKey implements store.APIKeys.
func (s *Store) PutAPIKey(ctx context.Context, key store.APIKey) error {
	key.Hash = bytes.Clone(key.Hash)
	return s.update(ctx, func(tx *bolt.Tx) error {
		held, err := getAPIKey(tx, key.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		next := storedAPIKey{key, held.unknown}
		next.Revoked = key.Revoked || held.Revoked
		return putAPIKey(tx, next)
	})
}

// GetAPIKey implements store.APIKeys.
func (s *Store) GetAPIKey(ctx context.Context, id string) (store.APIKey, error) {
	return view(ctx, s, func(tx *bolt.Tx) (store.APIKey, error) {
		k, err := getAPIKey(tx, id)
		return k.APIKey, err
	})
}

// RevokeAPIKey implements store.APIKeys.
func (s *Store) RevokeAPIKey(ctx context.Context, id string) error {
	return s.update(ctx, func(tx *bolt.Tx) error {
		k, err := getAPIKey(tx, id)
		if err != nil {
			return err
		}
		k.Revoked = true
		return putAPIKey(tx, k)
	})
}

// ScanAPIKeys implements store.APIKeys.
func (s *Store) ScanAPIKeys(ctx context.Context, visit func(store.APIKey) error) error {
	return scan(ctx, s, apiKeysBucket, parseAPIKey, func(k storedAPIKey) error { return visit(k.APIKey) })
}
