package linkcheck

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// The index has each broken link on two shelves, its owner's and everyone's, newest first. An entry is only
// a hint: the link's row and its record decide.
const (
	// shelfParts is part of the stored format. It keeps a shelf's groups small.
	shelfParts = 16
	// A page reads so many links at a time, and gives up its turn after maxSifted or siftTime.
	siftStep, maxSifted = 100, 2000
	siftTime            = 2 * time.Second
	siftReads           = 16
)

// shelfOf takes no owner for everyone's.
func shelfOf(owner string) string { return digest(owner) }

func shelfGroup(shelf string, part uint64) string {
	return fmt.Sprint("health broken ", shelf, " ", part)
}

// entry is a link's place on a shelf. One that is over takes the link off.
func entry(shelf string, link store.Link, until time.Time) store.Item {
	flat := linkkey.Flatten(link.Key)
	return store.Item{
		Group: shelfGroup(shelf, xxhash.Sum64String(flat)%shelfParts), Until: until,
		Key: string(binary.BigEndian.AppendUint64(nil, uint64(link.CreatedAt.UnixMilli())^1<<63)) + flat,
	}
}

// A Sieve chooses among broken links.
type Sieve struct {
	// Owner is empty for everyone's links.
	Owner string
	// Key may spare a link its read. Link has the last word.
	Key  func(store.Key) bool
	Link func(store.Link) bool
}

// A Page is broken links, each with its health. It is the last one only if Next is empty.
type Page struct {
	Links   []store.Link
	Healths []*wire.Health
	Next    string
}

// Broken returns up to limit links, newest first, from the Next of the page before. It reads no healthy link.
func (h *Healths) Broken(ctx context.Context, sieve Sieve, from string, limit int) (page Page, _ error) {
	began := time.Now()
	for sifted := 0; h.Kept() && sifted < maxSifted && time.Since(began) < siftTime; sifted += siftStep {
		entries, more, err := h.shelf(ctx, shelfOf(sieve.Owner), from)
		if err != nil {
			return Page{}, err
		}
		for len(entries) > 0 && len(page.Links) < limit {
			// Most entries pass, so no more are read than could fit, unless that is only a few.
			some := entries[:min(len(entries), max(limit-len(page.Links), siftReads))]
			used, err := h.sift(ctx, sieve, some, &page, limit)
			if err != nil {
				return Page{}, err
			}
			from, entries = some[used-1], entries[used:]
		}
		if page.Next = from; len(entries) == 0 && !more {
			page.Next = ""
		}
		if page.Next == "" || len(page.Links) == limit {
			break
		}
	}
	return page, nil
}

// shelf returns the next entries' keys, in order.
func (h *Healths) shelf(ctx context.Context, shelf, before string) (keys []string, more bool, _ error) {
	// Enough of each part that together they nearly always fill a step.
	const each = 3 * siftStep / shelfParts
	var parts [shelfParts][]store.Item
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(shelfParts / 2)
	for i := range parts {
		reads.Go(func() (err error) {
			parts[i], err = h.core.Items(ctx, shelfGroup(shelf, uint64(i)), before, each)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, false, err
	}
	// Below the end of a part that has more, the order is not known yet.
	known := ""
	for _, part := range parts {
		for _, item := range part {
			keys = append(keys, item.Key)
		}
		if len(part) == each {
			known = max(known, part[each-1].Key)
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key < known })
	slices.Sort(keys)
	slices.Reverse(keys)
	return keys, known != "", nil
}

// sift adds to a page the entries' links that pass, and returns how many entries that took.
func (h *Healths) sift(ctx context.Context, sieve Sieve, entries []string, page *Page, limit int) (used int, _ error) {
	links := make([]store.Link, len(entries))
	reads, reading := errgroup.WithContext(ctx)
	reads.SetLimit(siftReads)
	for i, entry := range entries {
		links[i].Deleted = true
		if key := linkkey.Unflatten(entry[min(8, len(entry)):]); sieve.Key(key) {
			reads.Go(func() error {
				ctx, leave, err := h.core.Turn(reading)
				if err != nil {
					return err
				}
				defer leave()
				link, err := h.core.PeekMajority(ctx, key)
				if errors.Is(err, store.ErrNotFound) {
					return nil
				} else if err == nil && (sieve.Owner == "" || link.Owner == sieve.Owner) && sieve.Link(link) {
					links[i] = link
				}
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return 0, err
	}
	healths, err := h.Of(ctx, links...)
	for ; used < len(links) && len(page.Links) < limit; used++ {
		if health := healths[used]; health != nil && health.State == wire.HealthBroken {
			page.Links, page.Healths = append(page.Links, links[used]), append(page.Healths, health)
		}
	}
	return used, err
}
