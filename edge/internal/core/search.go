package core

import (
	"context"
	"sync/atomic"
	"time"

	"hopring/internal/fair"
	"hopring/internal/retry"
	"hopring/internal/role"
	"hopring/internal/search"
	"hopring/store"
)

// indexPause keeps searches from starting a build that fails over and over.
const indexPause = 10 * time.Second

// indexWork is set while each kind of work on the search index is under way.
type indexWork struct{ building, distrusting atomic.Bool }

// Find reads a page of a search, as search.Index does.
func (c *Core) Find(ctx context.Context, q search.Query, cursor string, limit int) (links []store.Link, next string, err error) {
	index, ok := role.Of[search.Index](c.roles)
	if !ok {
		return nil, "", search.ErrNoIndex
	}
	err = c.InLane(ctx, Lists, func() error {
		links, next, err = index.Find(fair.InBulk(ctx, c.turns), q, cursor, limit)
		return err
	})
	return links, next, err
}

// Tags finds tags by how they start, as search.Index does.
func (c *Core) Tags(ctx context.Context, owner, prefix string, limit int) (tags []string, err error) {
	if index, ok := role.Of[search.Index](c.roles); ok {
		err = c.InLane(ctx, Lists, func() error {
			tags, err = index.Tags(fair.InBulk(ctx, c.turns), owner, prefix, limit)
			return err
		})
	}
	return tags, err
}

// InBackground runs work until it ends or the node does.
func (c *Core) InBackground(work func(context.Context)) { c.running.Go(func() { work(c.life) }) }

// BuildIndex starts to complete the search index, with the share of the store that a user's batch has.
func (c *Core) BuildIndex() {
	index, ok := role.Of[search.Index](c.roles)
	if !ok || c.readOnly || !c.indexWork.building.CompareAndSwap(false, true) {
		return
	}
	c.InBackground(func(ctx context.Context) {
		defer c.indexWork.building.Store(false)
		began := time.Now()
		switch err := index.BuildIndex(fair.InBulk(fair.As(ctx, fair.Client{ID: "search index"}), c.turns)); {
		case err != nil && ctx.Err() == nil:
			c.log.Warn("the search index is not complete yet; the next search goes on with it", "error", err)
			retry.Sleep(ctx, indexPause)
		case err == nil && time.Since(began) > time.Second:
			c.log.Info("the search index is complete", "took", time.Since(began).Round(time.Second))
		}
	})
}

// DistrustIndex starts to record that a node writes links without indexing them.
func (c *Core) DistrustIndex() {
	index, ok := role.Of[search.Shared](c.roles)
	if !ok || c.readOnly || !c.indexWork.distrusting.CompareAndSwap(false, true) {
		return
	}
	c.InBackground(func(ctx context.Context) {
		defer c.indexWork.distrusting.Store(false)
		_ = c.patiently(ctx, "recording that the search index may lack links", func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
			defer cancel()
			return index.DistrustIndex(ctx)
		})
	})
}
