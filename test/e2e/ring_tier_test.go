package e2e

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/client"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store/cassandra"
)

// tier is three edge processes over three Cassandra nodes.
type tier struct {
	*testing.T
	store cassandra.Config
	nodes []*testnode.Node
	// links is HOPRING_TIER_LINKS, which scales every count. Full size is 5000.
	links int
}

// It kills Cassandra nodes, so it is the one test here that runs alone.
func TestRingTier(t *testing.T) {
	store := cassandra.Config{Hosts: testcassandra.Hosts(t), Keyspace: testcassandra.SharedKeyspace(t)}
	args := []string{"--cassandra", strings.Join(store.Hosts, ","), "--keyspace", store.Keyspace}
	// The drain delay outlasts two of the load balancer's checks.
	nodes := testnode.Ring(t, 3, append(args, "--drain-delay", "2500ms")...)
	links := testenv.Size(t, "HOPRING_TIER_LINKS", 200)

	for _, step := range []struct {
		name string
		run  func(tier)
	}{
		{"NewLinksWorkEverywhereAtOnce", tier.newLinks},
		{"DisableShowsEverywhere", tier.disable},
		{"UnknownCodesSpareTheStore", tier.unknownCodes},
		{"ColdLinkIsReadOnce", tier.coldLink},
		{"Expiry", tier.expiry},
		{"MonitoredMetricsExist", tier.monitoredMetrics},
		{"RollingRestartBehindHAProxy", tier.rollingRestart},
		{"DeadCassandraNodes", func(t tier) { t.deadCassandra(args) }},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(tier{t, store, nodes, links}) })
	}
}

// together calls do with each number below n, from so many goroutines, until the test fails.
func (t tier) together(n, workers int, do func(i int)) {
	var next atomic.Int64
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for i := int(next.Add(1) - 1); i < n && !t.Failed(); i = int(next.Add(1) - 1) {
				do(i)
			}
		})
	}
	running.Wait()
}

func (t tier) node(i int) *testnode.Node { return t.nodes[i%len(t.nodes)] }

func (t tier) create(c *client.Client, in wire.NewLink) wire.Link {
	t.Helper()
	in.LongURL = "https://example.com/" + rand.Text()
	link, err := c.Create(t.Context(), in)
	if err != nil {
		t.Errorf("create: %v", err)
	}
	return link
}

// cold imports links, which leaves them in no cache.
func (t tier) cold(n int) (links []wire.Link) {
	t.Helper()
	var batch wire.ImportBatch
	for range n {
		link := wire.Link{Code: rand.Text(), LongURL: "https://example.com/" + rand.Text()}
		links, batch.Links = append(links, link), append(batch.Links, wire.Record{Code: link.Code, LongURL: link.LongURL})
	}
	results, err := t.node(0).Client().Import(t.Context(), batch)
	if err != nil || slices.ContainsFunc(results, func(r wire.ImportResult) bool { return r.Error != nil }) {
		t.Fatalf("import: %+v, %v", results, err)
	}
	return links
}

func (t tier) wantRedirect(node *testnode.Node, link wire.Link) {
	t.Helper()
	if status, location := node.Visit(link.Code); status != http.StatusFound || location != link.LongURL {
		t.Errorf("%s answered %d %s for %s, want 302 %s", node.Name, status, location, link.Code, link.LongURL)
	}
}

func (t tier) linkReads() float64 { return t.sum("hopring_link_reads_total") }

func (t tier) sum(metric string) (sum float64) {
	for _, node := range t.nodes {
		sum += node.Metric(metric)
	}
	return sum
}

func (t tier) newLinks() {
	clients := []*client.Client{t.node(0).Client(), t.node(1).Client(), t.node(2).Client()}
	t.together(t.links, 8, func(i int) {
		var in wire.NewLink
		if i%2 == 1 {
			in.CustomAlias = new("alias-" + rand.Text())
			// A node that has already said no is the one most likely to say it again.
			t.node(i + 1).Visit(*in.CustomAlias)
		}
		t.wantRedirect(t.node(i+1), t.create(clients[i%3], in))
	})
}

func (t tier) disable() {
	var slowest time.Duration
	for i := range max(3, t.links/100) {
		c := t.node(i).Client()
		link := t.create(c, wire.NewLink{})
		for visit := range 30 { // enough for the near caches too
			t.wantRedirect(t.node(visit), link)
		}
		if _, err := c.Edit(t.Context(), link.Code, map[string]any{"disabled": true}, 0); err != nil {
			t.Fatal(err)
		}
		acknowledged := time.Now()
		for _, node := range t.nodes {
			testenv.Eventually(t, time.Minute, "the disable to show at "+node.Name, func() bool {
				// The promise is for nodes whose syncs complete, which a stalled machine's do not.
				due := time.Since(acknowledged) > time.Second && node.Metric("hopring_journal_lag_seconds") < 1
				status, _ := node.Visit(link.Code)
				if due && status == http.StatusFound {
					t.Fatalf("%s still redirects %s after the disable", node.Name, time.Since(acknowledged))
				}
				return status == http.StatusGone
			})
		}
		slowest = max(slowest, time.Since(acknowledged))
	}
	t.Logf("the slowest disable showed everywhere after %s", slowest)
}

func (t tier) unknownCodes() {
	requests, before := 20*t.links, t.linkReads()
	t.together(requests, 192, func(i int) {
		code := rand.Text()[:7+i%2*5] // in the generated shape, and not
		if status, _ := t.node(i).Visit(code); status != http.StatusNotFound {
			t.Errorf("%s answered %d for the unknown code %s", t.node(i).Name, status, code)
		}
	})
	reads := t.linkReads() - before
	t.Logf("%d unknown codes caused %v link reads", requests, reads)
	if reads > float64(requests)/200 {
		t.Error("that is more than 0.5%")
	}
}

func (t tier) coldLink() {
	requests := min(t.links, 1000)
	link := t.cold(1)[0]
	before := t.linkReads()
	var gate sync.WaitGroup
	gate.Add(requests)
	t.together(requests, requests, func(i int) {
		gate.Done()
		gate.Wait()
		t.wantRedirect(t.node(i), link)
	})
	reads := t.linkReads() - before
	t.Logf("%d requests at once caused %v link reads", requests, reads)
	if reads < 1 || reads > 3 {
		t.Error("want from 1, or the link was not cold, to 3")
	}
}

func (t tier) expiry() {
	c, cql := t.node(0).Client(), testcassandra.CQL(t, t.store)
	expires := time.Now().Add(3 * time.Second)
	in := wire.NewLink{ExpiresAt: new(expires.Format(time.RFC3339Nano))}
	links := []wire.Link{t.create(c, in)}
	in.CustomAlias = new(rand.Text())
	links = append(links, t.create(c, in))

	for _, link := range links {
		for _, node := range t.nodes {
			if status, _ := node.Visit(link.Code); status != http.StatusFound && time.Now().Before(expires) {
				t.Errorf("%s answered %d before the expiry", node.Name, status)
			}
		}
	}
	for _, link := range links {
		testenv.Eventually(t, time.Minute, "Cassandra to drop the destination", func() bool {
			return cql("SELECT long_url FROM "+t.store.Keyspace+".links WHERE namespace = '' AND code = ?", link.Code)[0]["long_url"] == ""
		})
		for _, node := range t.nodes {
			if status, _ := node.Visit(link.Code); status != http.StatusGone {
				t.Errorf("%s answered %d for an expired link", node.Name, status)
			}
		}
		_, err := c.Create(t.Context(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: &link.Code})
		if problem, _ := errors.AsType[*wire.Problem](err); problem == nil || problem.Status != http.StatusConflict {
			t.Errorf("taking the expired code %s: %v, want 409", link.Code, err)
		}
	}
}

func (t tier) deadCassandra(storeArgs []string) {
	cluster := testcassandra.Control(t)
	lax := testnode.Start(t, append(storeArgs, "--write-quorum", "1", "--read-quorum", "1")...)
	// They are made while every replica can take them, and never visited.
	cold := t.cold(6)

	cluster.Kill(2)
	var cached []wire.Link
	for i := range max(6, t.links/50) {
		c := t.node(i).Client()
		link := t.create(c, wire.NewLink{CustomAlias: new(rand.Text())})
		t.wantRedirect(t.node(i+1), link)
		if err := c.Delete(t.Context(), link.Code); err != nil {
			t.Errorf("delete with one node dead: %v", err)
		}
		cached = append(cached, t.create(c, wire.NewLink{}))
		t.wantRedirect(t.node(i+1), cached[i])
	}

	cluster.Kill(3)
	t.together(len(cold), len(cold), func(i int) {
		if status, _ := t.node(i).Visit(cold[i].Code); status != http.StatusServiceUnavailable {
			t.Errorf("an uncached link answered %d without a quorum, want 503", status)
		}
		if status, _ := t.node(i).Visit(rand.Text()); status != http.StatusServiceUnavailable {
			t.Errorf("an unknown code answered %d without a quorum, want 503", status)
		}
	})
	for _, node := range t.nodes {
		for _, link := range cached {
			t.wantRedirect(node, link)
		}
	}
	// Until then a coordinator may send a read at R=1 to the dead replicas, and not to itself.
	testenv.Eventually(t, 2*time.Minute, "Cassandra to notice both deaths", func() bool {
		return strings.Count(cluster.Nodetool(1, "status"), "\nDN ") == 2
	})
	t.together(len(cold), len(cold), func(i int) {
		t.wantRedirect(lax, cold[i])
		t.wantRedirect(lax, t.create(lax.Client(), wire.NewLink{}))
	})

	cluster.Heal()
	for i, link := range cold {
		testenv.Eventually(t, time.Minute, "the tier to recover", func() bool {
			status, _ := t.node(i).Visit(link.Code)
			return status == http.StatusFound
		})
	}
}
