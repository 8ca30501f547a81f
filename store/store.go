// Package store describes what hopring keeps and the roles that a store plays. The packages
// cassandra and embedded implement it.
//
// Methods are safe for concurrent use and return by their context's deadline. A conditional write
// makes one attempt: the node owns the retries, so they are the same on every store.
package store

import "context"

// Store is everything that a node needs. Further roles are found by type assertion, so that this
// interface never has to grow.
type Store interface {
	Links
	Lister
	Journal
	Blocks
	Identities
	APIKeys
	Close() error
}

// Links reads and writes links, and keeps the lists that Lister reads beside them.
type Links interface {
	// Get reads a link at R. Deleted and expired links are returned too.
	Get(ctx context.Context, key Key) (Link, error)
	// GetQuorum is a plain quorum read of every column, whatever R is. A quorum holds what it
	// returns.
	GetQuorum(ctx context.Context, key Key) (Link, error)
	// Put writes a new link at W without looking for an old one. Neither a fast clock nor a late
	// duplicate may undo a later Update.
	Put(ctx context.Context, link Link) error
	// Insert writes a link if its key is free. The outcome's nonce is the row's CreateNonce.
	Insert(ctx context.Context, link Link) (Outcome, error)
	// Update replaces prev with next if the row still has prev's Version and EditNonce. The
	// outcome has the row's Version and EditNonce, both zero if there is no row.
	Update(ctx context.Context, prev, next Link) (Outcome, error)
	// ScanLinks visits every link in no set order, in bounded memory, until visit fails. Visit may
	// be slow and may call the store.
	ScanLinks(ctx context.Context, visit func(Link) error) error
}

// Outcome is the answer to a conditional write. A refusal may describe a write that a quorum does
// not hold yet.
type Outcome struct {
	Applied bool
	Nonce   Nonce
	Version int64
}

// Lister pages through links that are not deleted.
type Lister interface {
	// List returns up to q.Limit links and the cursor of the next page, which is empty at the
	// end. The work for a page is bounded, so a short page need not be the last.
	List(ctx context.Context, q ListQuery) (links []Link, next string, err error)
}

// ListQuery selects links, newest first.
type ListQuery struct {
	// Owner is empty to list every owner's links.
	Owner string
	// Tag keeps only links that carry it.
	Tag string
	// Prefix keeps only aliases that start with it, and orders them by code instead.
	Prefix string
	Cursor string
	Limit  int
	// Namespace is the one to list. If it is empty, AllNamespaces adds the others.
	Namespace     string
	AllNamespaces bool
}

// Blocks records who holds each block of generated ids.
type Blocks interface {
	// ClaimBlock stores the claim if the block is free, and returns the claim that holds it.
	ClaimBlock(ctx context.Context, claim Claim) (Claim, error)
	// ScanBlocks visits every claim, as ScanLinks does links.
	ScanBlocks(ctx context.Context, visit func(Claim) error) error
}

// A Claim reserves a block for ever: for one generator, or for all named codes.
type Claim struct {
	Block uint64
	Named bool
	Nonce Nonce
}

// Identities keeps what is made once for each store.
type Identities interface {
	// Identity stores proposal if the store has no identity yet, and returns the one in force.
	// It is a conditional write, never a plain read.
	Identity(ctx context.Context, proposal Identity) (Identity, error)
	// ReplaceSecret sets the secret to next if it is prev, and returns the secret in force.
	ReplaceSecret(ctx context.Context, prev, next [32]byte) ([32]byte, error)
}

// Identity tells one store from another.
type Identity struct {
	ID string
	// Secret keys the permutation of generated ids, and the hash strategy.
	Secret [32]byte
}
