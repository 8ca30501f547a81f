package cassandra

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gocql/gocql"

	"hopring/internal/region"
)

// component is the key of the rows that there is one of in a keyspace.
const component = "hopring"

// A migration changes the schema, and then records a component's version. Only that of hopring
// itself can lock a release out.
type migration struct {
	changes   []string
	component string
	version   int
}

var (
	cqlComment = regexp.MustCompile(`(?m)^\s*--.*$`)
	cqlRecord  = regexp.MustCompile(`^INSERT INTO migrations \(component, version\) VALUES \('(\w+)', (\d+)\)$`)
)

func parseMigrations(schema string) (migrations []migration) {
	var changes []string
	for text := range strings.SplitSeq(cqlComment.ReplaceAllString(schema, ""), ";") {
		text = strings.TrimSpace(text)
		if record := cqlRecord.FindStringSubmatch(text); record != nil {
			version, _ := strconv.Atoi(record[2]) // it is digits
			migrations, changes = append(migrations, migration{changes, record[1], version}), nil
		} else {
			changes = append(changes, text)
		}
	}
	return migrations
}

func (s *Store) prepareTables(ctx context.Context, cfg Config) error {
	if err := s.findMode(ctx, cfg); err != nil {
		return explainSchema(cfg, err)
	}
	founding, recorded := len(cfg.Datacenters) > 0, s.regional.Load()
	if founding && !recorded {
		if err := s.refuseUsed(ctx, cfg); err != nil {
			return err
		}
		s.regional.Store(true)
	} else if recorded && s.answers(ctx, region.Majority) != nil {
		ctx = region.Within(ctx, region.Local) // a node must be able to start in a region that is cut off
	}
	err := s.migrateEarly(ctx, cfg)
	if err == nil && founding {
		err = s.recordMode(ctx, recorded)
	}
	if err != nil {
		return explainSchema(cfg, err)
	}
	tables, err := s.tables(ctx, cfg.Keyspace)
	if err != nil {
		return explainSchema(cfg, err)
	}
	// Without blocking read repair, a quorum read may show what a later one does not (rule 8).
	for _, table := range []string{"links", "journal"} {
		if setting, ok := tables[table]; !ok {
			return fmt.Errorf("--keyspace %s has lost its table %s: restore it from a backup", cfg.Keyspace, table)
		} else if setting != "BLOCKING" {
			return fmt.Errorf("table %s has read_repair = '%s': run ALTER TABLE %s.%[1]s WITH read_repair = 'BLOCKING'", table, setting, cfg.Keyspace)
		}
	}
	return nil
}

// refuseUsed keeps --datacenters from changing the mode under nodes that have a standby datacenter.
func (s *Store) refuseUsed(ctx context.Context, cfg Config) error {
	tables, err := s.tables(ctx, cfg.Keyspace)
	used := false
	if err == nil && tables["identity"] != "" {
		used, err = s.has(ctx, gocql.LocalQuorum, cql(`SELECT id FROM identity WHERE component = ?`, component))
	}
	if err != nil {
		return explainSchema(cfg, err)
	} else if used {
		return fmt.Errorf("--datacenters is only for a new keyspace, and %s has been used: run hopring store regions enable", cfg.Keyspace)
	}
	return nil
}

// tables is readRepairs, for a caller that acts on a table's absence.
func (s *Store) tables(ctx context.Context, keyspace string) (map[string]string, error) {
	return agreed(ctx, s, func() (map[string]string, error) { return s.readRepairs(ctx, keyspace) }, func(tables map[string]string) bool {
		return tables["migrations"] != "" && tables["links"] != "" && tables["journal"] != "" && tables["features"] != ""
	})
}

// readRepairs returns the keyspace's tables, each with its read_repair setting.
func (s *Store) readRepairs(ctx context.Context, keyspace string) (map[string]string, error) {
	tables := map[string]string{}
	err := scan(ctx, s, gocql.One, cql(`SELECT table_name, read_repair FROM system_schema.tables WHERE keyspace_name = ?`, keyspace),
		func(iter *gocql.Iter) (t [2]string, ok bool) {
			ok = iter.Scan(&t[0], &t[1])
			return t, ok
		},
		func(t [2]string) error {
			tables[t[0]] = t[1]
			return nil
		})
	return tables, err
}

// pending returns the migrations that the keyspace lacks. It may have later ones too.
func (s *Store) pending(ctx context.Context, keyspace string, all []migration) ([]migration, error) {
	tables, err := s.tables(ctx, keyspace)
	if err != nil || tables["migrations"] == "" {
		return all, err
	}
	var todo []migration
	versions := map[string]int{}
	for _, m := range all {
		if _, known := versions[m.component]; !known {
			if versions[m.component], err = s.version(ctx, m.component); err != nil {
				return nil, err
			}
		}
		if m.version > versions[m.component] {
			todo = append(todo, m)
		}
	}
	return todo, s.checkLock(ctx, keyspace, versions[component], tables)
}

func (s *Store) version(ctx context.Context, component string) (int, error) {
	read := cql(`SELECT max(version) FROM migrations WHERE component = ? AND version < ?`, component, loadingSchema)
	// The read fails if another process has made the table, and it has yet to reach every node.
	return agreed(ctx, s, func() (int, error) { return readOne(ctx, s, gocql.Quorum, read, single[int]) }, func(int) bool { return true })
}

func (s *Store) recordVersion(ctx context.Context, component string, version int) error {
	return s.recordVersionAt(ctx, gocql.Quorum, component, version)
}

func (s *Store) recordVersionAt(ctx context.Context, level gocql.Consistency, component string, version int) error {
	return s.writeNow(ctx, level, cql(`INSERT INTO migrations (component, version) VALUES (?, ?)`, component, version))
}

// migrate works under a lease, because two processes that create one table at once can make rival
// tables, of which Cassandra drops one.
func (s *Store) migrate(ctx context.Context, cfg Config, all []migration) error {
	todo, err := s.pending(ctx, cfg.Keyspace, all)
	if err != nil || len(todo) == 0 {
		return err
	}
	cfg.Logger.Info("migrating the Cassandra schema", "keyspace", cfg.Keyspace, "migrations", len(todo))

	// A fixed id makes rivals for the lock's own table the same table. The other tables have none,
	// or they would meet the Paxos state of a dropped keyspace of this name.
	sum := sha256.Sum256([]byte("hopring schema lock " + cfg.Keyspace))
	err = s.alterSchema(ctx, `CREATE TABLE IF NOT EXISTS schema_lock (component text PRIMARY KEY, holder text) WITH ID = '`+gocql.UUID(sum[:16]).String()+`'`)
	if err != nil {
		return err
	}
	ctx, release, err := s.lease(ctx, schemaLock, func() {})
	if err != nil {
		return err
	}
	defer release()

	if err := s.awaitSchema(ctx); err != nil {
		return err
	}
	if todo, err = s.pending(ctx, cfg.Keyspace, all); err != nil {
		return err
	}
	for _, m := range todo {
		if err := s.alterSchema(ctx, m.changes...); err != nil {
			return err
		}
		if err := s.recordVersion(ctx, m.component, m.version); err != nil {
			return err
		}
	}
	return nil
}
