package embedded

import (
	"context"
	"encoding/binary"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

var blocksBucket = bucket{name: "blocks"}

func parseClaim(r row) (store.Claim, error) {
	c := store.Claim{Block: binary.BigEndian.Uint64(r.key)}
	_, err := decode(r.value, &c.Nonce, &c.Named)
	return c, err
}

// ClaimBlock implements store.Blocks.
func (s *Store) ClaimBlock(ctx context.Context, claim store.Claim) (store.Claim, error) {
	key, value := appendNumber(nil, claim.Block), encode(&claim.Nonce, &claim.Named)
	return commit(ctx, s, func(tx *bolt.Tx) (store.Claim, error) {
		held, _, err := blocksBucket.putIfAbsent(tx, key, value)
		if err != nil {
			return store.Claim{}, err
		}
		return parseClaim(row{key, held})
	})
}

// ScanBlocks implements store.Blocks.
func (s *Store) ScanBlocks(ctx context.Context, visit func(store.Claim) error) error {
	return scan(ctx, s, blocksBucket, parseClaim, visit)
}
