package core

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/saved"
	"hopring/edge/internal/core/stops"
	"hopring/store"
)

// partsAtOnce bounds the reads, or the writes, of one change of the stops.
const partsAtOnce = 16

// stopped is the node's copy of the stops. It follows the journal as the directory of domains does.
type stopped struct {
	set atomic.Pointer[stops.Set]
	// guard is as GuardStops sets it.
	guard func(context.Context) error
	// inDoubt is set once a change may have been stored without being journalled.
	inDoubt atomic.Bool
}

// Stops returns the blocked hosts and the flagged destinations, as of the last sync.
func (c *Core) Stops() *stops.Set { return c.stopped.set.Load() }

// followStops reads the parts that a row of the journal names, before the cursor passes it.
func (c *Core) followStops(ctx context.Context, heard []store.Document) error {
	heard = slices.DeleteFunc(slices.Clone(heard), func(doc store.Document) bool {
		id, ok := stops.PartNamed(doc)
		return !ok || c.Stops().Part(id).Announced >= doc.Version
	})
	if len(heard) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	parts := make([]*stops.Part, len(heard))
	for i, announced := range heard {
		group.Go(func() error {
			doc, err := c.readPromptly(ctx, announced)
			if err != nil || doc.Version == 0 {
				return err
			}
			if parts[i], err = stops.Decode(doc); err == nil {
				parts[i].Announced = min(announced.Version, doc.Version)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("reading the blocklist: %w", err)
	}
	c.stopped.set.Store(c.Stops().With(parts...))
	return nil
}

// readStops replaces the set. A store that has never had one costs a single read.
func (c *Core) readStops(ctx context.Context) error {
	var parts []*stops.Part
	marker, err := c.getDocument(ctx, stops.Kind, stops.Marker.Name())
	if err == nil && marker.Version > 0 {
		err = c.documents.ScanDocuments(ctx, stops.Kind, func(doc store.Document) error {
			part, err := stops.Decode(doc)
			parts = append(parts, part)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("reading the blocklist: %w", err)
	}
	c.stopped.set.Store(stops.Empty.With(parts...))
	return nil
}

// journalStops journals each part whose writer failed or died before doing so (rule 9).
func (c *Core) journalStops(ctx context.Context) error {
	if !c.Stops().Used() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, directoryTimeout)
	defer cancel()
	var unheard []store.Document
	err := c.ScanDocuments(ctx, stops.Kind, func(doc store.Document) error {
		if id, ok := stops.PartNamed(doc); ok && doc.Version > c.Stops().Part(id).Version {
			unheard = append(unheard, doc)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.announceParts(ctx, unheard)
}

// settleStops runs each second, and does nothing unless it is due or a change has failed here.
func (c *Core) settleStops(due bool) {
	if c.Current() && !c.readOnly && (c.stopped.inDoubt.Swap(false) || due) && c.journalStops(c.life) != nil {
		c.stopped.inDoubt.Store(true)
	}
}

// savedStops starts the key of a piece of a part in the saved cache, which no link's does. The part's
// name and version follow. A part may be longer than the file's values.
const (
	savedStops = "\x00stops "
	savedPiece = 32 << 10
)

func (c *Core) saveStops(w *saved.Writer) error {
	for part := range c.Stops().Parts() {
		key := fmt.Appendf(nil, "%s%s %d", savedStops, part.ID().Name(), part.Version)
		for piece := range slices.Chunk(part.Encode(), savedPiece) {
			w.Add(key, piece, false)
		}
	}
	return w.EndSection()
}

// savedParts gathers the pieces by their keys.
type savedParts map[string][]byte

func (s savedParts) take(key, piece []byte) bool {
	name, ok := bytes.CutPrefix(key, []byte(savedStops))
	if ok {
		s[string(name)] = append(s[string(name)], piece...)
	}
	return ok
}

func (s savedParts) set() (*stops.Set, error) {
	var parts []*stops.Part
	for key, data := range s {
		doc := store.Document{Kind: stops.Kind, Data: data}
		if _, err := fmt.Sscan(key, &doc.Name, &doc.Version); err != nil {
			return nil, err
		}
		part, err := stops.Decode(doc)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return stops.Empty.With(parts...), nil
}
