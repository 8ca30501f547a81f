// Package rollout holds a feature back until every member of the ring has it, and records its first use.
package rollout

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"hopring/internal/feature"
	"hopring/internal/region"
	"hopring/store"
)

// Ring is a node's view of its members.
type Ring interface {
	Joined() bool
	// Lacking names the members without a feature.
	Lacking(feature string) []string
}

// A Refusal says why a feature may not be used now, and what to do.
type Refusal struct {
	// NeedsAdmin is set if an admin would not have been refused.
	NeedsAdmin bool
	// Passing is set if it ends by itself.
	Passing bool
	text    string
}

func (r *Refusal) Error() string { return r.text }

// A Gate stands before every use of a feature. Its fields are set before the first.
type Gate struct {
	// Ring is nil for a node that has none.
	Ring  Ring
	Store store.Features
	Log   *slog.Logger

	recorded sync.Map // by name
}

// Unused reports whether this node has yet to use a feature.
func (g *Gate) Unused(f feature.Feature) bool {
	_, recorded := g.recorded.Load(f.Name)
	return !recorded
}

// Check returns what Use would, and writes nothing. An error other than a *Refusal is the store's.
func (g *Gate) Check(ctx context.Context, f feature.Feature, admin bool) error {
	// The ring is asked every time, as a member may have been rolled back since the first use.
	if err := g.checkRing(f.Name); err != nil {
		return err
	}
	if !g.Unused(f) || admin || !f.Final {
		return nil
	}
	if inUse, err := g.inUse(ctx, f); err != nil || inUse {
		return err
	}
	return &Refusal{NeedsAdmin: true, text: fmt.Sprintf("an admin must be the first to use the feature %s, as releases without it can then no longer open the store", f.Name)}
}

// inUse asks other regions only if this one has not heard of a use, as none is ever undone.
func (g *Gate) inUse(ctx context.Context, f feature.Feature) (bool, error) {
	for _, reach := range []region.Reach{region.Local, region.Majority} {
		if all, err := g.Store.FeaturesInUse(region.Within(ctx, reach)); err != nil || slices.Contains(all, stored(f)) {
			return err == nil, err
		}
	}
	return false, nil
}

func (g *Gate) checkRing(name string) error {
	if g.Ring == nil {
		return nil
	}
	if !g.Ring.Joined() {
		return &Refusal{Passing: true, text: fmt.Sprintf("the feature %s is held back until this node has joined its ring; try again", name)}
	}
	if lacking := g.Ring.Lacking(name); len(lacking) > 0 {
		return &Refusal{text: fmt.Sprintf("the feature %s is held back by %s; upgrade every node, and forget any that is dead for good",
			name, strings.Join(lacking, ", "))}
	}
	return nil
}

// Use returns nil if the caller may go on to store something that needs the feature.
func (g *Gate) Use(ctx context.Context, f feature.Feature, admin bool) error {
	if err := g.Check(ctx, f, admin); err != nil {
		return err
	}
	if !g.Unused(f) {
		return nil
	}
	if f.Final {
		// Every start of a node leads here once, and only the very first use is news.
		if inUse, _ := g.inUse(ctx, f); !inUse {
			g.Log.Warn("locking the store against releases that lack a feature", "feature", f.Name)
		}
	}
	// Even if the store has it: whoever wrote it may have died before setting the lock.
	if err := g.Store.UseFeature(ctx, stored(f)); err != nil {
		return err
	}
	g.recorded.Store(f.Name, true)
	// A member that joined meanwhile opened the store before the lock was there.
	return g.checkRing(f.Name)
}

func stored(f feature.Feature) store.Feature { return store.Feature{Name: f.Name, Final: f.Final} }
