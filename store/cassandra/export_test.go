package cassandra

import (
	"context"
	"log/slog"
)

const (
	NodeRows   = nodeRows
	CountEvery = countEvery
)

// Migrate applies another release's schema.cql.
func (s *Store) Migrate(ctx context.Context, keyspace, schema string) error {
	return s.migrate(ctx, Config{Keyspace: keyspace, Logger: slog.New(slog.DiscardHandler)}, parseMigrations(schema))
}

// AddKeys and FirstKeys reach a list without its links, which are most of the cost of filling one.
func (s *Store) AddKeys(ctx context.Context, list string, keys []string) error {
	var entries []entry
	for _, key := range keys {
		entries = append(entries, entry{list, key})
	}
	wait, err := s.enlist(ctx, entries)
	if err != nil {
		return err
	}
	return wait()
}

func (s *Store) FirstKeys(ctx context.Context, list, from, prefix string, n int) ([]string, error) {
	return s.firstKeys(ctx, list, "", from, prefix, n)
}
