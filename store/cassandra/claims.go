package cassandra

import (
	"context"

	"github.com/gocql/gocql"

	"hopring/internal/region"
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

// HasGenerator reports whether a generator has claimed a block.
func (s inner) HasGenerator(ctx context.Context, block uint64) (bool, error) {
	named, err := readAll(ctx, s.Store, gocql.Quorum, cql(`SELECT named FROM blocks WHERE block = ?`, int64(block)), single[bool])
	return len(named) > 0 && !named[0], err
}

// ScanBlocks visits every claim.
func (s *Store) ScanBlocks(ctx context.Context, visit func(store.Claim) error) error {
	return scan(ctx, s, gocql.Quorum, cql(`SELECT block, named, nonce FROM blocks`),
		func(iter *gocql.Iter) (store.Claim, bool) {
			var block, nonce int64
			var named bool
			ok := iter.Scan(&block, &named, &nonce)
			return store.Claim{Block: uint64(block), Named: named, Nonce: store.Nonce(nonce)}, ok
		}, visit)
}

// Identity stores proposal if the keyspace has no identity yet, and returns the one in force. For a
// region that is cut off, a local reach only reads it.
func (s *Store) Identity(ctx context.Context, proposal store.Identity) (store.Identity, error) {
	if region.ReachOf(ctx) == region.Local {
		return readOne(ctx, s, gocql.LocalQuorum, cql(`SELECT id, secret FROM identity WHERE component = ?`, component), decodeIdentity)
	}
	applied, found, err := s.cas(ctx, cql(`INSERT INTO identity (component, id, secret) VALUES (?, ?, ?) IF NOT EXISTS`,
		component, proposal.ID, proposal.Secret[:]))
	if applied {
		return proposal, nil
	}
	return store.Identity{ID: column[string](found, "id"), Secret: secretOf(found)}, err
}

func decodeIdentity(iter *gocql.Iter) (identity store.Identity, ok bool) {
	var secret []byte
	ok = iter.Scan(&identity.ID, &secret)
	copy(identity.Secret[:], secret)
	return identity, ok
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
