package store

import "context"

// Features is the optional role that records which features an installation has used, always at
// quorum. A feature that a store cannot record cannot be used.
type Features interface {
	// UseFeature records a feature for good, and may be repeated.
	UseFeature(ctx context.Context, feature Feature) error
	// FeaturesInUse returns them by name, those of later releases too.
	FeaturesInUse(ctx context.Context) ([]Feature, error)
}

// A Feature is something that not every release can do.
type Feature struct {
	Name string
	// Final is set if a release without the feature would give wrong answers. Once it is in use,
	// such a release refuses the store.
	Final bool
}
