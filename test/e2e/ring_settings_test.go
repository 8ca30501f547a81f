package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

func TestANodeWithOtherSettingsIsNamed(t *testing.T) {
	t.Parallel()
	args := []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.SharedKeyspace(t)}
	nodes := testnode.Ring(t, 2, args...)
	blocklist := filepath.Join(t.TempDir(), "blocklist")
	if err := os.WriteFile(blocklist, []byte("evil.example\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	other := map[string]string{
		"admin-key": "the-key-of-another-ring", "base-url": "https://other.example", "blocklist": blocklist,
		"click-retention-days": "65000", "read-quorum": "all",
	}
	// This is the default, spelled otherwise.
	odd := testnode.NewMember(t, "n3", nodes, append(args, "--write-quorum", "2")...)
	for name, value := range other {
		odd.Args = append(odd.Args, "--"+name, value)
	}
	odd.Start()

	for name := range other {
		// Nobody has asked for the status yet.
		for n, peers := range map[*testnode.Node]float64{nodes[0]: 1, odd: 2} {
			testenv.Eventually(t, time.Minute, n.Name+" to log and count --"+name, func() bool {
				return strings.Contains(n.Log(), "setting=--"+name+` members="n3 differs from the other nodes"`) &&
					n.Metric(`hopring_ring_differing_peers{setting="`+name+`"}`) == peers
			})
		}
	}
	// Other tests may have made links that decide in the shared keyspace.
	ringCommand(t, nodes[0], "status", 0, `^(.*\n){6}Using domains rules out a rollback.*\n(rules is in use.*\n)?(--\S+ must be the same on every node, and is not: n3 differs from the other nodes.\n){5}.*their settings differ.*\n$`)
	// The caller refuses any member that the OpenAPI document lacks, such as a digest.
	admin := apitest.New(t, http.DefaultTransport, nodes[0].URL, testnode.AdminKey)
	admin.Do("GET", "/api/v1/ring", "").Want(200, `"agreed":true`, `{"name":"admin-key","groups":[["n1","n2"],["n3"]],"odd":["n3"]}`)
	if log := nodes[0].Log() + odd.Log(); strings.Contains(log, other["admin-key"]) || strings.Contains(log, other["base-url"]) {
		t.Errorf("a value is in the log:\n%s", log)
	}

	odd.Stop()
	testenv.Eventually(t, time.Minute, "the differences to end", func() bool { return nodes[0].Metric("hopring_ring_differing_peers") == 0 })
	ringCommand(t, nodes[0], "status", 0, "agrees on the ring")
	admin.Do("GET", "/api/v1/ring", "").Want(200, `"differing_settings":[]`, `"state":"left"`)
}
