package maintain

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/filter"
	"hopring/internal/role"
	"hopring/store"
)

const (
	// listChunk links are listed together. The more there are, the more entries share a write.
	listChunk = 1 << 15
	// plainWrites keeps the store busy while some of a load's links wait for the journal.
	plainWrites = 1024
	filterStart = 1 << 20
)

// filling is a store as the load's own node sees it.
type filling struct {
	loadable
	journal *scratchJournal
}

func newFilling(s loadable) filling { return filling{s, &scratchJournal{stored: s}} }

func (filling) isFilling() {}

// Filling reports whether s is the store that Load gives its own node, which no visitor reaches.
func Filling(s store.Store) bool {
	_, ok := s.(interface{ isFilling() })
	return ok
}

// Append implements store.Journal.
func (f filling) Append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	return f.journal.append(ctx, row)
}

// ReadJournal implements store.Journal.
func (f filling) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	return f.journal.read(ctx, seq, limit)
}

// SaveCheckpoint keeps nothing, as the cursor would lie in the scratch journal.
func (filling) SaveCheckpoint(context.Context, []byte) error { return nil }

// ExpiredGrace tells that node which destinations to keep.
func (f filling) ExpiredGrace() time.Duration {
	if s, ok := role.Of[interface{ ExpiredGrace() time.Duration }](f.loadable); ok {
		return s.ExpiredGrace()
	}
	return 0
}

// Loading lets that node start.
func (filling) Loading(context.Context) (bool, error) { return false, nil }

// WritesInFlight implements role.Batcher.
func (f filling) WritesInFlight() int {
	if batcher, ok := role.Of[role.Batcher](f.loadable); ok {
		return batcher.WritesInFlight()
	}
	return plainWrites
}

// plainWriter is the role of a store whose conditional writes cost more than plain ones.
type plainWriter interface {
	// HoldForLoad keeps other loads out until release. The context ends if it no longer can.
	HoldForLoad(ctx context.Context) (held context.Context, release func(), err error)
	// LoadLink writes a link's row alone, and LoadLists the links' entries in the lists.
	LoadLink(ctx context.Context, link store.Link) error
	LoadLists(ctx context.Context, links []store.Link) error
	LoadClaim(ctx context.Context, claim store.Claim) error
}

// plainFilling answers a conditional write with a plain one where it knows that the row is not there.
// With no rival writer it can know, by remembering all that the store has. Where its filter is in
// doubt, the conditional write goes through.
type plainFilling struct {
	filling
	plain    plainWriter
	unlisted chan store.Link

	mu         sync.Mutex
	written    *filter.Filter
	generators generators
}

func fillPlainly(ctx context.Context, s loadable, plain plainWriter, generators generators, fill func(context.Context, store.Store) error) error {
	f := &plainFilling{
		filling: newFilling(s), plain: plain, unlisted: make(chan store.Link, listChunk),
		written: filter.New(filterStart), generators: generators,
	}
	group, ctx := errgroup.WithContext(ctx)
	filled := make(chan struct{})
	group.Go(func() error { return f.list(ctx, filled) })
	group.Go(func() error {
		err := f.recall(ctx)
		if err == nil {
			err = fill(ctx, f)
		}
		if err == nil {
			close(filled)
		}
		return err
	})
	return group.Wait()
}

// recall learns what an interrupted load has written. It lists those links again, as that load may not have.
func (f *plainFilling) recall(ctx context.Context) error {
	err := f.ScanBlocks(ctx, func(claim store.Claim) error {
		f.first(blockItem(claim.Block))
		f.remember(claim)
		return nil
	})
	if err != nil {
		return err
	}
	return f.ScanLinks(ctx, func(link store.Link) error {
		f.first(linkItem(link.Key))
		return f.listLater(ctx, link)
	})
}

func linkItem(key store.Key) []byte { return []byte("l" + key.Namespace + "\x00" + key.Code) }
func blockItem(block uint64) []byte { return binary.BigEndian.AppendUint64([]byte("b"), block) }

// first reports whether this is surely the first time that an item is written.
func (f *plainFilling) first(item []byte) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.written.Has(item)
	f.written.Add(item)
	return !known
}

func (f *plainFilling) remember(holder store.Claim) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.generators.add(holder)
}

// Insert implements store.Links. A retry is conditional, and lists its own link.
func (f *plainFilling) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	if !f.first(linkItem(link.Key)) {
		return f.loadable.Insert(ctx, link)
	}
	// Listing goes first, as in any insert: a stray entry only costs time.
	err := f.listLater(ctx, link)
	if err == nil {
		err = f.plain.LoadLink(ctx, link)
	}
	if err != nil {
		return store.Outcome{}, err
	}
	return store.Outcome{Applied: true, Nonce: link.CreateNonce, Version: link.Version}, nil
}

// ClaimBlock implements store.Blocks. One claim for named codes is as good as another.
func (f *plainFilling) ClaimBlock(ctx context.Context, claim store.Claim) (holder store.Claim, err error) {
	f.mu.Lock()
	holder, held := f.generators[claim.Block]
	f.mu.Unlock()
	switch {
	case held:
		return holder, nil
	case f.first(blockItem(claim.Block)) || claim.Named:
		holder, err = claim, f.plain.LoadClaim(ctx, claim)
	default:
		holder, err = f.loadable.ClaimBlock(ctx, claim)
	}
	if err == nil {
		f.remember(holder)
	}
	return holder, err
}

func (f *plainFilling) listLater(ctx context.Context, link store.Link) error {
	link.LongURL, link.Title = "", "" // no list needs them, and they are most of the memory
	select {
	case f.unlisted <- link:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// list writes the lists a chunk at a time, until the store is filled and no link is left.
func (f *plainFilling) list(ctx context.Context, filled <-chan struct{}) error {
	var chunk []store.Link
	for last := false; !last; {
		select {
		case link := <-f.unlisted:
			chunk = append(chunk, link)
		case <-filled:
			last = len(f.unlisted) == 0
		case <-ctx.Done():
			return ctx.Err()
		}
		if last || len(chunk) == listChunk {
			if err := f.plain.LoadLists(ctx, chunk); err != nil {
				return fmt.Errorf("writing the lists: %w", err)
			}
			chunk = chunk[:0]
		}
	}
	return nil
}
