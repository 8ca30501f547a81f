package cassandra

import (
	"context"
	"errors"

	"github.com/gocql/gocql"

	"hopring/store"
)

// The index is one row of the clicks table, under a name that no run can have.
const (
	clickIndexRun   = "/index"
	whereClickIndex = ` WHERE run = ? AND last = 0x00`
)

// ClickIndex implements store.Clicks.
func (s *Store) ClickIndex(ctx context.Context) (version int64, data []byte, err error) {
	data, err = readOne(ctx, s, gocql.LocalQuorum, cql(`SELECT version, data FROM clicks`+whereClickIndex, clickIndexRun),
		func(iter *gocql.Iter) (data []byte, ok bool) {
			ok = iter.Scan(&version, &data)
			return data, ok
		})
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil, nil
	}
	return version, data, err
}

// SwapClickIndex implements store.Clicks.
func (s *Store) SwapClickIndex(ctx context.Context, prev int64, data []byte) (applied bool, err error) {
	swap := cql(`UPDATE clicks SET version = ?, data = ?`+whereClickIndex+` IF version = ?`, prev+1, data, clickIndexRun, prev)
	if prev == 0 {
		swap = cql(`INSERT INTO clicks (run, last, version, data) VALUES (?, 0x00, 1, ?) IF NOT EXISTS`, clickIndexRun, data)
	}
	applied, _, err = s.cas(ctx, swap)
	return applied, err
}

// PutClickChunks implements store.Clicks. It has one write in flight, to leave the store to links.
func (s *Store) PutClickChunks(ctx context.Context, run string, chunks []store.ClickChunk) error {
	for _, chunk := range chunks {
		if err := s.write(ctx, cql(`INSERT INTO clicks (run, last, data) VALUES (?, ?, ?)`, run, chunk.Last, chunk.Data)); err != nil {
			return err
		}
	}
	return nil
}

// ClickChunks implements store.Clicks.
func (s *Store) ClickChunks(ctx context.Context, run string, from []byte, limit int) ([]store.ClickChunk, error) {
	return readAll(ctx, s, gocql.LocalQuorum, cql(`SELECT last, data FROM clicks WHERE run = ? AND last >= ? LIMIT ?`, run, from, limit),
		func(iter *gocql.Iter) (chunk store.ClickChunk, ok bool) {
			ok = iter.Scan(&chunk.Last, &chunk.Data)
			return chunk, ok
		})
}

// DeleteClickRun implements store.Clicks.
func (s *Store) DeleteClickRun(ctx context.Context, run string) error {
	return s.write(ctx, cql(`DELETE FROM clicks WHERE run = ?`, run))
}
