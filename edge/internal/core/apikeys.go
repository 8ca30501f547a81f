package core

import (
	"context"

	"hopring/edge/internal/core/journal"
)

// RevokeAPIKey revokes a key in the store, and then tells every node.
func (c *Core) RevokeAPIKey(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := c.store.RevokeAPIKey(ctx, id); err != nil {
		return err
	}
	c.forgetAPIKey(id)
	return c.journal(ctx, journal.Entry{Type: journal.Revocation, Text: id})
}

// OnKeyRevoked sets what to call when the journal shows a revocation. An empty id stands for every
// key. It must not wait.
func (c *Core) OnKeyRevoked(forget func(id string)) { c.revoked.Store(&forget) }

func (c *Core) forgetAPIKey(id string) {
	if forget := c.revoked.Load(); forget != nil {
		(*forget)(id)
	}
}
