package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"hopring/edge/internal/cluster"
	"hopring/edge/internal/policy/rollout"
	"hopring/internal/fair"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// inUseTimeout keeps the ring's status prompt while the store is slow.
const inUseTimeout = 250 * time.Millisecond

// allowNew takes the features of a link that is about to be made to the gate. A first use is for
// good, so a link that will be refused as taken, or only tried, must not be one.
func (s *Server) allowNew(ctx context.Context, link store.Link, dryRun bool) error {
	if err := s.allowLock(ctx, store.Link{}, link); err != nil {
		return err
	}
	used := s.cfg.Features.UsedBy(link)
	if dryRun {
		return allow(ctx, used, s.gate.Check)
	}
	if link.Code != "" && slices.ContainsFunc(used, s.gate.Unused) {
		switch _, err := s.cfg.Core.Peek(ctx, link.Key); {
		case err == nil:
			return allow(ctx, used, s.gate.Check)
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	return allow(ctx, used, s.gate.Use)
}

// allowEdit takes the features that an edit adds to the gate. What a link has already may stay.
func (s *Server) allowEdit(ctx context.Context, prev, next store.Link) error {
	if err := s.allowLock(ctx, prev, next); err != nil {
		return err
	}
	had := s.cfg.Features.UsedBy(prev)
	return allow(ctx, slices.DeleteFunc(s.cfg.Features.UsedBy(next), func(f feature.Feature) bool { return had.Has(f.Name) }), s.gate.Use)
}

func allow(ctx context.Context, features feature.Catalog, pass func(context.Context, feature.Feature, bool) error) error {
	for _, f := range features {
		err := pass(ctx, f, fair.ClientOf(ctx).Admin)
		switch refusal, refused := errors.AsType[*rollout.Refusal](err); {
		case refused && refusal.NeedsAdmin:
			return wire.Problemf(http.StatusForbidden, "%v", err)
		case refused && refusal.Passing:
			return wire.Problemf(http.StatusServiceUnavailable, "%v", err)
		case refused:
			return wire.Problemf(http.StatusConflict, "%v", err)
		case err != nil:
			return err
		}
	}
	return nil
}

// describeFeatures covers those that a member has, and those in use that none has.
func (s *Server) describeFeatures(ctx context.Context, ring *cluster.Cluster) []wire.RingFeature {
	var inUse []store.Feature
	answered := false
	if s.cfg.Core.Current() {
		ctx, cancel := context.WithTimeout(ctx, inUseTimeout)
		defer cancel()
		found, err := s.cfg.Core.FeaturesInUse(ctx)
		inUse, answered = found, err == nil
	}
	names := ring.Features()
	for _, f := range inUse {
		names = append(names, f.Name)
	}
	slices.Sort(names)

	features := []wire.RingFeature{}
	for _, name := range slices.Compact(names) {
		f := wire.RingFeature{Name: name, HeldBackBy: append([]string{}, ring.Lacking(name)...)}
		f.Final = slices.Contains(inUse, store.Feature{Name: name, Final: true}) ||
			slices.ContainsFunc(s.cfg.Features, func(known feature.Feature) bool { return known.Name == name && known.Final })
		if answered {
			f.InUse = new(slices.ContainsFunc(inUse, func(used store.Feature) bool { return used.Name == name }))
		}
		// No request can be its first use, so it needs no warning.
		if name != feature.Regions.Name || len(f.HeldBackBy) > 0 || f.InUse != nil && *f.InUse {
			features = append(features, f)
		}
	}
	return features
}
