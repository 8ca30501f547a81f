package core

import (
	"context"
	"fmt"

	"hopring/store"
)

// UseFeature implements store.Features.
func (c *Core) UseFeature(ctx context.Context, f store.Feature) error {
	s, ok := c.roles.(store.Features)
	if !ok {
		return fmt.Errorf("%w: it cannot record that %s is in use", store.ErrRejected, f.Name)
	}
	return c.InLane(ctx, Records, func() error { return s.UseFeature(ctx, f) })
}

// FeaturesInUse implements store.Features.
func (c *Core) FeaturesInUse(ctx context.Context) (inUse []store.Feature, err error) {
	if s, ok := c.roles.(store.Features); ok {
		err = c.InLane(ctx, Records, func() error {
			inUse, err = s.FeaturesInUse(ctx)
			return err
		})
	}
	return inUse, err
}
