package store

import "context"

// Clicks is the optional role that keeps click statistics, always at quorum. They are immutable
// sorted runs, and one index that names the runs in force. The store interprets neither.
type Clicks interface {
	// ClickIndex returns the index and its version, which is 0 until the first swap.
	ClickIndex(ctx context.Context) (version int64, data []byte, err error)
	// SwapClickIndex stores data as version prev+1 if the index is at version prev.
	SwapClickIndex(ctx context.Context, prev int64, data []byte) (applied bool, err error)
	// PutClickChunks adds chunks to a run, and may be repeated. The caller never changes them. A
	// run is named with letters, digits and dashes.
	PutClickChunks(ctx context.Context, run string, chunks []ClickChunk) error
	// ClickChunks returns, in order, up to limit chunks of a run whose Last is at or after from,
	// which is not empty.
	ClickChunks(ctx context.Context, run string, from []byte, limit int) ([]ClickChunk, error)
	// DeleteClickRun drops a run's chunks, if it has any.
	DeleteClickRun(ctx context.Context, run string) error
}

// ClickChunk is a piece of a run, of at most 256 KiB.
type ClickChunk struct {
	// Last is the greatest key in Data. It is not empty, and orders the chunks of a run.
	Last []byte
	Data []byte
}
