package cassandra

import (
	"context"

	"github.com/gocql/gocql"

	"hopring/store"
)

// allRegions is the region in the keys of the journal and its checkpoints, as there is one of each.
const allRegions = ""

// Append writes the row if its Seq is free.
func (s *Store) Append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	applied, found, err := s.cas(ctx, cql(`INSERT INTO journal (region, page, seq, nonce, data) VALUES (?, ?, ?, ?, ?) IF NOT EXISTS`,
		allRegions, row.Seq/store.JournalPageRows, row.Seq, int64(row.Nonce), string(row.Data)))
	if applied {
		return store.Outcome{Applied: true, Nonce: row.Nonce}, nil
	}
	return store.Outcome{Nonce: store.Nonce(column[int64](found, "nonce"))}, err
}

// ReadJournal returns up to limit rows of one page, from seq on.
func (s *Store) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	return readAll(ctx, s, gocql.Quorum,
		cql(`SELECT seq, nonce, data FROM journal WHERE region = ? AND page = ? AND seq >= ? LIMIT ?`, allRegions, seq/store.JournalPageRows, seq, limit),
		func(iter *gocql.Iter) (row store.JournalRow, ok bool) {
			var nonce int64
			ok = iter.Scan(&row.Seq, &nonce, &row.Data)
			row.Nonce = store.Nonce(nonce)
			return row, ok
		})
}
