package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/journal"
	"hopring/edge/internal/core/stops"
	"hopring/store"
)

var errUnchanged = errors.New("the part is as it should be")

// GuardStops sets, before the first change, what may refuse one that adds to the stops.
func (c *Core) GuardStops(guard func(context.Context) error) { c.stopped.guard = guard }

// Flag stores verdicts as ChangeStops does, and is refused while the feature is held back. Those that
// are stored already cost no write. Whoever flags a destination emits its links' events, as only a hash
// of it is kept. Stops().Verdicts lists them.
func (c *Core) Flag(ctx context.Context, verdicts ...stops.Verdict) error {
	change, now := stops.Change{Table: stops.Verdicts}, c.now()
	for _, v := range verdicts {
		if v.At = now; len(v.Memo) > stops.MaxMemo {
			return fmt.Errorf("a verdict's memo has at most %d bytes", stops.MaxMemo)
		}
		change.Add = append(change.Add, v.Entry())
	}
	_, err := c.ChangeStops(ctx, change)
	return err
}

// Lift removes verdicts. An admin's overrule stays.
func (c *Core) Lift(ctx context.Context, destinations ...stops.Digest) error {
	change := stops.Change{Table: stops.Verdicts}
	for _, digest := range destinations {
		change.Remove = append(change.Remove, string(digest[:]))
	}
	_, err := c.ChangeStops(ctx, change)
	return err
}

// ChangeStops stores and journals a change, and returns the names whose entries it has changed. This node
// then shows it, and every current one within a second. Each part that it touches takes one write and one
// entry of the journal, so many names should come in one call. If it fails, some may have been changed,
// and it may be repeated.
func (c *Core) ChangeStops(ctx context.Context, change stops.Change) (changed []string, err error) {
	if len(change.Add) > 0 {
		if err := c.prepareStops(ctx); err != nil {
			return nil, err
		}
	}
	var (
		group   errgroup.Group
		mu      sync.Mutex
		unheard []store.Document
	)
	group.SetLimit(partsAtOnce)
	for id, share := range change.ByPart() {
		group.Go(func() error {
			doc, names, err := c.changePart(ctx, id, share)
			mu.Lock()
			defer mu.Unlock()
			// A part that needs no change may have been stored by a writer that died (rule 9).
			if changed = append(changed, names...); err == nil && doc.Version > c.Stops().Part(id).Announced {
				unheard = append(unheard, doc)
			}
			return err
		})
	}
	err = group.Wait()
	// What was stored is journalled even if the rest has used up the caller's time.
	err = cmp.Or(c.announceParts(context.WithoutCancel(ctx), unheard), err)
	if err != nil && !errors.Is(err, stops.ErrFull) {
		c.stopped.inDoubt.Store(true)
	}
	return changed, err
}

// prepareStops passes the guard, and makes sure that every node will look for parts.
func (c *Core) prepareStops(ctx context.Context) error {
	if guard := c.stopped.guard; guard != nil {
		if err := guard(ctx); err != nil {
			return err
		}
	}
	if c.Stops().Part(stops.Marker).Announced > 0 {
		return nil
	}
	doc, err := c.ChangeDocument(ctx, stops.Kind, stops.Marker.Name(), func(prev store.Document) ([]byte, error) {
		if prev.Version > 0 {
			return nil, errUnchanged
		}
		return stops.Empty.Part(stops.Marker).Encode(), nil
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		return err
	}
	return c.announceParts(ctx, []store.Document{doc})
}

func (c *Core) changePart(ctx context.Context, id stops.PartID, change *stops.Change) (doc store.Document, changed []string, err error) {
	doc, err = c.ChangeDocument(ctx, stops.Kind, id.Name(), func(prev store.Document) (data []byte, _ error) {
		part, err := stops.Decode(prev)
		if err != nil {
			return nil, err
		}
		if data, changed, err = part.Apply(change); err == nil && len(changed) == 0 {
			err = errUnchanged
		}
		return data, err
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		return doc, nil, err
	}
	return doc, changed, nil
}

// announceParts journals them in one row, which has room for all, and waits for the node's own sync.
func (c *Core) announceParts(ctx context.Context, docs []store.Document) error {
	if len(docs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	entries := make([]journal.Entry, len(docs))
	for i, doc := range docs {
		entries[i] = entryOfDocument(doc)
	}
	if err := c.journal(ctx, entries...); err != nil {
		return err
	}
	_ = c.syncs.Wait() // as for a link
	return nil
}
