package core

import (
	"context"
	"fmt"

	"hopring/internal/role"
	"hopring/store"
)

var errNoArchive = fmt.Errorf("%w: it has no archive", store.ErrRejected)

// HasArchive is false for a store of another program's that lacks the role.
func (c *Core) HasArchive() bool { return c.archive != nil }

func (c *Core) withArchive(ctx context.Context, work func(context.Context) error) error {
	if c.archive == nil {
		return errNoArchive
	}
	return c.atQuorum(ctx, work)
}

// PutItem implements store.Archive.
func (c *Core) PutItem(ctx context.Context, item store.Item) error {
	return c.withArchive(ctx, func(ctx context.Context) error { return c.archive.PutItem(ctx, item) })
}

// AddItem implements store.Archive. It is repeated while its outcome is unknown, so a caller knows its
// own item only by a nonce in the data.
func (c *Core) AddItem(ctx context.Context, item store.Item) (held store.Item, err error) {
	err = c.withArchive(ctx, func(ctx context.Context) error {
		return c.retry(ctx, func() error {
			held, err = c.archive.AddItem(ctx, item)
			return err
		})
	})
	return held, err
}

// Items implements store.Archive. A store without the role has none.
func (c *Core) Items(ctx context.Context, group, before string, limit int) (items []store.Item, err error) {
	if c.archive == nil {
		return nil, nil
	}
	err = c.atQuorum(ctx, func(ctx context.Context) error {
		items, err = c.archive.Items(ctx, group, before, limit)
		return err
	})
	return items, err
}

// DeleteItems implements store.Archive.
func (c *Core) DeleteItems(ctx context.Context, group string) error {
	if c.archive == nil {
		return nil
	}
	return c.atQuorum(ctx, func(ctx context.Context) error { return c.archive.DeleteItems(ctx, group) })
}

// ItemsAt returns, in no set order, the items of groups that have none but one with this key.
func (c *Core) ItemsAt(ctx context.Context, groups []string, key string) (items []store.Item, err error) {
	if len(groups) == 0 {
		return nil, nil
	}
	err = c.withArchive(ctx, func(ctx context.Context) error {
		if picker, ok := role.Of[role.ItemPicker](c.roles); ok {
			items, err = picker.ItemsAt(ctx, groups, key)
			return err
		}
		for _, group := range groups {
			found, err := c.archive.Items(ctx, group, "", 1)
			if err != nil {
				return err
			}
			items = append(items, found...)
		}
		return nil
	})
	return items, err
}
