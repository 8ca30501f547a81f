// Package testregions gives tests three regions, 80 ms apart, with a Cassandra node in each.
package testregions

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/store/cassandra"
)

// Regions is the network and its Cassandra, whose methods take a region for a node.
type Regions struct {
	*Network
	*testcassandra.Cluster
}

var (
	// underMain leaves it to Main to stop the cluster, which it does with teardown.
	underMain bool
	teardown  *exec.Cmd
)

// Main is for a TestMain whose tests should share one cluster, as that takes most of a minute to
// start: os.Exit(testregions.Main(m)). Nothing starts unless a test asks.
func Main(m *testing.M) int {
	underMain = true
	status := m.Run()
	if teardown != nil {
		if out, err := teardown.CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "stopping the regions: %v\n%s", err, out)
			return 1
		}
	}
	return status
}

// Start hands the regions to a test, which must not run beside any other that uses them. They are
// started and stopped unless they are up, and are otherwise left whole.
func Start(t testing.TB) *Regions {
	t.Helper()
	prefix, dir := "127.0.8", ""
	if os.Getenv("CASSANDRA_REGIONS") != "" {
		prefix, dir = cmp.Or(os.Getenv("CASSANDRA_NET"), prefix), os.Getenv("CASSANDRA_DIR")
	} else { // those two are then the ordinary cluster's
		testenv.Full(t)
	}
	r := &Regions{&Network{t, prefix}, testcassandra.Other(t, "CASSANDRA_REGIONS=1", "CASSANDRA_NODES=3", "CASSANDRA_NET="+prefix, "CASSANDRA_DIR="+dir)}
	down := func() {
		if out, err := r.Command("down").CombinedOutput(); err != nil {
			t.Errorf("stopping the regions: %v\n%s", err, out)
		}
	}
	wasUp := r.Command("running").Run() == nil
	if !wasUp {
		down() // a killed run may have left data
	}
	switch {
	case wasUp:
		t.Cleanup(r.Heal)
	case underMain:
		teardown = r.Command("down")
		t.Cleanup(r.Heal)
	default:
		t.Cleanup(down)
	}
	r.Heal()
	return r
}

// StoreArgs are the flags with which a command in a region reaches a keyspace.
func (r *Regions) StoreArgs(region int, keyspace string) []string {
	return []string{"--cassandra", r.Addr(region), "--cassandra-dc", Name(region), "--keyspace", keyspace}
}

// Keyspace makes a keyspace with a replica in each region. It lasts as long as the cluster, since a
// drop that meets a hint stops a node.
func (r *Regions) Keyspace() string {
	r.t.Helper()
	name := "test_" + strings.ToLower(rand.Text()[:12])
	if out, err := r.Hopring(EU, slices.Concat([]string{"store", "migrate", "--datacenters", "eu=1,us=1,ap=1"}, r.StoreArgs(EU, name))...); err != nil {
		r.t.Fatalf("hopring store migrate: %v\n%s", err, out)
	}
	return name
}

// CQL returns a function that runs a statement with a region's node as its coordinator. At
// gocql.LocalOne it shows what that replica holds.
func (r *Regions) CQL(region int, level gocql.Consistency) func(statement string, args ...any) []map[string]any {
	r.t.Helper()
	return testcassandra.CQLWith(r.t, cassandra.Config{Hosts: []string{r.Addr(region)}}, r.through(region, level))
}

// AwaitReplicas waits until each region can read a keyspace from all three. After a cut, that can be
// well after Cassandra's gossip has mended, as each connection backs off by itself.
func (r *Regions) AwaitReplicas(keyspace string) {
	r.t.Helper()
	for _, region := range All {
		cluster := gocql.NewCluster(r.Addr(region))
		r.through(region, gocql.All)(cluster)
		testenv.Eventually(r.t, patience, Name(region)+" to reach every replica", func() bool {
			session, err := testcassandra.Dial(cluster)
			if err == nil {
				defer session.Close()
				err = session.Query("SELECT block FROM " + keyspace + ".blocks WHERE block = 0").Exec()
			}
			if err != nil {
				time.Sleep(500 * time.Millisecond) // a new session is costly
			}
			return err == nil
		})
	}
}

func (r *Regions) through(region int, level gocql.Consistency) func(*gocql.ClusterConfig) {
	return func(cluster *gocql.ClusterConfig) {
		cluster.Consistency, cluster.HostFilter = level, gocql.WhiteListHostFilter(r.Addr(region))
	}
}

// NewNode prepares a node in a region, without starting it. It has yet to be given --regions.
func (r *Regions) NewNode(region int, name, keyspace string, args ...string) *testnode.Node {
	r.t.Helper()
	return r.Host(region).NewMember(r.t, name, nil, slices.Concat(r.StoreArgs(region, keyspace), []string{"--replicas", "1"}, args)...)
}

// List returns the value of --regions that names these nodes.
func (r *Regions) List(nodes ...*testnode.Node) string {
	var entries []string
	for _, region := range All {
		for _, n := range nodes {
			if host, _, _ := net.SplitHostPort(n.Gossip); host == r.Addr(region) {
				entries = append(entries, Name(region)+"="+n.Gossip)
			}
		}
	}
	return strings.Join(entries, ",")
}

// Rings starts so many nodes in each region, named eu1, eu2, us1 and so on, and returns them by region.
func (r *Regions) Rings(keyspace string, size int, args ...string) map[int][]*testnode.Node {
	r.t.Helper()
	rings := map[int][]*testnode.Node{}
	var all []*testnode.Node
	for _, region := range All {
		for i := range size {
			n := r.NewNode(region, fmt.Sprint(Name(region), i+1), keyspace, args...)
			rings[region], all = append(rings[region], n), append(all, n)
		}
	}
	// A ring's nodes start one after another, and the rings side by side.
	for i := range size {
		for _, region := range All {
			n := rings[region][i]
			n.Args = append(n.Args, "--regions", r.List(all...))
			n.Launch()
		}
		for _, region := range All {
			rings[region][i].AwaitReady()
		}
	}
	return rings
}
