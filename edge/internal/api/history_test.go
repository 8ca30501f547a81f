package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/linkhistory"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

const salePath = urlsPath + "/sale"

// story tells each version of a history's page in a line.
func story(c apitest.Caller, query string) (lines []string, next string) {
	c.T.Helper()
	var page wire.History
	c.Do("GET", salePath+"/history"+query, "").Want(200).Into(&page)
	for _, v := range page.Versions {
		lines = append(lines, fmt.Sprintf("%d by %s: %v, %d missing", v.Version, strings.TrimSpace(v.UpdatedByName+" "+strings.Repeat("key", min(len(v.UpdatedBy), 1))), v.Changed, v.Missing))
	}
	return lines, page.NextCursor
}

func wantStory(c apitest.Caller, want ...string) {
	c.T.Helper()
	if got, _ := story(c, ""); !slices.Equal(got, want) {
		c.T.Errorf("got %q, want %q", got, want)
	}
}

// archived returns all the versions that the store's archive holds.
func (h *harness) archived() (all string) {
	if err := h.store.ScanItems(h.T.Context(), func(item store.Item) error {
		if _, isVersion := linkhistory.LinkOf(item.Group); isVersion {
			all += string(item.Data)
		}
		return nil
	}); err != nil {
		h.T.Fatal(err)
	}
	return all
}

func TestAHistorySaysWhoChangedWhat(t *testing.T) {
	h, _, ann, bob := newTeamHarness(t)
	var me wire.Me
	ann.Do("GET", "/api/v1/me", "").Want(200).Into(&me)
	if made := ann.Create(to(`"custom_alias":"sale"`)); made.UpdatedBy != me.ID || !made.UpdatedAt.Equal(made.CreatedAt) || h.archived() != "" {
		t.Errorf("a create gave %+v, and archived %q", made, h.archived())
	}
	ann.Do("PATCH", salePath, `{"long_url":"https://example.com/b","password":"one"}`).Want(200)
	h.Do("PATCH", salePath, `{"password":"two"}`).Want(200, `"updated_by":"admin"`)
	ann.Do("PATCH", salePath, `{"title":"refused"}`, "If-Match", `"1"`).Want(412)
	ann.Do("PATCH", salePath, `{}`).Want(200)
	want := []string{"4 by laptop key: [], 0 missing", "3 by key: [password], 0 missing", "2 by laptop key: [long_url password], 0 missing", "1 by laptop key: [], 0 missing"}
	wantStory(ann, want...)
	if shown := string(ann.Do("GET", salePath+"/history", "").Body); strings.Contains(shown+h.archived(), "$2a$") {
		t.Error("a password's hash is shown or archived")
	}

	first, cursor := story(ann, "?limit=3")
	if rest, end := story(ann, "?limit=3&cursor="+cursor); !slices.Equal(append(first, rest...), want) || end != "" {
		t.Errorf("the pages are %q and %q", first, rest)
	}
	ann.Do("GET", salePath+"/history?cursor=x", "").Want(400, "cursor")
	ann.Do("GET", salePath+"/history?limit=201", "").Want(400, "limit")
	bob.Do("GET", salePath+"/history", "").Want(404)

	ann.Do("DELETE", salePath, "").Want(204)
	h.Do("DELETE", salePath, "").Want(204)
	ann.Do("GET", salePath+"/history", "").Want(200, `"deleted":true`, `"long_url":""`, `"updated_by":"`+me.ID)
	if wantStory(ann, "6 by key: [], 5 missing"); h.archived() != "" {
		t.Errorf("a delete left %s", h.archived())
	}
	ann.Do("POST", salePath+"/revert", `{"version":1}`).Want(404)
}

func TestAHistoryOwnsUpToWhatItLacks(t *testing.T) {
	h, _, ann, _ := newTeamHarness(t)
	ann.Create(to(`"custom_alias":"sale"`))
	rewrite := func(change func(*store.Link)) {
		prev := must(h.store.Get(t.Context(), store.Key{Code: "sale"}))
		next := prev
		next.UpdatedBy, next.UpdatedByName = "", ""
		change(&next)
		must(h.store.Update(t.Context(), prev, next))
	}
	// A keyspace without the late columns keeps no author in the row.
	ann.Do("PATCH", salePath, `{"title":"a"}`).Want(200)
	rewrite(func(*store.Link) {})
	wantStory(ann, "2 by laptop key: [title], 0 missing", "1 by laptop key: [], 0 missing")

	// An earlier release's edit has won over ann's, and it archives nothing.
	rewrite(func(l *store.Link) { l.EditNonce++ })
	wantStory(ann, "2 by : [title], 0 missing", "1 by laptop key: [], 0 missing")
	rewrite(func(l *store.Link) { l.Version++ })
	ann.Do("PATCH", salePath, `{"title":"b"}`).Want(200)
	wantStory(ann, "4 by laptop key: [title], 0 missing", "3 by : [], 1 missing", "1 by laptop key: [], 0 missing")
	ann.Do("POST", salePath+"/revert", `{"version":2}`).Want(404, "no version 2")

	rewrite(func(l *store.Link) { l.Version, l.Deleted = l.Version+1, true })
	wantStory(ann, "5 by : [], 4 missing")
	if ann.Do("DELETE", salePath, "").Want(204); h.archived() != "" {
		t.Errorf("a repeated delete left %s", h.archived())
	}
}

func TestARevertIsAnEditLikeAnyOther(t *testing.T) {
	h, ring, ann, bob := newTeamHarness(t, func(s *Server) {
		s.Blocked = func(url []byte) bool {
			return strings.Contains(string(url), "soon-blocked") && time.Until(s.cfg.Core.Now()) > time.Hour
		}
	})
	revert := func(c apitest.Caller, version int, header ...string) apitest.Answer {
		return c.Do("POST", salePath+"/revert", fmt.Sprintf(`{"version":%d}`, version), header...)
	}
	ann.Create(to(`"custom_alias":"sale","title":"first","tags":["a"],"expires_at":` + h.in(time.Hour)))
	ann.Do("PATCH", salePath, `{"long_url":"https://soon-blocked.example/","title":null,"disabled":true,"expires_at":null}`).Want(200)
	ann.Do("PATCH", salePath, `{"long_url":"https://example.com/3","max_clicks":5,"password":"pw"}`).Want(200)
	ann.Do("PATCH", salePath, `{"password":null}`).Want(200)
	ann.Do("PATCH", salePath, `{"max_clicks":null}`).Want(200)
	h.skip.Add(int64(2 * time.Hour))

	ann.Do("POST", salePath+"/revert", `{}`).Want(400, "version")
	revert(ann, 9).Want(404, "no version 9")
	revert(bob, 1).Want(404, "no such link")
	revert(ann, 1, "If-Match", `"4"`).Want(412)
	revert(ann, 2).Want(400, "blocklist")
	revert(ann, 3).Want(409, "behind a password")
	ring.lacking.Store(&[]string{"edge-2"})
	revert(ann, 4).Want(409, "rules is held back")
	ring.lacking.Store(new([]string))

	h.Do("PATCH", salePath, `{"owner":"bob","password":"new"}`).Want(200)
	revert(bob, 1, "If-Match", `"6"`).Want(200, `"long_url":"https://example.com/"`, `"title":"first"`, `"disabled":false`, `"version":7`,
		`"expires_at":null`, `"owner":"bob"`, `"has_password":true`)
	// The first version's own expiry has passed, and the link's has not.
	bob.Do("GET", salePath+"/history?cursor=1", "").Want(200, `"long_url":"https://example.com/"`)
}

func TestExpiryLeavesNoDestinationInAHistory(t *testing.T) {
	h, _, ann, _ := newTeamHarness(t)
	ann.Create(to(`"custom_alias":"sale"`))
	ann.Do("PATCH", salePath, `{"long_url":"https://example.com/last","expires_at":`+h.in(time.Hour)+`}`).Want(200)
	h.skip.Add(int64(2 * time.Hour))
	if shown := ann.Do("GET", salePath+"/history", "").Want(200).Body; strings.Contains(string(shown), "example.com") {
		t.Errorf("got %s", shown)
	}
	ann.Do("POST", salePath+"/revert", `{"version":1}`).Want(404)
	ann.Do("PATCH", salePath, `{"long_url":"https://example.org/","expires_at":null}`).Want(200)
	if ann.Do("POST", salePath+"/revert", `{"version":2}`).Want(409, "destination is gone"); strings.Contains(h.archived(), "/last") {
		t.Errorf("a revival archived %s", h.archived())
	}
}

func TestInItsGraceANewExpiryRevivesALink(t *testing.T) {
	h, _, ann, _ := newTeamHarness(t)
	h.store.grace.Store(int64(24 * time.Hour))
	const split = `"split":[{"long_url":"https://example.com/a","weight":1},{"long_url":"https://example.com/b","weight":1}]`
	ann.Create(to(`"custom_alias":"sale",` + split + `,"expires_at":` + h.in(time.Hour)))
	h.skip.Add(int64(2 * time.Hour))
	ann.Do("PATCH", salePath, `{"title":"t"}`).Want(200, `"expired":true`, split)
	ann.Do("GET", exportPath, "").Want(200, split)
	ann.Do("PATCH", salePath, `{"expires_at":`+h.in(time.Hour)+`}`).Want(200, `"long_url":"https://example.com/"`, split)

	h.wantImport(ann, to(`"code":"lately","expires_at":`+h.in(-time.Hour)), "201")
	h.wantImport(ann, to(`"code":"long-ago","expires_at":`+h.in(-25*time.Hour)), "201")
	h.wantImport(ann, `{"code":"bare","expires_at":`+h.in(-time.Hour)+`}`, "201")
	for code, want := range map[string]string{"lately": "https://example.com/", "long-ago": "", "bare": ""} {
		if got := must(h.store.Get(t.Context(), store.Key{Code: code})).LongURL; got != want {
			t.Errorf("%s was stored with %q", code, got)
		}
	}

	h.skip.Add(int64(26 * time.Hour))
	ann.Do("GET", salePath, "").Want(200, `"long_url":""`)
	ann.Do("PATCH", salePath, `{"expires_at":null}`).Want(409, "send long_url too")
}
