package core

import (
	"context"
	"errors"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

const (
	// maxCatchUp bounds the journal rows that a saved cache is worth reading.
	maxCatchUp = 1 << 17
	maxCursors = 1 << 12
)

var (
	errUnchecked = errors.New("the node has not reached the store since it started")
	errForeign   = errors.New("it is from another store")
	errTooOld    = errors.New("the journal has changed too much since")
)

// unchecked describes the links that a node holds before its first sync: those that it loaded, and
// those that it was handed while it served them. The view's lock guards it.
type unchecked struct {
	identity store.Identity
	// from is a cursor up to which all of them reflect the journal.
	from journal.Cursor
	// cursors are those that came with them, and have yet to be found in the journal.
	cursors map[journal.Cursor]bool
	// standsAlone is as LoadCache reports it.
	standsAlone bool
}

// checkLater lets a node that started without the store take a batch of links. It takes their slots
// too, so nobody would ask for them elsewhere (P4).
func (c *Core) checkLater(s stamp) {
	c.view.Lock()
	defer c.view.Unlock()
	if u := c.view.unchecked; c.identityAssumed.Load() && u != nil && len(u.cursors) < maxCursors {
		if u.cursors[s.cursor] = true; s.cursor.Next < u.from.Next {
			u.from = s.cursor
		}
	}
}

// willCheck needs the view's lock held. The check begins only once the identity has been read.
func (c *Core) willCheck(s stamp) bool {
	return c.identityAssumed.Load() && c.view.unchecked != nil && c.view.unchecked.cursors[s.cursor]
}

// checkSaved drops the unchecked links that the journal has changed (rule 15). It follows the replay,
// which may have begun at a later checkpoint.
func (c *Core) checkSaved(ctx context.Context) error {
	c.view.Lock()
	u, from := c.view.unchecked, c.view.unchecked.from
	delete(u.cursors, from) // Follow looks for this one
	c.view.Unlock()
	err := errTooOld
	if c.view.cursor.Next-from.Next <= maxCatchUp {
		_, err = c.reader.Follow(ctx, from, c.checkRow)
	}
	if err == nil && len(u.cursors) > 0 {
		err = journal.ErrRestored
	}
	switch {
	case errors.Is(err, errTooOld) || errors.Is(err, journal.ErrRestored) || errors.As(err, new(*journal.GapError)):
		c.discardSaved(err)
	case err != nil:
		return err
	}
	// A key that was read meanwhile may have been revoked before the checkpoint.
	c.forgetAPIKey("")
	return nil
}

func (c *Core) checkRow(row store.JournalRow) error {
	entries, err := journal.DecodeRow(row.Data)
	if err != nil {
		return errors.Join(errTooOld, err)
	} else if len(entries) == 0 {
		return &journal.GapError{Seq: row.Seq} // a reindex has filled it, and brings back no edit
	}
	c.view.Lock()
	defer c.view.Unlock()
	for _, e := range entries {
		if e.Type == journal.Code {
			c.dropOlder(e)
		}
	}
	c.view.unchecked.from = journal.After(row)
	delete(c.view.unchecked.cursors, journal.After(row))
	return nil
}

func (c *Core) discardSaved(reason error) {
	c.log.Warn("ignoring the saved cache", "reason", reason)
	c.view.Lock()
	defer c.view.Unlock()
	c.clearCaches()
	c.view.unchecked = nil
}
