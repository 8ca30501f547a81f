package cassandra

import (
	"context"

	"github.com/gocql/gocql"

	"hopring/store"
)

// ClaimBlock stores the claim if the block is free, and returns the claim that holds it.
func (s *Store) ClaimBlock(ctx context.Context, claim store.Claim) (store.Claim, error) {
	applied, found, err := s.cas(ctx, cql(`INSERT INTO blocks (block, named, nonce) VALUES (?, ?, ?) IF NOT EXISTS`,
		int64(claim.Block), claim.Named, int64(claim.Nonce)))
	if !applied {
		claim.Named, claim.Nonce = column[bool](found, "named"), store.Nonce(column[int64](found, "nonce"))
	}
	return claim, err
}

// ScanBlocks visits every claim.
func (s *Store) ScanBlocks(ctx context.Context, visit func(store.Claim) error) error {
	return scan(ctx, s, gocql.LocalQuorum, cql(`SELECT block, named, nonce FROM blocks`),
		func(iter *gocql.Iter) (store.Claim, bool) {
			var block, nonce int64
			var named bool
			ok := iter.Scan(&block, &named, &nonce)
			return store.Claim{Block: uint64(block), Named: named, Nonce: store.Nonce(nonce)}, ok
		}, visit)
}

// Identity stores proposal if the keyspace has no identity yet, and returns the one in force.
func (s *Store) Identity(ctx context.Context, proposal store.Identity) (store.Identity, error) {
	applied, found, err := s.cas(ctx, cql(`INSERT INTO identity (component, id, secret) VALUES (?, ?, ?) IF NOT EXISTS`,
		component, proposal.ID, proposal.Secret[:]))
	if applied {
		return proposal, nil
	}
	return store.Identity{ID: column[string](found, "id"), Secret: secretOf(found)}, err
}

// ReplaceSecret sets the secret to next if it is prev, and returns the secret in force.
func (s *Store) ReplaceSecret(ctx context.Context, prev, next [32]byte) ([32]byte, error) {
	applied, found, err := s.cas(ctx, cql(`UPDATE identity SET secret = ? WHERE component = ? IF secret = ?`, next[:], component, prev[:]))
	if applied {
		return next, nil
	}
	if err == nil && len(found) == 0 {
		err = store.ErrNotFound
	}
	return secretOf(found), err
}

func secretOf(found row) (secret [32]byte) {
	copy(secret[:], column[[]byte](found, "secret"))
	return secret
}
