package core

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// maxLag is the lag up to which a node counts as current: the second that P3 allows.
const maxLag = time.Second

// localGap is short, because a request waits for a local journal only when it has a new row.
const localGap = 100 * time.Microsecond

// Current reports whether the node is keeping up with the journal.
func (c *Core) Current() bool { return c.syncs.Lag() < maxLag }

// Sync returns after a sync that began later than the call, unless that could find nothing (rule 1).
func (c *Core) Sync() error {
	if c.atEnd() {
		return nil
	}
	return c.syncs.Wait()
}

// atEnd reports whether the store, without being read, vouches that the view lacks no row.
func (c *Core) atEnd() bool {
	return c.local != nil && !c.syncs.Failing() && c.local.JournalEndsAt(c.view.position().Next)
}

// sync brings the view to the journal's end. Only one runs at a time.
func (c *Core) sync(ctx context.Context) error {
	if c.storeWithheld.Load() {
		return errUnchecked
	}
	if (c.view.identity.ID == "" || c.identityAssumed.Load()) && !c.loadCheckpoint(ctx) {
		// The store may have come back just now, and a whole replay across regions is slow.
		if err := c.identify(ctx); err != nil {
			return err
		}
		c.loadCheckpoint(ctx)
	}
	err := c.follow(ctx)
	if errors.Is(err, journal.ErrRestored) {
		c.log.Warn("starting over with an empty cache", "reason", err)
		c.startOver()
		err = c.follow(ctx)
	}
	if err == nil && !c.view.complete {
		err = c.readDirectoryAndStops(ctx)
	}
	if err == nil && c.view.unchecked != nil {
		err = c.checkSaved(ctx)
	}
	if err != nil {
		return err
	}
	if !c.view.complete {
		c.view.Lock()
		c.view.complete, c.view.unchecked = true, nil
		c.view.Unlock()
	}
	c.offerCheckpoint()
	return nil
}

func (c *Core) follow(ctx context.Context) error {
	if !c.view.identified {
		if err := c.identify(ctx); err != nil {
			return err
		}
	}
	_, err := c.reader.Follow(ctx, c.view.cursor, func(row store.JournalRow) error {
		entries, err := journal.DecodeRow(row.Data)
		if err != nil {
			return fmt.Errorf("journal row %d: %w", row.Seq, err)
		}
		if slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.Type == journal.Rekey }) {
			if err := c.identify(ctx); err != nil {
				return err
			}
		}
		if err := c.followDocuments(ctx, entries); err != nil {
			return err
		}
		c.apply(journal.After(row), entries)
		return nil
	})
	return err
}

func (c *Core) apply(after journal.Cursor, entries []journal.Entry) {
	c.advance(after, entries)
	// Only now that they have their marks, or a read could put a region's old copy back.
	for _, e := range entries {
		if e.Type == journal.Revocation {
			c.forgetAPIKey(e.Text)
		} else if hear := c.linkHeard.Load(); e.Type == journal.Code && hear != nil && *hear != nil {
			(*hear)(e.Text)
		}
	}
}

// OnLink sets what to call, if anything, with each link that the journal names. It must not wait.
func (c *Core) OnLink(hear func(flat string)) { c.linkHeard.Store(&hear) }

func (c *Core) advance(after journal.Cursor, entries []journal.Entry) {
	c.view.Lock()
	defer c.view.Unlock()
	for _, e := range entries {
		c.mark(e)
		switch e.Type {
		case journal.Block:
			c.view.filter.Add(blockItem(e.Number))
		case journal.Code:
			c.view.filter.Add([]byte(e.Text))
			c.dropOlder(e)
		}
	}
	c.view.recent.Add(after, entries)
	c.view.cursor = after
	c.view.unsaved += len(entries) + rowCost
}

// dropOlder needs the view's lock held.
func (c *Core) dropOlder(e journal.Entry) {
	key, hash := []byte(e.Text), xxhash.Sum64String(e.Text)
	c.flights.spoil(e.Text)
	for _, each := range c.caches() {
		each.DeleteIf(hash, key, func(value []byte) bool { return Target(value).version() < e.Number })
	}
}

func (c *Core) clearCaches() {
	for _, each := range c.caches() {
		each.Clear()
	}
}

// startOver forgets all that came from a journal which no longer exists (rule 14).
func (c *Core) startOver() {
	c.view.Lock()
	c.view.begin(emptyCheckpoint())
	c.flights.spoilAll()
	c.clearCaches()
	c.view.Unlock()
	// The claims on the node's blocks may be gone as well.
	c.pool.Reset(c.view.permutation)
	c.forgetAPIKey("")
}

// identify reads the store's identity, making one if the store is new.
func (c *Core) identify(ctx context.Context) error {
	proposal := c.view.identity
	if proposal.ID == "" {
		proposal.ID = rand.Text()
		_, _ = rand.Read(proposal.Secret[:]) // never fails
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	began := time.Now()
	identity, err := c.store.Identity(ctx, proposal)
	if err != nil {
		c.standBack(ctx, time.Since(began))
		return fmt.Errorf("reading the store's identity: %w", err)
	}
	permutation := codes.NewPermutation(identity.Secret)
	c.view.Lock()
	c.view.identity, c.view.permutation, c.view.identified = identity, permutation, true
	c.view.Unlock()
	c.pool.Reset(permutation)
	c.identityAssumed.Store(false)
	if loaded := c.view.unchecked; loaded != nil && loaded.identity.ID != identity.ID {
		c.discardSaved(errForeign)
	}
	return nil
}

// syncReporter logs when syncs stop completing and when they resume, not every failure.
func (c *Core) syncReporter() func(error) {
	var said time.Time
	return func(err error) {
		switch {
		case c.syncs.Failing() && time.Since(said) > time.Minute:
			c.log.Warn("journal syncs are failing; cached links still redirect", "lag", c.Lag().Round(time.Millisecond), "error", err)
			said = time.Now()
		case err == nil && !said.IsZero():
			c.log.Info("journal syncs are completing again")
			said = time.Time{}
		}
	}
}
