package cassandra

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"hopring/store"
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
	_, wait, err := s.enlist(ctx, entries)
	if err != nil {
		return err
	}
	return wait()
}

// FirstKeys goes on from the horizon of each walk, which may enter so many nodes.
func (s *Store) FirstKeys(ctx context.Context, list, from, prefix string, n, budget int) (keys []string, walks int, err error) {
	for more := true; more && err == nil && len(keys) < n; walks++ {
		w := walk{Store: s, prefix: prefix, late: func() bool { return false }, budget: budget}
		var found []placed
		found, err = w.first(ctx, []string{list}, from, n-len(keys))
		for _, p := range found {
			keys = append(keys, p.key)
		}
		from, more = w.horizon, w.horizon != ""
	}
	return keys, walks, err
}

// AllKeys returns the keys that the lists have in common.
func (s *Store) AllKeys(ctx context.Context, lists ...string) (keys []string, err error) {
	err = s.commonKeys(ctx, lists, func(key string) error { keys = append(keys, key); return nil })
	return keys, err
}

// RepairInParts makes a repair hold at most n entries at a time, until undo.
func RepairInParts(n int) (undo func()) {
	usual := repairEntries
	repairEntries = n
	return func() { repairEntries = usual }
}

// Enlist leaves a link's entries without its row, as the first release did for a refused insert.
func (s *Store) Enlist(ctx context.Context, links ...store.Link) error {
	var entries []entry
	for _, link := range links {
		entries = append(entries, entriesOf(link)...)
	}
	_, wait, err := s.enlist(ctx, entries)
	if err != nil {
		return err
	}
	return wait()
}

// LateColumns lists those that the first release lacks.
func LateColumns() string {
	return joinColumns(slices.DeleteFunc(slices.Clone(linkColumns), func(c linkColumn) bool { return c.presence < late }), "")
}

// PurgeInSmallSteps is PurgeLists, always out of time.
func (s *Store) PurgeInSmallSteps(ctx context.Context, owner, cursor string) (string, error) {
	return (&purge{Store: s, owner: owner, late: func() bool { return true }}).step(ctx, cursor)
}

// AbandonBlock writes a link as a process did that died long ago, with its block unsealed.
func (s *Store) AbandonBlock(ctx context.Context, link store.Link) error {
	b := block{id: liveBlocks | time.Now().Add(-3*blockLife).UnixMilli()<<blockRandomBits}
	e, at := indexEntryOf(link), place{b.id, 70}
	return errors.Join(s.write(ctx, b.listing()), s.write(ctx, e.statements(at, 0)...),
		s.write(ctx, wideLinks.write(wideLinks.insert, link, e.pointer(at), 0, true)...))
}

// Inner has the methods that the store does not offer to other programs.
func (s *Store) Inner() inner { return inner{s} }
