package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"hopring/store/embedded"

	"github.com/google/go-cmp/cmp"

	"hopring/internal/clicks"
	"hopring/internal/clicks/rollup"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

var statsNow = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

type statsHarness struct {
	*harness
	rollups *rollup.Rollups
}

func newStatsHarness(t *testing.T) *statsHarness {
	h, now := new(statsHarness), func() time.Time { return statsNow }
	clickStore := must(embedded.Open(t.TempDir()))
	t.Cleanup(func() { clickStore.Close() })
	h.harness = newHarness(t, func(s *Server) {
		h.rollups = rollup.New(clickStore, 0, now, slog.New(slog.DiscardHandler))
		s.MountStats(h.rollups, now)
	})
	return h
}

func (h *statsHarness) click(n int, code string, ago time.Duration, c clicks.Click) {
	c.Key, c.Time = []byte(code), statsNow.Add(-ago)
	for range n {
		h.rollups.Add(&c)
	}
	if err := h.rollups.Seal(clicks.Yield).Deliver(h.T.Context()); err != nil {
		h.T.Fatal(err)
	}
}

func (h *statsHarness) user() apitest.Caller {
	var key wire.Key
	h.Do("POST", "/api/v1/keys", `{"name":"user","role":"user"}`).Want(http.StatusCreated).Into(&key)
	return h.As(key.Key)
}

func TestStats(t *testing.T) {
	h := newStatsHarness(t)
	must(h.server.cfg.Core.CreateNamed(t.Context(), store.Link{
		Key: store.Key{Code: "docs/a"}, Owner: "o", LongURL: "https://example.com/", RedirectStatus: 302, ImportedClicks: 900,
	}))
	h.click(3, "docs/a", 0, clicks.Click{Country: [2]byte{'G', 'B'}, Referrer: []byte("t.co")})
	h.click(2, "docs/a", 13*time.Hour, clicks.Click{})
	h.click(7, "docs/a", 0, clicks.Click{Agent: clicks.Agent{Bot: true}})
	h.click(1, "docs/a", 31*day, clicks.Click{})
	const path = urlsPath + "/docs%2Fa/stats"

	var got wire.Stats
	h.Do("GET", path, "").Want(http.StatusOK, `"countries":{"GB":3,"unknown":2}`, `"referrers":{"direct":2,"t.co":3}`).Into(&got)
	if got.Clicks != 5 || got.BotClicks != 7 || got.ImportedClicks != 900 || len(got.Series) != 31 {
		t.Errorf("got %+v", got)
	}
	for query, want := range map[string]string{
		"from=2026-03-09":                         "09T00=2 10T00=3",
		"from=2026-03-08&to=2026-03-09":           "08T00=0 09T00=2",
		"from=2026-03-10T10:30:00Z&interval=hour": "10T10=0 10T11=0 10T12=3",
		"from=2026-03-10T02:00:00+03:00&to=2026-03-10T00:00:01Z&interval=hour": "09T23=2 10T00=0",
		"from=2026-03-10T11:00:00Z&to=2026-03-10T12:00:00Z":                    "10T00=0",
	} {
		h.Do("GET", path+"?"+query, "").Want(http.StatusOK).Into(&got)
		var points []string
		for _, p := range got.Series {
			points = append(points, fmt.Sprintf("%s=%d", p.Time.Format("02T15"), p.Clicks))
		}
		if diff := cmp.Diff(want, strings.Join(points, " ")); diff != "" {
			t.Errorf("%s: %s", query, diff)
		}
	}
	for query, field := range map[string]string{
		"from=yesterday": "from", "to=2026-03-10T12:00:00": "to", "from=2026-03-11": "from", "from=1969-01-01": "from",
		"to=9999-01-01": "to", "interval=week": "interval", "from=2020-01-01&interval=hour": "from",
	} {
		h.Do("GET", path+"?"+query, "").Want(http.StatusBadRequest, `"field":"`+field+`"`)
	}
	stranger := h.user()
	stranger.Do("GET", path, "").Want(http.StatusNotFound)
	h.As("").Do("GET", path, "").Want(http.StatusUnauthorized)
	h.Do("GET", urlsPath+"/nothing/stats", "").Want(http.StatusNotFound)
}

func ranking(c apitest.Caller, query string) string {
	var top wire.TopLinks
	c.Do("GET", "/api/v1/stats/top?"+query, "").Want(http.StatusOK).Into(&top)
	var words []string
	for _, link := range top.Links {
		words = append(words, fmt.Sprint(link.Code, "=", link.Clicks))
	}
	if top.Partial {
		words = append(words, "partial")
	}
	return strings.Join(words, " ")
}

func TestTopShowsOnlyTheCallersLinks(t *testing.T) {
	h := newStatsHarness(t)
	ann := h.user()
	bob := h.user()
	nobody := h.user()
	for i, owner := range []apitest.Caller{ann, bob, ann, bob, ann} {
		code := fmt.Sprint("c", i)
		owner.Do("POST", urlsPath, to(`"custom_alias":"`+code+`"`)).Want(http.StatusCreated)
		h.click(i+1, code, time.Duration(i)*day, clicks.Click{})
	}
	ann.Do("DELETE", urlsPath+"/c4", "").Want(http.StatusNoContent)
	check := func(c apitest.Caller, query, want string) {
		t.Helper()
		if got := ranking(c, query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	check(h.Caller, "limit=3", "c3=4 c2=3 c1=2")
	check(h.Caller, "from=2026-03-09T23:00:00Z", "c1=2 c0=1")
	check(ann, "", "c2=3 c0=1")
	check(nobody, "", "")
	h.Do("GET", "/api/v1/stats/top?limit=101", "").Want(http.StatusBadRequest, "limit")

	check(h.Caller, "code=c0&code=c1&code=c4&code=nothing", "c1=2 c0=1")
	check(ann, "code=c0&code=c3&limit=1", "c0=1")
	for _, query := range []string{"code=", "code=%FF", "code=" + strings.Repeat("x", 129), strings.Repeat("code=c0&", maxNamed+1)} {
		h.Do("GET", "/api/v1/stats/top?"+query, "").Want(http.StatusBadRequest, `"field":"code"`)
	}

	// Bob's clicked links fall off the end of what is listed, and are found among the leaders.
	h.skip.Add(int64(time.Minute))
	for range ownPages * ownPageLinks / wire.MaxBatch {
		bob.Do("POST", "/api/v1/batch", `{"urls":[`+strings.Repeat(to("")+",", wire.MaxBatch-1)+to("")+`]}`).Want(http.StatusOK)
	}
	check(bob, "", "c3=4 c1=2 partial")
}

type downReader struct{ clicks.Reader }

func (downReader) Stats(context.Context, string, time.Time, time.Time) (*clicks.Stats, error) {
	return nil, errors.New("10.0.0.7 is down")
}

func TestStatsWithoutAReader(t *testing.T) {
	for want, reader := range map[int]clicks.Reader{http.StatusNotImplemented: nil, http.StatusServiceUnavailable: downReader{}} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			h := newHarness(t, func(s *Server) { s.MountStats(reader, time.Now) })
			h.Do("POST", urlsPath, to(`"custom_alias":"a"`)).Want(http.StatusCreated)
			h.Do("GET", urlsPath+"/a/stats", "").Want(want, "click statistics")
		})
	}
}
