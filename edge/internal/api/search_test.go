package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hopring/internal/clicks"
	"hopring/internal/search"
	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/store"
)

type unbuiltIndex struct{ search.Index }

func (unbuiltIndex) Find(context.Context, search.Query, string, int) ([]store.Link, string, error) {
	return nil, "", search.ErrNoIndex
}

func searched(c apitest.Caller, query string, limit int) (codes []string) {
	c.T.Helper()
	for cursor := ""; ; {
		var page wire.LinkPage
		c.Do("GET", fmt.Sprintf("%s?%s&limit=%d&cursor=%s", urlsPath, query, limit, cursor), "").Want(http.StatusOK).Into(&page)
		if len(page.URLs) > limit {
			c.T.Fatalf("%s: a page of %d has %d links", query, limit, len(page.URLs))
		}
		for _, link := range page.URLs {
			codes = append(codes, link.Code)
		}
		if cursor = page.NextCursor; cursor == "" {
			return codes
		}
	}
}

func TestSearch(t *testing.T) {
	for _, name := range []string{"by the index", "without it"} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			if name == "without it" {
				h.store.Index = unbuiltIndex{h.store.Index}
			}
			h.Do("POST", "/api/v1/domains", `{"name":"go.example"}`).Want(http.StatusCreated)
			user := h.As(h.NewKey(`{"owner":"ann"}`).Key)
			create := func(c apitest.Caller, body string) string {
				h.skip.Add(int64(time.Second))
				return c.Create(body).Code
			}
			plain := create(user, `{"long_url":"https://shop.example.com/Summer-Sale","tags":["print","two words"]}`)
			create(user, `{"long_url":"https://example.org/","custom_alias":"sale","title":"Thé vert"}`)
			create(user, `{"long_url":"https://example.org/sale","custom_alias":"sale-2040","tags":["print"]}`)
			branded := create(user, `{"long_url":"https://notexample.com/","domain":"go.example"}`)
			theirs := create(h.Caller, `{"long_url":"https://example.com/sale"}`)
			create(user, `{"long_url":"https://brief.example/","custom_alias":"soon","title":"Lasting","expires_at":`+h.in(time.Hour)+`}`)
			h.Do("DELETE", urlsPath+"/"+create(user, `{"long_url":"https://example.com/sale"}`), "").Want(http.StatusNoContent)

			check := func(c apitest.Caller, query string, want ...string) {
				t.Helper()
				if name, value, _ := strings.Cut(query, "="); !strings.Contains(value, "&") {
					query = name + "=" + url.QueryEscape(value)
				}
				for _, limit := range []int{1, 50} {
					if diff := cmp.Diff(want, searched(c, query, limit)); diff != "" {
						t.Errorf("%s, %d at a time (-want +got):\n%s", query, limit, diff)
					}
				}
			}
			check(user, "q=sale", "sale", "sale-2040", plain)
			check(h.Caller, "q=sale", "sale", "sale-2040", theirs, plain)
			check(h.Caller, "q=SALE&owner=ann", "sale-2040", "sale", plain)
			check(user, "q=sa", "sale", "sale-2040")
			check(user, "q=VERT the", "sale")
			for _, text := range []string{plain, " /" + plain, "https://sho.rt/" + plain + "?x=1", "sho.rt/" + plain + ".", "https://shop.example.com/Summer-Sale"} {
				check(user, "q="+text, plain)
			}
			check(user, "q="+branded, branded)
			check(user, "q=go.example/"+branded, branded)
			check(user, "q=example&domain=go.example")
			check(user, "q=com&domain=go.example", branded)
			check(user, "q="+theirs)
			check(user, "q=https://sho.rt/"+theirs)
			check(user, "q=sale&tag=print", "sale-2040", plain)
			check(user, `q=tag:print tag:"two words"`, plain)
			check(user, "q=?!")
			check(user, "host=EXAMPLE.com", plain)
			check(h.Caller, "q=host:example.com sale", theirs, plain)

			h.Do("PATCH", urlsPath+"/sale", `{"title":"Café"}`).Want(http.StatusOK)
			check(user, "q=vert")
			check(user, "q=cafe", "sale")
			check(user, "q=brief", "soon")
			h.skip.Add(int64(2 * time.Hour))
			check(user, "q=brief")
			check(user, "host=brief.example")
			check(user, "q=lasting", "soon")

			var page wire.LinkPage
			user.Do("GET", urlsPath+"?q=example&limit=1", "").Want(http.StatusOK).Into(&page)
			if page.Indexing != (name == "without it") {
				t.Errorf("indexing is %v", page.Indexing)
			}
			for query, field := range map[string]string{
				"q=other&cursor=" + page.NextCursor: "cursor", "q=a&cursor=x": "cursor", "host=a.example/path": "host", "q=host:a/b": "q",
				"q=%ff": "q", "q=tag:%22%22": "q",
			} {
				user.Do("GET", urlsPath+"?"+query, "").Want(http.StatusBadRequest, `"field":"`+field+`"`)
			}
			user.Do("GET", urlsPath+"?q=sale&owner=admin", "").Want(http.StatusForbidden)
		})
	}
}

func TestSuggestions(t *testing.T) {
	h := newStatsHarness(t)
	user := h.user()
	for alias, tags := range map[string]string{"spa": `"spring"`, "Spare": `"spring","special offer"`, "sponge": `"sport"`, "spin": ``, "other": `"Spät"`} {
		user.Create(to(fmt.Sprintf(`"custom_alias":%q,"tags":[%s]`, alias, tags)))
	}
	h.Create(to(`"custom_alias":"spy","tags":["spies"]`))
	for code, n := range map[string]int{"spa": 2, "Spare": 3, "sponge": 4, "spy": 9} {
		h.click(n, code, time.Hour, clicks.Click{})
	}
	check := func(c apitest.Caller, query string, want ...string) {
		t.Helper()
		var found wire.Suggestions
		c.Do("GET", wire.SuggestionsPath+"?"+query, "").Want(http.StatusOK).Into(&found)
		var got []string
		for _, s := range found.Suggestions {
			got = append(got, s.Query)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	// A slow machine may answer before the ranking is there.
	for _, c := range []apitest.Caller{user, h.Caller} {
		testenv.Eventually(t, time.Minute, "a ranking", func() bool {
			var found wire.Suggestions
			c.Do("GET", wire.SuggestionsPath+"?limit=20", "").Want(http.StatusOK).Into(&found)
			return slices.ContainsFunc(found.Suggestions, func(s wire.Suggestion) bool { return s.Kind == wire.KindAlias })
		})
	}
	check(user, "q=SP", "tag:spring", "sponge", "tag:sport", "Spare", `tag:"special offer"`, "spa", "spin", "tag:Spät")
	check(user, "q=spa", "Spare", "spa", "tag:Spät")
	check(h.Caller, "q=sp&limit=2", "tag:spies", "spy")
	user.Do("DELETE", urlsPath+"/sponge", "").Want(http.StatusNoContent)
	check(user, "q=spo")
	user.Do("GET", wire.SuggestionsPath+"?q=%ff", "").Want(http.StatusBadRequest, "must be text")
}
