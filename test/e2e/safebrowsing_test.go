package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testsafebrowsing"
	"hopring/internal/wire"
)

// A screening is nodes that check their links against a test server.
type screening struct {
	*testing.T
	google *testsafebrowsing.Server
	nodes  []*testnode.Node
	admin  apitest.Caller
}

func newScreening(t *testing.T, start func(flags ...string) []*testnode.Node) *screening {
	s := &screening{T: t, google: testsafebrowsing.New(t, testsafebrowsing.Settings{Wait: time.Second, Cache: time.Second})}
	s.google.List("phish.example/")
	s.nodes = start(append(s.google.Listen(), "--events")...)
	s.admin = apitest.New(t, &http.Transport{}, s.nodes[0].URL, testnode.AdminKey)
	t.Cleanup(func() {
		for _, n := range s.nodes {
			if strings.Contains(n.Log(), testsafebrowsing.Key) {
				t.Errorf("the key is in the log of %s", n.Name)
			}
		}
	})
	return s
}

func (s *screening) create(url string) string {
	return s.admin.Create(fmt.Sprintf(`{"long_url":%q}`, url)).Code
}

// await waits until every node that runs warns of a link, or until none does.
func (s *screening) await(host, code string, warned bool) {
	s.Helper()
	for _, n := range s.nodes {
		testenv.Eventually(s, 2*time.Minute, fmt.Sprintf("%s to warn of %s: %v", n.Name, code, warned), func() bool {
			if !n.Running() {
				return true
			}
			answer := n.Browse(testnode.Request{Host: host, Path: code})
			if warned {
				return answer.Location == "" && strings.Contains(answer.Body, "Google")
			}
			return answer.Status == http.StatusFound
		})
	}
}

func (s *screening) awaitEvents(codes ...string) {
	s.Helper()
	testenv.Eventually(s, 2*time.Minute, fmt.Sprint("link.blocked for ", codes), func() bool {
		var page wire.EventPage
		if answer := s.admin.Do(http.MethodGet, wire.EventsPath+"?type=link.blocked", ""); answer.Status == http.StatusOK {
			answer.Into(&page)
		}
		return !slices.ContainsFunc(codes, func(code string) bool {
			return !slices.ContainsFunc(page.Events, func(e wire.Event) bool { return e.Data.Code == code && e.Data.Blocked != nil })
		})
	})
}

func (s *screening) awaitLists() {
	for _, n := range s.nodes {
		testenv.Eventually(s, 2*time.Minute, "the lists", func() bool { return n.Metric("hopring_safe_browsing_prefixes") > 0 })
	}
}

// everyWrite gives each kind of write a destination of its own, so that none can rely on another's verdict.
func (s *screening) everyWrite() {
	const clean = `"long_url":"https://example.com/"`
	writes := []struct{ method, path, body string }{
		{"POST", "/urls", `{"custom_alias":"CODE","long_url":"BAD"}`},
		{"POST", "/urls", `{"custom_alias":"CODE",` + clean + `,"rules":[{"if":{"device":["mobile"]},"long_url":"BAD"}]}`},
		{"POST", "/urls", `{"custom_alias":"CODE",` + clean + `,"split":[{"long_url":"BAD","weight":1},{` + clean + `,"weight":1}]}`},
		{"POST", "/urls", `{"custom_alias":"CODE",` + clean + `,"max_clicks":1,"fallback_url":"BAD"}`},
		{"POST", "/batch", `{"urls":[{"custom_alias":"CODE","long_url":"BAD"}]}`},
		{"POST", "/import", `{"links":[{"code":"CODE","long_url":"BAD"}]}`},
		{"PUT", "/urls/CODE", `{"long_url":"BAD"}`},
		{"PATCH", "/urls/CODE", `{"long_url":"BAD"}`},
	}
	var codes []string
	for i, w := range writes {
		var code, bad string
		// On a starved machine a check may be deferred, and then says nothing of this write.
		for try, deferred := 0, true; deferred; try++ {
			if try == 5 {
				s.Fatal("every check was deferred")
			}
			code = fmt.Sprintf("write-%d-%d", i, try)
			bad = "https://login.PHISH.example:8443/" + code
			if w.method == "PATCH" {
				s.admin.Create(`{"custom_alias":"` + code + `",` + clean + `}`)
			}
			const metric = `hopring_safe_browsing_checks_total{result="deferred"}`
			fill, before := strings.NewReplacer("CODE", code, "BAD", bad), s.nodes[0].Metric(metric)
			answer := s.admin.Do(w.method, "/api/v1"+fill.Replace(w.path), fill.Replace(w.body))
			if deferred = s.nodes[0].Metric(metric) > before; answer.Status >= 300 {
				answer.Want(http.StatusOK)
			}
		}
		got := s.admin.Do(http.MethodGet, "/api/v1/urls/"+code, "").Link().Blocked
		if got == nil || got.URL != bad || !slices.Equal(got.Threats, []string{"SOCIAL_ENGINEERING"}) {
			s.Errorf("%s %s %s is marked %+v", w.method, w.path, w.body, got)
		}
		codes = append(codes, code)
	}
	if flagged := s.nodes[0].Metric(`hopring_safe_browsing_checks_total{result="flagged"}`); flagged != float64(len(writes)) {
		s.Errorf("%v of %d writes were flagged before they were answered", flagged, len(writes))
	}
	s.await("", codes[0], true)
	s.awaitEvents(codes...)
}

func (s *screening) listsChange() {
	s.admin.Do(http.MethodPost, "/api/v1/domains", `{"name":"go.example"}`).Want(http.StatusCreated)
	later := s.admin.Create(`{"long_url":"https://example.org/files/setup.exe?v=1","domain":"go.example"}`).Code
	beside := s.create("https://example.org/about")
	s.await("go.example", later, false)
	s.google.List("example.org/files/", testsafebrowsing.Detail{Threat: "MALWARE"})
	s.await("go.example", later, true)
	s.await("", beside, false)
	s.awaitEvents(later)
	s.google.Unlist("example.org/files/")
	s.await("go.example", later, false)
}

// onlyListedPrefixesLeft adds to the server's own check, that a request holds nothing but prefixes.
func (s *screening) onlyListedPrefixesLeft(listed ...string) {
	for _, search := range s.google.Requests(true) {
		for _, prefix := range search.Prefixes {
			if !slices.ContainsFunc(listed, func(e string) bool { return testsafebrowsing.Prefix(e) == prefix }) {
				s.Errorf("the prefix %08x was sent, which is in no list", prefix)
			}
		}
	}
}

func TestSafeBrowsingAlone(t *testing.T) {
	t.Parallel()
	s := newScreening(t, func(flags ...string) []*testnode.Node { return []*testnode.Node{testnode.Start(t, flags...)} })
	node := s.nodes[0]
	restart := func(settings func(*testsafebrowsing.Settings)) {
		node.Kill()
		s.google.Change(settings)
		node.Start()
	}

	s.awaitLists()
	s.everyWrite()
	s.listsChange()
	node.CheckMonitoring(testnode.SafeBrowsingMetrics)

	downloads := len(s.google.Requests(false))
	restart(func(s *testsafebrowsing.Settings) { s.Search = testsafebrowsing.Slow })
	unanswered := s.create("https://phish.example/unanswered")
	s.await("", unanswered, false)
	restart(func(s *testsafebrowsing.Settings) { s.Search = testsafebrowsing.None })
	s.await("", unanswered, true)
	if slices.ContainsFunc(s.google.Requests(false)[downloads:], func(r testsafebrowsing.Request) bool { return r.Versions == 0 }) {
		t.Error("the lists were downloaded whole after a restart")
	}

	restart(func(s *testsafebrowsing.Settings) {
		if s.Lists = testsafebrowsing.Down; os.Remove(filepath.Join(node.DataDir, "safe-browsing.lists")) != nil {
			t.Error("the lists are not in --data-dir")
		}
	})
	withoutLists := s.create("https://phish.example/without-lists")
	s.await("", withoutLists, false)
	s.await("", unanswered, true)
	restart(func(s *testsafebrowsing.Settings) { s.Lists = testsafebrowsing.None })
	s.await("", withoutLists, true)
	s.onlyListedPrefixesLeft("phish.example/", "example.org/files/")
}

func TestSafeBrowsingOnARing(t *testing.T) {
	t.Parallel()
	s := newScreening(t, func(flags ...string) []*testnode.Node {
		return testnode.Ring(t, 3, append(flags, "--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t))...)
	})
	s.awaitLists()
	s.everyWrite()
	s.listsChange()

	downloads := func() (each []float64) {
		for _, n := range s.nodes {
			each = append(each, n.Metric(`hopring_safe_browsing_requests_total{method="lists"}`))
		}
		return each
	}
	updated := func(n *testnode.Node) float64 { return n.Metric("hopring_safe_browsing_updated_timestamp_seconds") }
	testenv.Eventually(t, 2*time.Minute, "an update that only one node downloads", func() bool {
		before, now := downloads(), float64(time.Now().Unix()+1)
		for _, n := range s.nodes {
			testenv.Eventually(t, 2*time.Minute, "an update", func() bool { return updated(n) > now })
		}
		downloaders := 0
		for i, after := range downloads() {
			if after > before[i] {
				downloaders++
			}
		}
		return downloaders == 1
	})

	// The node that sweeps takes a link during an outage, and is lost for good.
	at := slices.IndexFunc(s.nodes, func(n *testnode.Node) bool { return n.Metric("hopring_safe_browsing_swept_links_total") > 0 })
	lost := s.nodes[at]
	s.google.List("second.example/")
	for _, n := range s.nodes {
		testenv.Eventually(t, 2*time.Minute, "the second prefix", func() bool { return n.Metric("hopring_safe_browsing_prefixes") == 2 })
	}
	s.google.Change(func(s *testsafebrowsing.Settings) { s.Search = testsafebrowsing.Down })
	s.admin = s.admin.At(lost.URL)
	code := s.create("https://second.example/")
	s.await("", code, false)
	testenv.Eventually(t, time.Minute, "the debt to reach the store", func() bool {
		_, err := os.Stat(filepath.Join(lost.DataDir, "safe-browsing.unchecked"))
		return err != nil
	})
	lost.Kill()
	s.google.Change(func(s *testsafebrowsing.Settings) { s.Search = testsafebrowsing.None })
	s.admin = s.admin.At(s.nodes[(at+1)%len(s.nodes)].URL)
	s.await("", code, true)
	s.awaitEvents(code)
	s.onlyListedPrefixesLeft("phish.example/", "example.org/files/", "second.example/")
}
