package cassandra_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"strings"
	"testing"

	"hopring/internal/feature"

	"golang.org/x/sync/errgroup"

	"hopring"
	"hopring/internal/testkit/testcassandra"
	"hopring/store"
	"hopring/store/cassandra"
)

// refused checks that Open fails with an error that waiting will not cure, and that says want.
func refused(t *testing.T, cfg cassandra.Config, want string, change func(*cassandra.Config)) {
	t.Helper()
	_ = refusal(t, cfg, want, change)
}

func refusal(t *testing.T, cfg cassandra.Config, want string, change func(*cassandra.Config)) error {
	t.Helper()
	change(&cfg)
	s, err := cassandra.Open(t.Context(), cfg)
	if err == nil {
		s.Close()
	}
	if err == nil || errors.Is(err, cassandra.ErrUnreachable) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a final error with %q", err, want)
	}
	return err
}

func unchanged(*cassandra.Config) {}

func TestSchema(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	cql := testcassandra.CQL(t, cfg)
	columns := func() any {
		return cql("SELECT table_name, column_name FROM system_schema.columns WHERE keyspace_name = ?", cfg.Keyspace)
	}

	refused(t, cfg, "--replicas 4 cannot be met", func(c *cassandra.Config) { c.Replicas = 4 })
	refused(t, cfg, "--cassandra-dc", func(c *cassandra.Config) { c.Datacenter = "elsewhere" })
	if rows := cql("SELECT * FROM system_schema.keyspaces WHERE keyspace_name = ?", cfg.Keyspace); len(rows) > 0 {
		t.Fatal("a refused start made the keyspace")
	}

	// Each process writes the moment that it has started. A rival table would lose its link.
	links := make([]store.Link, 6)
	var starts errgroup.Group
	for i := range links {
		links[i] = newLink()
		starts.Go(func() error {
			cfg := cfg
			cfg.Hosts = cfg.Hosts[i%len(cfg.Hosts):][:1]
			s, err := cassandra.Open(t.Context(), cfg)
			if err != nil {
				return err
			}
			defer s.Close()
			return s.Put(t.Context(), links[i])
		})
	}
	ok(t, starts.Wait())
	s := testcassandra.Open(t, cfg)
	for _, link := range links {
		_, err := s.Get(t.Context(), link.Key)
		ok(t, err)
	}

	cql("ALTER TABLE " + cfg.Keyspace + ".journal WITH read_repair = 'NONE'")
	refused(t, cfg, "ALTER TABLE "+cfg.Keyspace+".journal WITH read_repair = 'BLOCKING'", unchanged)

	cql("ALTER TABLE " + cfg.Keyspace + ".journal WITH read_repair = 'BLOCKING'")

	// What a later release only adds locks nobody out.
	ok(t, s.Migrate(t.Context(), cfg.Keyspace, hopring.Schema+`
		ALTER TABLE links ADD IF NOT EXISTS later text;
		INSERT INTO migrations (component, version) VALUES ('additions', 1000);`))
	cql("SELECT later FROM " + cfg.Keyspace + ".links")
	ok(t, testcassandra.Open(t, cfg).UseFeature(t.Context(), store.Feature{Name: "harmless"}))
	links = append(links, newLink())
	ok(t, testcassandra.Open(t, cfg).Put(t.Context(), links[len(links)-1]))

	// A later release migrates from this one's schema, and drops a table that this one would make.
	ok(t, s.Migrate(t.Context(), cfg.Keyspace, hopring.Schema+`
		DROP TABLE IF EXISTS clicks;
		ALTER TABLE links ADD IF NOT EXISTS password blob;
		INSERT INTO migrations (component, version) VALUES ('hopring', 2);`))
	if rows := cql("SELECT password FROM " + cfg.Keyspace + ".links"); len(rows) != len(links) {
		t.Errorf("%d links came through the migration, want %d", len(rows), len(links))
	}
	before := columns()
	if err := refusal(t, cfg, "schema 2", unchanged); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("%v is not ErrNewerFormat", err)
	}
	if !reflect.DeepEqual(columns(), before) {
		t.Error("the refused keyspace was changed")
	}

	// The lock yields to a release that has every final feature, and to no other.
	ok(t, s.UseFeature(t.Context(), store.Feature{Name: feature.Known[0].Name, Final: true}))
	testcassandra.Open(t, cfg)
	ok(t, s.UseFeature(t.Context(), store.Feature{Name: "unheard-of", Final: true}))
	refused(t, cfg, "uses unheard-of, which", unchanged)
}

func TestKeyspaceMadeByHand(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	cql := testcassandra.CQL(t, cfg)
	cql("CREATE KEYSPACE " + cfg.Keyspace + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}")
	err := refusal(t, cfg, "does not use NetworkTopologyStrategy", unchanged)
	_, advice, _ := strings.Cut(fmt.Sprint(err), "run ")
	advice, _, _ = strings.Cut(advice, " and then")
	cql(advice)
	refused(t, cfg, "pass --replicas 3", func(c *cassandra.Config) { c.Replicas = 2 })
}

func TestStartSaysWhatQuorumsGiveUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ w, r, want string }{
		{"", "", ""}, {"1", "all", "is lost"}, {"1", "2", "need not overlap"}, {"all", "one", "new alias may answer 404"},
	} {
		var log bytes.Buffer
		cfg := sharedConfig(t)
		cfg.WriteQuorum, cfg.ReadQuorum = c.w, c.r
		cfg.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
		testcassandra.Open(t, cfg)
		if got := log.String(); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("W=%s R=%s logged %q, want %q", c.w, c.r, got, c.want)
		}
	}
}

func TestUnreachable(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	_, err = cassandra.Open(t.Context(), cassandra.Config{Hosts: []string{listener.Addr().String()}})
	if !errors.Is(err, cassandra.ErrUnreachable) || !strings.Contains(err.Error(), "connecting to "+listener.Addr().String()) {
		t.Fatalf("got %v, want ErrUnreachable with the host", err)
	}
}
