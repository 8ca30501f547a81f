// Package search has what the node and both stores must agree on to find links: their words, and the
// index's blocks.
//
// The index is a log of entries, each with one link's key and the hashes of its words. The link's row
// points to its entry (rule 30), and a search checks every candidate against its row. Each 960 entries are
// a block. A full block gets a summary, which says for 21 bits of each hash in which sixteenths of the
// block it may be. That is too little to give a word back or to name a link, so summaries are never
// rewritten. They are stored in 32 slices. A search reads one slice for each word, and then only the parts
// that have them all.
package search

import (
	"context"
	"errors"

	"hopring/store"
)

// ErrNoIndex means that the store's index may lack links, until a BuildIndex has ended.
var ErrNoIndex = errors.New("the search index is not complete")

// Index is the optional role of a store that finds links by their words.
type Index interface {
	// Find returns up to limit links that match, roughly the latest written first, and the cursor of
	// the next page, as store.Lister does. The query has Terms.
	Find(ctx context.Context, q Query, cursor string, limit int) (links []store.Link, next string, err error)
	// Tags returns up to limit tags that start with a prefix, once both are folded, and that a link of
	// the owner has, or of any if that is empty.
	Tags(ctx context.Context, owner, prefix string, limit int) ([]string, error)
	// BuildIndex adds the links that a release without the index has written, unless it is complete.
	// No such release may be running. It goes on from where an earlier call stopped.
	BuildIndex(ctx context.Context) error
}

// Shared is the further role of an index whose store other processes write to.
type Shared interface {
	// DistrustIndex records that the index may lack links from now on.
	DistrustIndex(ctx context.Context) error
	// RepairIndex is BuildIndex, but it trusts nothing that the index has.
	RepairIndex(ctx context.Context) error
}
