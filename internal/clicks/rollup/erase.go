package rollup

import (
	"context"
	"errors"
	"slices"
	"strings"

	"hopring/store"
)

// An erasure rewrites each run that has cells of its links, as a merge of that one run. So it needs
// nothing in the index that the first release would drop, and whatever a crash leaves is a dead merge.
type erasure struct {
	links linkSet
	// clean names the runs that have none of their cells. A run never changes.
	clean map[string]bool
}

func newErasure(links linkSet) *erasure { return &erasure{links: links, clean: map[string]bool{}} }

// look reports whether a run has cells of the links, or was deleted before it could tell.
func (e *erasure) look(ctx context.Context, in store.Clicks, name string) (dirty, gone bool, _ error) {
	if e.clean[name] {
		return false, false, nil
	}
	c := newCursor(in, name, []byte{0})
	for rest := e.links; len(rest) > 0; {
		if err := c.seek(ctx, rest[0]); err != nil {
			return false, false, err
		}
		if c.key == nil {
			break
		}
		if rest, dirty = rest.from(c.key); dirty {
			return true, false, nil
		}
	}
	e.clean[name] = true
	return false, c.gone, nil
}

// survey returns the runs of one index that have cells of the links: those in force, and those in its
// trash. If unsure is set, a merge has meanwhile put cells where it did not look.
func (e *erasure) survey(ctx context.Context, r *Rollups) (runs, trash []string, unsure bool, _ error) {
	ix, _, err := r.load(ctx)
	if err != nil {
		return nil, nil, false, err
	}
	for _, x := range ix.Runs {
		dirty, gone, err := e.look(ctx, r.store, x.Name)
		if err != nil {
			return nil, nil, false, err
		}
		if unsure = unsure || gone; dirty {
			runs = append(runs, x.Name)
		}
	}
	for name := range ix.Trash {
		if strings.HasPrefix(name, orderPrefix) {
			continue
		}
		if dirty, _, err := e.look(ctx, r.store, name); err != nil {
			return nil, nil, false, err
		} else if dirty {
			trash = append(trash, name)
		}
	}
	return runs, trash, unsure, nil
}

// purge works on one index until it has no cells of the links, or they are all in others' merges.
func (e *erasure) purge(ctx context.Context, r *Rollups) (done bool, _ error) {
	for {
		runs, trash, unsure, err := e.survey(ctx, r)
		if err != nil {
			return false, err
		}
		moved := unsure
		for _, name := range runs {
			replaced, err := e.replace(ctx, r, name)
			if err != nil {
				return false, err
			}
			moved = moved || replaced
		}
		if moved {
			continue
		}
		// This cuts the grace short, so a query may have to start again. By coming last it does so once.
		for _, name := range trash {
			ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
			err = errors.Join(err, r.store.DeleteClickRun(ctx, name))
			cancel()
		}
		return len(runs) == 0 && err == nil, err
	}
}

// replace reports false for a run that is being merged.
func (e *erasure) replace(ctx context.Context, r *Rollups, name string) (bool, error) {
	var inputs []run
	var free bool
	output := newName()
	err := r.update(ctx, func(ix *index) bool {
		expired := r.expire(ix)
		at := slices.IndexFunc(ix.Runs, func(x run) bool { return x.Name == name })
		if inputs, free = nil, at < 0 || !ix.merging(ix.Runs[at]); free && at >= 0 {
			inputs = r.reserve(ix, output, []int{at})
		}
		return expired || len(inputs) > 0
	})
	if err != nil || len(inputs) == 0 {
		return free, err
	}
	return true, r.merge(ctx, inputs, run{Name: output, Level: inputs[0].Level, Daily: inputs[0].Daily}, e.links)
}
