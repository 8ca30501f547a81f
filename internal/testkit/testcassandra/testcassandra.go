// Package testcassandra gives tests the real cluster that scripts/cassandra runs.
package testcassandra

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"hopring"
	"hopring/internal/testkit/testenv"
	"hopring/store/cassandra"
)

// Hosts returns the addresses of the cluster's nodes.
func Hosts(t testing.TB) []string {
	t.Helper()
	hosts := os.Getenv("HOPRING_TEST_CASSANDRA")
	if hosts == "" {
		testenv.Full(t)
		testenv.Missing(t, "Cassandra, which needs JDK 17 and Maven")
	}
	return strings.Split(hosts, ",")
}

// Keyspace returns the name of a keyspace that does not exist yet, and drops it after the test
// unless a node was killed or paused meanwhile. Making its tables takes seconds, so subtests should
// share one.
func Keyspace(t testing.TB) string {
	t.Helper()
	hosts := Hosts(t)
	name := "test_" + strings.ToLower(rand.Text()[:12])
	before := outages.Load()
	t.Cleanup(func() {
		// A node that was away is still being sent what it missed. If such a write meets the drop of
		// its table, Cassandra 5.0 stops its commit log, and with it the node.
		if outages.Load() != before {
			return
		}
		cluster := gocql.NewCluster(hosts...)
		// A node that the next test kills half way through the drop could not start again.
		cluster.MaxWaitSchemaAgreement = 30 * time.Second
		session, err := Dial(cluster)
		if err == nil {
			defer session.Close()
			err = session.Query("DROP KEYSPACE IF EXISTS " + name).Exec()
		}
		if err != nil {
			t.Logf("keyspace %s is left behind: %v", name, err)
		}
	})
	return name
}

// SharedKeyspace returns the name of a keyspace with N=3 that all tests may use and none may empty,
// for those that can keep to codes and owners of their own. Only its first user waits for tables.
func SharedKeyspace(t testing.TB) string {
	t.Helper()
	Hosts(t)
	return fmt.Sprintf("test_shared_%08x", crc32.ChecksumIEEE([]byte(hopring.Schema)))
}

// Config returns the default settings for a keyspace of the test's own.
func Config(t testing.TB) cassandra.Config {
	t.Helper()
	return cassandra.Config{Hosts: Hosts(t), Keyspace: Keyspace(t)}
}

// Open opens a store until the end of the test. Open(t, Config(t)) is an empty one.
func Open(t testing.TB, cfg cassandra.Config) *cassandra.Store {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	s, err := cassandra.Open(ctx, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// CQL returns a function that runs a statement at quorum, behind the store's back. Tables must be
// named with their keyspace.
func CQL(t testing.TB, cfg cassandra.Config) func(statement string, args ...any) []map[string]any {
	t.Helper()
	return CQLWith(t, cfg, func(*gocql.ClusterConfig) {})
}

// CQLWith is CQL with a say in the driver's settings.
func CQLWith(t testing.TB, cfg cassandra.Config, adjust func(*gocql.ClusterConfig)) func(statement string, args ...any) []map[string]any {
	t.Helper()
	cluster := gocql.NewCluster(cfg.Hosts...)
	adjust(cluster)
	if cfg.User != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: cfg.User, Password: cfg.Password}
	}
	if cfg.TLS != nil {
		cluster.SslOpts = &gocql.SslOptions{Config: cfg.TLS.Clone()}
		for _, name := range cfg.ServerNames {
			cluster.SslOpts.ServerName = name
		}
	}
	cluster.AddressTranslator = gocql.AddressTranslatorFunc(func(ip net.IP, port int) (net.IP, int) {
		return net.ParseIP(cmp.Or(cfg.AddressMap[ip.String()], ip.String())), port
	})
	session, err := Dial(cluster)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return func(statement string, args ...any) []map[string]any {
		t.Helper()
		rows, err := session.Query(statement, args...).Iter().SliceMap()
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
		return rows
	}
}

// Dial opens a quiet and patient session.
func Dial(cluster *gocql.ClusterConfig) (*gocql.Session, error) {
	cluster.ProtoVersion = 4
	cluster.Timeout = time.Minute
	cluster.Logger = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	return cluster.CreateSession()
}
