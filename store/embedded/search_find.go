package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"hopring/internal/linkkey"
	"hopring/internal/search"
	"hopring/store"
)

const (
	// One page looks through so many summaries, which are for over 100 million links, and so many parts.
	pageBlocks, pageParts = 1 << 17, 1 << 14
	// maxTags bounds those that one call of Tags looks through.
	maxTags = 1 << 16
)

// A finding is one page of a search. It goes down the index, and has seen the entries from below up.
type finding struct {
	tx    *bolt.Tx
	query search.Query
	terms []search.Term
	limit int

	below          uint64
	links          []store.Link
	parts, skipped int
}

// Find implements search.Index.
func (s inner) Find(ctx context.Context, q search.Query, cursor string, limit int) (_ []store.Link, next string, err error) {
	f := finding{query: q, terms: q.Terms(), limit: limit, below: ^uint64(0)}
	if cursor != "" {
		if f.below, err = strconv.ParseUint(cursor, 36, 64); err != nil {
			return nil, "", store.ErrBadCursor
		}
	}
	if _, err := view(ctx, s.Store, func(tx *bolt.Tx) (any, error) { f.tx = tx; return nil, f.run() }); err != nil || f.below == 0 {
		return f.links, "", err
	}
	return f.links, strconv.FormatUint(f.below, 36), nil
}

func (f *finding) run() error {
	last, err := indexNumber(f.tx, lastEntryKey)
	if err := errors.Join(err, checkIndex(f.tx)); err != nil {
		return err
	}
	f.below = min(f.below, last+1)
	summaries := newSummaryReader(f.tx, f.terms)
	for blocks := 0; f.below > 0 && blocks < pageBlocks && f.parts < pageParts; blocks++ {
		block, in := (f.below-1)/search.BlockEntries, search.AllParts
		if block < (last+1)/search.BlockEntries {
			if in, err = summaries.parts(block); err != nil {
				return err
			}
		}
		first := block * search.BlockEntries
		for part := search.Parts - 1; part >= 0 && in != 0; part-- {
			bottom := first + uint64(part)*search.PartEntries
			if in.Has(part) && bottom < f.below {
				f.below = min(f.below, bottom+search.PartEntries)
				if whole, err := f.gather(bottom); err != nil || !whole {
					return err
				}
			}
		}
		f.below = first
	}
	return nil
}

// gather adds the links down to an entry to the page, and reports whether it got there.
func (f *finding) gather(bottom uint64) (whole bool, _ error) {
	f.parts++
	for r, err := range entriesBucket.downFrom(f.tx, nil, appendNumber(nil, f.below)) {
		if err != nil {
			return false, err
		} else if binary.BigEndian.Uint64(r.key) < bottom {
			break
		}
		if key, terms := parseEntry(r.value); search.HasAll(f.terms, terms) {
			if len(f.links) == f.limit || f.skipped == pageWork {
				return false, nil
			}
			if l, err := getLink(f.tx, key); err != nil {
				return false, err
			} else if f.query.Matches(l.Link) {
				f.links = append(f.links, l.Link)
			} else {
				f.skipped++
			}
		}
		f.below = binary.BigEndian.Uint64(r.key)
	}
	f.below = bottom
	return true, nil
}

// A summaryReader goes down the blocks. It has a cursor for each term, as a step costs far less than a seek.
type summaryReader struct {
	tx      *bolt.Tx
	terms   []search.Term
	cursors []*bolt.Cursor
	// at is the block that each cursor is on.
	at []uint64
}

func newSummaryReader(tx *bolt.Tx, terms []search.Term) *summaryReader {
	return &summaryReader{tx, terms, make([]*bolt.Cursor, len(terms)), make([]uint64, len(terms))}
}

// parts returns those of a sealed block that may have every term.
func (r *summaryReader) parts(block uint64) (search.PartSet, error) {
	in := search.AllParts
	for i := 0; i < len(r.terms) && in != 0; i++ {
		var buf [9]byte
		var key, sealed []byte
		want := appendNumber(append(buf[:0], byte(r.terms[i].Slice())), block)
		if r.cursors[i] != nil && r.at[i] == block+1 {
			key, sealed = r.cursors[i].Prev()
		} else if table := r.tx.Bucket([]byte(summariesBucket.name)); table != nil {
			r.cursors[i] = table.Cursor()
			key, sealed = r.cursors[i].Seek(want)
		}
		if r.at[i] = block; !bytes.Equal(key, want) {
			return 0, damaged("the search index lacks a summary")
		}
		slice, err := unseal(key, sealed)
		if err != nil {
			return 0, err
		}
		in &= search.PartsWith(r.terms[i], block, slice)
	}
	return in, nil
}

// Tags implements search.Index. It leaps from one tag's list to the next.
func (s inner) Tags(ctx context.Context, owner, prefix string, limit int) ([]string, error) {
	prefix = search.Fold(prefix)
	return view(ctx, s.Store, func(tx *bolt.Tx) (tags []string, _ error) {
		table := tx.Bucket([]byte(recentBucket.name))
		if table == nil {
			return nil, nil
		}
		for _, shelf := range linkkey.ShelvesFor(store.ListQuery{Owner: owner, AllNamespaces: true}) {
			start, c := appendText(nil, shelf), table.Cursor()
			key, _ := c.Seek(start)
			for seen := 0; seen < maxTags && bytes.HasPrefix(key, start); seen++ {
				tag, _ := protowire.ConsumeString(key[len(start):])
				if tag != "" && strings.HasPrefix(search.Fold(tag), prefix) {
					tags = append(tags, tag)
				}
				key, _ = c.Seek(appendNumber(appendText(slices.Clip(start), tag), ^uint64(0)))
			}
		}
		slices.Sort(tags)
		tags = slices.Compact(tags)
		return tags[:min(limit, len(tags))], nil
	})
}
