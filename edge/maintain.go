package edge

import (
	"context"
	"fmt"

	"hopring/edge/internal/core"
	"hopring/edge/internal/maintain"
	"hopring/edge/internal/policy/safebrowsing"
	"hopring/internal/role"
	"hopring/internal/search"
	"hopring/store"
)

// Reindex makes links that reached a store from outside, as by a restore, known to every node,
// and repairs the lists and the search index. Nodes may be running. It reports the links scanned and the journal entries added so far.
func Reindex(ctx context.Context, s store.Store, progress func(scanned, added int64)) error {
	if progress == nil {
		progress = func(int64, int64) {}
	}
	c, err := core.New(core.Config{Store: s})
	if err != nil {
		return err
	}
	defer c.Close()
	if err := maintain.Repair(ctx, c, progress); err != nil {
		return err
	}
	if lists, ok := role.Of[role.ListRepairer](s); ok {
		if err := lists.RepairLists(ctx); err != nil {
			return fmt.Errorf("repairing the lists: %w", err)
		}
	}
	if index, ok := role.Of[search.Shared](s); ok {
		if err := index.RepairIndex(ctx); err != nil {
			return fmt.Errorf("repairing the search index: %w", err)
		}
	}
	return safebrowsing.Recheck(ctx, c)
}

// Load locks nodes out of a store that has no links and no running node, and lets fill write to it
// through a store that has no rivals to allow for. It ends with the journal and a checkpoint. If it
// fails, nodes refuse the store until a Load has succeeded, and that one keeps the links so far.
// A store that is not fit for it gives store.ErrRejected before fill is called.
func Load(ctx context.Context, s store.Store, fill func(context.Context, store.Store) error) error {
	c, err := core.New(core.Config{Store: s})
	if err != nil {
		return err
	}
	defer c.Close()
	return maintain.Load(ctx, s, c, func(ctx context.Context, s store.Store) error {
		if err := fill(ctx, s); err != nil {
			return err
		}
		return safebrowsing.Recheck(ctx, c)
	})
}
