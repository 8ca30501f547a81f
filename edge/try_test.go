package edge

import (
	"context"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/web/quick"
	"hopring/store"
	"hopring/store/embedded"
)

func TestTryAnswersAsHandleDoesOrNotAtAll(t *testing.T) {
	for _, cfg := range []Config{{}, {API: APIConfig{BaseURL: "http://go.example/s"}, AllowOrigins: []string{"*"}}} {
		n := startNode(t, cfg)
		for code, link := range map[string]store.Link{
			"link": {}, "s/own": {}, "c++": {}, "off": {Disabled: true}, "moved": {RedirectStatus: 301}, "query": {ForwardQuery: true},
			"below": {ForwardPath: true}, "secret": {PasswordHash: "hash"}, "later": {StartsAt: time.Now().Add(time.Hour)}, "limited": {MaxClicks: 5},
			"split": {Choices: store.Choices{Split: []store.Share{{LongURL: example + "/a", Weight: 1}, {LongURL: example + "/b", Weight: 1}}}},
		} {
			link.LongURL = example + "/" + code
			n.mustCreate(t, code, link)
		}
		if cold := browserRequest("/link"); n.try(cold) != quick.Waits {
			t.Errorf("a link that is not cached got %s", &cold.Response)
		}
		answered := map[string]bool{}
		for _, path := range []string{
			"/link", "/link/", "/link).", "/s/link", "/s/own", "/s/s/own", "/c++", "/off", "/moved", "/query?a=1", "/unknown", "/s/unknown", "/%ff",
			"/below", "/below/a", "/s/below/a", "/link/a", "/secret", "/later", "/limited", "/split",
			"/", "/s", "/s/", "/healthz", "/s/readyz", "/robots.txt", "/favicon.ico", "/console", "/s/console/", "/api/v1/urls", "/s/api/v1/me",
		} {
			handled, tried, untouched := browserRequest(path), browserRequest(path), browserRequest(path)
			n.handle(handled)
			want := untouched
			if answered[path] = n.try(tried) == quick.Answered; answered[path] {
				want = handled
			}
			if got, want := describe(tried), describe(want); got != want {
				t.Errorf("%s under %q: try leaves\n%s\nwant\n%s", path, cfg.API.BaseURL, got, want)
			}
		}
		for _, path := range []string{"/link", "/s/link", "/off", "/moved", "/query?a=1", "/unknown", "/below", "/secret", "/later", "/split"} {
			if !answered[path] {
				t.Errorf("%s under %q was not answered at once", path, cfg.API.BaseURL)
			}
		}
	}
}

func describe(ctx *fasthttp.RequestCtx) string {
	return regexp.MustCompile(`Date: .*`).ReplaceAllString(ctx.Response.String(), "")
}

// watchedJournal counts the reads of its journal.
type watchedJournal struct {
	*embedded.Store
	reads atomic.Int64
}

func (s *watchedJournal) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	s.reads.Add(1)
	return s.Store.ReadJournal(ctx, seq, limit)
}

func TestALoneNodeWaitsForItsJournalOnlyWhenThatHasGrown(t *testing.T) {
	s := &watchedJournal{Store: openStore(t).(*embedded.Store)}
	// A second node writes behind the first one's back, as a program that embeds both could.
	reader, writer := startNode(t, Config{Store: s}), startNode(t, Config{Store: s.Store})
	for i := range 100 {
		path := fmt.Sprint("/new", i)
		before := fetch("GET", reader.URL()+path)
		writer.mustCreate(t, path[1:], store.Link{LongURL: example})
		if after := fetch("GET", reader.URL()+path); before.status != 404 || after.status != 302 {
			t.Fatalf("%s answered %d, and %d once it was made", path, before.status, after.status)
		}
	}
	began, before := time.Now(), s.reads.Load()
	for i := range 500 {
		if got := fetch("GET", fmt.Sprint(reader.URL(), "/unknown", i)); got.status != 404 {
			t.Fatalf("%+v", got)
		}
	}
	// The timer alone syncs five times a second.
	if reads := s.reads.Load() - before; float64(reads) > 20+10*time.Since(began).Seconds() {
		t.Errorf("500 unknown codes cost %d reads of the journal", reads)
	}
}
