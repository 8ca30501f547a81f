package cassandra

import (
	"context"
	"fmt"
	"slices"

	"github.com/gocql/gocql"

	"hopring/internal/feature"
	"hopring/internal/region"
	"hopring/store"
)

// lockedSchema is the version of a keyspace that has a final feature in use. The first release
// refuses it, and later ones look at the features.
const lockedSchema = 2

// UseFeature implements store.Features. The feature goes first, so that a lock always has its cause.
func (s *Store) UseFeature(ctx context.Context, f store.Feature) error {
	// Each node does this at its first use, which must not wait for other regions. The lock is set
	// already, by the mode itself.
	if s.regional.Load() && s.hasLocally(ctx, f) {
		return nil
	}
	if !f.Final {
		return s.write(ctx, cql(`INSERT INTO features (component, name) VALUES (?, ?)`, component, f.Name))
	}
	if err := s.write(ctx, cql(`INSERT INTO features (component, name, final) VALUES (?, ?, true)`, component, f.Name)); err != nil {
		return err
	}
	return s.recordVersion(ctx, component, lockedSchema)
}

func (s *Store) hasLocally(ctx context.Context, f store.Feature) bool {
	inUse, _ := s.FeaturesInUse(region.Within(ctx, region.Local)) // the write that follows reports an outage
	return f.Name != feature.Regions.Name && slices.Contains(inUse, f)
}

// FeaturesInUse implements store.Features.
func (s *Store) FeaturesInUse(ctx context.Context) ([]store.Feature, error) {
	return readAll(ctx, s, gocql.Quorum, cql(`SELECT name, final FROM features WHERE component = ?`, component),
		func(iter *gocql.Iter) (f store.Feature, ok bool) {
			ok = iter.Scan(&f.Name, &f.Final)
			return f, ok
		})
}

// checkLock refuses a keyspace, with its version and tables, that this release would get wrong.
func (s *Store) checkLock(ctx context.Context, keyspace string, version int, tables map[string]string) (err error) {
	if version < lockedSchema {
		return nil
	}
	var inUse []store.Feature
	if version == lockedSchema && tables["features"] != "" {
		if inUse, err = s.FeaturesInUse(ctx); err != nil {
			return err
		}
	}
	if err := feature.Known.Unlocks(inUse); err != nil {
		return fmt.Errorf("keyspace %s has schema %d: %w", keyspace, version, err)
	}
	return nil
}
