package core

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/choices"
	"hopring/internal/linkhistory"
	"hopring/internal/role"
	"hopring/store"
)

const (
	// historyPage entries are in memory at a time, while a history is given another end.
	historyPage   = 64
	historyWrites = 8
)

// graceful is the role of a store that keeps a destination for a while after its expiry.
type graceful interface{ ExpiredGrace() time.Duration }

// ExpiredGrace is how long the store keeps an expired link's destinations.
func (c *Core) ExpiredGrace() time.Duration {
	if s, ok := role.Of[graceful](c.roles); ok {
		return s.ExpiredGrace()
	}
	return 0
}

// Lapsed reports whether a link has expired and its grace is over. The store may be a moment later.
func (c *Core) Lapsed(link store.Link) bool { return link.Expired(c.now().Add(-c.ExpiredGrace())) }

// archiveVersion keeps the version that an edit has read, before its write (rule 29). That is safe to
// repeat, and records nothing of an edit that fails.
func (c *Core) archiveVersion(ctx context.Context, prev, next store.Link) (archived bool, _ error) {
	if c.archive == nil || c.historyRetention <= 0 || next.Deleted || c.Lapsed(next) {
		return false, nil
	}
	if c.Lapsed(prev) {
		choices.Erase(&prev)
	}
	entry := linkhistory.Entry{
		Link: linkhistory.Conceal(prev), Retained: next.UpdatedAt.Add(c.historyRetention),
		Editor: next.UpdatedBy, EditorName: next.UpdatedByName, EditNonce: next.EditNonce,
	}
	item, err := entry.Item(entry.Until(next, c.ExpiredGrace()))
	if err != nil {
		return false, err
	}
	return true, c.retry(ctx, func() error { return c.archive.PutItem(ctx, item) })
}

// endsAlike reports whether a history that fits one link fits the other.
func endsAlike(a, b store.Link) bool { return a.Deleted == b.Deleted && a.ExpiresAt.Equal(b.ExpiresAt) }

// refitHistory is for an edit that has archived a version to suit next, and then lost. The winner may
// have erased or fitted the history just before (rule 29).
func (c *Core) refitHistory(ctx context.Context, next store.Link) error {
	link, err := c.readQuorum(ctx, next.Key)
	if err != nil || endsAlike(link, next) {
		return err
	}
	return c.fitHistory(ctx, link)
}

// fitHistory erases the history of a deleted link, and makes any other end with the link's destination.
func (c *Core) fitHistory(ctx context.Context, link store.Link) error {
	for c.archive != nil {
		if link.Deleted {
			return c.archive.DeleteItems(ctx, linkhistory.Group(link.Key))
		}
		wrote, err := c.retimeHistory(ctx, link)
		if err != nil || !wrote {
			return err
		}
		// Those writes may have undone a rival's.
		if link, err = c.readQuorum(ctx, link.Key); err != nil {
			return err
		}
	}
	return nil
}

func (c *Core) retimeHistory(ctx context.Context, link store.Link) (bool, error) {
	var wrote atomic.Bool
	for before := ""; ; {
		items, err := c.archive.Items(ctx, linkhistory.Group(link.Key), before, historyPage)
		if err != nil {
			return false, err
		}
		var writes errgroup.Group
		writes.SetLimit(historyWrites)
		for _, item := range items {
			before = item.Key
			writes.Go(func() error {
				entry, err := linkhistory.Read(item)
				if until := entry.Until(link, c.ExpiredGrace()); err == nil && !until.Equal(item.Until) {
					wrote.Store(true)
					item.Until = until
					err = c.archive.PutItem(ctx, item)
				}
				return err
			})
		}
		if err := writes.Wait(); err != nil || len(items) < historyPage {
			return wrote.Load(), err
		}
	}
}

// History returns up to limit of a link's earlier versions, from one down. Some may be missing.
func (c *Core) History(ctx context.Context, link store.Link, from int64, limit int) (entries []linkhistory.Entry, _ error) {
	// An earlier release deletes a link, or gives it an expiry, without a thought for its history.
	if link.Deleted || c.Lapsed(link) {
		return nil, nil
	}
	oldest := max(link.Version-linkhistory.MaxVersions, 1)
	for from = min(from, link.Version-1); from >= oldest && len(entries) < limit; {
		slot, want := from%linkhistory.MaxVersions, limit-len(entries)
		round := from - slot
		items, err := c.Items(ctx, linkhistory.Group(link.Key), linkhistory.Key(slot+1), want)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			entry, err := linkhistory.Read(item)
			if err != nil {
				return nil, err
			}
			// A slot may hold a version of another round.
			due := round + entry.Link.Version%linkhistory.MaxVersions
			if from = due - 1; entry.Link.Version == due && due >= oldest {
				entries = append(entries, entry)
			}
		}
		if len(items) < want {
			from = round - 1
		}
	}
	return entries, nil
}

// AddColumns makes the store ready for every field of a link, which a write that has one would wait for.
func (c *Core) AddColumns(ctx context.Context) error {
	if s, ok := role.Of[interface{ AddColumns(context.Context) error }](c.roles); ok {
		return s.AddColumns(ctx)
	}
	return nil
}
