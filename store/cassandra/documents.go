package cassandra

import (
	"context"

	"github.com/cespare/xxhash/v2"
	"github.com/gocql/gocql"

	"hopring/store"
)

const (
	// documentShards is part of the stored format. It keeps a kind's partitions small, and its
	// conditional writes out of each other's way.
	documentShards = 16
	// documentPage keeps a page of the largest documents to 8 MiB.
	documentPage    = 64
	selectDocuments = `SELECT kind, name, version, nonce, data FROM documents`
	whereDocument   = ` WHERE kind = ? AND shard = ? AND name = ?`
)

func documentShard(name string) int { return int(xxhash.Sum64String(name) % documentShards) }

func decodeDocument(iter *gocql.Iter) (d store.Document, ok bool) {
	var nonce int64
	ok = iter.Scan(&d.Kind, &d.Name, &d.Version, &nonce, &d.Data)
	d.Nonce = store.Nonce(nonce)
	return d, ok
}

// GetDocument implements store.Documents.
func (s *Store) GetDocument(ctx context.Context, kind, name string) (store.Document, error) {
	if !storable(name) {
		return store.Document{}, store.ErrNotFound
	}
	return readOne(ctx, s, gocql.Quorum, cql(selectDocuments+whereDocument, kind, documentShard(name), name), decodeDocument)
}

// SwapDocument implements store.Documents.
func (s *Store) SwapDocument(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	// Empty data is not null, which could come back after gc_grace_seconds.
	args := []any{next.Version, int64(next.Nonce), append([]byte{}, next.Data...), next.Kind, documentShard(next.Name), next.Name}
	swap := cql(`INSERT INTO documents (version, nonce, data, kind, shard, name) VALUES (?, ?, ?, ?, ?, ?) IF NOT EXISTS`, args...)
	if prev.Version != 0 {
		swap = cql(`UPDATE documents SET version = ?, nonce = ?, data = ?`+whereDocument+` IF version = ? AND nonce = ?`,
			append(args, prev.Version, int64(prev.Nonce))...)
	}
	applied, found, err := s.cas(ctx, swap)
	if applied {
		return store.Outcome{Applied: true, Nonce: next.Nonce, Version: next.Version}, nil
	}
	return store.Outcome{Nonce: store.Nonce(column[int64](found, "nonce")), Version: column[int64](found, "version")}, err
}

// DeleteDocument implements store.Documents. It is conditional, so that no clock decides what came last.
func (s *Store) DeleteDocument(ctx context.Context, kind, name string) error {
	return repeat(ctx, func() error {
		_, _, err := s.cas(ctx, cql(`DELETE FROM documents`+whereDocument+` IF EXISTS`, kind, documentShard(name), name))
		return err
	})
}

// ScanDocuments implements store.Documents.
func (s *Store) ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) (err error) {
	if kind == "" {
		return scanPages(ctx, s, gocql.Quorum, cql(selectDocuments), documentPage, decodeDocument, visit)
	}
	for shard := 0; shard < documentShards && err == nil; shard++ {
		err = scanPages(ctx, s, gocql.Quorum, cql(selectDocuments+` WHERE kind = ? AND shard = ?`, kind, shard), documentPage, decodeDocument, visit)
	}
	return err
}
