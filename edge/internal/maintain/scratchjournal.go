package maintain

import (
	"context"
	"slices"
	"sync"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// scratchPause lets many entries share a row, which keeps the node's syncs cheap.
	scratchPause = 5 * time.Millisecond
	// scratchRows are over a minute's worth, and the node reads them five times a second.
	scratchRows = 1 << 14
)

// A scratchJournal continues a store's journal in memory. Only the load's own node needs those rows,
// since the load ends by journalling every link, in far fewer.
type scratchJournal struct {
	stored store.Journal

	mu sync.Mutex
	// rows are the latest, with no gap.
	rows []store.JournalRow
}

func (j *scratchJournal) append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	if !retry.Sleep(ctx, scratchPause) {
		return store.Outcome{}, ctx.Err()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if n := len(j.rows); n > 0 && row.Seq != j.rows[n-1].Seq+1 {
		return store.Outcome{}, nil
	}
	j.rows = append(j.rows[max(0, len(j.rows)-scratchRows):], row)
	return store.Outcome{Applied: true, Nonce: row.Nonce}, nil
}

func (j *scratchJournal) read(ctx context.Context, seq int64, limit int) (rows []store.JournalRow, err error) {
	j.mu.Lock()
	held := j.rows
	j.mu.Unlock()
	if len(held) == 0 || seq < held[0].Seq {
		if rows, err = j.stored.ReadJournal(ctx, seq, limit); err != nil || len(held) == 0 {
			return rows, err
		}
	}
	pageEnd := (seq/store.JournalPageRows + 1) * store.JournalPageRows
	index := func(seq int64) int64 { return min(max(seq-held[0].Seq, 0), int64(len(held))) }
	rows = slices.Concat(rows, held[index(seq):index(min(pageEnd, seq+int64(limit)))])
	return rows, nil
}
