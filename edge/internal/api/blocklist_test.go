package api

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/policy/blocklist"
	"hopring/internal/search"
	"hopring/internal/wire"
	"hopring/store"
)

func TestBlockingCountsTheLinksThatItStops(t *testing.T) {
	h := newHarness(t)
	h.Create(`{"long_url":"https://www.lure.example/","custom_alias":"www"}`)
	h.Create(`{"long_url":"https://lure.example/","fallback_url":"https://other.example/","max_clicks":5}`)
	h.Create(to(`"custom_alias":"rule","rules":[{"if":{"language":["de"]},"long_url":"https://other.example/"}]`))
	h.Create(`{"long_url":"https://allure.example/lure.example"}`)
	h.Do("DELETE", wire.LinkPath(h.Create(`{"long_url":"https://lure.example/deleted"}`).Code), "").Want(204)

	const two = `{"hosts":["LURE.example.","https://other.example/","*.lure.example"]}`
	h.Do("POST", wire.BlocklistPath+"?dry_run=true", two).Want(200, `"added":2,"existing":0,"links":3,"exact":true`, "https://sho.rt/www")
	h.Do("GET", wire.BlocklistPath, "").Want(200, `"total":0`)
	// So many are not searched for one by one.
	many := "lure.example\nother.example\n"
	for i := range 200 {
		many += fmt.Sprintf("0.0.0.0 h%d.example\r\n", i)
	}
	h.Do("POST", wire.BlocklistPath+"?dry_run=true", many, "Content-Type", "text/plain").Want(200, `"added":202,"existing":0,"links":3,"exact":true`)
	h.Do("POST", wire.BlocklistPath, two).Want(200, `"added":2,"existing":0,"links":3`)
	h.Do("POST", wire.BlocklistPath, two).Want(200, `"added":0,"existing":2,"links":3`)

	h.Do("GET", wire.LinkPath("www"), "").Want(200, `"blocked":{"url":"https://www.lure.example/","host":"lure.example"}`, `"version":1`)
	h.Do("GET", urlsPath+"?prefix=rule", "").Want(200, `"host":"other.example","partly":true`)
}

func TestAnOwnerCanStillManageABlockedLink(t *testing.T) {
	h := newHarness(t)
	owner := h.As(h.NewKey(`{}`).Key)
	for _, code := range []string{"kept", "dropped"} {
		owner.Create(`{"long_url":"https://lure.example/","custom_alias":"` + code + `"}`)
	}
	for _, method := range []string{"GET", "POST", "DELETE"} {
		owner.Do(method, wire.BlocklistPath, "").Want(403)
		owner.Do(method, wire.OverrulesPath, "").Want(403)
	}
	h.Do("POST", wire.BlocklistPath, `{"hosts":["lure.example"],"note":"for admins"}`).Want(200)
	if got := owner.Do("PATCH", wire.LinkPath("kept"), `{"disabled":true}`).Want(200, `"blocked"`); strings.Contains(string(got.Body), "for admins") {
		t.Error("the owner sees the note")
	}
	if link := owner.Do("PATCH", wire.LinkPath("kept"), to("")).Want(200).Link(); link.Blocked != nil {
		t.Errorf("still blocked: %+v", link.Blocked)
	}
	owner.Do("DELETE", wire.LinkPath("dropped"), "").Want(204)
}

func TestBlockingWorksWhenCountingFails(t *testing.T) {
	h := newHarness(t)
	h.Create(`{"long_url":"https://lure.example/","custom_alias":"lure"}`)
	h.store.Index = brokenIndex{h.store.Index}
	h.Do("POST", wire.BlocklistPath, `{"hosts":["lure.example"]}`).Want(200, `"added":1`, `"exact":false`)
	h.Do("GET", wire.LinkPath("lure"), "").Want(200, `"blocked"`)
}

func TestOneBadHostRefusesThemAll(t *testing.T) {
	h := newHarness(t)
	for body, cause := range map[string]string{
		`{"hosts":[]}`: "at least one", ``: "at least one", `{"host":"a.example"}`: "unknown field",
		`{"hosts":["a.example","b.example/page"]}`: "hosts/1", `{"hosts":["a.example:8080"]}`: "port", `{"hosts":["a b"]}`: "not a domain",
		`{"hosts":["` + strings.Repeat("a.", 200) + `b"]}`: "not a domain", `{"hosts":["a.example"],"note":"\u0000"}`: "note",
	} {
		h.Do("POST", wire.BlocklistPath, body).Want(400, cause)
	}
	h.Do("POST", wire.BlocklistPath, "a.example\nb.example c.example", "Content-Type", "text/plain").Want(400, "line 2")
	h.Do("POST", wire.BlocklistPath+"?dry_run", `{"hosts":["a.example"]}`).Want(400, "dry_run")
	h.Do("GET", wire.BlocklistPath+"?cursor=x", "").Want(400, "cursor")
	h.Do("GET", wire.BlocklistPath, "").Want(200, `"total":0`)
}

func TestTheBlocklistIsPagedSearchedAndSaysWhatStaysBlocked(t *testing.T) {
	file := must(blocklist.Parse([]byte("filed.example")))
	h := newHarness(t, func(s *Server) { s.BlocklistFile = func() *blocklist.List { return file } })
	h.Do("POST", wire.BlocklistPath, `{"hosts":["a.example","www.a.example","www.filed.example"],"note":"Ticket 7"}`).Want(200)
	h.skip.Add(1e9)
	h.Do("POST", wire.BlocklistPath, `{"hosts":["茶.example","[2001:db8::1]"]}`).Want(200)
	var hosts []string
	for page := (wire.BlocklistPage{}); len(hosts) == 0 || page.NextCursor != ""; {
		h.Do("GET", wire.BlocklistPath+"?limit=2&cursor="+page.NextCursor, "").Want(200, `"total":5,"in_file":1`).Into(&page)
		for _, e := range page.Entries {
			hosts = append(hosts, e.Host)
		}
	}
	if !slices.Equal(hosts, []string{"2001:db8::1", "xn--cl1a.example", "a.example", "www.a.example", "www.filed.example"}) {
		t.Errorf("the pages have %q", hosts)
	}
	for q, total := range map[string]int{"TICKET": 3, "deep.www.a.example": 2, "茶.example": 1, "aa.example": 0} {
		h.Do("GET", wire.BlocklistPath+"?q="+url.QueryEscape(q), "").Want(200, fmt.Sprintf(`"total":%d,`, total))
	}
	h.Do("DELETE", wire.BlocklistPath+"?host=www.a.example&host=www.filed.example&host=2001:db8::1&host=b.example", "").Want(200,
		`"removed":3,"absent":1,"still_blocked":[{"host":"www.a.example","by":"a.example"},{"host":"www.filed.example","by":"filed.example","in_file":true}]`)
}

func TestAnAdminOverrulesAVerdict(t *testing.T) {
	h := newHarness(t)
	link := h.Create(`{"long_url":"https://bücher.example/a b"}`)
	verdict := stops.Verdict{Destination: stops.DigestOf([]byte(link.LongURL)), Threats: stops.SocialEngineering}
	flag := func() *wire.Blocked {
		if err := h.server.cfg.Core.Flag(t.Context(), verdict); err != nil {
			t.Fatal(err)
		}
		return h.Do("GET", wire.LinkPath(link.Code), "").Want(200).Link().Blocked
	}
	if why := flag(); why == nil || !slices.Equal(why.Threats, []string{"SOCIAL_ENGINEERING"}) {
		t.Errorf("blocked by %+v", why)
	}
	h.Do("POST", wire.OverrulesPath, `{"url":"https://bücher.example/a b"}`).Want(204)
	if verdict.Threats = stops.Malware; flag() != nil {
		t.Error("a later verdict beats the overrule")
	}
	withdraw := wire.OverrulesPath + "?url=" + url.QueryEscape(link.LongURL)
	h.Do("DELETE", withdraw, "").Want(204)
	h.Do("DELETE", withdraw, "").Want(404)
	h.Do("GET", wire.LinkPath(link.Code), "").Want(200, "MALWARE")
}

type brokenIndex struct{ search.Index }

func (brokenIndex) Find(context.Context, search.Query, string, int) ([]store.Link, string, error) {
	return nil, "", store.ErrRejected
}
