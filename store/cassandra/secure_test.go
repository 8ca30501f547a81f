package cassandra_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/retry"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/store"
	"hopring/store/cassandra"
)

// The cases share a cluster, which is slow to start, and run in order: it begins as one node.
func TestGuardedCluster(t *testing.T) {
	t.Parallel()
	cluster, cfg := testcassandra.Secure(t)
	t.Run("wrong settings", func(t *testing.T) { wrongSettings(t, cfg) })
	t.Run("a user who cannot change the schema", func(t *testing.T) { plainUser(t, cfg) })
	t.Run("a lone node behind a port map", func(t *testing.T) { loneBehindPortMap(t, cfg) })
	t.Run("a lone node that is frozen", func(t *testing.T) { loneAndFrozen(t, cluster, cfg) })
	cluster.Start(2)
	t.Run("two nodes behind a port map", func(t *testing.T) { twoBehindPortMap(t, cfg) })
	t.Run("the replica of system_auth dies", func(t *testing.T) { authReplicaDies(t, cluster, cfg) })
}

func says(t *testing.T, what any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(what), want) {
			t.Errorf("%q is missing from: %v", want, what)
		}
	}
}

// listen gives cfg a log, and returns a function that reads it.
func listen(t *testing.T, cfg *cassandra.Config) func() string {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	ok(t, err)
	t.Cleanup(func() { file.Close() })
	cfg.Logger = slog.New(slog.NewTextHandler(file, nil))
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

// A portMap forwards a port of 127.0.0.1 to a Cassandra node.
type portMap struct {
	address string
	conns   sync.Map
}

func mapPort(t *testing.T, host string) *portMap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	m := &portMap{address: listener.Addr().String()}
	t.Cleanup(func() { listener.Close(); m.cut() })
	pump := func(to, from net.Conn) { _, _ = io.Copy(to, from); to.Close() }
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			inner, err := net.Dial("tcp", host+":9042")
			if err != nil {
				outer.Close()
				continue
			}
			m.conns.Store(outer, true)
			go pump(inner, outer)
			go pump(outer, inner)
		}
	}()
	return m
}

// cut breaks every connection, which is all that a client sees of a restart.
func (m *portMap) cut() {
	for conn := range m.conns.Range {
		conn.(net.Conn).Close()
	}
}

// outlastsCuts cuts twice, as the driver moves to the announced address only after it has reconnected.
func outlastsCuts(t *testing.T, s *cassandra.Store, maps ...*portMap) {
	for range 2 {
		for _, m := range maps {
			m.cut()
		}
		// The driver reconnects within a second, and a success before that would prove nothing.
		time.Sleep(2 * time.Second)
		testenv.Eventually(t, time.Minute, "the store to work again", func() bool { return s.Put(t.Context(), newLink()) == nil })
	}
}

func wrongSettings(t *testing.T, cfg cassandra.Config) {
	refused(t, cfg, "--cassandra-user", func(c *cassandra.Config) { c.User, c.Password = "", "" })
	refused(t, cfg, "--cassandra-ca", func(c *cassandra.Config) { c.TLS = &tls.Config{} })
	for _, names := range [][]string{nil, {"another.test"}} {
		says(t, refusal(t, cfg, "--cassandra-server-name", func(c *cassandra.Config) { c.ServerNames = names }), "cassandra.test", cfg.Hosts[0])
	}
	if err := refusal(t, cfg, "--cassandra-password", func(c *cassandra.Config) { c.Password = "hunter2" }); err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error shows the password: %v", err)
	}
	cfg.TLS, cfg.ServerNames = nil, nil
	_, err := cassandra.Open(t.Context(), cfg)
	says(t, err, "--cassandra-tls")
}

// addUser returns the settings of a new user, who has no rights until grant is called.
func addUser(t *testing.T, cfg cassandra.Config, name string) (_ cassandra.Config, grant func()) {
	cql := testcassandra.CQL(t, cfg)
	cql("CREATE ROLE " + name + " WITH PASSWORD = 'secret' AND LOGIN = true")
	cfg.User, cfg.Password = name, "secret"
	return cfg, func() {
		cql("GRANT SELECT ON KEYSPACE " + cfg.Keyspace + " TO " + name)
		cql("GRANT MODIFY ON KEYSPACE " + cfg.Keyspace + " TO " + name)
	}
}

func plainUser(t *testing.T, cfg cassandra.Config) {
	cfg.Keyspace = "hopring"
	edge, grant := addUser(t, cfg, "edge")
	refused(t, edge, "hopring store migrate", unchanged)
	testcassandra.Open(t, cfg)
	grant()
	log := listen(t, &edge)
	ok(t, testcassandra.Open(t, edge).Put(t.Context(), newLink()))
	if log() != "" {
		t.Errorf("a lone node cannot have more replicas, but the log has: %s", log())
	}

	narrow(t, cfg)
	s, limited := testcassandra.Open(t, edge), newLink()
	limited.MaxClicks = 1
	ok(t, s.Put(t.Context(), newLink()))
	says(t, s.Put(t.Context(), limited), "hopring store migrate --columns")
	ok(t, testcassandra.Open(t, cfg).Inner().AddColumns(t.Context()))
	ok(t, s.Put(t.Context(), limited))
}

func loneBehindPortMap(t *testing.T, cfg cassandra.Config) {
	port := mapPort(t, cfg.Hosts[0])
	cfg.Hosts, cfg.AddressMap = []string{port.address}, nil
	outlastsCuts(t, testcassandra.Open(t, cfg), port)
}

func loneAndFrozen(t *testing.T, cluster *testcassandra.Cluster, cfg cassandra.Config) {
	s, doomed, link := testcassandra.Open(t, cfg), testcassandra.Open(t, cfg), newLink()
	ok(t, s.Put(t.Context(), link))
	cluster.Pause(1)

	// With no second node to turn to, a slow answer is still waited for. By the end of this wait the
	// driver is stuck in a heartbeat.
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
	defer cancel()
	claimed := make(chan error)
	go func() { _, err := s.ClaimBlock(ctx, store.Claim{Block: 1}); claimed <- err }()
	_, err := s.Get(ctx, link.Key)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a read from a paused node gave up before its deadline: %v", err)
	}
	says(t, err, "SELECT FROM links at Cassandra "+cfg.Hosts[0])
	says(t, <-claimed, "INSERT INTO blocks at Cassandra "+cfg.Hosts[0])

	// Waiting for the node would take 5 s or more.
	promptly := func(what string, call func()) {
		began := time.Now()
		if call(); time.Since(began) > 3*time.Second {
			t.Errorf("%s took %s", what, time.Since(began))
		}
	}
	promptly("Close", func() { doomed.Close() })
	promptly("an Open whose context ends", func() {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := cassandra.Open(ctx, cfg); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	cluster.Resume(1)
	if got, err := s.Get(t.Context(), link.Key); got.LongURL != link.LongURL {
		t.Fatalf("got %+v, %v", got, err)
	}
}

// onBoth is a keyspace that has a replica on each of the two nodes.
func onBoth(cfg cassandra.Config) cassandra.Config {
	cfg.Keyspace, cfg.Replicas = "both", 2
	return cfg
}

func twoBehindPortMap(t *testing.T, cfg cassandra.Config) {
	cfg = onBoth(cfg)
	first, second := mapPort(t, "127.0.9.1"), mapPort(t, "127.0.9.2")
	cfg.Hosts, cfg.AddressMap = []string{first.address}, map[string]string{"127.0.9.101": first.address, "127.0.9.102:9042": second.address}
	outlastsCuts(t, testcassandra.Open(t, cfg), first, second)

	// Without the map, the log has the cause from the start, and so do the errors once the node is lost.
	cfg.AddressMap = nil
	log := listen(t, &cfg)
	s := testcassandra.Open(t, cfg)
	says(t, log(), "127.0.9.102:9042", "--cassandra-address-map")
	first.cut()
	testenv.Eventually(t, time.Minute, "an error with the cause", func() bool {
		return strings.Contains(fmt.Sprint(s.Put(t.Context(), newLink())), "--cassandra-address-map")
	})
}

func authReplicaDies(t *testing.T, cluster *testcassandra.Cluster, cfg cassandra.Config) {
	// With the launcher's tokens, this name's rows are on the second node.
	cfg, grant := addUser(t, onBoth(cfg), "reader")
	grant()
	cfg.ReadQuorum = "one"
	log := listen(t, &cfg)
	s, link := testcassandra.Open(t, cfg), newLink()
	says(t, log(), "system_auth has too few replicas")
	ok(t, s.Put(t.Context(), link))
	get := func() error { _, err := s.Get(t.Context(), link.Key); return err }

	cluster.Kill(2)
	var err error
	testenv.Eventually(t, 2*time.Minute, "the cached permission to run out", func() bool {
		err = get()
		return strings.Contains(fmt.Sprint(err), "Unable to perform authorization")
	})
	if says(t, err, "system_auth"); errors.Is(err, store.ErrRejected) {
		t.Errorf("nobody would repeat: %v", err)
	}
	// A login only times out, until the first node has given up on the second.
	testenv.Eventually(t, 2*time.Minute, "a start to name system_auth", func() bool {
		_, err := cassandra.Open(t.Context(), cfg)
		if !errors.Is(err, cassandra.ErrUnreachable) {
			t.Fatalf("a node that starts would not wait: %v", err)
		}
		return strings.Contains(err.Error(), "system_auth")
	})

	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Minute)
	defer cancel()
	outcome := make(chan error, 1)
	go func() { outcome <- retry.Backoff{First: time.Second, Max: time.Second}.Do(ctx, get) }()
	cluster.Start(2)
	ok(t, <-outcome)
}
