package api

import (
	"bytes"
	"fmt"
	"image/png"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"hopring/edge/internal/core/domains"
	"hopring/internal/clicks"
	"hopring/internal/feature"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

const domainsPath = wire.DomainsPath

// addDomains adds them side by side, as each takes a second. Each is a name, perhaps with more members.
func (h *harness) addDomains(each ...string) {
	h.T.Helper()
	answers := make([]apitest.Answer, len(each))
	var adding sync.WaitGroup
	for i, text := range each {
		name, more, _ := strings.Cut(text, " ")
		adding.Go(func() { answers[i] = h.Do("POST", domainsPath, `{"name":"`+name+`"`+more+`}`) })
	}
	adding.Wait()
	for _, answer := range answers {
		answer.Want(201)
	}
}

func domainNames(c apitest.Caller, query string) string {
	var list wire.DomainList
	c.Do("GET", domainsPath+query, "").Want(200).Into(&list)
	var names []string
	for _, d := range list.Domains {
		names = append(names, d.Name)
	}
	return strings.TrimSpace(strings.Join(names, " ") + " " + strings.ToUpper(list.NextCursor))
}

func shortURLs(c apitest.Caller, query string) string {
	var page wire.LinkPage
	c.Do("GET", urlsPath+"?"+query, "").Want(200).Into(&page)
	var urls []string
	for _, link := range page.URLs {
		urls = append(urls, strings.TrimPrefix(link.ShortURL, "https://"))
	}
	return strings.Join(slices.Sorted(slices.Values(urls)), " ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestADomainsLife(t *testing.T) {
	h := newHarness(t)
	const path = domainsPath + "/b%C3%BCcher.example"
	h.addDomains(`Bücher.Example. ,"root_url":"https://example.com/a b","owners":["b","a","b"]`, "go.example.com")
	h.Do("GET", path, "").Want(200, `"name":"xn--bcher-kva.example"`, `"display_name":"bücher.example"`, `"base_url":"https://xn--bcher-kva.example"`,
		`"state":"active"`, `"root_url":"https://example.com/a%20b"`, `"owners":["a","b"]`, `"type":"ALIAS"`)
	h.Do("GET", domainsPath+"/go.example.com", "").Want(200, `{"type":"CNAME","name":"go.example.com","value":"sho.rt"}`)
	h.Do("POST", domainsPath, `{"name":"xn--bcher-kva.example"}`).Want(409, "bücher.example is a domain already")
	h.Do("PATCH", path, `{"root_url":null,"ignore_case":true,"gone_url":"https://example.com/gone"}`).Want(200, `"root_url":""`, "/gone", `"owners":["a","b"]`)
	h.Do("PATCH", domainsPath+"/SHO.RT", `{"ignore_case":true}`).Want(200, `"name":"default"`, `"host":"sho.rt"`, `"ignore_case":true`)

	wantText(t, domainNames(h.Caller, ""), "default go.example.com xn--bcher-kva.example")
	wantText(t, domainNames(h.Caller, "?limit=1"), "default GO.EXAMPLE.COM")
	wantText(t, domainNames(h.Caller, "?limit=1&cursor=go.example.com"), "go.example.com XN--BCHER-KVA.EXAMPLE")
	wantText(t, domainNames(h.Caller, "?q="+url.QueryEscape("BÜ")), "xn--bcher-kva.example")

	const link = urlsPath + "/kept?domain=xn--bcher-kva.example"
	made := h.Do("POST", urlsPath, to(`"custom_alias":"kept","domain":"BÜCHER.example"`)).Want(201, "https://xn--bcher-kva.example/kept")
	wantText(t, made.Header.Get("Location"), link)
	h.Do("PUT", path+"/files/404.html", "<p>No").Want(204)
	for range 2 {
		h.Do("DELETE", path, "").Want(204)
	}
	wantText(t, domainNames(h.Caller, ""), "default go.example.com")
	wantText(t, domainNames(h.Caller, "?removed=true"), "default go.example.com xn--bcher-kva.example")
	h.Do("GET", path, "").Want(200, `"state":"removed"`, `"files":[]`)
	h.Do("PATCH", path, `{}`).Want(409, "was removed")
	h.Do("PUT", path+"/files/404.html", "<p>No").Want(409, "was removed")
	h.Do("POST", urlsPath, to(`"domain":"bücher.example"`)).Want(409, "was removed")
	h.wantFiles(0)

	h.addDomains("bücher.example")
	h.Do("GET", path, "").Want(200, `"owners":["a","b"]`, `"ignore_case":true`, `"gone_url":""`)
	h.Do("GET", link, "").Want(200, `"domain":"xn--bcher-kva.example"`)
	h.Do("POST", urlsPath, to(`"custom_alias":"kept","domain":"bücher.example"`)).Want(409, "is taken")
}

func (h *harness) wantFiles(want int) {
	h.T.Helper()
	n := 0
	if err := h.store.ScanDocuments(h.T.Context(), domains.FileKind, func(store.Document) error { n++; return nil }); err != nil || n != want {
		h.T.Errorf("the store has %d files, want %d (%v)", n, want, err)
	}
}

func TestBadDomainsNameTheCause(t *testing.T) {
	h := newHarness(t, func(s *Server) { s.Blocked = func(url []byte) bool { return strings.Contains(string(url), "evil") } })
	long := `"https://example.com/` + strings.Repeat(`\"`, 8000) + `"`
	for body, cause := range map[string]string{
		`{}`: "name: a name is required", `{"name":7}`: "name: must be a string", `{"name":"https://go.example/"}`: "is a URL", `{"name":"*.go.example"}`: "wildcard",
		`{"name":"go.example","colour":1}`:                                                                   "colour: unknown field",
		`{"name":"go.example","root_url":"example.com"}`:                                                     "root_url: has no scheme",
		`{"name":"go.example","gone_url":"javascript:1"}`:                                                    "gone_url: the scheme",
		`{"name":"go.example","gone_url":"https://evil.example/"}`:                                           "blocklist",
		`{"name":"go.example","not_found_url":"https://GO.example./x"}`:                                      "not_found_url: leads to this service itself",
		`{"name":"go.example","not_found_url":"https://sho.rt/x"}`:                                           "not_found_url: leads to this service itself",
		`{"name":"go.example","owners":[""]}`:                                                                "owners:",
		`{"name":"go.example","owners":"ann"}`:                                                               "owners: must be an array",
		`{"name":"go.example","root_url":` + long + `,"gone_url":` + long + `,"not_found_url":` + long + `}`: "the limit is 32768",
	} {
		h.Do("POST", domainsPath, body).Want(400, cause)
	}
	for _, name := range []string{"default", "Sho.Rt"} {
		h.Do("POST", domainsPath, `{"name":"`+name+`"}`).Want(409, "is the default domain")
		h.Do("DELETE", domainsPath+"/"+name, "").Want(409, "cannot be removed")
	}
	for _, method := range []string{"GET", "PATCH", "DELETE"} {
		h.Do(method, domainsPath+"/go.example", "{}").Want(404, "go.example is not one of")
		h.Do(method, domainsPath+"/%2A.example", "{}").Want(400, "wildcard")
		h.Do(method, urlsPath+"/a?domain=go.example", "{}").Want(400, "domain: go.example is not one of")
	}
	h.Do("PATCH", domainsPath+"/default", `{"name":"go.example"}`).Want(400, "name: unknown field")
	h.Do("PUT", domainsPath+"/go.example/files/404.html", "x").Want(404, "go.example is not one of")
	h.Do("POST", urlsPath, to(`"domain":"go.example"`)).Want(400, "domain: go.example is not one of")
	h.Do("POST", urlsPath, to(`"domain":"https://go.example"`)).Want(400, "domain:", "is a URL")
	h.Do("GET", urlsPath+"?domain=go.example", "").Want(400, "is not one of")
	h.wantInUse()
	h.wantFiles(0)
}

func TestOfSeveralWhoAddADomainOneSucceeds(t *testing.T) {
	h := newHarness(t)
	var winners atomic.Int64
	var adding sync.WaitGroup
	for i := range 8 {
		adding.Go(func() {
			root := fmt.Sprint("https://example.com/", i)
			if answer := h.Do("POST", domainsPath, `{"name":"go.example","root_url":"`+root+`"}`); answer.Status == 201 {
				if winners.Add(1); h.server.cfg.Core.Domains().Get("go.example").RootURL != root {
					t.Error("the winner's settings are not in force")
				}
			} else if answer.Status != 409 {
				t.Errorf("got %d %s", answer.Status, answer.Body)
			}
		})
	}
	if adding.Wait(); winners.Load() != 1 {
		t.Errorf("%d succeeded", winners.Load())
	}
}

func TestDomainsAreHeldBackAndThenFinal(t *testing.T) {
	h, ring := newFeatureHarness(t, "edge-2")
	h.Do("POST", domainsPath, `{"name":"go.example"}`).Want(409, "domains is held back by edge-2")
	h.Do("PUT", domainsPath+"/default/files/robots.txt", "x").Want(409, "domain-pages is held back by edge-2")
	h.wantFiles(0)
	ring.lacking.Store(new([]string))
	h.Do("PATCH", domainsPath+"/default", `{"root_url":"https://example.com/"}`).Want(200)
	pages := store.Feature{Name: feature.DomainPages.Name}
	h.wantInUse(pages)
	h.Do("PATCH", domainsPath+"/default", `{"ignore_case":true}`).Want(200)
	h.wantInUse(pages, store.Feature{Name: "domains", Final: true})
}

func TestAHalfAddedDomainTakesNoLinks(t *testing.T) {
	h := newHarness(t)
	must(h.server.cfg.Core.EditDomain(t.Context(), "go.example", func(d *domains.Domain) error { d.State = domains.Adding; return nil }))
	h.Do("POST", urlsPath, to(`"domain":"go.example"`)).Want(409, "still being added")
	h.addDomains("go.example")
	h.Create(to(`"domain":"go.example"`))
}

func TestOneCodeOnTwoDomainsIsTwoLinks(t *testing.T) {
	h := newStatsHarness(t)
	h.addDomains("a.example", "b.example")
	user := h.user()
	for i, domain := range []string{"default", "a.example", "b.example"} {
		user.Create(fmt.Sprintf(`{"long_url":"https://example.com/%d","custom_alias":"promo","tags":["t"],"domain":%q}`, i, domain))
		h.click(i+1, strings.TrimPrefix(domain+"\x00promo", "default\x00"), 0, clicks.Click{})
	}
	h.Create(to(`"custom_alias":"pro","domain":"a.example"`))
	const path = urlsPath + "/promo"
	user.Do("GET", path, "").Want(200, `"domain":"default"`, "example.com/0")
	user.Do("GET", path+"?domain=sho.rt", "").Want(200, "example.com/0")
	user.Do("PATCH", path+"?domain=a.example", `{"title":"A"}`).Want(200, "example.com/1")
	user.Do("PATCH", path, `{"domain":"a.example"}`).Want(400, "domain: unknown field")
	user.Do("GET", path+"?domain=b.example", "").Want(200, "example.com/2", `"title":""`)
	user.Do("GET", path+"/stats?domain=a.example", "").Want(200, `"domain":"a.example"`, `"clicks":2,"bot_clicks"`)
	user.Do("GET", path+"/stats", "").Want(200, `"clicks":1,"bot_clicks"`)
	for _, caller := range []apitest.Caller{h.Caller, user} {
		for query, want := range map[string]string{
			"": "promo=3 promo=2 promo=1", "domain=a.example": "promo=2", "domain=default": "promo=1", "code=promo": "promo=1", "code=promo&domain=b.example": "promo=3",
		} {
			wantText(t, ranking(caller, query), want)
		}
	}
	for query, want := range map[string]string{
		"": "a.example/pro a.example/promo b.example/promo sho.rt/promo", "domain=a.example": "a.example/pro a.example/promo", "domain=default": "sho.rt/promo",
		"tag=t": "a.example/promo b.example/promo sho.rt/promo", "prefix=prom": "a.example/promo b.example/promo sho.rt/promo", "prefix=pro&domain=b.example": "b.example/promo",
	} {
		wantText(t, shortURLs(h.Caller, query), want)
	}
	wantText(t, scanQR(must(png.Decode(bytes.NewReader(user.Do("GET", path+"/qr?domain=b.example", "").Want(200).Body)))), "https://b.example/promo")
	user.Do("DELETE", path+"?domain=a.example", "").Want(204)
	wantText(t, shortURLs(user, ""), "b.example/promo sho.rt/promo")

	twins := `{"urls":[` + to(`"custom_alias":"x"`) + `,` + to(`"custom_alias":"x","domain":"a.example"`) + `,` + to(`"custom_alias":"x","domain":"a.example"`) + `]}`
	var batch wire.BatchResults
	user.Do("POST", "/api/v1/batch", twins).Want(200).Into(&batch)
	wantText(t, fmt.Sprint(batch.Results[0].Status, batch.Results[1].Status, batch.Results[2].Status), "201 201 409")
	for _, strategy := range []string{"range", "random", "hash", "snowflake"} {
		link := user.Create(to(`"domain":"b.example","strategy":"` + strategy + `"`))
		user.Do("GET", wire.LinkPath(link.Code)+"?domain=b.example", "").Want(200)
		user.Do("GET", wire.LinkPath(link.Code), "").Want(404)
	}
}

func TestAGeneratedCodeCanBeNamedOnAnotherDomain(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer)
	h.addDomains("a.example", "b.example")
	code := h.Create(to(`"domain":"a.example"`)).Code
	h.Do("POST", urlsPath, to(`"domain":"a.example","custom_alias":"`+code+`"`)).Want(409)
	h.wantImport(h.Caller, to(`"domain":"b.example","code":"`+code+`"`), "201")
	h.Create(to(`"custom_alias":"` + code + `"`))
	h.Do("POST", urlsPath, to(`"custom_alias":"`+code+`"`)).Want(409)
	wantText(t, shortURLs(h.Caller, ""), fmt.Sprintf("a.example/%s b.example/%[1]s sho.rt/%[1]s", code))
}

func TestOwnersOfADomain(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer, func(s *Server) { s.cfg.Anonymous = true })
	h.addDomains(`a.example ,"owners":["ann"]`, "open.example")
	ann, bob := h.As(h.NewKey(`{"owner":"ann"}`).Key), h.As(h.NewKey(`{"owner":"bob"}`).Key)
	const link, refusal = urlsPath + "/hers?domain=a.example", "may not use a.example; an admin can add it to the domain's owners"
	ann.Create(to(`"custom_alias":"hers","domain":"a.example"`))
	h.Create(to(`"domain":"a.example"`))
	for _, stranger := range []apitest.Caller{bob, h.As("")} {
		stranger.Do("POST", urlsPath, to(`"domain":"a.example"`)).Want(403, refusal)
		stranger.Create(to(`"domain":"open.example"`))
	}
	h.wantImport(bob, to(`"code":"x","domain":"a.example"`), "403 "+refusal)
	for _, path := range []string{link, urlsPath + "/none?domain=a.example", urlsPath + "?domain=a.example"} {
		bob.Do("GET", path, "").Want(403, refusal)
	}
	wantText(t, domainNames(bob, "?removed=true"), "default open.example")
	ann.Do("GET", domainsPath+"?q=a.example", "").Want(200, `"name":"a.example"`, `"owners":[]`)
	for _, call := range []string{"POST ", "GET /a.example", "PATCH /a.example", "DELETE /a.example", "PUT /a.example/files/404.html", "GET /a.example/files/404.html"} {
		method, path, _ := strings.Cut(call, " ")
		ann.Do(method, domainsPath+path, "{}").Want(403, "admin")
	}

	// Whoever loses a domain can no longer change what its visitors get, except by deleting.
	h.Do("PATCH", domainsPath+"/a.example", `{"owners":["bob"]}`).Want(200)
	ann.Do("GET", link, "").Want(200)
	ann.Do("PATCH", link, to("")).Want(403, refusal)
	ann.Do("DELETE", link, "").Want(204)
	h.Do("PATCH", domainsPath+"/default", `{"owners":["bob"]}`).Want(200)
	ann.Do("POST", urlsPath, to("")).Want(403, "may not use the default domain")
}

func TestADomainThatIgnoresCase(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer)
	h.addDomains("go.example")
	on := func(alias string) string { return to(`"domain":"go.example","custom_alias":"` + alias + `"`) }
	h.Create(on("Old"))
	h.Do("PATCH", domainsPath+"/go.example", `{"ignore_case":true}`).Want(200)
	wantText(t, h.Create(on("CAFÉ")).Code, "café")
	h.Do("POST", urlsPath, on("Café")).Want(409, "is taken")
	h.Do("POST", urlsPath, on("Old")).Want(409, `\"Old\" is taken`)
	h.Do("POST", urlsPath, on("API")).Want(400, "reserved")
	h.Do("PATCH", urlsPath+"/CAF%C3%89?domain=go.example", `{"title":"t"}`).Want(200, `"code":"café"`)
	h.Do("GET", urlsPath+"/Old?domain=go.example", "").Want(200, `"code":"Old"`)
	wantText(t, h.Create(to(`"custom_alias":"Elsewhere"`)).Code, "Elsewhere")

	// An import keeps a code as it is, so a user's must not take another's visitors.
	user := h.As(h.NewKey(`{}`).Key)
	h.wantImport(user, to(`"code":"CAFÉ","domain":"go.example"`), `409 is too like "café", which is taken; an admin can import it`)
	wantText(t, h.wantImport(user, to(`"code":"aB3x","domain":"go.example"`), "201").ShortURL, "https://go.example/aB3x")
}

func TestChainsAcrossDomains(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer, func(s *Server) { s.cfg.RootURL = "https://a.example/home" })
	link := func(domain, code, to string) string {
		return fmt.Sprintf(`{"domain":%q,"custom_alias":%q,"long_url":%q}`, domain, code, to)
	}
	// This one leads elsewhere until its destination becomes a domain.
	h.Create(link("default", "early", "https://b.example/early"))
	h.Do("POST", urlsPath, link("default", "x", "https://sho.rt/early")).Want(400, "this service itself")
	h.addDomains("a.example", `b.example ,"ignore_case":true`)
	h.Do("POST", urlsPath, link("b.example", "early", "https://sho.rt/early")).Want(400, "in a loop")

	h.Create(link("a.example", "x", "https://example.com/"))
	h.Create(link("b.example", "x", "http://A.example./x"))
	h.Create(link("b.example", "y", "https://b.example/X"))
	h.Create(`{"long_url":"https://b.example/Y.?q"}`)
	h.Do("PATCH", urlsPath+"/x?domain=a.example", `{"long_url":"https://b.example/Y"}`).Want(400, "in a loop")
	h.Do("POST", urlsPath, link("b.example", "self", "https://b.example/SELF")).Want(400, "in a loop")
	h.Do("POST", urlsPath, link("a.example", "z", "https://a.example/none")).Want(400, "no link has that code")
	for _, own := range []string{"https://a.example", "https://a.example/console/", "https://b.example/.well-known/x"} {
		h.Do("POST", urlsPath, link("default", "z", own)).Want(400, "this service itself")
	}
	h.Create(link("a.example", "port", "https://a.example:8443/port"))
	h.wantImport(h.Caller, `{"code":"early","domain":"b.example","long_url":"https://sho.rt/early"}`, "400 in a loop")
	h.wantImport(h.Caller, `{"code":"home","domain":"a.example","long_url":"https://sho.rt/"}`, "400 in a loop")

	// Of two halves that are written together, at most one stays enabled, and the other cannot be.
	for i := range 20 {
		code, halves := fmt.Sprint("race", i), []string{"a.example", "b.example"}
		var writing sync.WaitGroup
		for side, domain := range halves {
			writing.Go(func() { h.Do("POST", urlsPath, link(domain, code, "https://"+halves[1-side]+"/"+code)) })
		}
		writing.Wait()
		live := 0
		for _, domain := range halves {
			if row, err := h.store.Get(t.Context(), store.Key{Namespace: domain, Code: code}); err == nil && row.Disabled {
				h.Do("PATCH", urlsPath+"/"+code+"?domain="+domain, `{"disabled":false}`).Want(400, "in a loop")
			} else if err == nil {
				live++
			}
		}
		if live > 1 {
			t.Fatalf("%s is a loop", code)
		}
	}
}

func TestADomainsFiles(t *testing.T) {
	h := newHarness(t)
	const files = domainsPath + "/default/files/"
	for _, tt := range []struct{ name, sent, stored, mediaType string }{
		{"404.html", "<p>é", "<p>é", "text/html; charset=utf-8"},
		{"404.html", "\xff\xfe<\x00p\x00>\x00\xe9\x00", "<p>é", "text/html; charset=utf-8"},
		{"410.html", strings.Repeat("x", 64<<10), strings.Repeat("x", 64<<10), "text/html; charset=utf-8"},
		{"robots.txt", "", "", "text/plain; charset=utf-8"},
		{"favicon.ico", "\x89PNG\r\n\x1a\n\xff", "\x89PNG\r\n\x1a\n\xff", "image/png"},
		{"apple-app-site-association", "\ufeff{}\r\n", "{}\r\n", "application/json"},
	} {
		h.Do("PUT", files+tt.name, tt.sent).Want(204)
		got := h.Do("GET", files+tt.name, "").Want(200)
		if string(got.Body) != tt.stored || got.Header.Get("Content-Type") != tt.mediaType || !strings.HasPrefix(got.Header.Get("Content-Security-Policy"), "sandbox ") {
			t.Errorf("%s: got %.40q with %v", tt.name, got.Body, got.Header)
		}
	}
	h.wantFiles(5)
	h.Do("GET", domainsPath+"/default", "").Want(200, `{"name":"404.html","bytes":5}`)
	h.Do("PUT", files+"404.html", strings.Repeat("x", 64<<10+1)).Want(413, "65536")
	h.Do("PUT", files+"404.html", "\xff\xfe"+strings.Repeat("6\x83", 30_000)).Want(413, "90000 bytes in UTF-8")
	h.Do("PUT", files+"404.html", "caf\xe9").Want(400, "UTF-8")
	h.Do("PUT", files+"404.html", "").Want(400, "is empty")
	h.Do("PUT", files+"assetlinks.json", "[\n{]\n").Want(400, "is not JSON, in line 2")
	h.Do("PUT", files+"favicon.ico", "<svg><script/></svg>").Want(400, "PNG")
	h.Do("PUT", files+"index.html", "x").Want(400, "is not one of 404.html")
	h.Do("GET", files+"404.html", "").Want(200, "<p>é")
	for range 2 {
		h.Do("DELETE", files+"404.html", "").Want(204)
	}
	h.Do("GET", files+"404.html", "").Want(404, "has no 404.html")
	h.wantFiles(4)
}

func TestAnEditKeepsWhatALaterReleaseHasAddedToADomain(t *testing.T) {
	h := newHarness(t)
	must(h.store.SwapDocument(t.Context(), store.Document{}, store.Document{Kind: domains.Kind, Name: "default", Version: 1, Nonce: 1, Data: []byte(`{"later":[1]}`)}))
	h.Do("PATCH", domainsPath+"/default", `{"owners":["ann"]}`).Want(200)
	wantText(t, string(must(h.store.GetDocument(t.Context(), domains.Kind, "default")).Data), `{"owners":["ann"],"later":[1]}`)
}
