package store

import "context"

// Documents is the optional role that keeps small records, such as domains and certificates, always
// at quorum. The store does not interpret them. Those of one kind lie together, so a kind should have
// no more than some tens of thousands. There may be any number of kinds.
type Documents interface {
	// GetDocument is a plain quorum read.
	GetDocument(ctx context.Context, kind, name string) (Document, error)
	// SwapDocument stores next if the row still has prev's Version and Nonce, or, if that Version
	// is 0, if there is no row. The outcome has the row's, both zero if there is none.
	SwapDocument(ctx context.Context, prev, next Document) (Outcome, error)
	// DeleteDocument may be repeated. The name should never be used again, as versions would repeat.
	DeleteDocument(ctx context.Context, kind, name string) error
	// ScanDocuments visits those of a kind, or all if it is empty, as ScanLinks does links.
	ScanDocuments(ctx context.Context, kind string, visit func(Document) error) error
}

// A Document is a named piece of data, of at most 128 KiB. Neither its kind nor its name is empty.
type Document struct {
	Kind, Name string
	// Version is 1 at creation and grows by one with each change.
	Version int64
	Nonce   Nonce
	Data    []byte
}
