package core

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/journal"
	"hopring/internal/retry"
	"hopring/store"
)

// bulkConcurrency leaves most of the store to the requests being served.
const bulkConcurrency = 32

// Reindex makes rows that came from outside known: it claims their blocks where nobody holds them,
// and journals what the filter lacks. It calls progress from one goroutine, as it goes and at the end.
func (c *Core) Reindex(ctx context.Context, progress func(scanned, added int64)) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(bulkConcurrency)
	var scanned int64
	var added atomic.Int64
	blocks := indexedBlocks{}
	err := c.store.ScanLinks(working, func(link store.Link) error {
		if scanned++; scanned%1024 == 0 {
			progress(scanned, added.Load())
		}
		generated, err := c.indexBlock(working, link.Code, blocks, &added)
		if err != nil || generated || !c.codeIsMissing(link.Key) {
			return err
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(working, writeTimeout)
			defer cancel()
			// The scan may read below quorum, and only a quorum's word is journalled (rule 9).
			_, err := c.settle(ctx, link.Key)
			added.Add(1)
			return err
		})
		return working.Err()
	})
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	progress(scanned, added.Load())
	return err
}

// indexedBlocks says of each block that a reindex has met whether it holds generated links.
type indexedBlocks map[uint64]bool

// maxIndexedBlocks bounds that map. Meeting a block again costs one more claim.
const maxIndexedBlocks = 1 << 23

func (c *Core) indexBlock(ctx context.Context, code string, met indexedBlocks, added *atomic.Int64) (generated bool, err error) {
	block, shaped := c.view.blockOf(code)
	if generated, known := met[block]; known || !shaped {
		return generated && shaped, nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	holder, err := c.claim(ctx, store.Claim{Block: block, Nonce: adoptedNonce})
	if err != nil {
		return false, err
	}
	if len(met) == maxIndexedBlocks {
		clear(met)
	}
	met[block] = !holder.Named

	c.view.RLock()
	missing := !c.view.filter.Has(blockItem(block))
	c.view.RUnlock()
	if holder.Named || !missing {
		return !holder.Named, nil
	}
	added.Add(1)
	return true, c.journal(ctx, journal.Entry{Type: journal.Block, Number: block})
}

// codeIsMissing can trust a false positive: every node builds the same filter from the same journal.
func (c *Core) codeIsMissing(key store.Key) bool {
	c.view.RLock()
	defer c.view.RUnlock()
	return !c.view.filter.Has([]byte(flatten(key)))
}

// Repair runs Reindex without a node. First it closes any gaps in the journal with empty rows,
// which is safe only because the reindex then journals whatever the lost rows held.
func Repair(ctx context.Context, cfg Config, progress func(scanned, added int64)) error {
	c, err := New(cfg)
	if err != nil {
		return err
	}
	defer c.Close()
	for failures := 0; ; {
		err := c.syncs.Once(ctx)
		if err == nil {
			break
		}
		if gap := (*journal.GapError)(nil); errors.As(err, &gap) {
			filling, cancel := context.WithTimeout(ctx, writeTimeout)
			_, err = c.store.Append(filling, store.JournalRow{Seq: gap.Seq, Nonce: retry.NewNonce(), Data: journal.EncodeRow()})
			cancel()
		}
		if err != nil {
			if failures++; failures == 10 {
				return fmt.Errorf("replaying the journal: %w", err)
			}
		}
	}
	c.running.Go(func() { c.syncs.Run(c.life, c.syncReporter()) })
	c.running.Go(func() { c.appender.Run(c.life) })
	return c.Reindex(ctx, progress)
}
