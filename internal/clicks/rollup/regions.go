package rollup

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"hopring/internal/role"
	"hopring/store"
)

// regional is the role of a store in which each region has statistics of its own, so that one which
// is cut off goes on counting (rule 25).
type regional interface {
	// OtherClicks returns other regions' statistics, and those that no region maintains.
	OtherClicks(ctx context.Context) (theirs, orphans []store.Clicks, err error)
}

func (r *Rollups) others(ctx context.Context) (theirs, orphans []store.Clicks, err error) {
	s, ok := role.Of[regional](r.store)
	if !ok {
		return nil, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.OtherClicks(ctx)
}

// allRuns returns those that count, in every region.
func (r *Rollups) allRuns(ctx context.Context) ([]run, error) {
	theirs, orphans, err := r.others(ctx)
	if err != nil {
		return nil, err
	}
	stores := slices.Concat([]store.Clicks{r.store}, theirs, orphans)
	runs := make([][]run, len(stores))
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range stores {
		group.Go(func() error {
			ix, _, err := r.on(s).load(ctx)
			if err != nil {
				return err
			}
			for _, x := range ix.Runs {
				x.in, x.far = s, i > 0
				runs[i] = append(runs[i], x)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(runs...), nil
}

// maintainOrphans keeps the retention for clicks whose region is gone.
func (r *Rollups) maintainOrphans(ctx context.Context) error {
	_, orphans, err := r.others(ctx)
	for _, s := range orphans {
		err = errors.Join(err, r.on(s).maintain(ctx))
	}
	return err
}
