package core

import (
	"context"
	"time"

	"hopring/store"

	"hopring/edge/internal/core/journal"
)

// keyLag is how long a revoked key may go on working, as package auth has it.
const keyLag = 900 * time.Millisecond

// PutAPIKey implements store.APIKeys.
func (c *Core) PutAPIKey(ctx context.Context, key store.APIKey) error {
	return c.InLane(ctx, Records, func() error { return c.store.PutAPIKey(ctx, key) })
}

// GetAPIKey implements store.APIKeys.
func (c *Core) GetAPIKey(ctx context.Context, id string) (key store.APIKey, err error) {
	err = c.InLane(ctx, Records, func() error {
		key, err = readRevocable(ctx, c, id, func(ctx context.Context) (store.APIKey, error) { return c.store.GetAPIKey(ctx, id) })
		return err
	})
	return key, err
}

// readRevocable takes a region's own copy unless the id may have been revoked, which is the only way
// that its row changes. One that is cut off goes by the revocations that it has heard of (rule 24).
func readRevocable[Row any](ctx context.Context, c *Core, id string, read func(context.Context) (Row, error)) (Row, error) {
	if c.regions == nil {
		return read(ctx)
	}
	// The lag is taken first, as the sync that it describes has set its marks by then.
	if lag := c.Lag(); !c.mayBeRevoked(id) && (lag < keyLag || c.CutOff()) {
		return localFirst(ctx, c, read)
	}
	row, err := widely(ctx, c, read)
	if err != nil && c.CutOff() && !c.mayBeRevoked(id) {
		return localFirst(ctx, c, read) // the cut has only just begun
	}
	return row, err
}

// AnnounceRevocations journals the revoked keys that have no mark, for a reindex.
func (c *Core) AnnounceRevocations(ctx context.Context) error {
	if c.regions == nil {
		return nil
	}
	return c.ScanAPIKeys(ctx, func(key store.APIKey) error {
		if !key.Revoked || c.mayBeRevoked(key.ID) {
			return nil
		}
		return c.RevokeAPIKey(ctx, key.ID)
	})
}

// ScanAPIKeys implements store.APIKeys.
func (c *Core) ScanAPIKeys(ctx context.Context, visit func(store.APIKey) error) error {
	return scan(ctx, c.lanes[Scans], c.store.ScanAPIKeys, visit)
}

// RevokeAPIKey revokes a key in the store, and then tells every node.
func (c *Core) RevokeAPIKey(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	if err := c.InLane(ctx, Records, func() error { return c.store.RevokeAPIKey(ctx, id) }); err != nil {
		return err
	}
	return c.announceRevocation(ctx, id)
}

func (c *Core) announceRevocation(ctx context.Context, id string) error {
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
