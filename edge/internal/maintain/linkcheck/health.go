package linkcheck

import (
	"context"
	"sync/atomic"

	"hopring/edge/internal/core"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// Healths reads what the checker has found. Every node has one, whether or not it checks.
type Healths struct {
	core    *core.Core
	blocked func(store.Link) bool
	kept    atomic.Bool
}

// NewHealths is told whether this node checks links. Any other learns of one that does from Follow.
func NewHealths(c *core.Core, checks bool, blocked func(store.Link) bool) *Healths {
	h := &Healths{core: c, blocked: blocked}
	h.kept.Store(checks)
	return h
}

// Kept reports whether any node has ever checked links. Until then nothing is read. It is false for nil.
func (h *Healths) Kept() bool { return h != nil && h.kept.Load() }

// Follow looks once for the checker's lease, and then hears of it from the journal.
func (h *Healths) Follow() {
	h.core.OnDocument(func(doc store.Document) {
		if doc.Kind == leaseKind {
			h.kept.Store(true)
		}
	})
	h.core.InBackground(func(ctx context.Context) {
		tries := patience
		tries.Limit = 0
		_ = tries.Do(ctx, func() error { // ends with the node, or at a store that keeps no documents
			doc, err := h.core.ReadDocument(ctx, leaseKind, leaseName)
			if doc.Version > 0 {
				h.kept.Store(true)
			}
			return err
		})
	})
}

func (h *Healths) announce(ctx context.Context) error {
	doc, err := h.core.ReadDocument(ctx, leaseKind, leaseName)
	if err != nil {
		return err
	}
	return h.core.AnnounceDocument(ctx, doc)
}

// checks reports whether a link's destinations are to be requested. Behind a password, a click limit or
// a start they are a secret, and a request might use up one that works only once.
func (h *Healths) checks(link store.Link) bool {
	now := h.core.Now()
	closed := link.Deleted || link.Disabled || link.Expired(now) || h.core.Domains().IsRemoved([]byte(link.Namespace))
	secret := link.PasswordHash != "" || link.MaxClicks > 0 || link.StartsAt.After(now)
	return !closed && !secret && !feature.Lacks(link) && !h.blocked(link)
}

// Of returns the health of each link, or nil for one that has none.
func (h *Healths) Of(ctx context.Context, links ...store.Link) ([]*wire.Health, error) {
	healths := make([]*wire.Health, len(links))
	if !h.Kept() {
		return healths, nil
	}
	var groups []string
	places := map[string]int{}
	for i, link := range links {
		if group := recordGroup(link.Key); h.checks(link) {
			groups, places[group] = append(groups, group), i
		}
	}
	items, err := h.core.ItemsAt(ctx, groups, soleKey)
	for _, item := range items {
		i := places[item.Group]
		healths[i] = decode[record](item).health(links[i])
	}
	return healths, err
}
