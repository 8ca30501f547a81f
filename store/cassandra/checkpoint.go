package cassandra

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"hopring/store"
)

const (
	partBytes = 256 << 10
	wherePart = ` FROM checkpoint_parts WHERE id = ? AND part = ?`
)

// A checkpoint's id starts with the time, so the last whole one is the newest.
type checkpoint struct {
	id    string
	parts int
	whole bool
}

// SaveCheckpoint writes data in parts, marks it whole, and removes older checkpoints.
func (s *Store) SaveCheckpoint(ctx context.Context, data []byte) error {
	id := fmt.Sprintf("%016x%s", time.Now().UnixNano(), rand.Text())
	parts := slices.Collect(slices.Chunk(data, partBytes))
	// The row goes first so that the parts can be found and removed if this process dies.
	err := s.write(ctx, cql(`INSERT INTO checkpoints (component, region, id, parts) VALUES (?, ?, ?, ?)`, component, allRegions, id, len(parts)))
	if err != nil {
		return err
	}
	for i, part := range parts {
		if err := s.write(ctx, cql(`INSERT INTO checkpoint_parts (id, part, data) VALUES (?, ?, ?)`, id, i, part)); err != nil {
			return err
		}
	}
	err = s.write(ctx, cql(`INSERT INTO checkpoints (component, region, id, parts, whole) VALUES (?, ?, ?, ?, true)`,
		component, allRegions, id, len(parts)))
	if err != nil {
		return err
	}

	older, _, err := s.checkpoints(ctx)
	for _, old := range older {
		for i := 0; i < old.parts && err == nil; i++ {
			err = s.write(ctx, cql(`DELETE`+wherePart, old.id, i))
		}
		if err == nil {
			err = s.write(ctx, cql(`DELETE FROM checkpoints WHERE component = ? AND region = ? AND id = ?`, component, allRegions, old.id))
		}
	}
	return err
}

// LoadCheckpoint returns the newest whole checkpoint.
func (s *Store) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	for failed := ""; ; {
		_, newest, err := s.checkpoints(ctx)
		if err != nil {
			return nil, err
		}
		if newest.id == "" || newest.id == failed {
			return nil, store.ErrNotFound
		}
		data := make([]byte, 0, newest.parts*partBytes)
		for i := 0; i < newest.parts && err == nil; i++ {
			var part []byte
			part, err = s.readPart(ctx, cql(`SELECT data`+wherePart, newest.id, i))
			data = append(data, part...)
		}
		if err == nil {
			return data, nil
		}
		if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		failed = newest.id // a newer one has replaced it
	}
}

// readPart asks other regions only for a part that this one lacks, as a part never changes.
func (s *Store) readPart(ctx context.Context, read statement) ([]byte, error) {
	part, err := readOne(ctx, s, gocql.LocalQuorum, read, single[[]byte])
	if errors.Is(err, store.ErrNotFound) && s.regional.Load() {
		return readOne(ctx, s, gocql.Quorum, read, single[[]byte])
	}
	return part, err
}

// checkpoints returns the newest whole checkpoint, if any, and all that are older.
func (s *Store) checkpoints(ctx context.Context) (older []checkpoint, newest checkpoint, err error) {
	all, err := readAll(ctx, s, gocql.Quorum, cql(`SELECT id, parts, whole FROM checkpoints WHERE component = ? AND region = ?`, component, allRegions),
		func(iter *gocql.Iter) (c checkpoint, ok bool) {
			ok = iter.Scan(&c.id, &c.parts, &c.whole)
			return c, ok
		})
	for i, c := range all {
		if c.whole {
			older, newest = all[:i], c
		}
	}
	return older, newest, err
}
