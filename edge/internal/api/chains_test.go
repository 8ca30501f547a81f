package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
)

func leading(code, destination string) string {
	return fmt.Sprintf(`{"code":%q,"long_url":%q}`, code, destination)
}

func TestAnImportedLinkMayLeadToAnotherButNotInALoop(t *testing.T) {
	h := newTransferHarness(t)
	for _, c := range [][3]string{
		{"docs", "https://example.com/d", "201"},
		{"manual", "https://sho.rt/docs?x=1", "201"},
		{"manual", "https://sho.rt/docs?x=1", "200"},
		{"home", "https://sho.rt/", "201"},
		{"early", "https://sho.rt/late", "201"},
		{"middle", "http://SHO.RT./x/../early/", "201"},
		{"late", "https://sho.rt/middle.", "400 in a loop"},
		{"茶", "https://sho.rt/茶#top", "400 in a loop"},
		{"docs!", "https://sho.rt/docs!", "400 in a loop"},
		{"inside", "https://sho.rt/api/v1/urls", "400 final destination"},
	} {
		h.wantImport(h.Caller, leading(c[0], c[1]), c[2])
	}
	for _, dryRun := range []bool{true, false} {
		var answer wire.ImportResults
		h.Do(http.MethodPost, importPath, fmt.Sprintf(`{"dry_run":%t,"links":[%s,%s]}`, dryRun, leading("a", "https://sho.rt/b"), leading("b", "https://sho.rt/a"))).Into(&answer)
		if r := answer.Results; r[0].Status != http.StatusCreated || r[1].Status != http.StatusBadRequest {
			t.Errorf("the halves of a loop in one batch got %+v", r)
		}
	}
	for i := range maxHops + 1 {
		want := map[bool]string{true: "201", false: "400 own links"}[i < maxHops]
		h.wantImport(h.Caller, leading("docs"+strings.Repeat("s", i+1), "https://sho.rt/docs"+strings.Repeat("s", i)), want)
	}
	h.Do(http.MethodPost, urlsPath, `{"long_url":"https://sho.rt/docs"}`).Want(http.StatusBadRequest, "itself")
	h.Do(http.MethodPatch, wire.LinkPath("docs"), `{"long_url":"https://sho.rt/manual"}`).Want(http.StatusBadRequest, "itself")
	h.Do(http.MethodPatch, wire.LinkPath("manual"), `{"title":"t"}`).Want(http.StatusOK, "https://sho.rt/docs")
}

func TestAnImportKeepsAnyCodeThatAPathCanCarry(t *testing.T) {
	h := newTransferHarness(t)
	ann, bob := h.As(h.NewKey(`{"owner":"ann"}`).Key), h.As(h.NewKey(`{"owner":"bob"}`).Key)
	record := func(code string) string { return to(`"code":` + string(must(json.Marshal(code)))) }
	for _, code := range []string{"c", "c++", "c!", "r&d", "@me", "f#", "50%", "a?b", "a b", `a\b`, "👩\u200d💻", "می\u200cروم", ".net", "inc."} {
		made := h.wantImport(ann, record(code), "201")
		if u := must(url.Parse(made.ShortURL)); u.Path != "/"+code || ann.Do(http.MethodGet, wire.LinkPath(code), "").Link().Code != code {
			t.Errorf("%q has the short URL %s", code, made.ShortURL)
		}
	}
	for _, code := range []string{"admin", "login/x", "metrics", "API", "healthz/x"} {
		h.wantImport(ann, record(code), "400 reserved word")
		h.wantImport(h.Caller, record(code), "201")
	}
	for _, code := range []string{"api/x", "console", "healthz", ".well-known/x", "a/", "/a", "a//b", "..", " a", "a\x00", "a\ufffd", "a\u202eb"} {
		h.wantImport(h.Caller, record(code), "400")
	}
	// It would take the visitors of a link that ends a sentence.
	h.wantImport(bob, record("c."), "409 an admin can import it")
	h.wantImport(bob, record("c#"), "201")
	ann.Do(http.MethodPost, urlsPath, to(`"custom_alias":"d++"`)).Want(http.StatusBadRequest)
}

func TestARepeatSaysWhatDiffers(t *testing.T) {
	h := newTransferHarness(t)
	h.wantImport(h.Caller, to(`"code":"a","title":"t","tags":["x","y"]`), "201")
	for more, want := range map[string]string{
		`"title":"t","tags":["y","x"]`: "[]", `"title":"u"`: "[title tags]",
		`"title":"t","tags":["x","y"],"redirect_status":301,"forward_query":true`: "[redirect_status forward_query]",
	} {
		if got := h.wantImport(h.Caller, to(`"code":"a",`+more), "200").Differs; fmt.Sprint(got) != want {
			t.Errorf("with %s it names %v", more, got)
		}
	}

	first, again := h.Create(to(`"strategy":"hash"`)), h.Create(to(`"strategy":"hash"`))
	h.Do(http.MethodPatch, wire.LinkPath(first.Code), `{"disabled":true}`).Want(http.StatusOK)
	other := h.Create(to(`"strategy":"hash","title":"t","expires_at":` + h.in(time.Hour)))
	if first.Existed || !again.Existed || again.Differs != nil || other.Code != first.Code || fmt.Sprint(other.Differs) != "[disabled expires_at title]" {
		t.Errorf("three creates gave\n%+v\n%+v\n%+v", first, again, other)
	}
}

func TestTwoImportsAtOnceLeaveNoLoopOpen(t *testing.T) {
	h := newTransferHarness(t)
	for i := range 10 {
		codes := []string{fmt.Sprint("a", i), fmt.Sprint("b", i)}
		var both sync.WaitGroup
		open := 0
		for side, code := range codes {
			both.Go(func() {
				h.Do(http.MethodPost, importPath, `{"links":[`+leading(code, "https://sho.rt/"+codes[1-side])+"]}")
			})
		}
		both.Wait()
		for _, code := range codes {
			if got := h.Do(http.MethodGet, wire.LinkPath(code), ""); got.Status == http.StatusOK && !got.Link().Disabled {
				open++
			}
		}
		if open == 2 {
			t.Fatalf("%v lead to each other", codes)
		}
	}
}

func TestAPrefixOpensNoWayRound(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer, func(s *Server) {
		s.cfg.BaseURL, s.cfg.Prefix = "https://sho.rt/s", "/s"
		s.cfg.Destinations = must(validate.NewDestinations([]string{"https"}, s.cfg.BaseURL))
	})
	user := h.As(h.NewKey(`{}`).Key)
	h.wantImport(user, leading("a", "https://sho.rt/s/s/a"), "400 in a loop")
	h.wantImport(h.Caller, leading("s/b", "https://sho.rt/s/b"), "400 in a loop")
	h.wantImport(user, leading("s", "https://example.com/"), "400 of this service")
	h.wantImport(user, leading("so", "https://sho.rt/elsewhere"), "201")
}
