package api

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/crypto/bcrypt"

	"hopring/internal/clicks"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

func sensing(s *Server) {
	s.cfg.Senses.CountryHeader, s.cfg.Senses.LatitudeHeader = "Country", "Lat"
	s.Blocked = func(destination []byte) bool { return strings.Contains(string(destination), "blocked.example") }
	s.MountTransfer()
}

func rule(conditions string) string {
	return `"rules":[{"if":{"system":["iOS"]},"long_url":"https://example.com/ios"},{"if":{` + conditions + `},"long_url":"https://example.com/b"}]`
}

func list(name, item string, n int) string {
	return `"` + name + `":[` + strings.Repeat(item+",", n-1) + item + `]`
}

const (
	share = `{"long_url":"https://example.com/a","weight":1}`
	place = `{"long_url":"https://example.com/a","lat":0,"lon":0}`
)

func (h *harness) row(code string) store.Link {
	return must(h.store.Get(h.T.Context(), store.Key{Code: code}))
}

func (h *harness) problem(method, path, body string, status int) (p wire.Problem) {
	h.T.Helper()
	h.Do(method, path, body).Want(status).Into(&p)
	return p
}

func TestABadRuleIsRefusedByItsPlace(t *testing.T) {
	h := newHarness(t, sensing)
	link := wire.LinkPath(h.Create(to(`"expires_at":` + h.in(time.Hour))).Code)
	for _, c := range [][3]string{
		{rule(`"colour":["red"]`), "rules/1/if/colour", "unknown field"},
		{rule(``), "rules/1/if", "needs a condition"},
		{rule(`"country":["DE","XX"]`), "rules/1/if/country/1", "ISO 3166"},
		{rule(`"country":["EU"]`), "rules/1/if/country/0", "ISO 3166"},
		{rule(`"country":["UK"]`), "rules/1/if/country/0", "use GB"},
		{rule(`"country":["DEU"]`), "rules/1/if/country/0", "use DE"},
		{rule(`"country":[]`), "rules/1/if/country", "never match"},
		{rule(`"country":"DE"`), "rules/1/if/country", "an array"},
		{rule(`"language":["xx"]`), "rules/1/if/language/0", "language tag"},
		{rule(`"language":["english"]`), "rules/1/if/language/0", "language tag"},
		{rule(`"language":["und"]`), "rules/1/if/language/0", "language tag"},
		{rule(`"system":["iPhone"]`), "rules/1/if/system/0", "iOS, Linux"},
		{rule(`"device":["phone"]`), "rules/1/if/device/0", "Mobile, Tablet"},
		{rule(`"query":{}`), "rules/1/if/query", "1 to 10"},
		{rule(`"query":{"a":1}`), "rules/1/if/query/a", "a string"},
		{rule(`"from":"2040-01-01T00:00:00"`), "rules/1/if/from", "with a zone"},
		{rule(`"from":"2040-01-01T00:00:00Z","until":"2040-01-01T01:00:00+01:00"`), "rules/1/if/until", "after from"},
		{`"rules":[{"if":{"device":["TV"]}}]`, "rules/0/long_url", "required"},
		{`"rules":[{"if":{"device":["TV"]},"long_url":"javascript:alert(1)"}]`, "rules/0/long_url", "never allowed"},
		{list("rules", `{"if":{"device":["TV"]},"long_url":"https://example.com/"}`, 51), "rules", "the limit is 50"},
		{`"split":[` + share + `,{"long_url":"https://example.com/b","weight":0}]`, "split/1/weight", "from 1"},
		{`"split":[{"long_url":"https://example.com/b","weight":0.5}]`, "split/0/weight", "whole number"},
		{`"split":[{"long_url":"https://blocked.example/","weight":1}]`, "split/0/long_url", "blocklist"},
		{list("split", share, 21), "split", "the limit is 20"},
		{list("nearest", place, 101), "nearest", "the limit is 100"},
		{`"nearest":[{"long_url":"https://example.com/","lat":91,"lon":0}]`, "nearest/0/lat", "-90 to 90"},
		{`"nearest":[` + place + `,{"long_url":"https://example.com/","lat":1}]`, "nearest/1/lon", "required"},
		{`"nearest":[{"long_url":"https://sho.rt/loop","lat":0,"lon":0}]`, "nearest/0/long_url", "itself"},
		{list("nearest", strings.Replace(place, "/a", "/"+strings.Repeat("x", 200), 1), 100), "nearest", "the limit is 15000"},
		{list("split", share, 2) + "," + list("nearest", place, 2), "nearest", "both"},
		{`"expires_at":` + h.in(time.Hour) + `,"starts_at":` + h.in(2*time.Hour), "starts_at", "before expires_at"},
		{`"starts_at":"2040-01-01T00:00:00"`, "starts_at", "no time zone"},
		{`"max_clicks":0`, "max_clicks", "from 1"},
		{`"max_clicks":-1`, "max_clicks", "from 1"},
		{`"fallback_url":"https://blocked.example/"`, "fallback_url", "blocklist"},
		{`"password":""`, "password", "1 to 72"},
		{`"password":"` + strings.Repeat("茶", 25) + `"`, "password", "1 to 72"},
		{`"password_hash":"x"`, "password_hash", "unknown field"},
	} {
		for _, p := range []wire.Problem{h.problem("POST", urlsPath, to(c[0]), 400), h.problem("PATCH", link, "{"+c[0]+"}", 400)} {
			if p.Field != c[1] || !strings.Contains(p.Detail, c[2]) {
				t.Errorf("%.100s: got %q, want %s and %q", c[0], p.Detail, c[1], c[2])
			}
		}
	}
	if p := h.problem("PATCH", link, `{"starts_at":`+h.in(2*time.Hour)+`}`, 400); p.Field != "starts_at" || h.rows() != 1 {
		t.Errorf("a start after the stored expiry got %q, and there are %d links", p.Detail, h.rows())
	}
}

func TestARuleThatTheNodeCannotFollowNamesTheFlag(t *testing.T) {
	h := newHarness(t)
	for body, want := range map[string]string{rule(`"country":["DE"]`): "rules/1/if/country: ", list("nearest", place, 1): "nearest: "} {
		if p := h.problem("POST", urlsPath, to(body), 400); !strings.HasPrefix(p.Detail, want) || !strings.Contains(p.Detail, "--geoip") {
			t.Errorf("got %q", p.Detail)
		}
	}
}

func TestNamesAreStoredAsTheStatisticsSpellThem(t *testing.T) {
	h := newHarness(t, sensing)
	got := h.Create(to(rule(`"country":["de","xk","UNKNOWN"],"language":["PT_br","iw","no"],"system":["macos"],"device":["tv"],"from":"2040-01-01T03:00:00.0004+03:00"`))).Rules[1].If
	if want := "{[DE XK unknown] [pt-BR iw no] [macOS] [TV] map[] 2040-01-01 00:00:00 +0000 UTC"; !strings.HasPrefix(fmt.Sprint(got), want) {
		t.Errorf("got %v", got)
	}
}

func TestAPasswordIsWriteOnlyAndHoldsBackEarlierReleases(t *testing.T) {
	h := newHarness(t, sensing)
	code := h.Create(to(`"password":"open sesame"`)).Code
	row := h.row(code)
	if bcrypt.CompareHashAndPassword([]byte(row.PasswordHash), []byte("open sesame")) != nil || !slices.Equal(row.Requires, []string{"rules"}) {
		t.Fatalf("%+v", row)
	}
	var shown map[string]any
	h.Do("PATCH", wire.LinkPath(code), `{"title":"t"}`).Want(200).Into(&shown)
	if text := fmt.Sprint(shown); shown["has_password"] != true || strings.Contains(text, "sesame") || strings.Contains(text, "$2") || h.row(code).PasswordHash != row.PasswordHash {
		t.Errorf("shown as %s", text)
	}
	if h.Do("PATCH", wire.LinkPath(code), `{"password":null}`).Want(200); h.row(code).PasswordHash != "" || h.row(code).Requires != nil {
		t.Errorf("after its removal: %+v", h.row(code))
	}

	// A copy by the first release has Requires, and no password.
	row.Code, row.PasswordHash = "copied", ""
	must(h.store.Insert(t.Context(), row))
	if h.Do("PATCH", wire.LinkPath("copied"), `{"title":"t"}`).Want(200); h.row("copied").Requires == nil {
		t.Error("an edit of its title has opened a link that lost its password")
	}
	var results wire.ImportResults
	h.Do("POST", "/api/v1/import", `{"links":[{"code":"a","long_url":"https://example.com/","requires":["rules"]},
		{"code":"b","long_url":"https://example.com/","password_hash":"plain"},{"code":"`+code+`","long_url":"https://example.com/","max_clicks":1}]}`).Want(200).Into(&results)
	for i, want := range []string{"left them out", "bcrypt", "other rules"} {
		if p := results.Results[i].Error; p == nil || !strings.Contains(p.Detail, want) {
			t.Errorf("record %d got %+v, want %q", i, results.Results[i], want)
		}
	}
}

func TestABatchWithNoTimeToHashStoresTheRest(t *testing.T) {
	h := newHarness(t)
	r := &Request{HTTP: new(fasthttp.RequestCtx), Caller: wire.Identity{ID: "admin", Role: wire.RoleAdmin, Owner: "admin"}}
	defer r.allow(time.Minute)()
	r.hashing = hashing{until: time.Now(), hashes: map[string]string{}}
	batch := append(slices.Repeat(items{[]byte(to(`"password":"late"`))}, h.server.cfg.Core.MaxBulk()), []byte(to("")))
	results := h.server.createAll(r, batch)
	if first, last := results[0], results[len(results)-1]; first.Status != 503 || !strings.Contains(first.Error.Detail, "send it again") || last.Status != 201 {
		t.Errorf("got %+v and %+v", first, last)
	}
}

func TestAStartThatHasPassedIsNoDifferenceToAnImport(t *testing.T) {
	h := newHarness(t, sensing)
	h.Create(to(`"custom_alias":"old"`))
	for start, want := range map[time.Duration]string{-time.Hour: `"status":200`, time.Hour: "other rules"} {
		h.Do("POST", "/api/v1/import", `{"links":[`+to(`"code":"old","starts_at":`+h.in(start))+`]}`).Want(200, want)
	}
}

func TestDestinationsEndWithTheExpiryAndTheRestStays(t *testing.T) {
	h := newHarness(t, sensing)
	code := h.Create(to(rule(`"device":["TV"]`) + `,"max_clicks":3,"fallback_url":"https://example.com/closed","expires_at":` + h.in(time.Hour))).Code
	h.skip.Store(int64(2 * time.Hour))
	var link wire.Link
	if h.Do("GET", wire.LinkPath(code), "").Want(200).Into(&link); link.Rules != nil || link.FallbackURL == "" {
		t.Errorf("an expired link shows %+v", link)
	}
	h.problem("PATCH", wire.LinkPath(code), "{"+list("split", share, 2)+"}", 409)
	h.Do("PATCH", wire.LinkPath(code), to(`"expires_at":null`)).Want(200)
	if row := h.row(code); row.Rules != nil || row.FormerURLs != nil || row.MaxClicks != 3 || row.Requires == nil {
		t.Errorf("a revived link is %+v", row)
	}
}

func TestTheHashStrategyNeverReturnsAMoreOpenLink(t *testing.T) {
	h := newHarness(t, sensing)
	codes := map[string]bool{}
	for _, more := range []string{"", `,"max_clicks":1`, `,"max_clicks":1`, "," + rule(`"device":["TV"]`), "," + rule(`"device":["TV"]`), ""} {
		codes[h.Create(to(`"strategy":"hash"`+more)).Code] = true
	}
	if len(codes) != 4 {
		t.Errorf("got %d links, want a plain one, one with rules and two that are limited", len(codes))
	}
}

func TestOnlyItsOwnerMakesAnAliasBelowALinkThatForwards(t *testing.T) {
	h := newHarness(t, sensing)
	ann, bob := h.user("ann"), h.user("bob")
	ann.Create(to(`"custom_alias":"docs","forward_path":true`))
	ann.Create(to(`"custom_alias":"plain"`))
	bob.Do("POST", urlsPath, to(`"custom_alias":"docs/setup/linux"`)).Want(409)
	bob.Create(to(`"custom_alias":"plain/setup"`))
	ann.Create(to(`"custom_alias":"docs/setup"`))
	h.Create(to(`"custom_alias":"docs/admin"`))
}

func TestStatisticsKeepTheNamesOfFormerDestinations(t *testing.T) {
	h := newHarness(t, sensing)
	const a, b, c = "https://example.com/a", "https://example.com/b", "https://example.com/c"
	split := func(x, y string) string {
		return fmt.Sprintf(`"split":[{"long_url":%q,"weight":1},{"long_url":%q,"weight":1}]`, x, y)
	}
	code, stats := h.Create(to(split(a, b))).Code, &clicks.Stats{People: 10}
	for url, people := range map[string]int64{a: 4, b: 5} {
		stats.AddDestination(string(clicks.DestinationOf([]byte(url)).Append(nil)), people)
	}
	for _, step := range []struct {
		patch string
		want  map[string]int64
	}{
		{split(a, c), map[string]int64{a: 4, b: 5, c: 0, "other": 1}},
		{`"split":null,"long_url":"` + b + `"`, map[string]int64{a: 4, b: 5, "other": 1}},
		{`"long_url":"` + c + `"`, map[string]int64{a: 4, b: 5, "other": 1}},
	} {
		h.Do("PATCH", wire.LinkPath(code), "{"+step.patch+"}").Want(200)
		if got := destinations(h.row(code), stats); !maps.Equal(got, step.want) {
			t.Errorf("after %s: got %v", step.patch, got)
		}
	}
	if h.Do("DELETE", wire.LinkPath(code), "").Want(204); h.row(code).FormerURLs != nil {
		t.Errorf("a deleted link keeps %v", h.row(code).FormerURLs)
	}
}

func TestPreview(t *testing.T) {
	h := newHarness(t, sensing)
	h.Create(to(`"custom_alias":"app","forward_path":true,"forward_query":true,"max_clicks":1,"fallback_url":"https://example.com/closed",` +
		rule(`"country":["DE"],"language":["de"],"query":{"a":"1"}`) + `,"nearest":[` + place + `],"starts_at":` + h.in(-time.Hour)))
	h.Create(to(`"custom_alias":"plain"`))
	h.Do("POST", "/api/v1/import", `{"links":[{"code":"spent","long_url":"https://example.com/","max_clicks":2,"spent_clicks":2},
		{"code":"off","long_url":"https://example.com/","disabled":true}]}`).Want(200)
	for query, want := range map[string]string{
		"code=app":            "redirect https://example.com/ long_url",
		"code=app&system=ios": "redirect https://example.com/ios rules 0",
		"code=app&user_agent=" + url.QueryEscape("Mozilla/5.0 (iPhone) AppleWebKit/605 Version/17 Mobile/15 Safari/604"): "redirect https://example.com/ios rules 0",
		"code=app&country=de&language=de-AT&query=a%3D1&path=x/y":                                                        "redirect https://example.com/b/x/y?a=1 rules 1",
		"code=app&lat=1&lon=2":             "redirect https://example.com/a nearest 0",
		"code=app&path=/../x":              "bad_path  ",
		"code=app&at=2001-01-01T00:00:00Z": "not_started https://example.com/closed fallback_url",
		"code=plain":                       "redirect https://example.com/ long_url",
		"code=spent":                       "used_up  ",
		"code=off":                         "disabled  ",
	} {
		var p wire.Preview
		h.Do("GET", "/api/v1/preview?"+query, "").Want(200).Into(&p)
		got := p.Outcome + " " + p.LongURL + " " + p.ChosenBy
		if p.Index != nil {
			got += fmt.Sprint(" ", *p.Index)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	for query, field := range map[string]string{"": "code", "code=app&country=XX": "country", "code=app&lat=1": "lat", "code=app&address=x": "address", "code=plain&path=a": "path"} {
		if p := h.problem("GET", "/api/v1/preview?"+query, "", 400); p.Field != field {
			t.Errorf("%s: got %q", query, p.Detail)
		}
	}
	h.user("bob").Do("GET", "/api/v1/preview?code=app", "").Want(404)
}

func (h *harness) user(owner string) apitest.Caller {
	return h.As(h.NewKey(`{"owner":"` + owner + `"}`).Key)
}
