package maintain

import (
	"context"
	"testing"
	"testing/synctest"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// storedRows is a journal of so many rows.
type storedRows struct {
	store.Journal
	end int64
}

func (s storedRows) ReadJournal(_ context.Context, seq int64, limit int) (rows []store.JournalRow, _ error) {
	for page := seq / store.JournalPageRows; seq < s.end && len(rows) < limit && seq/store.JournalPageRows == page; seq++ {
		rows = append(rows, store.JournalRow{Seq: seq, Nonce: store.Nonce(seq)})
	}
	return rows, nil
}

func TestAScratchJournalContinuesTheStoredOne(t *testing.T) {
	for _, stored := range []int64{0, 1, 63, 64, store.JournalPageRows - 1, store.JournalPageRows, store.JournalPageRows + 1} {
		synctest.Test(t, func(t *testing.T) {
			f := filling{journal: &scratchJournal{stored: storedRows{end: stored}}}
			reader, at, end := journal.Reader{Log: f}, journal.Cursor{}, stored
			for _, added := range []int{0, 1, 100, scratchRows - 1, scratchRows - 1} {
				for range added {
					row := store.JournalRow{Seq: end, Nonce: store.Nonce(end)}
					first, _ := f.Append(t.Context(), row)
					if again, _ := f.Append(t.Context(), row); !first.Applied || again.Applied {
						t.Fatalf("row %d: %+v, and then %+v", end, first, again)
					}
					end++
				}
				var err error
				if at, err = reader.Follow(t.Context(), at, func(store.JournalRow) error { return nil }); err != nil || at.Next != end {
					t.Fatalf("after %d stored rows, a reader reached %d of %d: %v", stored, at.Next, end, err)
				}
			}
			if len(f.journal.rows) > scratchRows+1 {
				t.Errorf("it holds %d rows", len(f.journal.rows))
			}
		})
	}
}
