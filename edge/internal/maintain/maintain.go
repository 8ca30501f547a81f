// Package maintain does the work on a store that is not serving: it reindexes links that came from
// outside, adopts other installations, and loads new stores. The rules that it cites are in
// package core.
//
// Conditional writes are needed only against rival writers, so a load or a restore first locks nodes out
// with a mark in the store. To find a node that is running already, it appends an entry that makes every
// node claim new blocks, and watches the journal for 3 s. It ends by journalling every named code and
// block, saving a checkpoint and removing its mark. A repeated load first scans what the last one wrote.
package maintain

import (
	"context"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// concurrency leaves most of the store to the requests being served.
const concurrency = 32

// Node is what this work needs of a node. A *core.Core is one, and describes each step.
type Node interface {
	Replay(ctx context.Context) error
	FillGap(ctx context.Context, seq int64) error
	Follow()
	Sync() error

	ScanLinks(ctx context.Context, visit func(store.Link) error) error
	KnowsCode(key store.Key) bool
	KnowsEdit(link store.Link) bool
	AnnounceRevocations(ctx context.Context) error
	AnnounceLink(ctx context.Context, key store.Key) error
	EntryFor(link store.Link) journal.Entry
	AppendEntries(ctx context.Context, encoded []byte) error
	SaveCheckpoint(ctx context.Context) error

	ScanBlocks(ctx context.Context, visit func(store.Claim) error) error
	BlockOf(code string) (block uint64, shaped bool)
	KnowsBlock(block uint64) bool
	AdoptBlock(ctx context.Context, theirs store.Claim) (generated, contested bool, err error)
	AnnounceBlocks(ctx context.Context, blocks ...uint64) error

	ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error
	AnnounceDocument(ctx context.Context, doc store.Document) error

	Secret() [32]byte
	ReplaceSecret(ctx context.Context, secret [32]byte) error
	Rekey(ctx context.Context) error
}
