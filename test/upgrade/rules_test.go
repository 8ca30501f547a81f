package upgrade

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

const open, chosen = "https://example.com/open", "https://example.com/chosen"

// A kind is a way to decide, and what this release then answers a bot on loopback.
type kind struct {
	members  string
	status   int
	location string
}

var kinds = map[string]kind{
	"rules":    {`"rules":[{"if":{"system":["unknown"]},"long_url":"` + chosen + `"}]`, 302, chosen},
	"split":    {`"split":[{"long_url":"` + chosen + `","weight":1}]`, 302, chosen},
	"nearest":  {`"nearest":[{"long_url":"` + chosen + `","lat":1,"lon":2}]`, 302, chosen},
	"start":    {`"starts_at":"2201-01-01T00:00:00Z"`, 403, ""},
	"limit":    {`"max_clicks":1`, 200, ""},
	"fallback": {`"fallback_url":"` + chosen + `"`, 302, open},
	"password": {`"password":"sesame"`, 200, ""},
	"path":     {`"forward_path":true`, 302, open},
}

func (k kind) body(code string) string {
	return fmt.Sprintf(`{"long_url":%q,"custom_alias":%q,%s}`, open, code, k.members)
}

// decidingLinks has the kind of each code.
type decidingLinks map[string]kind

// cities is the one way to tell positions that both versions take as a flag.
func cities(t *testing.T) []string {
	path := filepath.Join(t.TempDir(), "cities.mmdb")
	check(t, os.WriteFile(path, testclicks.CityDatabase(t, map[string]testclicks.City{"127.0.0.0/8": {Country: "SE", Lat: 59, Lon: 18}}), 0o600))
	return []string{"--geoip", path}
}

// work requires each link to do what it was made to.
func (links decidingLinks) work(t *testing.T, nodes ...*testnode.Node) {
	t.Helper()
	for code, k := range links {
		for _, n := range nodes {
			got := n.Insist(testnode.Request{Path: code, Headers: []string{"User-Agent", testnode.ChatApp}})
			if got.Status != k.status || got.Location != k.location {
				t.Errorf("%s answers %d %s for %s, want %d %s", n.Name, got.Status, got.Location, code, k.status, k.location)
			}
		}
	}
}

// closed requires one status for all of them. Later visits find them in the node's own memory.
func (links decidingLinks) closed(t *testing.T, n *testnode.Node, status int) {
	t.Helper()
	for code := range links {
		for _, method := range []string{"GET", "HEAD", "GET"} {
			if got := n.Browse(testnode.Request{Method: method, Path: code}); got.Status != status || got.Location != "" {
				t.Errorf("%s answers %s %s with %d %s, want %d", n.Name, method, code, got.Status, got.Location, status)
			}
		}
	}
}

// edit changes each link at a node that does not know all of its fields.
func (links decidingLinks) edit(t *testing.T, n *testnode.Node) {
	t.Helper()
	for code := range links {
		call(t, n, 200, "PATCH", "/urls/"+code, `{"title":"edited","long_url":"`+open+`","disabled":false}`)
	}
}

// ownedBy makes a link of each kind that one member caches.
func ownedBy(t *testing.T, n *testnode.Node, owner string) decidingLinks {
	links := decidingLinks{}
	for name, k := range kinds {
		for i := 0; ; i++ {
			if code := fmt.Sprint(name, "-", i); call(t, n, 200, "GET", "/ring/owner/"+code, "").member("owner") == owner {
				call(t, n, 201, "POST", "/urls", k.body(code))
				links[code] = k
				break
			}
		}
	}
	return links
}

func TestAReleasedNodeInARingNeverServesALinkThatDecides(t *testing.T) {
	t.Parallel()
	old, now, keyspace := released(t), current(t), newKeyspace(t)
	flags := append(cities(t), keyspace...)
	nodes := old.ring(t, flags...)
	n1, n2, n3 := nodes[0], nodes[1], nodes[2]
	call(t, n3, 201, "POST", "/urls", `{"long_url":"`+open+`","custom_alias":"plain"}`)
	heldBack := func(by string) {
		t.Helper()
		for name, k := range kinds {
			wantIn(t, call(t, n1, 409, "POST", "/urls", k.body(name)), "rules is held back by "+by+";")
			wantIn(t, call(t, n2, 409, "PATCH", "/urls/plain", "{"+k.members+"}"), "rules is held back by "+by+";")
		}
		wantIn(t, call(t, n1, 200, "POST", "/import", `{"links":[{"code":"imported","long_url":"`+open+`","max_clicks":1}]}`), "rules is held back")
	}
	now.replace(n1)
	now.replace(n2)
	heldBack("n3")

	now.replace(n3)
	awaitRing(t, n1, 3)
	awaitColumns(t, n1, kinds["limit"].members)
	its, others := ownedBy(t, n1, "n3"), ownedBy(t, n2, "n1")
	all := maps.Clone(its)
	maps.Copy(all, others)
	all.work(t, nodes...)

	// The rollback. Each way in which a link can reach the released node is counted.
	old.replace(n3)
	awaitRing(t, n1, 3)
	counts := func(metric string, visits func()) {
		t.Helper()
		before := n3.Metric(metric)
		if visits(); n3.Metric(metric) < before+float64(len(kinds)) {
			t.Errorf("%s went only from %v to %v", metric, before, n3.Metric(metric))
		}
	}
	if handed := n3.Metric(`hopring_handover_links_total{direction="received"}`); handed < float64(len(its)) {
		t.Errorf("the released node was handed %v links", handed)
	}
	its.closed(t, n3, http.StatusServiceUnavailable)
	counts(`hopring_lookups_total{source="peer"}`, func() { others.closed(t, n3, http.StatusServiceUnavailable) })
	all.work(t, n1, n2)
	heldBack("n3")

	its.edit(t, n3)
	counts("hopring_link_reads_total", func() { its.closed(t, n3, http.StatusServiceUnavailable) })
	for code := range its {
		testenv.Eventually(t, patience, "n1 to show the edit", func() bool { return call(t, n1, 200, "GET", "/urls/"+code, "").member("title") == "edited" })
	}
	all.work(t, n1, n2)

	// What the released node hands back must not close the links at a node that can serve them.
	now.replace(n3)
	all.work(t, nodes...)

	late := testnode.NewMember(t, "n4", nodes, slices.Concat(flags, usualFlags)...)
	late.Binary = string(old)
	late.Start()
	all.closed(t, late, http.StatusServiceUnavailable)
	all.work(t, nodes...)
	for code := range all {
		for _, visit := range []testnode.Request{{Path: code + "/below"}, {Path: code, Form: "password=sesame"}} {
			if got := late.Browse(visit); got.Status < 400 || got.Location != "" {
				t.Errorf("the released node answers %+v with %d %s", visit, got.Status, got.Location)
			}
		}
	}

	all.stayClosedInExports(t, late)
	// Its backup of a keyspace lacks the columns.
	restored := restoreOldBackup(t, keyspace)
	all.closed(t, restored, http.StatusServiceUnavailable)
	all.edit(t, restored)
	all.closed(t, restored, http.StatusServiceUnavailable)
}

// awaitColumns makes the first link that needs new ones. They may take longer than a request does.
func awaitColumns(t *testing.T, n *testnode.Node, members string) {
	t.Helper()
	testenv.Eventually(t, patience, "the new columns", func() bool {
		a := ask(t, n.URL, testnode.AdminKey, "POST", "/api/v1/urls", kind{members: members}.body("first-"+rand.Text()))
		if a.status != http.StatusCreated && a.status != http.StatusServiceUnavailable {
			t.Fatalf("the first link with %s: %d %s", members, a.status, a.body)
		}
		return a.status == http.StatusCreated
	})
}

func awaitRing(t *testing.T, n *testnode.Node, size int) {
	t.Helper()
	testenv.Eventually(t, patience, "the ring to agree", func() bool {
		ring := call(t, n, 200, "GET", "/ring", "")
		return ring.member("agreed") == "true" && strings.Count(ring.body, `"state":"active"`) == size
	})
}

// stayClosedInExports imports into this release what a released node exports, which lacks the fields.
func (links decidingLinks) stayClosedInExports(t *testing.T, from *testnode.Node) {
	t.Helper()
	old, now := released(t), current(t)
	jsonl, csv := filepath.Join(t.TempDir(), "export.jsonl"), filepath.Join(t.TempDir(), "export.csv")
	old.run(t, 0, "Exported", "export", "--server", from.URL, "--output", jsonl)
	old.run(t, 0, "Exported", "export", "--server", from.URL, "--output", csv, "--format", "csv")

	to := now.serve(t)
	now.run(t, 1, "export it with a release that has them", "import", "--server", to.URL, jsonl)
	links.closed(t, to, http.StatusNotFound)
	now.run(t, 0, "", "import", "--server", to.URL, csv)
	links.closed(t, to, http.StatusGone)
}

// restoreOldBackup serves, with this release, what the released one backs up of a store.
func restoreOldBackup(t *testing.T, store []string) *testnode.Node {
	t.Helper()
	backup, restored := filepath.Join(t.TempDir(), "backup"), newDataDir(t)
	released(t).run(t, 0, "Backed up", append([]string{"store", "backup", backup}, store...)...)
	current(t).run(t, 0, "Restored", append([]string{"store", "restore", backup}, restored...)...)
	return current(t).serve(t, append(restored, cities(t)...)...)
}

func TestALinkThatDecidesOutlastsARollbackOfTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	old, now := released(t), current(t)
	n, links := now.serve(t, cities(t)...), decidingLinks(kinds)
	for code, k := range links {
		call(t, n, 201, "POST", "/urls", k.body(code))
	}
	call(t, n, 201, "POST", "/urls", kinds["limit"].body("spent"))
	testnode.Crowd(t, []*testnode.Node{n}, "spent", 2, 1)

	old.replace(n)
	links.closed(t, n, http.StatusServiceUnavailable)
	links.edit(t, n)
	links.closed(t, n, http.StatusServiceUnavailable)
	restored := restoreOldBackup(t, []string{"--data-dir", n.DataDir})
	now.replace(n)
	links.work(t, n, restored)
	testnode.Crowd(t, []*testnode.Node{n, restored}, "spent", 2, 0)
}
