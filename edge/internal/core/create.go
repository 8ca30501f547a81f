package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"hopring/edge/internal/core/codes"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// writeTimeout covers a write's retries and its journal entry.
	writeTimeout = 5 * time.Second
	// maxSearched bounds the added domains on which SpentElsewhere looks for a code.
	maxSearched = 16
)

// ErrReserved means that a code lies in a block which a generator holds.
var ErrReserved = errors.New("the code is reserved for generated links")

// A TakenError holds the link that already has a code.
type TakenError struct{ Link store.Link }

func (e *TakenError) Error() string { return "the code is taken" }

func (c *Core) timestamp() time.Time { return c.now().UTC().Truncate(time.Millisecond) }

// born fills in what every new row has.
func (c *Core) born(link store.Link, version int64) store.Link {
	link.Version, link.CreateNonce, link.EditNonce, link.UpdatedAt = version, retry.NewNonce(), 0, c.timestamp()
	if link.CreatedAt.IsZero() {
		link.CreatedAt = link.UpdatedAt
	}
	link.CreatedAt = link.CreatedAt.UTC().Truncate(time.Millisecond)
	link.ExpiresAt = link.ExpiresAt.UTC().Truncate(time.Millisecond)
	return link
}

// Generate stores a link under a new code, with one plain write in its own region. If that fails, the code is
// abandoned (rule 12).
func (c *Core) Generate(ctx context.Context, link store.Link) (store.Link, error) {
	return c.generate(ctx, c.writtenThrough(func(ctx context.Context) (store.Link, error) { return c.put(ctx, link) }))
}

func (c *Core) put(ctx context.Context, link store.Link) (_ store.Link, err error) {
	if link.Code, err = c.pool.Take(ctx); err != nil {
		return link, err
	}
	link = c.born(link, 1)
	return link, c.store.Put(ctx, link)
}

// claimBlocks claims up to n random blocks and journals them (rule 2). It abandons a block whose
// outcome is unknown (rule 12).
func (c *Core) claimBlocks(ctx context.Context, n int) ([]uint64, error) {
	if c.CutOff() {
		return nil, ErrCutOff
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	// One claim that hangs must leave time to journal the others.
	claiming, cancel := context.WithTimeout(ctx, c.writeTimeout()/2)
	defer cancel()
	claims, failures := make([]store.Claim, n), make([]error, n)
	var wg sync.WaitGroup
	for i := range claims {
		claims[i] = store.Claim{Block: c.pickBlock(), Nonce: retry.NewNonce()}
		wg.Go(func() {
			holder, err := c.store.ClaimBlock(claiming, claims[i])
			if failures[i] = err; err == nil && holder != claims[i] {
				failures[i] = errors.New("it is taken")
			}
		})
	}
	wg.Wait()
	var blocks []uint64
	for i, claim := range claims {
		if failures[i] == nil {
			blocks = append(blocks, claim.Block)
		}
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("claiming a block: %w", failures[0])
	}
	if err := c.AnnounceBlocks(ctx, blocks...); err != nil {
		return nil, err
	}
	return blocks, nil
}

func randomBlock() uint64 { return rand.Uint64N(codes.Blocks) }

// claim retries a claim until it is known who holds the block.
func (c *Core) claim(ctx context.Context, claim store.Claim) (holder store.Claim, err error) {
	err = c.retry(ctx, func() error {
		holder, err = c.store.ClaimBlock(ctx, claim)
		return err
	})
	return holder, err
}

// CreateNamed stores a link under the code that it has. It fails with a *TakenError or
// ErrReserved if the code is not free.
func (c *Core) CreateNamed(ctx context.Context, link store.Link) (store.Link, error) {
	return c.write(ctx, c.writtenThrough(func(ctx context.Context) (store.Link, error) {
		return c.insert(ctx, c.born(link, 1), false)
	}))
}

// ImportNamed is CreateNamed for an old link, which is not about to be visited.
func (c *Core) ImportNamed(ctx context.Context, link store.Link) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (store.Link, error) {
		return c.insert(ctx, c.born(link, 1), false)
	})
}

// Restore is ImportNamed for a link that moves here from another store. It keeps its version, and
// may lie in a block that was adopted.
func (c *Core) Restore(ctx context.Context, link store.Link) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (store.Link, error) {
		return c.insert(ctx, c.born(link, max(link.Version, 1)), true)
	})
}

func (c *Core) insert(ctx context.Context, link store.Link, moved bool) (store.Link, error) {
	// Generators insert without looking, so they must be kept from this code's block (rule 11).
	block, shaped := c.view.blockOf(link.Code)
	generated := false
	if shaped {
		holder, err := c.claim(ctx, store.Claim{Block: block, Named: true, Nonce: retry.NewNonce()})
		if err != nil {
			return link, err
		}
		if generated = !holder.Named; generated && (!moved || holder.Nonce != adoptedNonce) {
			if spent, err := c.SpentElsewhere(ctx, link.Key); err != nil {
				return link, err
			} else if !spent {
				return link, c.refuseReserved(ctx, link.Key)
			}
		}
	}

	row, err := c.insertRow(ctx, link)
	if err != nil {
		return link, err
	}
	// Perhaps from a try whose answer was lost (rule 12), and then perhaps edited since (rule 28).
	ours := row.CreateNonce == link.CreateNonce
	if ours && generated && row.Version == link.Version {
		// It stays a generated link, which takes no room of its own in the filter.
		return row, c.AnnounceBlocks(ctx, block)
	}
	if err := c.announce(ctx, row); err != nil || ours {
		return row, err
	}
	return link, &TakenError{row}
}

// insertRow returns the row that has the link's key once a conditional insert is settled.
func (c *Core) insertRow(ctx context.Context, link store.Link) (store.Link, error) {
	if err := c.intend(ctx, store.Link{}, link); err != nil {
		return link, err
	}
	var outcome store.Outcome
	err := c.retry(ctx, func() (err error) {
		outcome, err = c.store.Insert(ctx, link)
		return err
	})
	row := link
	if err == nil && !outcome.Applied {
		row, err = c.confirm(ctx, link.Key, 1)
	}
	if err != nil {
		c.settleLater(link.Key)
	}
	return row, err
}

// SpentElsewhere reports whether another domain has a link with a code from a generator's block. No
// generator will use that code again, so it may be named on this domain too (rule 11).
func (c *Core) SpentElsewhere(ctx context.Context, key store.Key) (bool, error) {
	known := c.Domains()
	for d := range known.All() {
		if d.Namespace != key.Namespace {
			if _, err := c.readQuorum(ctx, store.Key{Namespace: d.Namespace, Code: key.Code}); !errors.Is(err, store.ErrNotFound) {
				return err == nil, err
			}
		}
		if known.Added() > maxSearched {
			break // after the default domain
		}
	}
	return false, nil
}

func (c *Core) refuseReserved(ctx context.Context, key store.Key) error {
	row, err := c.settle(ctx, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return ErrReserved
	case err != nil:
		return err
	}
	return &TakenError{row}
}
