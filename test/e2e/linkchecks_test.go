package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// checkPatience allows for a lease that runs out on a busy machine.
const checkPatience = 3 * time.Minute

var checkerFlags = []string{"--check-links", "--allow-outgoing", "127.0.1.0/24", "--check-links-pause", "50ms", "--check-links-timeout", "3s"}

// A checkedSite is a destination's server, which fails the test if it has two requests at once.
type checkedSite struct {
	URL string
	// takes is the time of each answer.
	takes atomic.Int64

	mu     sync.Mutex
	inside bool
	mended bool
	asked  map[string]int
}

// newCheckedSite refuses /private in its robots.txt, answers 404 under /dead until it is mended, and
// redirects ?to=URL.
func newCheckedSite(t *testing.T, ip string) *checkedSite {
	s := &checkedSite{asked: map[string]int{}}
	listener, err := net.Listen("tcp", ip+":0")
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		if s.inside || !strings.HasPrefix(r.UserAgent(), "hopring-linkcheck/") {
			t.Errorf("%s was asked for %s by %q, during another request: %v", ip, r.URL, r.UserAgent(), s.inside)
		}
		s.inside = true
		s.asked[r.URL.Path]++
		s.mu.Unlock()
		time.Sleep(time.Duration(s.takes.Load()))
		s.mu.Lock()
		defer s.mu.Unlock()
		switch s.inside = false; {
		case r.URL.Path == "/robots.txt":
			fmt.Fprint(w, "User-agent: *\nDisallow: /private")
		case r.URL.Query().Has("to"):
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		case strings.HasPrefix(r.URL.Path, "/dead") && !s.mended:
			http.NotFound(w, r)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// count returns the paths under a prefix that were asked for, and the requests for them.
func (s *checkedSite) count(prefix string) (paths, requests int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, n := range s.asked {
		if strings.HasPrefix(path, prefix) {
			paths, requests = paths+1, requests+n
		}
	}
	return paths, requests
}

func listed(c apitest.Caller, query string) (links []wire.Link) {
	for page := (wire.LinkPage{}); ; {
		cursor := page.NextCursor
		page = wire.LinkPage{}
		c.Do(http.MethodGet, "/api/v1/urls?"+query+"&cursor="+cursor, "").Want(http.StatusOK).Into(&page)
		if links = append(links, page.URLs...); page.NextCursor == "" {
			return links
		}
	}
}

func awaitHealth(t *testing.T, c apitest.Caller, want map[string]int) {
	t.Helper()
	testenv.Eventually(t, checkPatience, fmt.Sprint("the links' health to be ", want), func() bool {
		got := map[string]int{}
		for _, link := range listed(c, "limit=1000") {
			if link.Health != nil {
				got[link.Health.State]++
			}
		}
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func newKeyspaceFlags(t *testing.T) []string {
	return []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t)}
}

func TestLinkChecks(t *testing.T) {
	t.Parallel()
	checkLinksOn(t)
}

func TestLinkChecksOnCassandra(t *testing.T) {
	t.Parallel()
	checkLinksOn(t, newKeyspaceFlags(t)...)
}

func checkLinksOn(t *testing.T, store ...string) {
	site, other, inner := newCheckedSite(t, "127.0.1.1"), newCheckedSite(t, "127.0.1.2"), newCheckedSite(t, "127.0.0.1")
	node := testnode.Start(t, append(store, "--click-flush", "50ms", "--events")...)
	admin := apitest.New(t, http.DefaultTransport, node.URL, testnode.AdminKey)
	admin.Do(http.MethodGet, "/api/v1/urls?health=broken", "").Want(http.StatusConflict, "--check-links")
	ann := admin.As(admin.NewKey(`{"owner":"ann"}`).Key)
	admin.Do(http.MethodPost, "/api/v1/domains", `{"name":"links.test"}`).Want(http.StatusCreated)
	create := func(c apitest.Caller, code, destination, more string) wire.Link {
		return c.Create(fmt.Sprintf(`{"custom_alias":%q,"long_url":%q%s}`, code, destination, more))
	}
	create(ann, "ann-sale", site.URL+"/dead/spring", `,"tags":["print"],"title":"Spring sale"`)
	create(ann, "ann-split", site.URL+"/a", fmt.Sprintf(`,"split":[{"long_url":"%s/a","weight":1},{"long_url":"%s/dead","weight":1}]`, site.URL, other.URL))
	create(ann, "ann-well", site.URL+"/a", `,"tags":["print"]`)
	create(admin, "far-away", site.URL+"/dead/spring", `,"domain":"links.test"`)
	create(admin, "refused", site.URL+"/private", "")
	create(admin, "inner", site.URL+"/?to="+inner.URL, "")
	create(admin, "own", site.URL+"/?to="+node.URL+"/refused", "")
	create(admin, "zpopular", site.URL+"/popular", "")
	admin.As("").Do(http.MethodGet, "/zpopular", "", "User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0").Want(http.StatusFound)
	node.Stop()

	plain := node.Args
	node.Args = slices.Concat(plain, checkerFlags, []string{"--check-links-every", "4s"})
	node.Start()
	testenv.Eventually(t, checkPatience, "the most clicked link's check", func() bool {
		others, _ := site.count("/a")
		popular, _ := site.count("/popular")
		if others > popular {
			t.Fatal("another link was checked before the most clicked one")
		}
		return popular > 0
	})
	awaitHealth(t, admin, map[string]int{"broken": 3, "ok": 2, "unknown": 3})
	admin.Do(http.MethodGet, "/api/v1/urls/own", "").Want(http.StatusOK, "a short link of this service")
	admin.Do(http.MethodGet, "/api/v1/urls/inner", "").Want(http.StatusOK, "the address is not public")
	if asked, _ := inner.count("/"); asked > 0 {
		t.Error("an address that --allow-outgoing lacks was reached")
	}
	awaitHealthEvents(t, ann, wire.LinkBroken, "ann-sale broken", "ann-split broken")

	for query, want := range map[string]string{
		"": "far-away ann-split ann-sale", "limit=1": "far-away ann-split ann-sale", "owner=ann": "ann-split ann-sale", "owner=bob": "",
		"tag=print": "ann-sale", "domain=links.test": "far-away", "domain=default&prefix=ann-sp": "ann-split", "host=127.0.1.2": "ann-split",
		"q=spring": "far-away ann-sale", "q=spring+tag:print": "ann-sale", "q=ann-s": "ann-split ann-sale", "q=" + url.QueryEscape(node.URL+"/ann-sale"): "ann-sale",
	} {
		var codes []string
		for _, link := range listed(admin, "health=broken&"+query) {
			codes = append(codes, link.Code)
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("%s lists %q, and should list %q", query, got, want)
		}
	}
	if own := listed(ann, "health=broken"); len(own) != 2 || own[0].Health.URL != other.URL+"/dead" || own[0].Health.Status != http.StatusNotFound {
		t.Errorf("a user gets %+v", own)
	}
	ann.Do(http.MethodGet, "/api/v1/urls?health=broken&owner=admin", "").Want(http.StatusForbidden)
	admin.Do(http.MethodGet, "/api/v1/urls?health=dead", "").Want(http.StatusBadRequest, "must be broken")
	admin.Do(http.MethodGet, "/api/v1/urls?health=broken&cursor=abc", "").Want(http.StatusBadRequest, "cursor")
	for args, want := range map[string]string{
		"list --health broken --tag print":  "ann-sale",
		"find spring --health broken":       "broken  " + site.URL + "/dead/spring",
		"get ann-split":                     "broken: it answers 404 Not Found",
		"list --health dead":                "must be broken",
		"disable --health broken --dry-run": "3 links",
	} {
		command := exec.Command(testenv.Binary(t), append([]string{"links"}, strings.Fields(args)...)...)
		command.Env = append(command.Environ(), "HOPRING_SERVER="+node.URL, "HOPRING_KEY="+testnode.AdminKey)
		if out, _ := command.CombinedOutput(); !strings.Contains(string(out), want) { // one is meant to fail
			t.Errorf("links %s lacks %q:\n%s", args, want, out)
		}
	}

	ann.Do(http.MethodPatch, "/api/v1/urls/ann-sale", `{"long_url":"`+site.URL+`/b"}`).Want(http.StatusOK)
	site.mu.Lock()
	site.mended = true
	site.mu.Unlock()
	awaitHealthEvents(t, admin, wire.LinkRecovered, "ann-sale ok", "far-away ok")

	// What was found stays when the checker is turned off, and is in a backup.
	node.Stop()
	restored, file := testnode.New(t), filepath.Join(t.TempDir(), "backup")
	if store == nil {
		store = []string{"--data-dir", node.DataDir}
	}
	for _, args := range [][]string{append([]string{"store", "backup", file}, store...), {"store", "restore", file, "--data-dir", restored.DataDir}} {
		if out, err := exec.Command(testenv.Binary(t), args...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
	}
	node.Args = plain
	node.Launch()
	restored.Launch()
	for _, n := range []*testnode.Node{node, restored} {
		n.AwaitReady()
		c := apitest.New(t, http.DefaultTransport, n.URL, testnode.AdminKey)
		awaitHealth(t, c, map[string]int{"broken": 1, "ok": 4, "unknown": 3})
		c.Do(http.MethodGet, "/api/v1/urls?health=broken&owner=ann", "").Want(http.StatusOK, "ann-split")
	}
	ann.Do(http.MethodPatch, "/api/v1/urls/ann-split", `{"title":"Split"}`).Want(http.StatusOK, `"state":"broken"`)
	if edited := ann.Do(http.MethodPatch, "/api/v1/urls/ann-sale", `{"long_url":"`+site.URL+`/c"}`).Want(http.StatusOK).Link(); edited.Health != nil || edited.Version != 3 {
		t.Errorf("after two edits the link is %+v", edited)
	}
}

// awaitHealthEvents waits until the links and states that a type of event has told of are those wanted.
func awaitHealthEvents(t *testing.T, c apitest.Caller, kind wire.EventType, want ...string) {
	t.Helper()
	testenv.Eventually(t, checkPatience, fmt.Sprint(kind, " of ", want), func() bool {
		var page wire.EventPage
		c.Do(http.MethodGet, wire.EventsPath+"?type="+string(kind), "").Want(http.StatusOK).Into(&page)
		told := map[string]string{}
		for _, e := range page.Events {
			told[e.ID] = e.Data.Code + " " + e.Data.Health.State
		}
		return slices.Equal(slices.Sorted(maps.Values(told)), want)
	})
}

func TestLinkChecksOnARing(t *testing.T) {
	t.Parallel()
	const hosts, pages = 12, 28
	store := newKeyspaceFlags(t)
	flags := slices.Concat(store, checkerFlags, []string{"--check-links-every", "1h"})
	// The node that is asked has no checker, as during an upgrade.
	front := testnode.Ring(t, 1, store...)
	admin := apitest.New(t, http.DefaultTransport, front[0].URL, testnode.AdminKey)
	admin.Patient = true
	var sites []*checkedSite
	for i := range hosts {
		sites = append(sites, newCheckedSite(t, fmt.Sprint("127.0.1.", 10+i)))
		sites[i].takes.Store(int64(700 * time.Millisecond))
	}
	for i, site := range sites {
		var batch []string
		for page := range pages {
			// Every page has two links, and every fourth redirects to the next host.
			destination := fmt.Sprint(site.URL, "/page", page)
			if page%4 == 0 {
				destination += "?to=" + sites[(i+1)%hosts].URL + "/landing"
			}
			batch = append(batch, slices.Repeat([]string{fmt.Sprintf(`{"long_url":%q}`, destination)}, 2)...)
		}
		admin.Do(http.MethodPost, "/api/v1/batch", `{"urls":[`+strings.Join(batch, ",")+`]}`).Want(http.StatusOK)
	}
	links := len(listed(admin, "limit=1000"))
	count := func() (paths, requests int) {
		for _, site := range sites {
			p, r := site.count("/page")
			paths, requests = paths+p, requests+r
		}
		return paths, requests
	}
	// They join while the first of them leads, and the sites are slow until that one is dead.
	var nodes []*testnode.Node
	for i := range 3 {
		nodes = append(nodes, testnode.NewMember(t, fmt.Sprint("checker", i), front, flags...))
		nodes[i].Launch()
	}
	for _, n := range nodes {
		n.AwaitReady()
	}
	var leader *testnode.Node
	testenv.Eventually(t, checkPatience, "a leader, a helper and some progress", func() bool {
		helped := false
		for _, n := range nodes {
			if n.Metric("hopring_link_check_leading") == 1 {
				leader = n
			} else {
				helped = helped || n.Metric("hopring_link_check_requests_total") > 0
			}
		}
		paths, _ := count()
		return leader != nil && helped && paths >= hosts*pages/4
	})
	leader.Kill()
	for _, site := range sites {
		site.takes.Store(int64(20 * time.Millisecond))
	}
	before, _ := count()
	awaitHealth(t, admin, map[string]int{"ok": links})

	// A request is repeated only if it was under way at the kill, or was given to the dead node afterwards.
	paths, requests := count()
	if t.Logf("%d requests for %d pages, of which %d came before the kill", requests, paths, before); paths != hosts*pages || requests > paths+3*hosts {
		t.Error("the crawl did not go on where it was")
	}
}
