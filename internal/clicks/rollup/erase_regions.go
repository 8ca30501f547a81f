package rollup

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/retry"
	"hopring/store"
)

// Only a region may change its own index (rule 25), so an erasure leaves the others an order: a run
// with one empty cell for each link. It is in the trash from the start, and so outlives no crash for long.
const (
	orderPrefix = "erase-"
	ordersEvery = 30 * time.Second
)

func (r *Rollups) order(ctx context.Context, links linkSet) (name string, _ error) {
	name = orderPrefix + newName()
	err := r.update(ctx, func(ix *index) bool {
		ix.Trash[name] = r.now().Add(jobTime).Unix()
		return true
	})
	if err != nil {
		return "", err
	}
	w := newRunWriter(clicks.Yield)
	for _, link := range links {
		w.add(append(bytes.Clone(link), 0, 0, 0, 0), appendTotals(nil, 0, 0))
	}
	w.cut(endKey)
	return name, w.upload(ctx, r.store, name)
}

func (r *Rollups) withdraw(ctx context.Context, order string) error {
	if order == "" {
		return nil
	}
	return r.update(ctx, func(ix *index) bool {
		ix.Trash[order] = 0
		return true
	})
}

// FollowOrders erases in this region what other regions ask for, until stop.
func (r *Rollups) FollowOrders() (stop func()) {
	return inBackground(func(ctx context.Context) {
		var known map[string]*erasure
		for retry.Sleep(ctx, ordersEvery) {
			var err error
			// With no order in sight, a failure is a cut between regions, which has its own warnings.
			if known, err = r.follow(ctx, known); err != nil && len(known) > 0 && ctx.Err() == nil {
				r.log.Warn("cannot erase clicks for another region, and will try again", "error", err)
			}
		}
	})
}

// follow returns the orders in force, for the next call to go on with.
func (r *Rollups) follow(ctx context.Context, known map[string]*erasure) (map[string]*erasure, error) {
	theirs, _, err := r.others(ctx)
	current := map[string]*erasure{}
	for _, s := range theirs {
		ix, _, failure := r.on(s).load(ctx)
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		for name, due := range ix.Trash {
			if !strings.HasPrefix(name, orderPrefix) || due == 0 {
				continue
			}
			e, failure := known[name], error(nil)
			if e == nil {
				e, failure = readOrder(ctx, s, name)
			}
			if e != nil {
				current[name] = e
				_, failure = e.purge(ctx, r)
			}
			err = errors.Join(err, failure)
		}
	}
	return current, err
}

// readOrder returns nil for one that is not whole yet.
func readOrder(ctx context.Context, in store.Clicks, name string) (*erasure, error) {
	var links linkSet
	c := newCursor(in, name, []byte{0})
	err := interleave(ctx, []*cursor{c}, func(key, _ []byte) error {
		links = append(links, bytes.Clone(linkPart(key)))
		return nil
	})
	if err != nil || c.gone {
		return nil, err
	}
	return newErasure(links), nil
}
