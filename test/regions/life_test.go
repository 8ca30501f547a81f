package regions

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// The stages share one installation, as making it takes most of their time.
func TestTheLifeOfThreeRegions(t *testing.T) {
	// Counts of clicks would read links, and so mend what a cut is to leave behind.
	w := newWorld(t, "--click-flush", "200ms", "--events-clicks", "0", "--allow-outgoing", "127.0.0.0/8")
	for _, stage := range []func(*world){healthIsWorldwide, linksAreWorldwide, clicksAddUp, aLimitIsWorldwide, linksAreManagedFromAnywhere, aBlockIsWorldwide, eventsAreWorldwide, aCutOutlastsTheHints, theDeliveringRegionIsLost} {
		if stage(w); t.Failed() {
			return
		}
		t.Log("a stage has ended at", time.Now().Format(time.TimeOnly))
	}
}

func linksAreWorldwide(w *world) {
	for _, home := range testregions.All {
		code := w.generate(home, "new")
		for _, region := range testregions.All {
			w.leads(region, code, "new")
		}
		w.edit(home%3+1, code, "edited")
		time.Sleep(time.Second)
		for _, region := range testregions.All {
			w.current(region)
			w.leads(region, code, "edited")
		}
	}
	if status, _ := w.answer(ap, "never-made"); status != http.StatusNotFound {
		w.t.Errorf("an unknown code answers %d", status)
	}

	// Rule 18. With LOCAL_SERIAL each region would have its winner.
	for round := range 5 {
		var racing sync.WaitGroup
		statuses, code := make([]int, 3), fmt.Sprint("contested-", round)
		for i, region := range testregions.All {
			racing.Go(func() { statuses[i] = w.once(region).Do("POST", "/api/v1/urls", aliasBody(code)).Status })
		}
		racing.Wait()
		if slices.Sort(statuses); statuses[1] == http.StatusCreated || statuses[0] != http.StatusCreated && statuses[2] != http.StatusServiceUnavailable {
			w.t.Errorf("a race for an alias ended in %d", statuses)
		}
	}

	// Rule 28.
	var repeating sync.WaitGroup
	answers := make([]apitest.Answer, 3)
	for i, region := range testregions.All {
		repeating.Go(func() {
			answers[i] = w.api[region].Do("POST", "/api/v1/urls", `{"long_url":"https://example.com/once"}`, wire.IdempotencyKey, "once")
		})
	}
	repeating.Wait()
	for _, answer := range answers {
		answer.Want(201, answers[0].Link().Code)
	}
	// Rule 19. Those of a node's start were its only appends.
	const appends = `hopring_store_duration_seconds_count{operation="journal_append"}`
	testenv.Eventually(w.t, patience, "an alias that eu appends for ap", func() bool {
		before := w.nodes[ap].Metric(appends)
		w.api[ap].Create(aliasBody(fmt.Sprint("relayed-", time.Now().UnixNano())))
		return before > 0 && w.nodes[ap].Metric(appends) == before
	})
	options := w.local[ap]("SELECT speculative_retry FROM system_schema.tables WHERE keyspace_name = ? AND table_name = 'journal'", w.keyspace)
	if !strings.HasPrefix(fmt.Sprint(options[0]["speculative_retry"]), "MIN(") {
		w.t.Errorf("the journal has %v, so a silent region can stall the others' syncs", options)
	}
	w.nodes[ap].CheckMonitoring(testnode.RegionMetrics)
	w.cli(ap, "ring status", "REGION", "eu1 in eu appends to the journal", "regions is in use")
	w.store(us, true, "regions status", "several regions", "Every region answers")
}

// current waits for a sync, which a busy machine can hold up for longer than P3 allows.
func (w *world) current(region int) {
	testenv.Eventually(w.t, patience, "a sync", func() bool { return w.nodes[region].Metric("hopring_journal_lag_seconds") < 1 })
}

func clicksAddUp(w *world) {
	w.api[eu].Create(aliasBody("clicked"))
	for _, region := range testregions.All {
		w.click(region, "clicked", 10*region)
	}
	for _, region := range testregions.All {
		w.counts(region, "clicked", 60)
	}
	var top wire.TopLinks
	if w.api[us].Do("GET", "/api/v1/stats/top", "").Want(200).Into(&top); len(top.Links) != 1 || top.Links[0].Clicks != 60 {
		w.t.Errorf("the ranking is %+v", top)
	}
	w.api[ap].Do("GET", "/api/v1/stats", "").Want(200, `"clicks":60,"bot_clicks"`)
}

// Rule 26. With a count in each region, there would be 60 redirects.
func aLimitIsWorldwide(w *world) {
	w.api[us].Create(aliasBody("twenty", `"max_clicks":20`))
	testnode.Crowd(w.t, []*testnode.Node{w.nodes[eu], w.nodes[us], w.nodes[ap]}, "twenty", 200, 20)
}

func aCutOutlastsTheHints(w *world) {
	w.api[eu].Create(aliasBody("twice", `"max_clicks":2`))
	w.api[eu].Create(aliasBody("ruled", fmt.Sprintf(`"rules":[{"if":{"query":{"v":"2"}},"long_url":%q}]`, destination("second"))))
	old, edited, stale := w.generate(eu, "old"), w.generate(eu, "first"), w.generate(eu, "before")
	w.edit(eu, edited, "second")
	user, leaked := w.api[eu].NewKey(`{"owner":"ann"}`), w.api[eu].NewKey(`{"owner":"bob"}`)
	w.api[eu].Do("POST", "/api/v1/domains", `{"name":"go.example"}`).Want(201)
	w.api[eu].Do("PUT", "/api/v1/domains/go.example/files/robots.txt", "User-agent: *").Want(204)
	w.replicated(ap, edited, 2)
	time.Sleep(time.Second) // for the rest to reach ap

	w.KeepHints(false)
	w.Isolate(ap)
	w.await(ap, "eu unreachable, us unreachable, ap lagging")

	// ap has served none of these, and seen neither the key nor the domain in use.
	w.leads(ap, old, "old")
	w.leads(ap, edited, "second")
	w.leads(ap, "ruled?v=2", "second")
	w.leads(ap, "ruled", "ruled")
	if answer := w.nodes[ap].Browse(testnode.Request{Path: "twice"}); answer.Status != http.StatusServiceUnavailable {
		w.t.Errorf("a region that is cut off answers %d %s for a limited link", answer.Status, answer.Location)
	}
	w.unavailable(ap, "never-made")
	w.once(ap).Do("POST", "/api/v1/urls", aliasBody("from-ap")).Want(503, "cannot reach a majority")
	w.once(ap).Do("POST", "/api/v1/urls", `{"long_url":"https://example.com/"}`, wire.IdempotencyKey, "cut").Want(503, `"field":"Idempotency-Key"`)
	w.cli(ap, "shorten https://example.com/by-command", "http")
	stranded := w.api[ap].As(user.Key).Create(`{"long_url":"https://example.com/stranded"}`).Code
	unvisited := w.api[ap].As(user.Key).Create(`{"long_url":"https://example.com/unvisited","domain":"go.example"}`).Code
	w.leads(ap, stranded, "stranded")
	if status, _ := w.nodes[ap].VisitOn("go.example", "robots.txt"); status != http.StatusOK {
		w.t.Errorf("a domain's file answers %d", status)
	}
	w.click(ap, "clicked", 7)
	testenv.Eventually(w.t, patience, "ap to store its clicks", func() bool {
		time.Sleep(time.Second) // for a flush
		return w.nodes[ap].Metric("hopring_clicks_waiting") == 0
	})
	w.store(ap, true, "regions status", "No majority of the replicas answers")

	w.await(us, "eu up appends, us up, ap unreachable")
	w.api[us].Create(aliasBody("welcome"))
	w.leads(eu, "welcome", "welcome")
	testnode.Crowd(w.t, []*testnode.Node{w.nodes[us]}, "twice", 1, 1)
	w.edit(us, stale, "after")
	w.api[us].Do("DELETE", "/api/v1/keys/"+leaked.ID, "").Want(204)
	elsewhere := w.api[us].As(user.Key).Create(`{"long_url":"https://example.com/elsewhere"}`).Code
	w.unavailable(eu, stranded)
	w.once(eu).Do("GET", wire.LinkPath(stranded), "").Want(503)
	w.api[eu].Do("GET", wire.LinkPath("welcomE"), "").Want(404)
	w.counts(eu, "clicked", 60, "ap")
	w.cli(eu, "stats clicked", "ap")
	w.api[eu].Do("GET", "/api/v1/stats", "").Want(200, `"missing_regions":["ap"]`)
	w.lists(eu, "ann", elsewhere)

	// Rule 25.
	backup := filepath.Join(w.t.TempDir(), "backup")
	w.store(eu, false, "backup "+backup, "--without-lost-regions")
	w.store(eu, true, "backup --without-lost-regions "+backup, "Backed up")
	for _, key := range []string{testnode.AdminKey, user.Key} {
		if out, err := w.Hopring(eu, "export", "--server", w.nodes[eu].URL, "--key", key); err == nil {
			w.t.Errorf("an export passed for whole without a region:\n%s", out)
		}
	}

	w.nodes[ap].Kill()
	w.nodes[ap].Start()
	w.leads(ap, stranded, "stranded")
	w.leads(ap, stale, "before")
	w.unavailable(ap, "welcome")

	w.Mend()
	w.await(ap, "eu up appends, us up, ap up")
	w.await(eu, "eu up appends, us up, ap up")
	if w.heldVersion(ap, stale) != 1 || w.heldVersion(eu, stranded) != 0 {
		w.t.Fatal("Cassandra has mended the cut by itself, so the rest proves nothing")
	}
	// Its own replica has missed the first click.
	testnode.Crowd(w.t, []*testnode.Node{w.nodes[ap]}, "twice", 3, 1)
	w.leads(ap, stale, "after")
	w.leads(ap, "welcome", "welcome")
	w.leads(ap, elsewhere, "elsewhere")
	w.api[ap].As(leaked.Key).Do("GET", "/api/v1/me", "").Want(401)
	w.edit(us, stranded, "found")
	w.lists(eu, "ann", elsewhere, stranded, unvisited)
	w.told(eu, wire.LinkCreated, stranded, unvisited, elsewhere)
	w.counts(us, "clicked", 67)
	w.generate(ap, "after the restart")
	w.KeepHints(true)

	// A backup has every region's part, and is an ordinary store.
	backup += "-whole"
	w.store(us, true, "backup "+backup, "Backed up")
	alone := testnode.New(w.t)
	run(w.t, w.Regions, eu, true, []string{"store", "restore", backup, "--data-dir", alone.DataDir})
	alone.Start()
	api := apitest.New(w.t, http.DefaultTransport, alone.URL, testnode.AdminKey)
	api.Patient = true
	api.Do("GET", wire.LinkPath("clicked")+"/stats", "").Want(200, `"clicks":67`)
	api.Do("GET", wire.LinkPath(unvisited)+"?domain=go.example", "").Want(200, "unvisited")
	restored := w.Keyspace()
	run(w.t, w.Regions, ap, true, slices.Concat([]string{"store", "restore", backup, "--replicas", "1"}, w.StoreArgs(ap, restored)), "Restored")
	second := w.NewNode(eu, "restored", restored)
	second.Args = append(second.Args, "--regions", w.List(second)+",us="+w.Addr(us)+":1,ap="+w.Addr(ap)+":1")
	second.Start()
	api.At(second.URL).Do("GET", wire.LinkPath("clicked")+"/stats", "").Want(200, `"clicks":67`)
	testnode.Crowd(w.t, []*testnode.Node{alone, second}, "twenty", 2, 0)
	if _, location := second.Visit(stale); location != destination("after") {
		w.t.Errorf("after a restore into three regions, an edited link leads to %q", location)
	}
	second.Kill()
	if export := w.api[eu].Do("GET", "/api/v1/export", "").Want(200, unvisited); strings.Contains(string(export.Body), "regions") {
		w.t.Error("an export needs the mode for regions")
	}
}

// lists waits until a region lists just these links for an owner.
func (w *world) lists(region int, owner string, want ...string) {
	w.t.Helper()
	testenv.Eventually(w.t, patience, fmt.Sprint(testregions.Name(region), " to list ", want), func() bool {
		var page wire.LinkPage
		w.api[region].Do("GET", "/api/v1/urls?owner="+owner, "").Want(200).Into(&page)
		return len(page.URLs) == len(want) && !slices.ContainsFunc(page.URLs, func(l wire.Link) bool { return !slices.Contains(want, l.Code) })
	})
}

// It follows "Remove a lost region" in docs/regions.md.
func theFirstRegionIsLost(w *world, beforeRemoval func()) {
	kept := w.generate(eu, "kept")
	w.replicated(us, kept, 1)
	w.KeepHints(false)
	w.Isolate(eu)
	gone := w.generate(eu, "gone")
	w.nodes[eu].Kill()
	w.Kill(eu)
	// The kernel goes on sending what a dead process wrote. Cassandra takes a write for 2 s.
	time.Sleep(3 * time.Second)
	w.Mend()

	w.await(ap, "eu unreachable, us up appends, ap up")
	w.api[ap].Create(aliasBody("without-eu"))
	w.edit(ap, kept, "edited")
	w.leads(us, w.generate(ap, "new"), "new")
	w.told(us, wire.LinkCreated, kept, "without-eu")
	w.told(ap, wire.LinkUpdated, kept)
	w.unavailable(us, gone)
	w.counts(ap, "clicked", 67, "eu")
	beforeRemoval()

	w.Nodetool(us, "repair", "--full", "--in-dc", "us", "--in-dc", "ap", w.keyspace)
	w.local[us]("ALTER KEYSPACE " + w.keyspace + " WITH replication = {'class': 'NetworkTopologyStrategy', 'us': 1, 'ap': 1}")
	for _, region := range []int{us, ap} {
		n := w.nodes[region]
		n.Stop()
		n.Args[len(n.Args)-1] = w.List(w.nodes[us], w.nodes[ap])
		n.Start()
	}
	w.await(ap, "us up appends, ap up")
	w.store(us, true, "reindex", "Reindexed")
	w.leads(us, "without-eu", "without-eu")
	w.leads(ap, kept, "edited")
	w.api[ap].Create(aliasBody("with-two"))
	w.counts(us, "clicked", 67)
	if status, _ := w.answer(us, gone); status != http.StatusNotFound {
		w.t.Errorf("a link that was lost with its region answers %d", status)
	}
}
