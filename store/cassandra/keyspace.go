package cassandra

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
	dc, err := chooseDatacenter(cfg, sizes)
	if err != nil {
		return "", err
	}
	definition := fmt.Sprintf(`"%s" WITH replication = {'class': 'NetworkTopologyStrategy', '%s': %d}`,
		cfg.Keyspace, strings.ReplaceAll(dc, "'", "''"), cfg.Replicas)
	replication, err := s.ensureKeyspace(ctx, cfg.Keyspace, definition)
	if err != nil {
		return "", explainSchema(cfg, err)
	}
	if !strings.HasSuffix(replication["class"], "NetworkTopologyStrategy") {
		return "", fmt.Errorf("--keyspace %s does not use NetworkTopologyStrategy: run ALTER KEYSPACE %s and then a full repair", cfg.Keyspace, definition)
	}
	delete(replication, "class")
	maps.DeleteFunc(replication, func(_, replicas string) bool { return replicas == "0" })
	if replication[dc] == "" {
		return "", fmt.Errorf("--keyspace %s has no replicas in datacenter %q, only in %q: check --cassandra-dc",
			cfg.Keyspace, dc, slices.Sorted(maps.Keys(replication)))
	}
	if replication[dc] != strconv.Itoa(cfg.Replicas) {
		return "", fmt.Errorf("--replicas is %d, but keyspace %s has %s: pass --replicas %[3]s, or alter the keyspace and run a full repair",
			cfg.Replicas, cfg.Keyspace, replication[dc])
	}
	if len(replication) > 1 {
		for _, q := range quorums {
			if !q.local() {
				return "", fmt.Errorf("%s %d would count replicas in other datacenters: use one or quorum", q.flag, q.replicas)
			}
		}
		cfg.Logger.Warn("the keyspace spans datacenters: every hopring node must use the same --cassandra-dc", "datacenter", dc)
	}
	return dc, nil
}

// ensureKeyspace returns the replication of a keyspace that every live node has.
func (s *Store) ensureKeyspace(ctx context.Context, keyspace, definition string) (map[string]string, error) {
	// A keyspace with tables has reached every node. One without may have been made a moment ago.
	tables, err := s.readRepairs(ctx, keyspace)
	if err == nil && len(tables) == 0 {
		var create []string
		if _, err := s.replication(ctx, keyspace); errors.Is(err, store.ErrNotFound) {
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
