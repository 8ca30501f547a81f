package maintain

import (
	"context"
	"time"

	"hopring/store"
)

// Reserved returns those of codes that lie in a generator's block, and writes nothing. It checks
// the filter's word against the claims, unless there are too many of them to read in a moment.
func Reserved(ctx context.Context, n Node, codes []string) (map[string]bool, error) {
	// The filter may lack a block that was claimed a moment ago (rule 1).
	if err := n.Sync(); err != nil {
		return nil, err
	}
	suspects := map[uint64][]string{}
	for _, code := range codes {
		if block, shaped := n.BlockOf(code); shaped && n.KnowsBlock(block) {
			suspects[block] = append(suspects[block], code)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}

	scanning, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	held := map[uint64]bool{}
	err := n.ScanBlocks(scanning, func(claim store.Claim) error {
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
