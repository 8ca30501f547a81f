package rollup

import (
	"context"
	"errors"
	"slices"

	"hopring/store"
)

// Copy gives one store the statistics of another, from all its regions, in which nodes may be flushing and merging. It
// does nothing and returns false if the first has statistics already, as some would count twice.
func Copy(ctx context.Context, to, from store.Clicks) (copied bool, _ error) {
	source, target := &Rollups{store: from}, &Rollups{store: to}
	if held, err := target.allRuns(ctx); err != nil || len(held) > 0 {
		return false, err
	}
	// Each name maps to whether its copy is whole. Runs never change, so a whole one is kept for
	// the next round.
	written := map[string]bool{}
	var runs []run
	for rounds, err := 0, errRunGone; err != nil; rounds++ {
		if !errors.Is(err, errRunGone) || rounds == 10 {
			return false, err
		}
		runs, err = copyRuns(ctx, to, source, written)
	}

	for i := range runs {
		runs[i].Merge = ""
		delete(written, runs[i].Name)
		delete(written, dailyName(runs[i].Name))
	}
	return true, target.update(ctx, func(ix *index) bool {
		ix.Runs = append(slices.Clone(runs), ix.Runs...)
		for replaced := range written {
			ix.Trash[replaced] = 0
		}
		return len(runs) > 0
	})
}

func copyRuns(ctx context.Context, to store.Clicks, source *Rollups, written map[string]bool) ([]run, error) {
	runs, err := source.allRuns(ctx)
	if err != nil {
		return nil, err
	}
	// Small runs go first, because they are the next to be merged away.
	for _, r := range slices.SortedFunc(slices.Values(runs), func(a, b run) int { return a.Level - b.Level }) {
		names := []string{r.Name}
		if r.Daily {
			names = append(names, dailyName(r.Name))
		}
		for _, name := range names {
			if !written[name] {
				err := copyRun(ctx, to, r.in, name)
				if written[name] = err == nil; err != nil {
					return nil, err
				}
			}
		}
	}
	return runs, nil
}

func copyRun(ctx context.Context, to, from store.Clicks, name string) error {
	for c := newCursor(from, name, []byte{0}); c.from != nil; {
		if err := c.read(ctx); err != nil {
			return err
		}
		if c.gone {
			return errRunGone
		}
		if err := (&runWriter{chunks: c.chunks}).upload(ctx, to, name); err != nil {
			return err
		}
	}
	return nil
}
