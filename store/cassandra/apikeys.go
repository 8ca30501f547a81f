package cassandra

import (
	"context"
	"time"

	"github.com/gocql/gocql"

	"hopring/store"
)

const selectAPIKeys = `SELECT id, name, role, owner, hash, created_at, revoked FROM api_keys`

// PutAPIKey stores a key. Only true is ever written to revoked, so nothing can undo a revocation.
func (s *Store) PutAPIKey(ctx context.Context, key store.APIKey) error {
	var revoked any = gocql.UnsetValue
	if key.Revoked {
		revoked = true
	}
	return s.write(ctx, cql(`INSERT INTO api_keys (id, name, role, owner, hash, created_at, revoked) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		key.ID, key.Name, key.Role, key.Owner, key.Hash, key.CreatedAt.UnixMilli(), revoked))
}

// GetAPIKey returns a key, revoked or not.
func (s *Store) GetAPIKey(ctx context.Context, id string) (store.APIKey, error) {
	if !storable(id) {
		return store.APIKey{}, store.ErrNotFound
	}
	return readOne(ctx, s, gocql.Quorum, cql(selectAPIKeys+` WHERE id = ?`, id), decodeAPIKey)
}

// RevokeAPIKey revokes a key for ever.
func (s *Store) RevokeAPIKey(ctx context.Context, id string) error {
	if _, err := s.GetAPIKey(ctx, id); err != nil {
		return err
	}
	return s.write(ctx, cql(`UPDATE api_keys SET revoked = true WHERE id = ?`, id))
}

// ScanAPIKeys visits every key.
func (s *Store) ScanAPIKeys(ctx context.Context, visit func(store.APIKey) error) error {
	return scan(ctx, s, gocql.Quorum, cql(selectAPIKeys), decodeAPIKey, visit)
}

func decodeAPIKey(iter *gocql.Iter) (key store.APIKey, ok bool) {
	var created int64
	ok = iter.Scan(&key.ID, &key.Name, &key.Role, &key.Owner, &key.Hash, &created, &key.Revoked)
	key.CreatedAt = time.UnixMilli(created).UTC()
	return key, ok
}
