package cassandra

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gocql/gocql"

	"hopring/internal/fair"
	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

// The index's state is complete, or says after which link its build goes on. Any other calls for a new build.
const (
	stateComplete = "complete"
	stateAfter    = "after "
	whereState    = whereSearch + ` AND n = 0`
)

var (
	indexLock     = lock{"another build of the search index to end", "identity", "id", "search", time.Hour}
	errDistrusted = errors.New("a node without the search index has joined, so its build must start again")
)

func (s *Store) indexState(ctx context.Context) (string, error) {
	state, err := readOne(ctx, s, gocql.Quorum, cql(`SELECT data FROM search`+whereState, kindState, 0), single[string])
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return state, err
}

// swapState is conditional, so that the end of a build cannot hide a DistrustIndex.
func (s *Store) swapState(ctx context.Context, prev, next string) (swapped bool, _ error) {
	var was any
	if prev != "" {
		was = prev
	}
	err := repeat(ctx, func() error {
		applied, found, err := s.cas(ctx, cql(`UPDATE search SET data = ?`+whereState+` IF data = ?`, next, kindState, 0, was))
		swapped = applied || string(column[[]byte](found, "data")) == next
		return err
	})
	return swapped, err
}

// startIndex is for a new keyspace, all of whose links will be indexed as they are written.
func (s *Store) startIndex(ctx context.Context) error {
	return retry.Backoff{First: 50 * time.Millisecond, Max: time.Second, Jitter: 1, Limit: 10}.Do(ctx, func() error {
		state, err := s.indexState(ctx)
		if err == nil && state == "" {
			_, err = s.swapState(ctx, "", stateComplete)
		}
		return err
	})
}

// DistrustIndex implements search.Shared.
func (s inner) DistrustIndex(ctx context.Context) error {
	for {
		state, err := s.indexState(ctx)
		if err != nil || state != stateComplete && !strings.HasPrefix(state, stateAfter) {
			return err
		}
		if swapped, err := s.swapState(ctx, state, "distrusted "+rand.Text()); err != nil || swapped {
			return err
		}
	}
}

// BuildIndex implements search.Index. It adds the columns first.
func (s inner) BuildIndex(ctx context.Context) error {
	if state, err := s.indexState(ctx); err != nil || state == stateComplete {
		return err
	}
	if err := s.AddColumns(ctx); err != nil {
		return err
	}
	ctx, release, err := s.lease(ctx, indexLock, func() { retry.Sleep(ctx, time.Second) })
	if err != nil {
		return err
	}
	defer release()
	state, err := s.indexState(ctx)
	advance := func(next string) error {
		swapped, err := s.swapState(ctx, state, next)
		if state = next; err == nil && !swapped {
			return errDistrusted
		}
		return err
	}
	if err != nil || state == stateComplete {
		return err
	} else if !strings.HasPrefix(state, stateAfter) {
		if err := advance(stateAfter); err != nil {
			return err
		}
	}
	// By then every write that was made without the columns has ended.
	if state == stateAfter && !retry.Sleep(ctx, narrowFor+groupTimeout) {
		return ctx.Err()
	}
	x := newIndexer(lateBlocks)
	err = s.pagePointed(ctx, linkkey.Unflatten(strings.TrimPrefix(state, stateAfter)), func(links []pointedLink) error {
		if err := s.mendLinks(ctx, x, links, nil); err != nil {
			return err
		}
		return advance(stateAfter + linkkey.Flatten(links[len(links)-1].Key))
	})
	if err != nil {
		return err
	}
	return advance(stateComplete)
}

// pagePointed visits the links after one, with their stamps, a page at a time.
func (s *Store) pagePointed(ctx context.Context, after store.Key, visit func([]pointedLink) error) error {
	query := strings.Replace(wideLinks.selectAll, ` FROM`, `, WRITETIME(version) AS written, WRITETIME(`+entryColumn+`) AS pointed FROM`, 1)
	for {
		links, err := rowsAfter(ctx, s, query, after, decodePointedLink, func(l pointedLink) store.Key { return l.Key })
		if err != nil || len(links) == 0 {
			return err
		}
		if err := visit(links); err != nil {
			return err
		}
		after = links[len(links)-1].Key
	}
}

// placeOf reports whether the row points to an entry like e.
func (l pointedLink) placeOf(e indexEntry) (at place, right bool) {
	at, right = decodePlace(l.pointer)
	return at, right && bytes.Equal(e.pointer(at), l.pointer)
}

// mendLinks gives an entry to each link that has none, or one of another version. In the blocks that
// are in doubt it also looks whether the entry is there.
func (s *Store) mendLinks(ctx context.Context, x *indexer, links []pointedLink, doubted map[int64]uint64) error {
	return inParallel(ctx, len(links), func(ctx context.Context, i int) error {
		leave, err := fair.Step(ctx)
		if err != nil {
			return err
		}
		defer leave()
		l := links[i]
		if l.Deleted {
			return s.dropEntry(ctx, l.pointer)
		}
		e := indexEntryOf(l.Link)
		at, right := l.placeOf(e)
		if right && doubted[at.block] != 0 {
			right, err = s.has(ctx, gocql.EachQuorum, cql(`SELECT kind FROM search`+whereSearch+` AND n = ?`, kindEntry, at.block, at.n))
		}
		if err != nil || right {
			return err
		}
		next, indexed, err := s.indexWith(ctx, x, l.Link, e)
		if err == nil {
			err = indexed()
		}
		if err == nil {
			// With the stamp of the version that was read, so that the pointer of any later edit wins.
			err = s.writeAt(ctx, gocql.Quorum, time.UnixMicro(max(l.written, l.pointed+1)),
				cql(`UPDATE links SET `+entryColumn+` = ?`+whereLink, []byte(next), l.Namespace, l.Code))
		}
		if err != nil {
			return err
		}
		return s.dropEntry(ctx, l.pointer)
	})
}

// RepairIndex implements search.Shared. It compares a sum for each block over the links and over the
// entries, so it reads single rows only where they disagree. Without the columns there is no index yet.
func (s inner) RepairIndex(ctx context.Context) error {
	if !s.wide.Load() {
		return nil
	}
	if err := s.BuildIndex(ctx); err != nil {
		return err
	}
	x, differences, sound := newIndexer(lateBlocks), map[int64]uint64{}, true
	sum := func(at place, link store.Key) uint64 {
		return xxhash.Sum64(append(at.encode(), linkkey.Flatten(link)...))
	}
	err := s.pagePointed(ctx, store.Key{}, func(links []pointedLink) error {
		for _, l := range links {
			if l.Deleted {
				continue
			}
			at, right := l.placeOf(indexEntryOf(l.Link))
			if sound = sound && right; at != (place{}) {
				differences[at.block] += sum(at, l.Key)
			}
			noted, err := s.noteTags(ctx, x.tags, l.Link)
			if err == nil {
				err = noted()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = scan(ctx, s.Store, gocql.EachQuorum, cql(selectSearch, kindBlock, 0), decodeSearchRow, func(b searchRow) error {
		return scan(ctx, s.Store, gocql.EachQuorum, cql(selectSearch, kindEntry, b.n), decodeSearchRow, func(r searchRow) error {
			differences[b.n] -= sum(place{b.n, r.n}, r.entry().link)
			return nil
		})
	})
	for id, difference := range differences {
		if err == nil && difference != 0 {
			err, sound = s.mendBlock(ctx, id), false
		}
	}
	if err != nil || sound {
		return err
	}
	return s.pagePointed(ctx, store.Key{}, func(links []pointedLink) error { return s.mendLinks(ctx, x, links, differences) })
}

// mendBlock lists a block if it is not, and removes the entries that no link points to.
func (s *Store) mendBlock(ctx context.Context, id int64) error {
	listed, err := s.has(ctx, gocql.EachQuorum, cql(`SELECT kind FROM search`+whereSearch+` AND n = ?`, kindBlock, 0, id))
	if err == nil && !listed {
		err = s.write(ctx, block{id: id}.listing())
	}
	type stamped struct {
		searchRow
		written int64
	}
	rows, errRead := readAll(ctx, s, gocql.EachQuorum, cql(`SELECT n, data, WRITETIME(data) FROM search`+whereSearch, kindEntry, id),
		func(iter *gocql.Iter) (r stamped, ok bool) {
			ok = iter.Scan(&r.n, &r.data, &r.written)
			return r, ok
		})
	if err = cmp.Or(err, errRead); err != nil {
		return err
	}
	return inParallel(ctx, len(rows), func(ctx context.Context, i int) error {
		at := place{id, rows[i].n}
		link, err := s.getPointed(ctx, gocql.EachQuorum, rows[i].entry().link)
		// A young entry may be for a write that is on its way.
		if err != nil || link.pointsTo(at) || !link.Deleted && time.Since(time.UnixMicro(rows[i].written)) < backdate {
			return err
		}
		return s.dropEntry(ctx, at.encode())
	})
}
