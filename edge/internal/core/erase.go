package core

import (
	"context"
	"fmt"

	"hopring/edge/internal/core/allowance"
	"hopring/internal/fair"
	"hopring/internal/role"
	"hopring/store"
)

// CanPage is false for a store of another program's that cannot resume a scan.
func (c *Core) CanPage() bool {
	_, ok := role.Of[role.LinkPager](c.roles)
	return ok
}

// LinksAfter implements role.LinkPager.
func (c *Core) LinksAfter(ctx context.Context, after store.Key) (links []store.Link, err error) {
	pager, ok := role.Of[role.LinkPager](c.roles)
	if !ok {
		return nil, fmt.Errorf("%w: it cannot resume a scan", store.ErrRejected)
	}
	err = c.InLane(ctx, Scans, func() error {
		links, err = pager.LinksAfter(ctx, after)
		return err
	})
	return links, err
}

// PurgeLists implements role.ListPurger. A store without the role has nothing to purge.
func (c *Core) PurgeLists(ctx context.Context, owner, cursor string) (next string, err error) {
	if purger, ok := role.Of[role.ListPurger](c.roles); ok {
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
