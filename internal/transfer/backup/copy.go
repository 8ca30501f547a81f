package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"hopring/internal/feature"
	"hopring/internal/role"

	"hopring/internal/retry"

	"golang.org/x/sync/errgroup"

	"hopring/internal/clicks/rollup"
	"hopring/internal/region"
	"hopring/store"
)

const (
	concurrency    = 64
	attemptTimeout = 10 * time.Second
)

var backoff = retry.Backoff{First: 50 * time.Millisecond, Max: time.Second, Limit: 6}

// errOtherStore means that a backup and a store have different secrets, and so different codes.
var errOtherStore = errors.New("the store belongs to another installation than the backup: " +
	"restore into a new --keyspace, before any node is started on it")

// settle repeats a write while its outcome is unknown.
func settle[T any](ctx context.Context, write func(context.Context) (T, error)) (result T, err error) {
	err = backoff.Do(ctx, func() error {
		limited, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		result, err = write(limited)
		return err
	})
	return result, err
}

// copyRows writes each row that scan visits, several at a time.
func copyRows[Row, Outcome any](
	ctx context.Context, to store.Store, what string, scan func(context.Context, func(Row) error) error,
	write func(context.Context, Row) (Outcome, error), scanned func(),
) error {
	group, working := errgroup.WithContext(ctx)
	if batcher, ok := role.Of[role.Batcher](to); ok {
		group.SetLimit(batcher.WritesInFlight() / 2)
	} else {
		group.SetLimit(concurrency)
	}
	err := scan(working, func(row Row) error {
		scanned()
		group.Go(func() error {
			_, err := settle(working, func(ctx context.Context) (Outcome, error) { return write(ctx, row) })
			return err
		})
		return working.Err()
	})
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	if err != nil {
		return fmt.Errorf("copy the %s: %w", what, err)
	}
	return nil
}

func copyIdentity(ctx context.Context, to, from store.Store) error {
	// An identity can only be read by proposing one.
	identity := store.Identity{ID: rand.Text()}
	_, _ = rand.Read(identity.Secret[:]) // never fails
	for _, s := range []store.Store{from, to} {
		held, err := settle(ctx, func(ctx context.Context) (store.Identity, error) { return s.Identity(ctx, identity) })
		if err != nil {
			return fmt.Errorf("copy the store's identity: %w", err)
		}
		if s == to && held.Secret != identity.Secret {
			return errOtherStore
		}
		identity = held
	}
	return nil
}

// featuresOf refuses a store with fields that this release would leave behind.
func featuresOf(ctx context.Context, s store.Store) ([]store.Feature, error) {
	source, ok := s.(store.Features)
	if !ok {
		return nil, nil
	}
	inUse, err := settle(ctx, source.FeaturesInUse)
	if err = cmp.Or(err, feature.Known.Covers(inUse)); err != nil {
		return nil, fmt.Errorf("copy the features in use: %w", err)
	}
	return feature.OfContents(inUse), nil
}

func copyFeatures(ctx context.Context, to, from store.Store) error {
	features, err := featuresOf(ctx, from)
	if err != nil {
		return err
	}
	for _, f := range features {
		target, ok := to.(store.Features)
		if !ok {
			return fmt.Errorf("the store cannot record that %s is in use", f.Name)
		}
		if _, err := settle(ctx, func(ctx context.Context) (any, error) { return nil, target.UseFeature(ctx, f) }); err != nil {
			return err
		}
	}
	return nil
}

func copyBlocks(ctx context.Context, to, from store.Store) error {
	return copyRows(ctx, to, "claims on blocks", from.ScanBlocks, to.ClaimBlock, func() {})
}

func copyLinks(ctx context.Context, to, from store.Store, progress func(links int)) error {
	const step = 500
	scanned := 0
	return copyRows(ctx, to, "links", from.ScanLinks, to.Insert, func() {
		if scanned++; scanned%step == 0 {
			progress(step)
		}
	})
}

func copyAPIKeys(ctx context.Context, to, from store.Store) error {
	put := func(ctx context.Context, key store.APIKey) (any, error) { return nil, to.PutAPIKey(ctx, key) }
	return copyRows(ctx, to, "API keys", from.ScanAPIKeys, put, func() {})
}

// copyDocuments adds the domains, files and certificates that the store lacks.
func copyDocuments(ctx context.Context, to, from store.Store) error {
	source, gives := from.(store.Documents)
	if !gives {
		return nil
	}
	scan := func(ctx context.Context, visit func(store.Document) error) error {
		return source.ScanDocuments(ctx, "", visit)
	}
	return copyRows(ctx, to, "domains, certificates and click limits", scan, func(ctx context.Context, doc store.Document) (store.Outcome, error) {
		target, takes := to.(store.Documents)
		if !takes {
			return store.Outcome{}, fmt.Errorf("%w: it cannot keep them", store.ErrRejected)
		}
		return target.SwapDocument(ctx, store.Document{}, doc)
	}, func() {})
}

func copyArchive(ctx context.Context, to, from store.Store) error {
	source, gives := from.(store.Archive)
	if !gives {
		return nil
	}
	return copyRows(ctx, to, "histories and the log of changes", source.ScanItems, func(ctx context.Context, item store.Item) (any, error) {
		target, takes := to.(store.Archive)
		if !takes {
			return nil, fmt.Errorf("%w: it cannot keep them", store.ErrRejected)
		}
		item, wanted, err := fitToLink(ctx, to, item)
		if !wanted {
			return nil, err
		}
		return nil, target.PutItem(ctx, item)
	}, func() {})
}

func copyClicks(ctx context.Context, to, from store.Store) (bool, error) {
	target, takes := to.(store.Clicks)
	source, gives := from.(store.Clicks)
	if !takes || !gives {
		return false, nil
	}
	// Without a region, statistics would be read as far as they can be, and pass for whole.
	copied, err := rollup.Copy(region.Within(ctx, cmp.Or(region.ReachOf(ctx), region.Everywhere)), target, source)
	if err != nil {
		return false, fmt.Errorf("copy the click statistics: %w", err)
	}
	return copied, nil
}
