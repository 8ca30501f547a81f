package testcassandra

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/store/cassandra"
)

// Cluster does things to the nodes, which are numbered from 1.
type Cluster struct {
	t   testing.TB
	env []string
}

// Control hands the cluster to a test, which must not run beside any other that uses Cassandra.
// When it ends every node runs again. Call it after Keyspace, so that this happens before the drop.
func Control(t testing.TB) *Cluster {
	t.Helper()
	Hosts(t)
	if os.Getenv("HOPRING_TEST_CASSANDRA_FAULTS") == "" {
		testenv.Missing(t, "a Cassandra whose nodes may be killed (run the tests under scripts/cassandra run)")
	}
	c := &Cluster{t: t}
	t.Cleanup(c.Heal)
	return c
}

// Other returns a cluster that is not the shared one, given the settings of scripts/cassandra that
// make it. It starts and stops nothing.
func Other(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	c := &Cluster{t, settings}
	if out, err := c.Command("check").CombinedOutput(); err != nil {
		testenv.Missing(t, strings.TrimSpace(string(out)))
	}
	return c
}

// outages counts the times that this process has taken nodes away.
var outages atomic.Int64

func (c *Cluster) noteOutage() {
	if c.env == nil { // the cluster that all tests share
		outages.Add(1)
	}
}

// Kill sends SIGKILL.
func (c *Cluster) Kill(nodes ...int) {
	c.noteOutage()
	c.each("kill", nodes)
}

// Start starts dead nodes, and waits until all the live ones see each other.
func (c *Cluster) Start(nodes ...int) { c.each("start", nodes) }

// Pause sends SIGSTOP.
func (c *Cluster) Pause(nodes ...int) {
	c.noteOutage()
	c.each("pause", nodes)
}

// Resume sends SIGCONT, and waits as Start does.
func (c *Cluster) Resume(nodes ...int) { c.each("resume", nodes) }

// Heal resumes every paused node and starts every dead one. With regions it also mends every cut.
func (c *Cluster) Heal() { c.run("up") }

// UsePaxos switches the live nodes to "v1" or "v2" until the end of the test.
func (c *Cluster) UsePaxos(variant string) {
	before := c.run("paxos")
	c.run("paxos", variant)
	c.t.Cleanup(func() { c.run("paxos", before) })
}

// KeepHints says whether the live nodes keep the writes that another misses, as they do from each
// start. An absence without hints is like one that outlasts them.
func (c *Cluster) KeepHints(keep bool) {
	if keep {
		c.run("hints", "on")
	} else {
		c.run("hints", "off")
	}
}

// CommitLog returns "periodic" or "batch".
func (c *Cluster) CommitLog() string { return c.run("commitlog") }

// Nodetool runs nodetool against a node and returns what it printed.
func (c *Cluster) Nodetool(node int, args ...string) string {
	return c.run(append([]string{"nodetool", strconv.Itoa(node)}, args...)...)
}

// DataDir returns the directory that holds a node's keyspaces.
func (c *Cluster) DataDir(node int) string {
	return filepath.Join(c.run("dir"), "node"+strconv.Itoa(node), "data", "data")
}

// Secure makes a cluster of two that requires TLS and a password, starts its first node alone, and
// returns it with the superuser's settings. Its certificate has only a DNS name, and its nodes announce
// addresses at which they cannot be reached.
func Secure(t testing.TB) (*Cluster, cassandra.Config) {
	t.Helper()
	Hosts(t)
	dir := t.TempDir()
	c := Other(t, "CASSANDRA_NET=127.0.9", "CASSANDRA_NODES=2", "CASSANDRA_SECURE=1", "CASSANDRA_HIDDEN=1", "CASSANDRA_DIR="+dir)
	t.Cleanup(func() { c.run("down") })
	c.Start(1)

	caFile := filepath.Join(dir, "ca.pem")
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(caFile); err != nil || !roots.AppendCertsFromPEM(pem) {
		t.Fatalf("no certificate in %s: %v", caFile, err)
	}
	return c, cassandra.Config{
		Hosts: []string{"127.0.9.1"}, AddressMap: map[string]string{"127.0.9.101": "127.0.9.1", "127.0.9.102": "127.0.9.2"},
		Replicas: 1, User: "cassandra", Password: "cassandra", TLS: &tls.Config{RootCAs: roots}, ServerNames: []string{"cassandra.test"},
	}
}

func (c *Cluster) each(verb string, nodes []int) {
	args := []string{verb}
	for _, node := range nodes {
		args = append(args, strconv.Itoa(node))
	}
	c.run(args...)
}

// Command prepares a call of scripts/cassandra for this cluster.
func (c *Cluster) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(testenv.Root(), "scripts", "cassandra"), args...)
	cmd.Env = append(os.Environ(), c.env...)
	return cmd
}

func (c *Cluster) run(args ...string) string {
	c.t.Helper()
	out, err := c.Command(args...).CombinedOutput()
	if err != nil {
		c.t.Fatalf("scripts/cassandra %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}
