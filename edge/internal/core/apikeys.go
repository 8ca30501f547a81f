package core

import (
	"context"

	"hopring/store"

	"hopring/edge/internal/core/journal"
)

// PutAPIKey implements store.APIKeys.
func (c *Core) PutAPIKey(ctx context.Context, key store.APIKey) error {
	return c.InLane(ctx, Records, func() error { return c.store.PutAPIKey(ctx, key) })
}

// GetAPIKey implements store.APIKeys.
func (c *Core) GetAPIKey(ctx context.Context, id string) (key store.APIKey, err error) {
	err = c.InLane(ctx, Records, func() error {
		key, err = c.store.GetAPIKey(ctx, id)
		return err
	})
	return key, err
}

// ScanAPIKeys implements store.APIKeys.
func (c *Core) ScanAPIKeys(ctx context.Context, visit func(store.APIKey) error) error {
	return scan(ctx, c.lanes[Scans], c.store.ScanAPIKeys, visit)
}

// RevokeAPIKey revokes a key in the store, and then tells every node.
func (c *Core) RevokeAPIKey(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := c.InLane(ctx, Records, func() error { return c.store.RevokeAPIKey(ctx, id) }); err != nil {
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
