package maintain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/codes"
	"hopring/store"
)

// ErrNotEmpty means that a store has links of its own, so its secret cannot change.
var ErrNotEmpty = errors.New("the store already has links")

// An Adopter moves another installation into a node's store.
type Adopter struct {
	Node Node

	adopted atomic.Pointer[[32]byte]
}

// CanAdopt returns what Adopt would, and writes nothing.
func (a *Adopter) CanAdopt(ctx context.Context, secret [32]byte) error {
	if a.Node.Secret() == secret {
		return nil
	}
	return a.Node.ScanLinks(ctx, func(store.Link) error { return ErrNotEmpty })
}

// Adopt gives an empty store the secret of another, so that links which move here stay generated.
// If it fails, it must be run again.
func (a *Adopter) Adopt(ctx context.Context, secret [32]byte) error {
	replacing := a.Node.Secret() != secret
	if done := a.adopted.Load(); done != nil && *done == secret && !replacing {
		return nil
	}
	if replacing {
		if err := a.CanAdopt(ctx, secret); err != nil {
			return err
		}
		if err := a.Node.ReplaceSecret(ctx, secret); err != nil {
			return err
		}
	}
	// Even if the secret is in force: whoever set it may have died before telling the others.
	if err := a.Node.Rekey(ctx); err != nil {
		return err
	}
	if replacing {
		// A link that was created meanwhile has a code under the old secret.
		if err := reindex(ctx, a.Node, func(int64, int64) {}); err != nil {
			return err
		}
	}
	a.adopted.Store(&secret)
	return nil
}

// AdoptBlocks takes over another store's claims, so that no code of theirs is generated again.
func (a *Adopter) AdoptBlocks(ctx context.Context, claims []store.Claim) error {
	var anyContested atomic.Bool
	for chunk := range slices.Chunk(claims, 512) {
		group, claiming := errgroup.WithContext(ctx)
		group.SetLimit(concurrency)
		var blocks []uint64
		for _, theirs := range chunk {
			if !theirs.Named {
				blocks = append(blocks, theirs.Block)
			}
			group.Go(func() error {
				if theirs.Block >= codes.Blocks {
					return fmt.Errorf("%w: there is no block %d", store.ErrRejected, theirs.Block)
				}
				_, contested, err := a.Node.AdoptBlock(claiming, theirs)
				if contested {
					anyContested.Store(true)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := a.Node.AnnounceBlocks(ctx, blocks...); err != nil {
			return err
		}
	}
	if anyContested.Load() {
		return a.Node.Rekey(ctx)
	}
	return nil
}
