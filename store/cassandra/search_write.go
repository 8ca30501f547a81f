package cassandra

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"hopring/internal/search"
	"hopring/store"
)

// blockLife is how long a process adds to one block. Anyone may seal one that is twice as old.
const blockLife = 24 * time.Hour

// An indexer fills one block at a time, which no other writes to. So it can make the summary from
// memory, and no writer ever waits for another.
type indexer struct {
	class int64
	tags  *notedTags
	// opening lets one caller open the next block.
	opening chan struct{}

	mu   sync.Mutex
	open *openBlock
}

type openBlock struct {
	block
	*sharedWrites
	used    int
	summary search.Summary
}

func newIndexer(class int64) *indexer {
	return &indexer{class: class, tags: newNotedTags(), opening: make(chan struct{}, 1)}
}

// index starts to write a link's entry and note its tags, if the table can point to an entry.
func (s *Store) index(ctx context.Context, table *linkTable, link store.Link) (at pointer, wait func() error, _ error) {
	if table != wideLinks || link.Deleted {
		return nil, func() error { return nil }, nil
	}
	return s.indexWith(ctx, s.indexer, link, indexEntryOf(link))
}

func (s *Store) indexWith(ctx context.Context, x *indexer, link store.Link, e indexEntry) (_ pointer, wait func() error, _ error) {
	noted, err := s.noteTags(ctx, x.tags, link)
	if err != nil {
		return nil, nil, err
	}
	b, at := x.take(e)
	for ; b == nil; b, at = x.take(e) {
		if err := s.openBlock(ctx, x); err != nil {
			return nil, nil, err
		}
	}
	group := s.share(b.sharedWrites, e.statements(at, s.ttl(link))...)
	return e.pointer(at), func() error { return cmp.Or(awaitGroups(ctx, group), noted()) }, nil
}

// take returns nil if the open block has no place.
func (x *indexer) take(e indexEntry) (*openBlock, place) {
	x.mu.Lock()
	defer x.mu.Unlock()
	b := x.open
	if !b.hasRoom() {
		return nil, place{}
	}
	b.summary.Add(b.used, e.lasting, e.fading)
	b.used++
	return b, place{b.id, int64(b.used - 1)}
}

func (b *openBlock) hasRoom() bool {
	return b != nil && b.used < search.BlockEntries && time.Since(openedAt(b.id)).Abs() < blockLife
}

func (s *Store) openBlock(ctx context.Context, x *indexer) error {
	select {
	case x.opening <- struct{}{}:
		defer func() { <-x.opening }()
	case <-ctx.Done():
		return ctx.Err()
	}
	x.mu.Lock()
	full, room := x.open, x.open.hasRoom()
	if !room {
		x.open = nil
	}
	x.mu.Unlock()
	if room {
		return nil
	} else if full != nil {
		// If this fails, searches read the block whole until one of them seals it.
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), 2*groupTimeout)
			defer cancel()
			_ = s.seal(ctx, full.block, &full.summary)
		}()
	}

	// At the write's level, so that it fails only where the write would.
	last, err := readAll(ctx, s, s.indexW, cql(selectSearch+` AND n <= ? LIMIT 1`, kindBlock, 0, x.class|(liveBlocks-1)), decodeSearchRow)
	if err != nil {
		return err
	}
	next := block{id: x.class | time.Now().UnixMilli()<<blockRandomBits | rand.Int64N(1<<blockRandomBits)}
	if len(last) > 0 {
		next.ordinal = blockOf(last[0]).ordinal + 1
	}
	if err := s.writeNow(ctx, s.indexW, next.listing()); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open = &openBlock{block: next, sharedWrites: newSharedWrites(s.indexW), summary: search.Summary{Block: uint64(next.id)}}
	return nil
}

func (s *Store) seal(ctx context.Context, b block, summary *search.Summary) error {
	writes, writing := errgroup.WithContext(ctx)
	writes.SetLimit(search.Slices / 8)
	for slice := range search.Slices {
		writes.Go(func() error {
			return s.writeNow(writing, s.indexW, cql(insertSearch, kindSummary, b.summaries(slice), b.id, summary.Encode(slice)))
		})
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	b.sealed = true
	return s.writeNow(ctx, s.indexW, b.listing())
}

// abandoned reports whether a block's process has surely left it unsealed.
func (b block) abandoned() bool { return !b.sealed && time.Since(openedAt(b.id)) > 2*blockLife }

func (s *Store) sealAbandoned(ctx context.Context, b block) error {
	summary := search.Summary{Block: uint64(b.id)}
	err := scan(ctx, s, gocql.EachQuorum, cql(selectSearch, kindEntry, b.id), decodeSearchRow, func(r searchRow) error {
		e := r.entry()
		summary.Add(int(r.n), e.lasting, e.fading)
		return nil
	})
	if err != nil {
		return err
	}
	return s.seal(ctx, b, &summary)
}

// withEntry runs the conditional write that makes prev, which is zero for a new link, into next. If
// their terms differ, it gives the write a new entry to point to, and then removes the one that lost
// (rule 30). What it fails to remove only costs time, until RepairIndex.
func (s *Store) withEntry(ctx context.Context, table *linkTable, prev, next store.Link, write func(at pointer, indexed func() error) (store.Outcome, error)) (store.Outcome, error) {
	if table != wideLinks || prev.Version > 0 && !next.Deleted && indexEntryOf(prev).equal(indexEntryOf(next)) {
		return write(nil, func() error { return nil })
	}
	at, indexed, err := s.index(ctx, table, next)
	var old pointedLink
	if err == nil && prev.Version > 0 {
		old, err = s.getPointed(ctx, gocql.Quorum, prev.Key)
	}
	if err != nil {
		return store.Outcome{}, err
	}
	outcome, err := write(at, indexed)
	switch {
	case err != nil:
	// A deleted row keeps its pointer, so that a repeat can finish the work.
	case outcome.Applied || old.Deleted:
		_ = s.dropEntry(ctx, old.pointer)
	case outcome.Nonce != cmp.Or(next.EditNonce, next.CreateNonce):
		_ = s.dropEntry(ctx, at)
	}
	return outcome, err
}
