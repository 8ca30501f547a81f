package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hopring/internal/retry"

	"github.com/gocql/gocql"

	"hopring/store"
)

// prepareKeyspace creates the keyspace if it is missing, checks it and the cluster against N, W
// and R, and returns the datacenter.
func (s *Store) prepareKeyspace(ctx context.Context, cfg Config, quorums ...quorum) (string, error) {
	sizes := map[string]int{}
	for _, host := range s.router.members() {
		sizes[host.DataCenter()]++
	}
	if len(cfg.Datacenters) > 0 {
		return s.prepareForRegions(ctx, cfg, sizes)
	}
	dc, err := chooseDatacenter(cfg, sizes)
	if err != nil {
		return "", err
	}
	replicas, err := s.ensureReplicas(ctx, cfg, map[string]int{dc: cfg.Replicas})
	switch {
	case err != nil:
		return "", err
	case replicas[dc] == 0:
		return "", fmt.Errorf("--keyspace %s has no replicas in datacenter %q, only in %q: check --cassandra-dc",
			cfg.Keyspace, dc, slices.Sorted(maps.Keys(replicas)))
	case replicas[dc] != cfg.Replicas:
		return "", fmt.Errorf("--replicas is %d, but keyspace %s has %d: pass --replicas %[3]d, or alter the keyspace and run a full repair",
			cfg.Replicas, cfg.Keyspace, replicas[dc])
	case len(replicas) > 1:
		return dc, checkLocal(quorums...)
	}
	return dc, nil
}

// prepareForRegions is prepareKeyspace for cfg.Datacenters.
func (s *Store) prepareForRegions(ctx context.Context, cfg Config, sizes map[string]int) (string, error) {
	names := slices.Sorted(maps.Keys(cfg.Datacenters))
	for _, name := range names {
		if sizes[name] == 0 {
			return "", fmt.Errorf("--datacenters names %s, and the cluster has only %q", name, slices.Sorted(maps.Keys(sizes)))
		} else if sizes[name] < cfg.Datacenters[name] {
			return "", fmt.Errorf("--datacenters gives %s %d replicas, and it has %d Cassandra node(s)", name, cfg.Datacenters[name], sizes[name])
		}
	}
	dc := cfg.Datacenter
	for _, host := range s.router.members() {
		// Other datacenters' nodes may be out of this machine's reach.
		if dc == "" && host.ConnectAddress().String() == hostOf(cfg.Hosts[0]) && cfg.Datacenters[host.DataCenter()] > 0 {
			dc = host.DataCenter()
		}
	}
	if dc = cmp.Or(dc, names[0]); cfg.Datacenters[dc] == 0 {
		return "", fmt.Errorf("--cassandra-dc %s is not among the --datacenters", dc)
	}
	replicas, err := s.ensureReplicas(ctx, cfg, cfg.Datacenters)
	if err == nil && !maps.Equal(replicas, cfg.Datacenters) {
		err = fmt.Errorf("--datacenters is only for a new keyspace, and this one is %s: docs/regions.md says how to turn it over, or change its regions",
			definition(cfg.Keyspace, replicas))
	}
	return dc, err
}

func definition(keyspace string, replicas map[string]int) string {
	text := fmt.Sprintf(`"%s" WITH replication = {'class': 'NetworkTopologyStrategy'`, keyspace)
	for _, dc := range slices.Sorted(maps.Keys(replicas)) {
		text += fmt.Sprintf(`, '%s': %d`, strings.ReplaceAll(dc, "'", "''"), replicas[dc])
	}
	return text + "}"
}

// ensureReplicas returns those of the keyspace, which it creates with the wanted ones if it is missing.
func (s *Store) ensureReplicas(ctx context.Context, cfg Config, wanted map[string]int) (map[string]int, error) {
	replication, err := s.ensureKeyspace(ctx, cfg, definition(cfg.Keyspace, wanted))
	switch {
	case errors.Is(err, store.ErrNotFound) && cfg.MustExist:
		return nil, fmt.Errorf("--keyspace %s does not exist: check the name, or create it for --regions with hopring store migrate --datacenters", cfg.Keyspace)
	case err != nil:
		return nil, explainSchema(cfg, err)
	case !strings.HasSuffix(replication["class"], "NetworkTopologyStrategy"):
		return nil, fmt.Errorf("--keyspace %s does not use NetworkTopologyStrategy: run ALTER KEYSPACE %s and then a full repair", cfg.Keyspace, definition(cfg.Keyspace, wanted))
	}
	return countReplicas(replication), nil
}

// ensureKeyspace returns the replication of a keyspace that every live node has.
func (s *Store) ensureKeyspace(ctx context.Context, cfg Config, definition string) (map[string]string, error) {
	keyspace := cfg.Keyspace
	// A keyspace with tables has reached every node. One without may have been made a moment ago.
	tables, err := s.readRepairs(ctx, keyspace)
	if err == nil && len(tables) == 0 {
		var create []string
		if _, err := s.replication(ctx, keyspace); errors.Is(err, store.ErrNotFound) && !cfg.MustExist {
			create = append(create, "CREATE KEYSPACE IF NOT EXISTS "+definition)
		}
		err = s.alterSchema(ctx, create...)
	}
	if err != nil {
		return nil, err
	}
	return agreed(ctx, s, func() (map[string]string, error) { return s.replication(ctx, keyspace) },
		func(replication map[string]string) bool { return replication != nil })
}

func (s *Store) replication(ctx context.Context, keyspace string) (map[string]string, error) {
	return readOne(ctx, s, gocql.One, cql(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, keyspace), single[map[string]string])
}

// agreed reads something that depends on the schema. One node answers, and it may have been down
// when that changed, so an answer that is not whole counts only once the nodes agree.
func agreed[T any](ctx context.Context, s *Store, read func() (T, error), whole func(T) bool) (T, error) {
	value, err := read()
	if err == nil && whole(value) {
		return value, nil
	}
	if err := s.awaitSchema(ctx); err != nil {
		return value, err
	}
	return read()
}

func chooseDatacenter(cfg Config, sizes map[string]int) (string, error) {
	dc, names := cfg.Datacenter, slices.Sorted(maps.Keys(sizes))
	if dc == "" && len(names) == 1 {
		dc = names[0]
	}
	switch {
	case sizes[dc] == 0:
		return "", fmt.Errorf("--cassandra-dc must be one of the cluster's datacenters, %q", names)
	case sizes[dc] < cfg.Replicas:
		return "", fmt.Errorf("--replicas %d cannot be met by the %d Cassandra node(s) in datacenter %s: add nodes, or pass --replicas %[2]d",
			cfg.Replicas, sizes[dc], dc)
	}
	return dc, nil
}

func explainSchema(cfg Config, err error) error {
	switch refusal, _ := errors.AsType[gocql.RequestError](err); {
	case errors.Is(err, store.ErrNewerFormat):
		return err
	case refusal != nil && refusal.Code() == gocql.ErrCodeUnauthorized && !authIsDown(refusal):
		return fmt.Errorf("--cassandra-user %s lacks a permission on keyspace %s (grant it, or run hopring store migrate as a user who may create tables): %w",
			cfg.User, cfg.Keyspace, err)
	case errors.Is(err, store.ErrRejected):
		return fmt.Errorf("preparing --keyspace %s: %w", cfg.Keyspace, err)
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// alterSchema runs statements in order on one coordinator, which saves waiting for agreement after
// each, and then waits for the other nodes.
func (s *Store) alterSchema(ctx context.Context, statements ...string) error {
	versions := s.schemaVersions(ctx)
	hosts := slices.DeleteFunc(s.router.members(), func(host *gocql.HostInfo) bool { return versions[host] == "" })
	if len(hosts) == 0 {
		return s.dialer.withCauses(gocql.ErrNoConnections)
	}
	for _, text := range statements {
		err := s.persist(pinned(ctx, hosts[0]), text, func(ctx context.Context) error {
			return s.session.Query(text).WithContext(ctx).Consistency(gocql.LocalQuorum).Exec()
		})
		if err != nil {
			return err
		}
	}
	return s.awaitSchema(ctx)
}

// awaitSchema waits until the nodes that answer agree. A dead one catches up when it starts.
func (s *Store) awaitSchema(ctx context.Context) error {
	if s.regional.Load() && s.scout != nil {
		return s.scout.awaitSchema(ctx) // the next statement needs other regions' replicas
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		versions := slices.Compact(slices.Sorted(maps.Values(s.schemaVersions(ctx))))
		if len(versions) == 1 {
			return ctx.Err()
		}
		if !retry.Sleep(ctx, 50*time.Millisecond) {
			return fmt.Errorf("waiting for the nodes to agree on the schema: %w", ctx.Err())
		}
	}
}

func (s *Store) schemaVersions(ctx context.Context) map[*gocql.HostInfo]string {
	versions := map[*gocql.HostInfo]string{}
	for _, host := range s.router.members() {
		ctx, cancel := context.WithTimeout(pinned(ctx, host), 5*time.Second)
		var version string
		if s.session.Query(`SELECT schema_version FROM system.local WHERE key = 'local'`).WithContext(ctx).Scan(&version) == nil {
			versions[host] = version
		}
		cancel()
	}
	return versions
}
