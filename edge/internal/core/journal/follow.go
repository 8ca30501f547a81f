package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hopring/store"
)

// A Cursor is a place in the journal. The zero Cursor is its start.
type Cursor struct {
	// Next is the seq of the first row not yet read.
	Next int64
	// Nonce belongs to the row before Next.
	Nonce store.Nonce
}

// After returns the cursor just past a row.
func After(row store.JournalRow) Cursor { return Cursor{row.Seq + 1, row.Nonce} }

// ErrRestored means that the row at a cursor is gone or is another one (rule 14).
var ErrRestored = errors.New("the journal was restored from a backup")

// A GapError names a row that is missing although later ones exist.
type GapError struct{ Seq int64 }

func (e *GapError) Error() string {
	return fmt.Sprintf("journal row %d is missing: repair the store, then run hopring store reindex", e.Seq)
}

const (
	// A read at the journal's end is small and must not hold up the next sync (rule 13).
	tailRows    = 64
	tailTimeout = 500 * time.Millisecond
	// But a store that is slow for long must still be followed.
	maxTailTimeout = 2 * time.Second
	// A reader that is far behind needs larger steps, and time for them.
	bulkRows    = 512
	bulkTimeout = 10 * time.Second
)

// A Reader follows the journal. It is not safe for concurrent use.
type Reader struct {
	Log store.Journal
	// slow is how long reads at the journal's end have lately taken.
	slow time.Duration
}

func (r *Reader) read(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	timeout, began := bulkTimeout, time.Now()
	if limit == tailRows {
		timeout = min(max(3*r.slow, tailTimeout), maxTailTimeout)
		// Averaging keeps one stall from lengthening the next deadline by much.
		defer func() { r.slow = (r.slow + time.Since(began)) / 2 }()
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return r.Log.ReadJournal(ctx, seq, limit)
}

// Follow passes visit each row after from, in order, and returns the cursor that it reached.
func (r *Reader) Follow(ctx context.Context, from Cursor, visit func(store.JournalRow) error) (Cursor, error) {
	at, limit := from, tailRows
	seq, gap := max(from.Next-1, 0), int64(-1)
	for {
		rows, err := r.read(ctx, seq, limit)
		if err != nil {
			return at, fmt.Errorf("reading the journal: %w", err)
		}
		full := len(rows) == limit
		if seq < at.Next {
			if len(rows) == 0 || After(rows[0]) != at {
				return at, ErrRestored
			}
			rows = rows[1:]
		}
		for ; len(rows) > 0 && rows[0].Seq == at.Next; rows = rows[1:] {
			if err := visit(rows[0]); err != nil {
				return at, err
			}
			at = After(rows[0])
		}
		switch {
		case len(rows) > 0 && gap == at.Next:
			return at, &GapError{at.Next}
		case len(rows) > 0:
			// A read is no snapshot: it can miss a row and yet see the next (rule 8).
			gap = at.Next
		case full:
			limit = bulkRows
		case at.Next == seq || at.Next%store.JournalPageRows != 0:
			return at, nil
		}
		seq = at.Next
	}
}
