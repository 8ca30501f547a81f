package cassandra

import (
	"cmp"
	"context"
	"encoding/base64"
	"math"
	"slices"

	"hopring/internal/fair"
	"hopring/internal/search"
	"hopring/store"
)

const (
	// A search takes blocks in pages that grow, so a common word reads little and a rare one seldom waits.
	firstBlocks, mostBlocks = 256, 4096
	// mostSpans are read at a time.
	mostSpans = 16
)

// A span is entries of one block, from top down to bottom.
type span struct {
	block, top, bottom int64
	found              []candidate
}

type candidate struct {
	place
	link store.Key
}

// A finding is one page of a search. It goes down the index, and has seen all that lies above from.
type finding struct {
	*Store
	query search.Query
	terms []search.Term
	late  func() bool
	limit int

	from    place
	links   []store.Link
	skipped int
}

// Find implements search.Index.
func (s inner) Find(ctx context.Context, q search.Query, cursor string, limit int) (_ []store.Link, next string, _ error) {
	f := finding{Store: s.Store, query: q, terms: q.Terms(), late: halfTime(ctx), limit: limit, from: place{math.MaxInt64, search.BlockEntries}}
	if cursor != "" {
		raw, _ := base64.RawURLEncoding.DecodeString(cursor)
		var ok bool
		if f.from, ok = decodePlace(raw); !ok {
			return nil, "", store.ErrBadCursor
		}
	}
	if state, err := s.indexState(ctx); err != nil || state != stateComplete {
		return nil, "", cmp.Or(err, search.ErrNoIndex)
	}
	ended, err := f.run(ctx)
	if err != nil || ended {
		return f.links, "", err
	}
	return f.links, base64.RawURLEncoding.EncodeToString(f.from.encode()), nil
}

func (f *finding) done() bool { return len(f.links) == f.limit || f.skipped >= maxSkipped || f.late() }

// pass records that nothing more is to be seen in a block from an entry up.
func (f *finding) pass(block, n int64) {
	if f.from = (place{block, n - 1}); n == 0 {
		f.from = place{block - 1, search.BlockEntries}
	}
}

func (f *finding) run(ctx context.Context) (ended bool, _ error) {
	for size, width := firstBlocks, 1; ; size = min(4*size, mostBlocks) {
		rows, err := f.read(ctx, ` AND n <= ? LIMIT ?`, kindBlock, 0, f.from.block, size)
		if err != nil {
			return false, err
		}
		spans, err := f.spans(ctx, rows)
		if err != nil {
			return false, err
		}
		for ; len(spans) > 0; width = min(2*width, mostSpans) {
			wave := spans[:min(width, len(spans))]
			if whole, err := f.gather(ctx, wave); err != nil || !whole {
				return false, err
			}
			if spans = spans[len(wave):]; len(spans) > 0 && f.done() {
				return false, nil
			}
		}
		if len(rows) < size {
			return true, nil
		}
		if f.pass(rows[size-1].n, 0); f.done() {
			return false, nil
		}
	}
}

func (f *finding) read(ctx context.Context, condition string, args ...any) (rows []searchRow, _ error) {
	leave, err := fair.Step(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	err = scanPages(ctx, f.Store, f.listLevel(), cql(selectSearch+condition, args...), mostBlocks+1, decodeSearchRow, func(r searchRow) error {
		rows = append(rows, r)
		return nil
	})
	return rows, err
}

// spans returns, in order, where the summaries of some blocks say that all terms may be.
func (f *finding) spans(ctx context.Context, listed []searchRow) (spans []span, _ error) {
	blocks, parts := make([]block, len(listed)), map[int64]search.PartSet{}
	for i, r := range listed {
		blocks[i], parts[r.n] = blockOf(r), search.AllParts
	}
	if i := slices.IndexFunc(blocks, block.abandoned); i >= 0 {
		_ = f.sealAbandoned(ctx, blocks[i]) // for the next search, which otherwise tries again
	}
	for _, term := range f.terms {
		// The newest and the oldest block of each era that is still in question.
		eras := map[int64][2]int64{}
		for _, b := range blocks {
			if id := b.summaries(term.Slice()); b.sealed && parts[b.id] != 0 {
				eras[id] = [2]int64{max(eras[id][0], b.id), b.id}
			}
		}
		for id, ends := range eras {
			rows, err := f.read(ctx, ` AND n <= ? AND n >= ?`, kindSummary, id, ends[0], ends[1])
			if err != nil {
				return nil, err
			}
			for _, r := range rows {
				parts[r.n] &= search.PartsWith(term, uint64(r.n), r.data)
			}
		}
	}
	for _, b := range blocks {
		for part := search.Parts - 1; part >= 0; part-- {
			next := span{block: b.id, top: int64((part+1)*search.PartEntries - 1), bottom: int64(part * search.PartEntries)}
			if b.id == f.from.block {
				next.top = min(next.top, f.from.n)
			}
			switch last := len(spans) - 1; {
			case !parts[b.id].Has(part) || next.top < next.bottom:
			case last >= 0 && spans[last].block == b.id && spans[last].bottom == next.top+1:
				spans[last].bottom = next.bottom
			default:
				spans = append(spans, next)
			}
		}
	}
	return spans, nil
}

// gather adds the links of some spans to the page, and reports whether it came to their end.
func (f *finding) gather(ctx context.Context, spans []span) (whole bool, _ error) {
	err := inParallel(ctx, len(spans), func(ctx context.Context, i int) error {
		sp := &spans[i]
		rows, err := f.read(ctx, ` AND n <= ? AND n >= ?`, kindEntry, sp.block, sp.top, sp.bottom)
		for _, r := range rows {
			if e := r.entry(); search.HasAll(f.terms, e.lasting, e.fading) {
				sp.found = append(sp.found, candidate{place{r.id, r.n}, e.link})
			}
		}
		return err
	})
	if err != nil {
		return false, err
	}
	var candidates []candidate
	for _, sp := range spans {
		candidates = append(candidates, sp.found...)
	}
	for first := true; len(candidates) > 0; first = false {
		if !first && f.done() {
			return false, nil
		}
		keys := make([]store.Key, min(len(candidates), f.limit-len(f.links)+f.skipped, 4*listReads))
		for i := range keys {
			keys[i] = candidates[i].link
		}
		rows, err := f.readLinks(ctx, wideLinks.selectAll, keys)
		if err != nil {
			return false, err
		}
		for ; len(keys) > 0 && len(f.links) < f.limit; keys, candidates = keys[1:], candidates[1:] {
			row := rows[keys[0]]
			if f.pass(candidates[0].block, candidates[0].n); row.pointsTo(candidates[0].place) && f.query.Matches(row.Link) {
				f.links = append(f.links, row.Link)
			} else {
				f.skipped++
			}
		}
	}
	f.pass(spans[len(spans)-1].block, spans[len(spans)-1].bottom)
	return true, nil
}
