package regions

import (
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testregions"
)

// Rule 17.
func TestAWrongModeOrListIsRefused(t *testing.T) {
	r := testregions.Start(t)
	keyspace := r.Keyspace()
	refused := func(want string, args ...string) {
		t.Helper()
		n := r.NewNode(us, "us9", keyspace, args...)
		n.Launch()
		if status := n.Wait(); status == 0 || !strings.Contains(n.Log(), want) {
			t.Errorf("%q: want a refusal with %q, got status %d:\n%s", args, want, status, n.Log())
		}
	}
	list := func(names ...string) string {
		return strings.Join(names, "="+r.Addr(ap)+":1,") + "=" + r.Addr(ap) + ":1"
	}
	store := func(succeeds bool, command, want string) {
		t.Helper()
		run(t, r, eu, succeeds, slices.Concat([]string{"store"}, r.StoreArgs(eu, keyspace), strings.Fields(command)), want)
	}

	refused("every node needs --regions")
	refused("--regions names eu, us, but", "--regions", list("eu", "us"))
	refused("--regions names eu, us, ap, sa, but", "--regions", list("eu", "us", "ap", "sa"))
	refused("--cassandra-dc must name this node's region", "--regions", list("eu", "ap"))
	refused("--replicas 3", "--regions", list("eu", "us", "ap"), "--replicas", "3")
	refused("store migrate --datacenters", "--regions", list("eu", "us", "ap"), "--keyspace", "mistyped")

	first := r.NewNode(eu, "eu1", keyspace, "--regions", list("eu", "us", "ap"))
	first.Start()
	refused("--regions has the order us,eu,ap", "--regions", list("us", "eu", "ap"))
	refused("each region has a ring of its own", "--regions", list("eu", "us", "ap"), "--join", first.Gossip)
	store(false, "regions order us,eu --replicas 1", "list each of those")
	store(true, "regions order us,eu,ap --replicas 1", "us, eu, ap")
	r.NewNode(us, "us1", keyspace, "--regions", list("us", "eu", "ap")).Start()
	store(true, "regions status --replicas 1 --json", `"regions":[{"name":"us"`)

	store(true, "migrate --datacenters eu=1,us=1,ap=1", "up to date")
	store(false, "migrate --datacenters eu=1,us=1", "only for a new keyspace")
	store(false, "migrate --datacenters eu=1,sa=1", "--datacenters names sa")
	store(false, "migrate --datacenters eu=3", "--datacenters gives eu 3 replicas")
}
