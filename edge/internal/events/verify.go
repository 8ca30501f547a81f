package events

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"hopring/internal/linkkey"
	"hopring/store"
)

// witnessVersions of a link lie in one group.
const witnessVersions = 1024

// witnessGroup has, by version, the nonces of a link's edits that later ones have replaced.
func witnessGroup(key store.Key, version int64) string {
	return fmt.Sprintf("events/versions/%d/%s", version/witnessVersions, linkkey.Flatten(key))
}

// A pendingRow is one of an outbox that has been read, and has entries that are not in the feed.
type pendingRow struct {
	outbox string
	number int64
	// entries has nil in place of those that have been appended or refuted.
	entries []*entry
	bytes   int
	// seen is when it was read, and checked when the last check of all its intents began.
	seen, checked time.Time
}

// open lists the intents that are still undecided.
func (r *pendingRow) open() (indexes []int) {
	for i, e := range r.entries {
		if e != nil && e.Nonce != 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// harvest moves the entries that are sure to events.
func (r *pendingRow) harvest(events []*entry) []*entry {
	for i, e := range r.entries {
		if e != nil && e.Nonce == 0 {
			events, r.entries[i] = append(events, e), nil
		}
	}
	return events
}

// verify checks rows' intents. It takes the nonce off those that came true, and removes those that never
// can. A link that cannot be read holds up no other row.
func (f *Feed) verify(ctx context.Context, rows []*pendingRow) error {
	type check struct {
		row   *pendingRow
		index int
		err   error
	}
	var checks []check
	for _, row := range rows {
		for _, i := range row.open() {
			checks = append(checks, check{row: row, index: i})
		}
	}
	began := time.Now()
	err := f.inTurns(ctx, "events", len(checks), func(ctx context.Context, i int) error {
		c := &checks[i]
		intent := c.row.entries[c.index]
		applied, decided, err := f.outcome(ctx, intent)
		if c.err = err; err == nil && applied {
			intent.Nonce, intent.Edit = 0, false
		} else if err == nil && decided {
			c.row.entries[c.index] = nil
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	failed := map[*pendingRow]bool{}
	for _, c := range checks {
		if c.err != nil {
			failed[c.row], err = true, c.err
		}
	}
	for _, row := range rows {
		if !failed[row] {
			row.checked = began
		}
	}
	return err
}

// outcome is undecided while the row is as the intent found it. Its write may be on the way, or lie
// half done until the link's next conditional write completes it, days later.
func (f *Feed) outcome(ctx context.Context, intent *entry) (applied, decided bool, _ error) {
	row, err := f.core.PeekMajority(ctx, linkkey.Unflatten(intent.Key))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return false, false, nil
	case err != nil:
		return false, false, err
	case !intent.Edit:
		return row.CreateNonce == intent.Nonce, true, nil
	case row.Version <= intent.Version:
		return row.EditNonce == intent.Nonce, row.Version == intent.Version, nil
	}
	witnesses, err := f.core.Items(ctx, witnessGroup(row.Key, intent.Version), fromRow(intent.Version), 1)
	return len(witnesses) == 1 && string(witnesses[0].Data) == strconv.FormatUint(uint64(intent.Nonce), 10), true, err
}
