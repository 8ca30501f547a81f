package cassandra

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"hopring/internal/choices"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// loadingSchema is recorded while a load is unfinished. The first release takes it for a later
	// release's schema, and so keeps out.
	loadingSchema = 1 << 30
	whereVersion  = ` FROM migrations WHERE component = ? AND version = ?`
	// listWriters each have one group of keys in flight.
	listWriters = 16
	// These are about what Cassandra counts for a row, without its text.
	linkBytes, claimBytes = 330, 80
)

var listBackoff = retry.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second, Limit: 6}

// The methods here are for edge.Load. The plain writes are right only while there is no other writer.

// Loading reports whether a load has begun and not ended.
func (s inner) Loading(ctx context.Context) (bool, error) {
	_, err := readOne(ctx, s.Store, gocql.Quorum, cql(`SELECT version`+whereVersion, component, loadingSchema), single[int])
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// SetLoading records that a load begins, or has ended. It is conditional, so that no clock decides which came last.
func (s inner) SetLoading(ctx context.Context, loading bool) error {
	change := cql(`DELETE`+whereVersion+` IF EXISTS`, component, loadingSchema)
	if loading {
		change.cql = `INSERT INTO migrations (component, version) VALUES (?, ?) IF NOT EXISTS`
	}
	return repeat(ctx, func() error {
		_, _, err := s.cas(ctx, change)
		return err
	})
}

// HoldForLoad keeps other loads out until release. The context ends if it no longer can.
func (s inner) HoldForLoad(ctx context.Context) (held context.Context, release func(), err error) {
	return s.lease(ctx, loadLock, sync.OnceFunc(func() {
		s.plan.Logger.Warn("waiting for another load to end; one that was killed holds the keyspace for a while", "up_to", leaseTTL)
	}))
}

// LoadLink writes a link's row without looking, and without listing it.
func (s inner) LoadLink(ctx context.Context, link store.Link) error {
	text := len(link.Code) + len(link.LongURL) + len(link.Owner) + len(link.Title) + len(strings.Join(link.Tags, "    ")) +
		len(choices.Encode(link.Choices)) + len(link.FallbackURL) + len(link.PasswordHash) + len(link.UpdatedBy) + len(link.UpdatedByName)
	table, err := s.linksFor(ctx, link)
	if err != nil {
		return err
	}
	at, indexed, err := s.index(ctx, table, link)
	if err == nil {
		err = indexed() // first, as a repeated load passes over the links that are there
	}
	if err != nil {
		return err
	}
	return s.writeBundled(ctx, linkBytes+text+len(at), table.write(table.insert, link, at, s.ttl(link), true)...)
}

// LoadClaim writes a claim without looking.
func (s inner) LoadClaim(ctx context.Context, claim store.Claim) error {
	return s.writeBundled(ctx, claimBytes, cql(`INSERT INTO blocks (block, named, nonce) VALUES (?, ?, ?)`, int64(claim.Block), claim.Named, int64(claim.Nonce)))
}

// LoadLists lists links. Sorting brings together the entries that can share a write.
func (s inner) LoadLists(ctx context.Context, links []store.Link) error {
	var entries []entry
	for _, link := range links {
		entries = append(entries, entriesOf(link)...)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.list, b.list), cmp.Compare(a.key, b.key)) })
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(listWriters)
	for group := range slices.Chunk(entries, groupKeys) {
		writers.Go(func() error {
			return listBackoff.Do(writing, func() error {
				_, listed, err := s.enlist(writing, group)
				if err != nil {
					return err
				}
				return listed()
			})
		})
	}
	return writers.Wait()
}
