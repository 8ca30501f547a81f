package maintain

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/core/journal"
	"hopring/store"
)

// Repair reindexes the store of a node that has not been started. First it closes any gaps in the
// journal with empty rows, which is safe only because the reindex then journals whatever the lost
// rows held. It calls progress from one goroutine, as it goes and at the end.
func Repair(ctx context.Context, n Node, progress func(scanned, added int64)) error {
	if err := replay(ctx, n); err != nil {
		return err
	}
	n.Follow()
	if err := announceDocuments(ctx, n); err != nil {
		return err
	}
	if err := n.AnnounceRevocations(ctx); err != nil {
		return err
	}
	return reindex(ctx, n, progress)
}

// announceDocuments makes every node read the domains and certificates again, if there are any.
func announceDocuments(ctx context.Context, n Node) error {
	errFound := errors.New("found")
	err := n.ScanDocuments(ctx, "", func(store.Document) error { return errFound })
	if errors.Is(err, errFound) {
		return n.AnnounceDocument(ctx, store.Document{})
	}
	return err
}

func replay(ctx context.Context, n Node) error {
	for failures := 0; ; {
		err := n.Replay(ctx)
		if err == nil {
			return nil
		}
		if gap, ok := errors.AsType[*journal.GapError](err); ok {
			err = n.FillGap(ctx, gap.Seq)
		}
		if err != nil {
			if failures++; failures == 10 {
				return fmt.Errorf("replaying the journal: %w", err)
			}
		}
	}
}

// reindex makes rows that came from outside known: it claims their blocks where nobody holds them,
// and journals what the filter lacks.
func reindex(ctx context.Context, n Node, progress func(scanned, added int64)) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	var scanned int64
	x := indexer{Node: n, met: map[uint64]bool{}}

	err := n.ScanLinks(working, func(link store.Link) error {
		if scanned++; scanned%1024 == 0 {
			progress(scanned, x.added.Load())
		}
		// A false positive can be trusted: every node builds the same filter from the same journal.
		generated, err := x.indexBlock(working, link.Code)
		if err != nil || (generated || n.KnowsCode(link.Key)) && n.KnowsEdit(link) {
			return err
		}
		group.Go(func() error {
			// The scan may read below quorum, and only a quorum's word is journalled (rule 9).
			defer x.added.Add(1)
			return n.AnnounceLink(working, link.Key)
		})
		return working.Err()
	})
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	progress(scanned, x.added.Load())
	return err
}

// maxMet bounds an indexer's memory. Meeting a block again costs one more claim.
const maxMet = 1 << 23

type indexer struct {
	Node
	// met says of each block so far whether it holds generated links.
	met   map[uint64]bool
	added atomic.Int64
}

func (x *indexer) indexBlock(ctx context.Context, code string) (generated bool, err error) {
	block, shaped := x.BlockOf(code)
	if generated, known := x.met[block]; known || !shaped {
		return generated && shaped, nil
	}
	if generated, _, err = x.AdoptBlock(ctx, store.Claim{Block: block}); err != nil {
		return false, err
	}
	if len(x.met) == maxMet {
		clear(x.met)
	}
	if x.met[block] = generated; !generated || x.KnowsBlock(block) {
		return generated, nil
	}
	x.added.Add(1)
	return true, x.AnnounceBlocks(ctx, block)
}
