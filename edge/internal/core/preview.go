package core

import (
	"context"
	"time"

	"hopring/store"
)

// CanAdopt returns what Adopt would, and writes nothing.
func (c *Core) CanAdopt(ctx context.Context, secret [32]byte) error {
	if c.Secret() == secret {
		return nil
	}
	return c.store.ScanLinks(ctx, func(store.Link) error { return ErrNotEmpty })
}

// Reserved returns those of codes that lie in a generator's block, and writes nothing. It checks
// the filter's word against the claims, unless there are too many of them to read in a moment.
func (c *Core) Reserved(ctx context.Context, codes []string) (map[string]bool, error) {
	// The filter may lack a block that was claimed a moment ago (rule 1).
	if err := c.syncs.Wait(); err != nil {
		return nil, err
	}
	suspects := map[uint64][]string{}
	c.view.RLock()
	for _, code := range codes {
		if block, shaped := c.view.permutation.Block([]byte(code)); shaped && c.view.filter.Has(blockItem(block)) {
			suspects[block] = append(suspects[block], code)
		}
	}
	c.view.RUnlock()
	if len(suspects) == 0 {
		return nil, nil
	}

	scanning, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	held := map[uint64]bool{}
	err := c.store.ScanBlocks(scanning, func(claim store.Claim) error {
		if suspects[claim.Block] != nil {
			held[claim.Block] = !claim.Named
		}
		return nil
	})
	if err != nil && scanning.Err() == nil {
		return nil, err
	}
	reserved := map[string]bool{}
	for block, codes := range suspects {
		generator, met := held[block]
		for _, code := range codes {
			reserved[code] = generator || !met && err != nil
		}
	}
	return reserved, nil
}
