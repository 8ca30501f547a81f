package edge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/quick"
	"hopring/internal/testkit/testnode"
	"hopring/store"
	"hopring/store/embedded"
)

// setDomain skips the second that adding one takes.
func (n *Node) setDomain(t testing.TB, d domains.Domain, files ...string) {
	d.Files = map[string]domains.File{}
	for i := 0; i < len(files); i += 2 {
		file, err := n.core.PutFile(t.Context(), []byte(files[i+1]))
		if d.Files[files[i]] = file; err != nil {
			t.Error(err)
		}
	}
	if _, err := n.core.EditDomain(t.Context(), d.Namespace, func(stored *domains.Domain) error { *stored = d; return nil }); err != nil {
		t.Error(err)
	}
}

func on(namespace, path string) store.Link {
	return store.Link{Key: store.Key{Namespace: namespace}, LongURL: example + path}
}

func visitOn(host, path string) *fasthttp.RequestCtx {
	ctx := browserRequest(path)
	ctx.Request.Header.SetHost(host)
	return ctx
}

// wantAt compares a status, and then the Location or else a part of the body.
func (n *Node) wantAt(t *testing.T, host, path string, status int, text string) answer {
	t.Helper()
	var got answer
	for range 2 { // from the store, then from memory
		got = fetch("GET", n.URL()+path, "Host", host)
		if location := got.Get("Location"); got.status != status || location != text && (location != "" || !strings.Contains(got.body, text)) {
			t.Errorf("%s%s: got %d %q %.200q, want %d %q", host, path, got.status, location, got.body, status, text)
		}
	}
	return got
}

func TestHostPicksTheDomain(t *testing.T) {
	n := startNode(t, Config{RootURL: example + "/flag", API: APIConfig{BaseURL: "https://sho.rt/s"}})
	n.setDomain(t, domains.Domain{Namespace: "a.example", RootURL: example + "/home", NotFoundURL: example + "/404", GoneURL: example + "/410"}, "404.html", "loses")
	n.setDomain(t, domains.Domain{Namespace: "xn--bcher-kva.example", IgnoreCase: true}, "404.html", "<p>Nicht da", "410.html", "<p>Weg",
		"robots.txt", "Disallow: /", "favicon.ico", "\x00\x00\x01\x00icon", "apple-app-site-association", `{"applinks":{}}`)
	n.setDomain(t, domains.Domain{Namespace: "old.example", State: domains.Removed})
	const a, b = "a.example", "xn--bcher-kva.example"
	for _, namespace := range []string{"", a, b, "old.example"} {
		n.mustCreate(t, "promo", on(namespace, "/"+namespace))
		off := on(namespace, "/")
		off.Disabled = true
		n.mustCreate(t, "off", off)
	}
	n.mustCreate(t, "only", on("", "/only"))
	n.mustCreate(t, "Exact", on(b, "/Exact"))
	n.mustCreate(t, "exact", on(b, "/exact"))
	n.mustCreate(t, "café", on(b, "/cafe"))
	n.mustCreate(t, "s/x", on(a, "/s/x"))

	for host, namespace := range map[string]string{
		"sho.rt": "", "unknown.example": "", "127.0.0.1": "", "[::1]:80": "", "www.a.example": "", "a.example.org": "",
		a: a, "A.Example": a, "a.example:8443": a, "a.example.": a, "A.EXAMPLE.:80": a, "XN--BCHER-KVA.example": b,
	} {
		n.wantAt(t, host, "/promo", 302, example+"/"+namespace)
	}
	for _, tt := range []struct {
		host, path string
		status     int
		text       string
	}{
		{"sho.rt", "/", 302, example + "/flag"}, {"sho.rt", "/PROMO", 404, "Capital"}, {"sho.rt", "/off", 410, "no longer"}, {"sho.rt", "/s/promo", 302, example + "/"},
		{"sho.rt", "/robots.txt", 200, "/s/api/"}, {"sho.rt", "/.well-known/apple-app-site-association", 404, "not found"},
		{a, "/", 302, example + "/home"}, {a, "/only", 302, example + "/404"}, {a, "/off", 302, example + "/410"}, {a, "/promo).", 302, example + "/" + a},
		{a, "/s/promo", 302, example + "/404"}, {a, "/s/x", 302, example + "/s/x"}, {a, "/.well-known/assetlinks.json", 404, "not found"}, {a, "/favicon.ico", 204, ""},
		{b, "/", 404, "Nicht da"}, {b, "/only", 404, "Nicht da"}, {b, "/OFF", 410, "Weg"}, {b, "/robots.txt", 200, "Disallow: /"}, {b, "/favicon.ico", 200, "icon"},
		{b, "/PROMO.", 302, example + "/" + b}, {b, "/CAF%C3%89", 302, example + "/cafe"}, {b, "/Exact", 302, example + "/Exact"}, {b, "/EXACT", 302, example + "/exact"},
		{b, "/404.html", 404, "Nicht da"},
		{"old.example", "/promo", 410, "no longer"}, {"old.example", "/none", 410, "no longer"}, {"old.example", "/", 410, "no longer"}, {"old.example", "/robots.txt", 410, "no longer"},
		{"old.example", "/healthz", 200, "ok"},
	} {
		n.wantAt(t, tt.host, tt.path, tt.status, tt.text)
		handled, tried := visitOn(tt.host, tt.path), visitOn(tt.host, tt.path)
		if n.handle(handled); n.try(tried) == quick.Answered && describe(tried) != describe(handled) {
			t.Errorf("%s%s: try leaves\n%s\nwant\n%s", tt.host, tt.path, describe(tried), describe(handled))
		}
	}
	if got := n.wantAt(t, b, "/.well-known/apple-app-site-association", 200, "applinks"); got.Get("Content-Type") != "application/json" {
		t.Errorf("the file for iOS has %v", got.Header)
	}
	page := n.wantAt(t, b, "/none", 404, "Nicht da")
	if policy := page.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "sandbox ") || strings.Contains(policy, "same-origin") || page.Get("Cache-Control") != "no-store" {
		t.Errorf("an uploaded page has %v", page.Header)
	}

	n.setDomain(t, domains.Domain{RootURL: example + "/own", IgnoreCase: true})
	n.wantAt(t, "sho.rt", "/", 302, example+"/own")
	n.wantAt(t, "sho.rt", "/s/PROMO", 302, example+"/")
}

func TestACachedLinkFollowsItsDomainsState(t *testing.T) {
	n := startNode(t, Config{Policy: PolicyConfig{Blocklist: fileOf(t, "blocked.example\n")}})
	n.setDomain(t, domains.Domain{Namespace: "a.example"})
	n.mustCreate(t, "promo", on("a.example", "/a"))
	n.mustCreate(t, "bad", store.Link{Key: store.Key{Namespace: "a.example"}, LongURL: "https://blocked.example/"})
	n.wantAt(t, "a.example", "/promo", 302, example+"/a")
	n.wantAt(t, "a.example", "/bad", 410, "has been blocked")
	n.setDomain(t, domains.Domain{Namespace: "a.example", State: domains.Removed})
	n.wantAt(t, "a.example", "/promo", 410, "no longer")
	n.setDomain(t, domains.Domain{Namespace: "a.example"})
	n.wantAt(t, "a.example", "/promo", 302, example+"/a")
	if !n.tryOnAdded(visitOn("a.example", "/promo"), []byte("a.example"), []byte("/promo"), time.Now()) {
		t.Error("a domain that came back is still taken for removed")
	}
}

func TestTryNeverWaitsForAPage(t *testing.T) {
	n := startNode(t, Config{})
	n.setDomain(t, domains.Domain{}, "404.html", "mine")
	for _, want := range []quick.Verdict{quick.Waits, quick.Answered} {
		if got := n.try(browserRequest("/none")); got != want {
			t.Errorf("got verdict %d, want %d", got, want)
		}
		n.handle(browserRequest("/none"))
	}
}

func TestADestinationThatCouldLoopGivesThePageInstead(t *testing.T) {
	n := startNode(t, Config{})
	n.setDomain(t, domains.Domain{Namespace: "a.example", NotFoundURL: "https://B.example/x"})
	n.wantAt(t, "a.example", "/x", 302, "https://B.example/x")
	n.setDomain(t, domains.Domain{Namespace: "b.example"})
	n.wantAt(t, "a.example", "/x", 404, "not found")
	n.setDomain(t, domains.Domain{NotFoundURL: "https://www.example/lost"})
	n.wantAt(t, "www.example", "/x", 302, "https://www.example/lost")
	n.wantAt(t, "www.example", "/lost", 404, "not found")
}

// frozenJournal holds a node's syncs up, as a pause of its process would.
type frozenJournal struct {
	*embedded.Store
	sync.RWMutex
}

func (s *frozenJournal) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	s.RLock()
	defer s.RUnlock()
	return s.Store.ReadJournal(context.WithoutCancel(ctx), seq, limit)
}

func TestANodeThatIsBehindNeverGivesANewDomainTheDefaultOnesLink(t *testing.T) {
	s := &frozenJournal{Store: openStore(t).(*embedded.Store)}
	reader, writer := startNode(t, Config{Store: s}), startNode(t, Config{Store: s.Store})
	writer.setDomain(t, domains.Domain{Namespace: "first.example"})
	writer.mustCreate(t, "promo", on("", "/default"))
	reader.wantAt(t, "go.example", "/promo", 302, example+"/default")

	s.Lock()
	if _, err := writer.core.AddDomain(t.Context(), domains.Domain{Namespace: "go.example"}); err != nil {
		t.Error(err)
	}
	writer.mustCreate(t, "promo", on("go.example", "/new"))
	if got := reader.try(visitOn("127.0.0.1", "/promo")); got != quick.Answered {
		t.Error("an address, which is no domain, was held up")
	}
	if got := fetch("GET", reader.URL()+"/promo", "Host", "go.example"); got.status != http.StatusServiceUnavailable {
		t.Errorf("while its sync hangs, the node answers %+v", got)
	}
	time.AfterFunc(100*time.Millisecond, s.Unlock)
	reader.wantAt(t, "go.example", "/promo", 302, example+"/new")
}

func TestA404ResolvesItsHostAgain(t *testing.T) {
	s := openStore(t)
	reader, writer := startNode(t, Config{Store: s}), startNode(t, Config{Store: s})
	for i := range 10 {
		name := fmt.Sprint("d", i, ".example")
		writer.setDomain(t, domains.Domain{Namespace: name})
		writer.mustCreate(t, "promo", on(name, "/promo"))
		reader.wantAt(t, name, "/promo", 302, example+"/promo")
		writer.setDomain(t, domains.Domain{Namespace: name, IgnoreCase: true})
		reader.wantAt(t, name, "/PROMO", 302, example+"/promo")
		writer.setDomain(t, domains.Domain{Namespace: name}, "assetlinks.json", "[]")
		reader.wantAt(t, name, "/.well-known/assetlinks.json", 200, "[]")
	}
}

func TestARedirectOnAnyOfManyDomainsAllocatesNothing(t *testing.T) {
	n := startNode(t, Config{})
	var adding sync.WaitGroup
	for i := range 1000 {
		adding.Go(func() { n.setDomain(t, domains.Domain{Namespace: fmt.Sprint("d", i, ".example"), IgnoreCase: i == 1}) })
	}
	adding.Wait()
	n.mustCreate(t, "Link", on("", "/"))
	n.mustCreate(t, "Link", on("d0.example", "/"))
	n.mustCreate(t, "Link", on("d1.example", "/"))
	n.mustCreate(t, "typed", on("d1.example", "/"))
	for _, ctx := range []*fasthttp.RequestCtx{
		visitOn("unknown.example", "/Link"), visitOn("D0.example.:8080", "/Link"), visitOn("d1.example", "/Link"), visitOn("d1.example", "/TYPED"),
	} {
		allocations := testing.AllocsPerRun(5000, func() {
			ctx.Response.Reset()
			n.try(ctx)
			ctx.Response.Reset()
			n.handle(ctx)
		})
		if allocations != 0 || ctx.Response.StatusCode() != http.StatusFound {
			t.Errorf("%s: %v allocations for status %d", ctx.URI(), allocations, ctx.Response.StatusCode())
		}
	}
}

func TestTheBaseURLCannotTakeAnAddedDomainsName(t *testing.T) {
	s := openStore(t)
	startNode(t, Config{Store: s}).setDomain(t, domains.Domain{Namespace: "go.example"})
	if _, err := Start(t.Context(), Config{Store: s, API: APIConfig{BaseURL: "https://GO.example"}}); err == nil || !strings.Contains(err.Error(), "--base-url: go.example was added") {
		t.Errorf("got %v", err)
	}
}

func TestReindexAnnouncesDomainsThatCameFromOutside(t *testing.T) {
	s := openStore(t)
	n := startNode(t, Config{Store: s})
	restored := store.Document{Kind: domains.Kind, Name: "go.example", Version: 4, Nonce: 1, Data: []byte(`{}`)}
	if _, err := s.(store.Documents).SwapDocument(t.Context(), store.Document{}, restored); err != nil {
		t.Fatal(err)
	}
	if err := Reindex(t.Context(), s, nil); err != nil {
		t.Fatal(err)
	}
	if err := n.core.Sync(); err != nil || n.core.Domains().Get("go.example") == nil {
		t.Errorf("the running node has not heard of it (%v)", err)
	}
}

func TestTheAPIOnAnAddressOfItsOwn(t *testing.T) {
	n := startNode(t, Config{API: APIConfig{Listen: "127.0.0.1:0", BaseURL: "https://sho.rt/s", AdminKey: testnode.AdminKey}})
	n.mustCreate(t, "promo", on("", "/"))
	for path, want := range map[string][2]int{
		"/promo": {302, 404}, "/": {404, 302}, "/healthz": {200, 200}, "/readyz": {200, 200}, "/robots.txt": {200, 404},
		"/api/v1/me": {404, 200}, "/s/api/v1/me": {404, 200}, "/api/v1/openapi.json": {404, 200}, "/console/": {404, 200}, "/s/console/main.js": {404, 200},
	} {
		for i, address := range []string{n.URL(), n.APIURL()} {
			if got := fetch("GET", address+path, "Authorization", "Bearer "+testnode.AdminKey); got.status != want[i] {
				t.Errorf("%s at address %d: got %d, want %d", path, i+1, got.status, want[i])
			}
		}
	}
	taken := strings.TrimPrefix(n.APIURL(), "http://")
	if _, err := Start(t.Context(), Config{Store: openStore(t), API: APIConfig{Listen: taken}}); err == nil || !strings.Contains(err.Error(), "--api-listen") {
		t.Errorf("got %v", err)
	}
}
