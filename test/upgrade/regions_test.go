package upgrade

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// It follows "Turn an installation over" and "Add a region" in docs/regions.md. HOPRING_TEST_LINKS sets its size.
func TestAReleasedKeyspaceGrowsToThreeRegions(t *testing.T) {
	const eu = testregions.EU
	old, now, r, keyspace := released(t), current(t), testregions.Start(t), "test_"+strings.ToLower(rand.Text()[:12])
	storeFlags := append(r.StoreArgs(eu, keyspace), "--replicas", "1")
	nodes := map[string]*testnode.Node{}
	for name, region := range map[string]int{"eu1": eu, "eu2": eu, "us1": testregions.US, "ap1": testregions.AP} {
		nodes[name] = r.NewNode(region, name, keyspace, usualFlags...)
	}
	ring, usual := []*testnode.Node{nodes["eu1"], nodes["eu2"]}, map[*testnode.Node][]string{}
	for _, n := range ring {
		usual[n] = append(n.Args, "--join", ring[0].Gossip, "--join", ring[1].Gossip)
		n.Args, n.Binary = usual[n], string(old)
		n.Start()
	}
	in := populate(t, ring[0])
	links := manyLinks(t, ring[1], testenv.Size(t, "HOPRING_TEST_LINKS", 300))
	stop := keepVisiting(t, ring, links)
	restart := func(flags ...string) {
		for _, n := range ring {
			n.Args = slices.Concat(usual[n], flags)
			now.replace(n)
		}
	}
	refused := func(v version, region int, want string, flags ...string) {
		t.Helper()
		stray := r.NewNode(region, "stray", keyspace, flags...)
		stray.Binary = string(v)
		if stray.Launch(); stray.Wait() == 0 || !strings.Contains(stray.Log(), want) {
			t.Fatalf("want a refusal with %q, got:\n%s", want, stray.Log())
		}
	}

	restart()
	refused(now, eu, "run hopring store regions enable", "--regions", r.List(ring...))
	now.run(t, 0, "Restart every node", append([]string{"store", "regions", "enable"}, storeFlags...)...)
	refused(old, eu, "newer version")
	call(t, ring[0], 201, "POST", "/urls", `{"long_url":"https://example.com/","custom_alias":"in-between"}`)
	restart("--regions", r.List(ring...), "--read-only")
	call(t, ring[0], 503, "POST", "/urls", `{"long_url":"https://example.com/"}`)

	t.Log("writes were paused at", time.Now().Format(time.TimeOnly))
	r.Nodetool(eu, "repair", "--full", keyspace)
	replication := "'eu': 1"
	for _, region := range testregions.All[1:] {
		replication += fmt.Sprintf(", '%s': 1", testregions.Name(region))
		r.CQL(eu, gocql.LocalOne)("ALTER KEYSPACE " + keyspace + " WITH replication = {'class': 'NetworkTopologyStrategy', " + replication + "}")
		there := r.CQL(region, gocql.LocalOne)
		testenv.Eventually(t, patience, "the schema to agree", func() bool {
			rows := there("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?", keyspace)
			return rows[0]["replication"].(map[string]string)[testregions.Name(region)] == "1"
		})
		if region == testregions.US {
			refused(now, region, "every node needs --regions")
			refused(now, region, "nodetool rebuild", "--regions", r.List(nodes["eu1"], nodes["us1"]))
		}
		r.Nodetool(region, "rebuild", "-ks", keyspace, "--", "eu")
		r.Nodetool(region, "repair", "--full", keyspace)
		t.Log(testregions.Name(region), "was repaired at", time.Now().Format(time.TimeOnly))
	}
	all := r.List(slices.Collect(maps.Values(nodes))...)
	restart("--regions", all)
	for _, name := range []string{"us1", "ap1"} {
		nodes[name].Args = append(nodes[name].Args, "--regions", all)
		nodes[name].Start()
	}
	stop()

	for name, n := range nodes {
		for code, want := range links {
			if _, location := n.Visit(code); location != want {
				t.Fatalf("%s sends %s to %q, want %s", name, code, location, want)
			}
		}
	}
	for _, region := range testregions.All {
		if rows := r.CQL(region, gocql.LocalOne)("SELECT code FROM " + keyspace + ".links"); len(rows) != len(links)+27 {
			t.Errorf("%s holds %d links, want %d", testregions.Name(region), len(rows), len(links)+27)
		}
	}
	in.whole(t, nodes["ap1"])
}

// manyLinks makes generated links and aliases, edits some, and returns where each leads.
func manyLinks(t *testing.T, n *testnode.Node, count int) map[string]string {
	api, links := n.Client(), map[string]string{}
	defer api.Close()
	asked := make([]wire.NewLink, count)
	for i := range asked {
		if asked[i].LongURL = fmt.Sprint("https://example.com/many/", i); i%4 == 0 {
			asked[i].CustomAlias = new(fmt.Sprint("many-", i))
		}
	}
	for batch := range slices.Chunk(asked, wire.MaxBatch) {
		results, err := api.CreateBatch(t.Context(), batch)
		check(t, err)
		for i, result := range results {
			link := *result.Link
			if i%10 == 0 {
				link, err = api.Edit(t.Context(), link.Code, map[string]any{"long_url": link.LongURL + "/edited"}, 0)
				check(t, err)
			}
			links[link.Code] = link.LongURL
		}
	}
	return links
}

// keepVisiting requires that some node of the ring always redirects, and that none gives a wrong answer.
func keepVisiting(t *testing.T, ring []*testnode.Node, links map[string]string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var visiting sync.WaitGroup
	visits, unanswered := 0, 0
	visiting.Go(func() {
		for ctx.Err() == nil {
			for code, want := range links {
				answered := false
				for _, n := range ring {
					status, location := n.Visit(code)
					if answered = answered || location == want; location != want && status != 0 && status != http.StatusServiceUnavailable {
						t.Errorf("%s answers %d %s for %s, want %s", n.Name, status, location, code, want)
					}
				}
				if visits++; !answered {
					unanswered++
				}
				if time.Sleep(20 * time.Millisecond); ctx.Err() != nil {
					break
				}
			}
		}
	})
	t.Cleanup(visiting.Wait)
	return func() {
		cancel()
		visiting.Wait()
		if t.Logf("%d links were asked of both nodes meanwhile, and %d got no redirect", visits, unanswered); visits == 0 || unanswered > 0 {
			t.Error("the ring did not go on redirecting")
		}
	}
}
