package embedded

import (
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

// kind, name: spelled as a link's namespace and code are
var documentsBucket = bucket{name: "documents"}

func documentKey(kind, name string) []byte { return append(appendText(nil, kind), name...) }

func documentFields(d *store.Document) []any { return []any{&d.Version, &d.Nonce, &d.Data} }

func parseDocument(r row) (store.Document, error) {
	key, err := parseLinkKey(r.key)
	d := store.Document{Kind: key.Namespace, Name: key.Code}
	if err == nil {
		_, err = decode(r.value, documentFields(&d)...)
	}
	return d, err
}

func getDocument(tx *bolt.Tx, key []byte) (store.Document, error) {
	value, err := documentsBucket.get(tx, key)
	if err != nil {
		return store.Document{}, err
	}
	return parseDocument(row{key, value})
}

// GetDocument implements store.Documents.
func (s *Store) GetDocument(ctx context.Context, kind, name string) (store.Document, error) {
	return view(ctx, s, func(tx *bolt.Tx) (store.Document, error) { return getDocument(tx, documentKey(kind, name)) })
}

// SwapDocument implements store.Documents.
func (s *Store) SwapDocument(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	key, value := documentKey(next.Kind, next.Name), encode(documentFields(&next)...)
	return commit(ctx, s, func(tx *bolt.Tx) (store.Outcome, error) {
		held, err := getDocument(tx, key)
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		if err != nil || held.Version != prev.Version || held.Nonce != prev.Nonce {
			return store.Outcome{Nonce: held.Nonce, Version: held.Version}, err
		}
		return store.Outcome{Applied: true, Nonce: next.Nonce, Version: next.Version}, documentsBucket.put(tx, key, value)
	})
}

// DeleteDocument implements store.Documents.
func (s *Store) DeleteDocument(ctx context.Context, kind, name string) error {
	return s.update(ctx, func(tx *bolt.Tx) error { return documentsBucket.delete(tx, documentKey(kind, name)) })
}

// ScanDocuments implements store.Documents.
func (s *Store) ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error {
	var prefix []byte
	if kind != "" {
		prefix = documentKey(kind, "")
	}
	return scanPrefix(ctx, s, documentsBucket, prefix, parseDocument, visit)
}
