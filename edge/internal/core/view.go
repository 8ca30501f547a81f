package core

import (
	"bytes"
	"encoding/binary"
	"sync"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/filter"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// A view is what a node knows from the journal. A sync changes it, the caches and the flights
// under one hold of the lock. So whoever sees a cursor also sees all its effects (rule 6), and
// whoever caches under the read lock cannot slip in behind a drop.
type view struct {
	sync.RWMutex
	// complete is set once a sync has reached the journal's end (rule 7).
	complete    bool
	cursor      journal.Cursor
	filter      *filter.Filter
	recent      *journal.Recent
	identity    store.Identity
	permutation codes.Permutation
	// unchecked describes a loaded cache, until a sync has brought it up to date (rule 15).
	unchecked *unchecked

	// The rest belongs to the goroutine that syncs.

	// identified is set once identity has been read for this replay.
	identified bool
	// unsaved is the cost of replaying what came since the last checkpoint, in entries.
	unsaved int
}

func (v *view) begin(from checkpoint) {
	v.complete, v.identified, v.unsaved = false, false, 0
	v.cursor, v.filter, v.recent = from.cursor, from.filter, journal.NewRecent(from.cursor)
}

func (v *view) position() journal.Cursor {
	v.RLock()
	defer v.RUnlock()
	return v.cursor
}

// cachedAsOf is a cursor up to which every cached link reflects the journal.
func (v *view) cachedAsOf() journal.Cursor {
	v.RLock()
	defer v.RUnlock()
	if v.unchecked != nil {
		return v.unchecked.from
	}
	return v.cursor
}

func (v *view) whose() store.Identity {
	v.RLock()
	defer v.RUnlock()
	return v.identity
}

func (v *view) blockOf(code string) (uint64, bool) {
	v.RLock()
	defer v.RUnlock()
	return v.permutation.Block([]byte(code))
}

func (v *view) has(item []byte) bool {
	v.RLock()
	defer v.RUnlock()
	return v.filter.Has(item)
}

// The methods below need the lock held.

func (v *view) mayHaveBlockOf(key []byte) bool {
	block, ok := v.permutation.Block(key[bytes.IndexByte(key, 0)+1:])
	return ok && v.filter.Has(blockItem(block))
}

// outdates reports whether the journal has lately shown a newer version than the target's.
func (v *view) outdates(key []byte, target Target) bool {
	return v.recent.Version(key) > target.version()
}

// blockItem is a block's form in the filter. No flat key starts with a NUL.
func blockItem(block uint64) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 1, 9), block)
}
