package core

import (
	"context"

	"hopring/internal/fair"
	"hopring/internal/linkkey"
	"hopring/internal/role"
)

// keyLister is the role of a store that can list links without reading each.
type keyLister interface {
	ListKeys(ctx context.Context, sel linkkey.Selection, visit func(flat []byte) error) error
}

// ListKeys visits the flat key of each selected link once, in no set order and in bounded memory. The
// key is valid only during the visit.
func (c *Core) ListKeys(ctx context.Context, sel linkkey.Selection, visit func(flat []byte) error) error {
	lister, ok := role.Of[keyLister](c.roles)
	if !ok {
		return c.listKeysByPage(ctx, sel, visit)
	}
	// The filter then knows of every edit that was acknowledged before this call.
	if err := c.Sync(); err != nil {
		return err
	}
	sel.Pristine = c.pristine
	return c.InLane(ctx, Lists, func() error { return lister.ListKeys(fair.InBulk(ctx, c.turns), sel, visit) })
}

// pristine reports whether the journal has a link's block and never the link itself, as it has each
// that was named or edited. An edit that fails is journalled too.
func (c *Core) pristine(flat []byte) bool {
	c.view.RLock()
	defer c.view.RUnlock()
	return c.view.complete && !c.view.filter.Has(flat) && c.view.mayHaveBlockOf(flat)
}

func (c *Core) listKeysByPage(ctx context.Context, sel linkkey.Selection, visit func(flat []byte) error) error {
	q := sel.List
	for q.Tag, q.Limit = sel.ListTags()[0], 1000; ; {
		links, next, err := c.List(ctx, q)
		for _, link := range links {
			if err == nil && sel.HasTags(link) {
				err = visit([]byte(linkkey.Flatten(link.Key)))
			}
		}
		if q.Cursor = next; err != nil || next == "" {
			return err
		}
	}
}
