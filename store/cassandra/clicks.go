package cassandra

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gocql/gocql"

	"hopring/store"
)

// These are rows of the clicks table, under names that no run can have. A region's index is at
// clickIndexRun, a slash and its name, and that name is a row of clickRegionsRun.
const (
	clickIndexRun   = "/index"
	clickRegionsRun = "/regions"
	whereClickIndex = ` WHERE run = ? AND last = 0x00`
)

// A clickShelf is one index with its runs.
type clickShelf struct {
	s *Store
	// region is empty for the index of a keyspace with one region, which stays when it is turned over.
	region string
	// reads and writes are local only in the region itself (rule 25).
	reads, writes gocql.Consistency
}

func (s *Store) ownClicks() clickShelf {
	shelf := clickShelf{s: s, reads: gocql.LocalQuorum, writes: gocql.LocalQuorum}
	if s.regional.Load() {
		shelf.region = (inner{s}).Region()
	}
	return shelf
}

// OtherClicks returns the statistics that were not counted in this region. Theirs belong to other
// regions, which alone may change them. Orphans are from before the keyspace was turned over, or
// from regions that it no longer has, and any node may merge them.
func (s inner) OtherClicks(ctx context.Context) (theirs, orphans []store.Clicks, err error) {
	if !s.Regional() {
		return nil, nil, nil
	}
	counted, err := readAll(ctx, s.Store, allThatAnswer, cql(`SELECT last FROM clicks WHERE run = ?`, clickRegionsRun), single[string])
	if err != nil {
		return nil, nil, err
	}
	// Afterwards, so that a region which has just been added is not taken for one that has gone.
	present, err := s.replicas(ctx, s.plan.Keyspace)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(present)) {
		if name != s.Region() {
			theirs = append(theirs, clickShelf{s.Store, name, allThatAnswer, gocql.Quorum})
		}
	}
	for _, name := range append(counted, "") {
		if present[name] == 0 {
			orphans = append(orphans, clickShelf{s.Store, name, gocql.Quorum, gocql.Quorum})
		}
	}
	return theirs, orphans, nil
}

// ClickIndex implements store.Clicks.
func (s *Store) ClickIndex(ctx context.Context) (version int64, data []byte, err error) {
	return s.ownClicks().ClickIndex(ctx)
}

// SwapClickIndex implements store.Clicks.
func (s *Store) SwapClickIndex(ctx context.Context, prev int64, data []byte) (applied bool, err error) {
	return s.ownClicks().SwapClickIndex(ctx, prev, data)
}

// PutClickChunks implements store.Clicks. It has one write in flight, to leave the store to links.
func (s *Store) PutClickChunks(ctx context.Context, run string, chunks []store.ClickChunk) error {
	return s.ownClicks().PutClickChunks(ctx, run, chunks)
}

// ClickChunks implements store.Clicks.
func (s *Store) ClickChunks(ctx context.Context, run string, from []byte, limit int) ([]store.ClickChunk, error) {
	return s.ownClicks().ClickChunks(ctx, run, from, limit)
}

// DeleteClickRun implements store.Clicks.
func (s *Store) DeleteClickRun(ctx context.Context, run string) error {
	return s.ownClicks().DeleteClickRun(ctx, run)
}

func (c clickShelf) indexRun() string {
	if c.region == "" {
		return clickIndexRun
	}
	return clickIndexRun + "/" + c.region
}

func (c clickShelf) ClickIndex(ctx context.Context) (version int64, data []byte, err error) {
	data, err = readOne(ctx, c.s, c.reads, cql(`SELECT version, data FROM clicks`+whereClickIndex, c.indexRun()),
		func(iter *gocql.Iter) (data []byte, ok bool) {
			ok = iter.Scan(&version, &data)
			return data, ok
		})
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil, nil
	}
	return version, data, err
}

func (c clickShelf) SwapClickIndex(ctx context.Context, prev int64, data []byte) (applied bool, err error) {
	swap := cql(`UPDATE clicks SET version = ?, data = ?`+whereClickIndex+` IF version = ?`, prev+1, data, c.indexRun(), prev)
	if prev == 0 {
		swap = cql(`INSERT INTO clicks (run, last, version, data) VALUES (?, 0x00, 1, ?) IF NOT EXISTS`, c.indexRun(), data)
	}
	if prev == 0 && c.region != "" {
		if err := c.PutClickChunks(ctx, clickRegionsRun, []store.ClickChunk{{Last: []byte(c.region), Data: []byte{}}}); err != nil {
			return false, err
		}
	}
	applied, _, err = c.s.casAt(ctx, c.writes, swap)
	return applied, err
}

func (c clickShelf) PutClickChunks(ctx context.Context, run string, chunks []store.ClickChunk) error {
	for _, chunk := range chunks {
		if err := c.s.writeNow(ctx, c.writes, cql(`INSERT INTO clicks (run, last, data) VALUES (?, ?, ?)`, run, chunk.Last, chunk.Data)); err != nil {
			return err
		}
	}
	return nil
}

func (c clickShelf) ClickChunks(ctx context.Context, run string, from []byte, limit int) ([]store.ClickChunk, error) {
	return readAll(ctx, c.s, c.reads, cql(`SELECT last, data FROM clicks WHERE run = ? AND last >= ? LIMIT ?`, run, from, limit),
		func(iter *gocql.Iter) (chunk store.ClickChunk, ok bool) {
			ok = iter.Scan(&chunk.Last, &chunk.Data)
			return chunk, ok
		})
}

func (c clickShelf) DeleteClickRun(ctx context.Context, run string) error {
	return c.s.writeNow(ctx, c.writes, cql(`DELETE FROM clicks WHERE run = ?`, run))
}
