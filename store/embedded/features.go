package embedded

import (
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

// name
var featuresBucket = bucket{name: "features"}

func parseFeature(r row) (store.Feature, error) {
	f := store.Feature{Name: string(r.key)}
	_, err := decode(r.value, &f.Final)
	return f, err
}

// UseFeature implements store.Features.
func (s *Store) UseFeature(ctx context.Context, f store.Feature) error {
	return s.update(ctx, func(tx *bolt.Tx) error {
		if !f.Final {
			_, _, err := featuresBucket.putIfAbsent(tx, []byte(f.Name), encode(&f.Final))
			return err
		}
		return errors.Join(
			featuresBucket.put(tx, []byte(f.Name), encode(&f.Final)),
			metaBucket.put(tx, formatKey, encode(new(uint64(lockedFormat)))))
	})
}

// FeaturesInUse implements store.Features.
func (s *Store) FeaturesInUse(ctx context.Context) (inUse []store.Feature, err error) {
	err = scan(ctx, s, featuresBucket, parseFeature, func(f store.Feature) error {
		inUse = append(inUse, f)
		return nil
	})
	return inUse, err
}
