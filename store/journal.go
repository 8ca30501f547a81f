package store

import "context"

// Both are part of the stored format.
const (
	// JournalPageRows is the length of a page: row seq lies in page seq/JournalPageRows.
	JournalPageRows = 1024
	// JournalRowBytes bounds a row's Data.
	JournalRowBytes = 16 << 10
)

// Journal is the ordered, permanent log from which nodes learn of each other's writes. It always
// works at quorum, whatever W and R are.
type Journal interface {
	// Append writes the row if its Seq is free. The outcome has the nonce of the row at that Seq.
	Append(ctx context.Context, row JournalRow) (Outcome, error)
	// ReadJournal returns up to limit rows in order, from seq on, and only from seq's page. It
	// is a plain read, and does not hide gaps.
	ReadJournal(ctx context.Context, seq int64, limit int) ([]JournalRow, error)
	// SaveCheckpoint keeps a summary of the journal of up to 512 MiB, in place of earlier ones.
	// Nodes may save at the same time, and one of them wins whole. A failed save may leave none.
	SaveCheckpoint(ctx context.Context, data []byte) error
	// LoadCheckpoint returns the latest whole checkpoint, or ErrNotFound.
	LoadCheckpoint(ctx context.Context) ([]byte, error)
}

// JournalRow is a batch of entries, which the store does not interpret. The first Seq is 0.
type JournalRow struct {
	Seq   int64
	Nonce Nonce
	Data  []byte
}
