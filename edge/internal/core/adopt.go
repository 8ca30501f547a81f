package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/journal"
	"hopring/internal/retry"
	"hopring/store"
)

// adoptedNonce marks the claim on a block that came from outside, and that no generator here uses.
const adoptedNonce store.Nonce = 1

// ErrNotEmpty means that a store has links of its own, so its secret cannot change.
var ErrNotEmpty = errors.New("the store already has links")

// Adopt gives an empty store the secret of another, so that links which move here stay generated.
// If it fails, it must be run again.
func (c *Core) Adopt(ctx context.Context, secret [32]byte) error {
	if done := c.adopted.Load(); done != nil && *done == secret && c.Secret() == secret {
		return nil
	}
	replacing := c.Secret() != secret
	if replacing {
		if err := c.replaceSecret(ctx, secret); err != nil {
			return err
		}
	}
	// Even if the secret is in force: whoever set it may have died before telling the others.
	if err := c.rekey(ctx); err != nil {
		return err
	}
	if replacing {
		// A link that was created meanwhile has a code under the old secret.
		if err := c.Reindex(ctx, func(int64, int64) {}); err != nil {
			return err
		}
	}
	c.adopted.Store(&secret)
	return nil
}

func (c *Core) replaceSecret(ctx context.Context, secret [32]byte) error {
	if err := c.store.ScanLinks(ctx, func(store.Link) error { return ErrNotEmpty }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	prev, now := c.Secret(), [32]byte{}
	err := retry.Do(ctx, func() (err error) {
		now, err = c.store.ReplaceSecret(ctx, prev, secret)
		return err
	})
	if err == nil && now != secret {
		return errors.New("another installation is being moved into this store")
	}
	return err
}

// rekey makes every node abandon its blocks, and waits as long as that may take.
func (c *Core) rekey(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout+maxLag)
	defer cancel()
	if err := c.journal(ctx, journal.Entry{Type: journal.Rekey}); err != nil {
		return err
	}
	select {
	case <-time.After(maxLag):
	case <-ctx.Done():
		return ctx.Err()
	}
	return c.syncs.Wait()
}

// AdoptBlocks takes over another store's claims, so that no code of theirs is generated again.
func (c *Core) AdoptBlocks(ctx context.Context, claims []store.Claim) error {
	var contested atomic.Bool
	for chunk := range slices.Chunk(claims, 512) {
		group, claiming := errgroup.WithContext(ctx)
		group.SetLimit(bulkConcurrency)
		var entries []journal.Entry
		for _, theirs := range chunk {
			if !theirs.Named {
				entries = append(entries, journal.Entry{Type: journal.Block, Number: theirs.Block})
			}
			group.Go(func() error {
				if theirs.Block >= codes.Blocks {
					return fmt.Errorf("%w: there is no block %d", store.ErrRejected, theirs.Block)
				}
				ctx, cancel := context.WithTimeout(claiming, writeTimeout)
				defer cancel()
				holder, err := c.claim(ctx, store.Claim{Block: theirs.Block, Named: theirs.Named, Nonce: adoptedNonce})
				if err == nil && !holder.Named && holder.Nonce != adoptedNonce {
					contested.Store(true)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := c.journalInTime(ctx, entries...); err != nil {
			return err
		}
	}
	if contested.Load() {
		return c.rekey(ctx)
	}
	return nil
}

func (c *Core) journalInTime(ctx context.Context, entries ...journal.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return c.journal(ctx, entries...)
}
