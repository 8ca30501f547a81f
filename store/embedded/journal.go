package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"hopring/store"
)

var (
	// region, seq
	journalBucket = bucket{name: "journal", appended: true}
	// chunk number
	checkpointBucket = bucket{name: "checkpoint"}
)

const (
	// maxCheckpoint holds a filter of 133 million items.
	maxCheckpoint = 512 << 20
	// checkpointChunk is small so that bbolt finds room among its free pages.
	checkpointChunk = 30 << 10
)

// journalKey leaves room for a region, which is always empty.
func journalKey(seq int64) []byte { return appendNumber(appendText(nil, ""), uint64(seq)) }

func seqOf(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

// Append implements store.Journal.
func (s *Store) Append(ctx context.Context, r store.JournalRow) (store.Outcome, error) {
	if r.Seq < 0 || len(r.Data) > store.JournalRowBytes {
		return store.Outcome{}, fmt.Errorf("%w: journal row %d of %d bytes", store.ErrRejected, r.Seq, len(r.Data))
	}
	// The end moves first, since a reader can see the row before its commit returns.
	for end := s.journalEnd.Load(); end <= r.Seq && !s.journalEnd.CompareAndSwap(end, r.Seq+1); {
		end = s.journalEnd.Load()
	}
	key, value := journalKey(r.Seq), encode(&r.Nonce, &r.Data)
	return commit(ctx, s, func(tx *bolt.Tx) (outcome store.Outcome, _ error) {
		held, applied, err := journalBucket.putIfAbsent(tx, key, value)
		if outcome.Applied = applied; err == nil {
			_, err = decode(held, &outcome.Nonce)
		}
		return outcome, err
	})
}

// JournalEndsAt implements role.LocalJournal.
func (s inner) JournalEndsAt(seq int64) bool { return s.journalEnd.Load() == seq }

func (s *Store) findJournalEnd() error {
	end, err := view(context.Background(), s, func(tx *bolt.Tx) (int64, error) {
		if table := tx.Bucket([]byte(journalBucket.name)); table != nil {
			if key, _ := table.Cursor().Last(); key != nil {
				return seqOf(key) + 1, nil
			}
		}
		return 0, nil
	})
	s.journalEnd.Store(end)
	return err
}

// ReadJournal implements store.Journal.
func (s *Store) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	end := journalKey((seq/store.JournalPageRows + 1) * store.JournalPageRows)
	return view(ctx, s, func(tx *bolt.Tx) (rows []store.JournalRow, _ error) {
		for r, err := range journalBucket.from(tx, journalKey(seq)) {
			if err != nil {
				return nil, err
			}
			if len(rows) >= limit || bytes.Compare(r.key, end) >= 0 {
				break
			}
			next := store.JournalRow{Seq: seqOf(r.key)}
			if _, err := decode(r.value, &next.Nonce, &next.Data); err != nil {
				return nil, err
			}
			rows = append(rows, next)
		}
		return rows, nil
	})
}

// SaveCheckpoint implements store.Journal.
func (s *Store) SaveCheckpoint(ctx context.Context, data []byte) error {
	if len(data) > maxCheckpoint {
		return fmt.Errorf("%w: a checkpoint of %d bytes", store.ErrRejected, len(data))
	}
	s.savingCheckpoint.Lock()
	defer s.savingCheckpoint.Unlock()
	err := s.update(ctx, func(tx *bolt.Tx) error {
		if err := tx.DeleteBucket([]byte(checkpointBucket.name)); !errors.Is(err, bolterrors.ErrBucketNotFound) {
			return err
		}
		return nil
	})
	// One transaction would hold three more copies of it all. Chunk 0 goes last, to mark it whole.
	const step = 32 * checkpointChunk
	for start := len(data) / step * step; start >= 0 && err == nil; start -= step {
		part := bytes.Clone(data[start:min(start+step, len(data))])
		err = s.update(ctx, func(tx *bolt.Tx) (err error) {
			for at := 0; at < max(len(part), 1) && err == nil; at += checkpointChunk {
				key := appendNumber(nil, uint64((start+at)/checkpointChunk))
				err = checkpointBucket.put(tx, key, part[at:min(at+checkpointChunk, len(part))])
			}
			return err
		})
	}
	return err
}

// LoadCheckpoint implements store.Journal.
func (s *Store) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	return view(ctx, s, func(tx *bolt.Tx) ([]byte, error) {
		var chunks [][]byte
		for r, err := range checkpointBucket.from(tx, nil) {
			if err != nil {
				return nil, err
			}
			if !bytes.Equal(r.key, appendNumber(nil, uint64(len(chunks)))) {
				return nil, store.ErrNotFound
			}
			chunks = append(chunks, r.value)
		}
		if chunks == nil {
			return nil, store.ErrNotFound
		}
		return slices.Concat(chunks...), nil
	})
}
