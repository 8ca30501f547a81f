package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/feature"
	"hopring/internal/region"
	"hopring/internal/retry"
	"hopring/store"
)

// The mode for several regions is a final feature, so releases that lack it keep out.
var (
	selectMode = cql(`SELECT final FROM features WHERE component = ? AND name = ?`, component, feature.Regions.Name)
	// No read of this row crosses regions, so only a rebuild or a repair brings it to a new one.
	selectFilled = cql(`SELECT version`+whereVersion, filledComponent, 1)
)

const (
	filledComponent = "regions"
	// speculation is when Cassandra asks one more replica. Its default of 99p alone learns from the reads
	// that a silent region has stalled, and then outlasts every sync's deadline until it notices the loss.
	speculation = "MIN(99p,200ms)"
)

// Regional reports whether the keyspace is in the mode for several regions. It is false until Connect.
func (s inner) Regional() bool { return s.regional.Load() }

// Region is the datacenter in use. Until Connect it is empty if it has to be detected.
func (s inner) Region() string {
	if s.offline.Load() {
		return s.plan.Datacenter
	}
	return s.plan.datacenter
}

// has reports whether a query has a row.
func (s *Store) has(ctx context.Context, level gocql.Consistency, st statement) (bool, error) {
	rows, err := readAll(ctx, s, level, st, func(iter *gocql.Iter) (struct{}, bool) { return struct{}{}, iter.Scan(nil) })
	return len(rows) > 0, err
}

// answers returns why the replicas within a reach do not.
func (s *Store) answers(ctx context.Context, reach region.Reach) error {
	ctx, cancel := context.WithTimeout(region.Within(ctx, reach), regionPatience)
	defer cancel()
	_, err := s.has(ctx, gocql.Quorum, selectMode)
	return err
}

// findMode comes before any conditional write, so that SERIAL and LOCAL_SERIAL never mix (rule 17).
func (s *Store) findMode(ctx context.Context, cfg Config) error {
	tables, err := s.tables(ctx, cfg.Keyspace)
	found := false
	if err == nil && tables["features"] != "" {
		found, err = agreed(ctx, s, func() (bool, error) { return s.has(ctx, gocql.LocalQuorum, selectMode) }, func(bool) bool { return true })
	}
	if err != nil {
		return err
	}
	if replicas, err := s.replicas(ctx, cfg.Keyspace); err != nil {
		return err
	} else if !found && len(replicas) > 1 {
		// This datacenter's replicas may be new and empty. A standby that is down must not stop a start.
		s.regional.Store(true)
		ctx, cancel := context.WithTimeout(ctx, regionPatience)
		defer cancel()
		if found, _ = s.has(ctx, gocql.EachQuorum, selectMode); !found && len(cfg.Datacenters) == 0 {
			cfg.Logger.Warn("the keyspace spans datacenters: every hopring node must use the same --cassandra-dc", "datacenter", cfg.Datacenter)
		}
	}
	s.regional.Store(found)
	return nil
}

// replicas counts them by datacenter, as the keyspace has them now.
func (s *Store) replicas(ctx context.Context, keyspace string) (map[string]int, error) {
	replication, err := s.replication(ctx, keyspace)
	return countReplicas(replication), err
}

func countReplicas(replication map[string]string) map[string]int {
	counts := map[string]int{}
	for datacenter, text := range replication {
		if n, _ := strconv.Atoi(text); n > 0 { // the class is no number
			counts[datacenter] = n
		}
	}
	return counts
}

// recordMode may be repeated, but then must not pass a region that has been added for filled.
func (s *Store) recordMode(ctx context.Context, again bool) error {
	if s.regional.Store(true); !again {
		var changes []string
		for _, table := range []string{"journal", "links", "documents", "archive", "api_keys"} {
			changes = append(changes, `ALTER TABLE `+table+` WITH speculative_retry = '`+speculation+`'`)
		}
		if err := s.alterSchema(ctx, changes...); err != nil {
			return err
		}
		if err := s.recordVersionAt(ctx, gocql.EachQuorum, filledComponent, 1); err != nil {
			return err
		}
	}
	return s.UseFeature(ctx, store.Feature{Name: feature.Regions.Name, Final: true})
}

// EnableRegions puts the keyspace in the mode for several regions, for good, and may be repeated. Nodes
// that are running may go on as long as it has one datacenter, where both modes mean the same.
func (s inner) EnableRegions(ctx context.Context) error {
	p := s.plan
	replicas, err := s.replicas(ctx, p.Keyspace)
	if err != nil {
		return err
	}
	if len(replicas) > 1 && !s.Regional() {
		return fmt.Errorf("keyspace %s has replicas in %s, and can be turned over only while it has one datacenter: first run ALTER KEYSPACE %s",
			p.Keyspace, strings.Join(slices.Sorted(maps.Keys(replicas)), ", "), definition(p.Keyspace, map[string]int{p.datacenter: p.Replicas}))
	}
	if err := s.AddColumns(ctx); err != nil {
		return err
	}
	return s.recordMode(ctx, s.Regional())
}

// An order is recorded for each set of regions, in a row of the identity table.
func orderKey(names []string) string {
	return "regions " + strings.Join(slices.Sorted(slices.Values(names)), ",")
}

func (s *Store) recordedOrder(ctx context.Context, names []string) (string, error) {
	return readOne(ctx, s, gocql.Quorum, cql(`SELECT id FROM identity WHERE component = ?`, orderKey(names)), single[string])
}

func (s *Store) checkNames(ctx context.Context, subject string, names []string) error {
	replicas, err := s.replicas(ctx, s.plan.Keyspace)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	if have := slices.Sorted(maps.Keys(replicas)); !slices.Equal(have, slices.Sorted(slices.Values(names))) {
		return fmt.Errorf("%s names %s, but keyspace %s has replicas in %s: list each of those, and no other",
			subject, strings.Join(names, ", "), s.plan.Keyspace, strings.Join(have, ", "))
	}
	return nil
}

var errOneRegion = errors.New("is not in the mode for several regions")

// CheckRegions refuses a node whose --regions, which names these in order, does not fit the keyspace.
// It waits for the node's own region until ctx ends.
func (s inner) CheckRegions(ctx context.Context, names []string) error {
	for {
		if err := s.checkRegions(ctx, names); !errors.Is(err, ErrUnreachable) || !retry.Sleep(ctx, time.Second) {
			return err
		}
	}
}

func (s *Store) checkRegions(ctx context.Context, names []string) error {
	p := s.plan
	switch {
	case !s.regional.Load() && len(names) == 0:
		return nil
	case !s.regional.Load():
		return fmt.Errorf("--regions is set, but keyspace %s %w: leave the flag out, or run hopring store regions enable", p.Keyspace, errOneRegion)
	case len(names) == 0:
		return fmt.Errorf("keyspace %s is in the mode for several regions, so every node needs --regions, as in --regions %s=HOST:PORT", p.Keyspace, p.datacenter)
	}
	if err := cmp.Or(checkLocal(p.w, p.r), s.checkNames(ctx, "--regions", names)); err != nil {
		return err
	}
	if filled, err := s.has(ctx, gocql.LocalQuorum, selectFilled); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	} else if !filled {
		return fmt.Errorf("--cassandra-dc %s has yet to get the rows of keyspace %s: run nodetool rebuild on each of its Cassandra nodes, and then a full repair", p.datacenter, p.Keyspace)
	}

	// Only speed rests on the order, so a region that is cut off starts without the check.
	ctx, cancel := context.WithTimeout(ctx, regionPatience)
	defer cancel()
	order := strings.Join(names, ",")
	recorded, err := s.recordedOrder(ctx, names)
	if errors.Is(err, store.ErrNotFound) {
		_, found, _ := s.cas(ctx, cql(`INSERT INTO identity (component, id) VALUES (?, ?) IF NOT EXISTS`, orderKey(names), order))
		recorded = column[string](found, "id")
	}
	if recorded != "" && recorded != order {
		return fmt.Errorf("--regions has the order %s, and the other nodes have %s: use theirs, or first run hopring store regions order %[1]s", order, recorded)
	}
	return nil
}

// OrderRegions changes the order that CheckRegions asks for.
func (s inner) OrderRegions(ctx context.Context, names []string) error {
	if !s.Regional() {
		return fmt.Errorf("keyspace %s %w", s.plan.Keyspace, errOneRegion)
	}
	if err := s.checkNames(ctx, "the order", names); err != nil {
		return err
	}
	// It is conditional, as the first write of the row is. A secret is never set here.
	return repeat(ctx, func() error {
		_, _, err := s.cas(ctx, cql(`UPDATE identity SET id = ? WHERE component = ? IF secret = null`, strings.Join(names, ","), orderKey(names)))
		return err
	})
}

// RegionStatus describes the keyspace. It works in a region that is cut off, too.
func (s inner) RegionStatus(ctx context.Context) (region.Status, error) {
	status := region.Status{Enabled: s.Regional()}
	replicas, err := s.replicas(ctx, s.plan.Keyspace)
	names := slices.Sorted(maps.Keys(replicas))
	if err == nil && status.Enabled {
		if err := s.answers(ctx, region.Everywhere); err != nil {
			status.NotEverywhere = err.Error()
		}
		if err := s.answers(ctx, region.Majority); err != nil {
			status.NoMajority, ctx = err.Error(), region.Within(ctx, region.Local)
		}
		if order, err := s.recordedOrder(ctx, names); err == nil {
			names, status.Ordered = strings.Split(order, ","), true
		}
		status.Filled, err = s.has(ctx, gocql.LocalQuorum, selectFilled)
	}
	for _, name := range names {
		status.Regions = append(status.Regions, region.Replicas{Name: name, Replicas: replicas[name]})
	}
	return status, err
}
