package core

import (
	"context"
	"fmt"

	"hopring/edge/internal/core/allowance"
	"hopring/internal/fair"
	"hopring/store"
)

// CanPage is false for a store of another program's that cannot resume a scan.
func (c *Core) CanPage() bool {
	_, ok := c.roles.(store.LinkPager)
	return ok
}

// LinksAfter implements store.LinkPager.
func (c *Core) LinksAfter(ctx context.Context, after store.Key) (links []store.Link, err error) {
	pager, ok := c.roles.(store.LinkPager)
	if !ok {
		return nil, fmt.Errorf("%w: it cannot resume a scan", store.ErrRejected)
	}
	err = c.InLane(ctx, Scans, func() error {
		links, err = pager.LinksAfter(ctx, after)
		return err
	})
	return links, err
}

// PurgeLists implements store.ListPurger. A store without the role has nothing to purge.
func (c *Core) PurgeLists(ctx context.Context, owner, cursor string) (next string, err error) {
	if purger, ok := c.roles.(store.ListPurger); ok {
		err = c.InLane(ctx, Lists, func() error {
			next, err = purger.PurgeLists(fair.InBulk(ctx, c.turns), owner, cursor)
			return err
		})
	}
	return next, err
}

// EraseCounter removes the count of a deleted link's limited clicks.
func (c *Core) EraseCounter(ctx context.Context, key store.Key) error {
	counter, err := c.ReadDocument(ctx, allowance.Kind(key), allowance.Name)
	if err == nil && counter.Version > 0 {
		err = c.DeleteDocument(ctx, counter.Kind, counter.Name)
	}
	return err
}
