package edge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/valyala/fasthttp"
	"golang.org/x/crypto/bcrypt"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/plan"
	"hopring/edge/internal/web/quick"
	"hopring/store"
	"hopring/store/embedded"
)

const (
	iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
	firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
	slack   = "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"
	inOslo  = "81.2.69.1"
)

// sensing trusts the test as its proxy, and has a database that knows one address.
func sensing(t testing.TB) Config {
	tree, _ := mmdbwriter.New(mmdbwriter.Options{})
	_, network, _ := net.ParseCIDR(inOslo + "/24")
	err := tree.Insert(network, mmdbtype.Map{
		"country":  mmdbtype.Map{"iso_code": mmdbtype.String("NO")},
		"location": mmdbtype.Map{"latitude": mmdbtype.Float64(59.9), "longitude": mmdbtype.Float64(10.7)},
	})
	var file strings.Builder
	_, writeErr := tree.WriteTo(&file)
	path := filepath.Join(t.TempDir(), "cities.mmdb")
	if err := errors.Join(err, writeErr, os.WriteFile(path, []byte(file.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	return Config{
		Policy: PolicyConfig{TrustedProxies: []string{"127.0.0.1", "0.0.0.0"}},
		Clicks: ClicksConfig{GeoIP: path, CountryHeader: "CF-IPCountry", LatitudeHeader: "CF-IPLatitude", LongitudeHeader: "CF-IPLongitude"},
	}
}

var fiveRules = store.Link{LongURL: example + "/default", RedirectStatus: 301, Choices: store.Choices{Rules: []store.Rule{
	{If: store.Conditions{System: []string{"iOS"}, Device: []string{"Mobile"}}, LongURL: example + "/ios"},
	{If: store.Conditions{Country: []string{"NO", "SE"}}, LongURL: example + "/north"},
	{If: store.Conditions{Language: []string{"pt"}}, LongURL: example + "/pt"},
	{If: store.Conditions{Query: map[string]string{"from": "a b"}}, LongURL: example + "/query"},
	{If: store.Conditions{Until: time.Unix(1, 0)}, LongURL: example + "/past"},
}}}

var shops = store.Link{LongURL: example + "/default", Choices: store.Choices{Nearest: []store.Place{
	{LongURL: example + "/berlin", Lat: 52.5, Lon: 13.4}, {LongURL: example + "/suva", Lat: -18.1, Lon: 178.4}, {LongURL: example + "/lima", Lat: -12, Lon: -77},
}}}

var halves = store.Link{LongURL: example, Choices: store.Choices{Split: []store.Share{{LongURL: example + "/a", Weight: 1}, {LongURL: example + "/b", Weight: 1}}}}

func (a answer) want(t *testing.T, status int, location string) answer {
	t.Helper()
	if a.status != status || a.Get("Location") != location || location == "" && strings.Contains(a.body, example) {
		t.Errorf("got %d to %q, want %d to %q: %s", a.status, a.Get("Location"), status, location, a.body)
	}
	return a
}

func (a answer) private(t *testing.T) {
	t.Helper()
	if got := a.Get("Cache-Control"); got != "private, no-store" {
		t.Errorf("Cache-Control is %q", got)
	}
}

func post(url, form, from string) answer {
	request, _ := http.NewRequest("POST", url, strings.NewReader(form))
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "X-Forwarded-For": {from}}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}
}

func TestALinkChoosesByWhatTheNodeCanTell(t *testing.T) {
	t.Parallel()
	cfg := sensing(t)
	cfg.Clicks.Off, cfg.Policy.Blocklist = true, filepath.Join(t.TempDir(), "blocklist")
	if err := os.WriteFile(cfg.Policy.Blocklist, []byte("blocked.example\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	n := startNode(t, cfg)
	n.mustCreate(t, "rules", fiveRules)
	n.mustCreate(t, "shops", shops)
	for _, c := range [][]string{
		{"/rules", "/default"},
		{"/rules", "/ios", "User-Agent", iPhone, "CF-IPCountry", "SE"},
		{"/rules", "/north", "CF-IPCountry", "se"},
		{"/rules", "/north", "X-Forwarded-For", inOslo, "CF-IPCountry", "XX"},
		{"/rules", "/default", "X-Forwarded-For", inOslo, "CF-IPCountry", "DE"},
		{"/rules", "/pt", "Accept-Language", "en;q=0.5, pt-BR"},
		{"/rules", "/default", "Accept-Language", "en, pt;q=0.9"},
		{"/rules?from=x&from=a+b", "/query"},
	} {
		fetch("GET", n.URL()+c[0], c[2:]...).want(t, 301, example+c[1]).private(t)
	}
	for _, c := range [][]string{
		{"/default"},
		{"/berlin", "X-Forwarded-For", inOslo},
		{"/suva", "X-Forwarded-For", inOslo, "CF-IPLatitude", "-13.8", "CF-IPLongitude", "-171.8"},
		{"/berlin", "X-Forwarded-For", inOslo, "CF-IPLatitude", "NaN", "CF-IPLongitude", "-171.8"},
	} {
		fetch("GET", n.URL()+"/shops", c[1:]...).want(t, 302, example+c[0]).private(t)
	}

	n.mustCreate(t, "blocked", store.Link{LongURL: example, FallbackURL: example + "/closed", Choices: store.Choices{Rules: []store.Rule{
		{If: store.Conditions{System: []string{"iOS"}}, LongURL: "https://blocked.example/"},
	}}})
	n.mustCreate(t, "later", store.Link{LongURL: example, FallbackURL: "https://blocked.example/", StartsAt: time.Now().Add(time.Hour)})
	fetch("GET", n.URL()+"/blocked", "User-Agent", iPhone).want(t, 410, "")
	fetch("GET", n.URL()+"/blocked").want(t, 302, example)
	fetch("GET", n.URL()+"/later").want(t, 403, "")

	// A header counts only from a proxy.
	cfg.Policy.TrustedProxies = []string{"10.0.0.0/8"}
	n = startNode(t, cfg)
	n.mustCreate(t, "rules", fiveRules)
	fetch("GET", n.URL()+"/rules", "CF-IPCountry", "SE", "X-Forwarded-For", inOslo).want(t, 301, example+"/default")
}

func TestASplitKeepsAVisitorOnOneSide(t *testing.T) {
	t.Parallel()
	n := startNode(t, sensing(t))
	n.mustCreate(t, "one", halves)
	n.mustCreate(t, "two", halves)
	sides := map[string]int{}
	for i := range 200 {
		side := func(code string, host int) string {
			return fetch("GET", n.URL()+code, "X-Forwarded-For", fmt.Sprintf("2001:db8:%x::%x", i, host)).Get("Location")
		}
		first := side("/one", 1)
		if sides[first+side("/two", 1)]++; side("/one", 2) != first {
			t.Fatalf("visitor %d changed sides", i)
		}
	}
	// Each of the four pairs has 50 on average, and fewer than 15 once in billions of runs.
	for pair, visitors := range sides {
		if len(sides) != 4 || visitors < 15 {
			t.Errorf("%s has %d visitors, among %v", pair, visitors, sides)
		}
	}
}

func TestAStartAndAnExpiryLeadToTheFallback(t *testing.T) {
	t.Parallel()
	var skip atomic.Int64
	n := startNode(t, Config{Now: func() time.Time { return time.Now().Add(time.Duration(skip.Load())) }})
	link := store.Link{LongURL: example + "/open", StartsAt: time.Now().Add(time.Hour), ExpiresAt: time.Now().Add(2 * time.Hour)}
	n.mustCreate(t, "bare", link)
	link.FallbackURL = example + "/closed"
	n.mustCreate(t, "kind", link)
	link.Disabled = true
	n.mustCreate(t, "off", link)
	link.Disabled, link.LongURL = false, ""
	n.mustCreate(t, "erased", link)

	fetch("GET", n.URL()+"/bare").want(t, 403, "").private(t)
	fetch("GET", n.URL()+"/kind").want(t, 302, link.FallbackURL).private(t)
	skip.Store(int64(90 * time.Minute))
	fetch("GET", n.URL()+"/bare").want(t, 302, example+"/open")
	fetch("GET", n.URL()+"/kind").want(t, 302, example+"/open")
	fetch("POST", n.URL()+"/kind").want(t, 405, "")
	skip.Store(int64(3 * time.Hour))
	fetch("GET", n.URL()+"/bare").want(t, 410, "")
	fetch("GET", n.URL()+"/kind").want(t, 302, link.FallbackURL)
	fetch("GET", n.URL()+"/erased").want(t, 302, link.FallbackURL)
	fetch("GET", n.URL()+"/off").want(t, 410, "")
}

func TestOnlyPeopleSpendClicks(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	n := startNode(t, Config{Store: s})
	n.mustCreate(t, "once", store.Link{LongURL: example, MaxClicks: 1, RedirectStatus: 301})
	n.mustCreate(t, "hook", store.Link{LongURL: example, MaxClicks: 12, SpentClicks: 10, RedirectStatus: 307, FallbackURL: example + "/closed"})
	url := n.URL() + "/once"
	fetch("GET", url, "User-Agent", slack).want(t, 200, "").private(t)
	fetch("HEAD", url, "User-Agent", firefox).want(t, 200, "")
	fetch("GET", url, "User-Agent", firefox, "Sec-Purpose", "prefetch;prerender").want(t, 403, "")
	fetch("PUT", url, "User-Agent", firefox).want(t, 405, "")
	paused := startNode(t, Config{Store: s, API: APIConfig{ReadOnly: true}})
	fetch("GET", paused.URL()+"/once", "User-Agent", firefox).want(t, 503, "")
	fetch("GET", url, "User-Agent", firefox).want(t, 301, example).private(t)
	for _, agent := range []string{firefox, slack} {
		fetch("GET", url, "User-Agent", agent).want(t, 410, "")
	}

	fetch("PUT", n.URL()+"/hook", "User-Agent", slack).want(t, 200, "")
	post(n.URL()+"/hook", openForm, "").want(t, 303, example)
	post(n.URL()+"/hook", "body=1", "").want(t, 307, example)
	post(n.URL()+"/hook", openForm, "").want(t, 302, example+"/closed")
}

func TestAPasswordComesBeforeTheDestination(t *testing.T) {
	t.Parallel()
	cfg := sensing(t)
	cfg.Policy.Limits = filepath.Join(t.TempDir(), "limits")
	if err := os.WriteFile(cfg.Policy.Limits, []byte("password address 3/1h\npassword link 7/1h\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	n := startNode(t, cfg)
	hash, _ := bcrypt.GenerateFromPassword([]byte("茶 &"), bcrypt.MinCost)
	link := store.Link{LongURL: example, PasswordHash: string(hash), RedirectStatus: 307, ForwardPath: true, ForwardQuery: true}
	n.mustCreate(t, "secret", link)
	link.MaxClicks = 1
	n.mustCreate(t, "once", link)
	url, right, wrong := n.URL()+"/secret", "password=%E8%8C%B6+%26", "password=guess"

	for _, method := range []string{"GET", "HEAD", "PUT"} {
		fetch(method, url+"?"+right).want(t, 200, "").private(t)
	}
	post(url+"/a?b=c", right, "192.0.2.1").want(t, 303, example+"/a?b=c").private(t)
	post(url, strings.Repeat("x", maxForm+1), "192.0.2.1").want(t, 400, "")

	post(n.URL()+"/once", wrong, "192.0.2.9").want(t, 403, "")
	post(n.URL()+"/once", right, "192.0.2.9").want(t, 303, example)
	post(n.URL()+"/once", right, "192.0.2.9").want(t, 410, "")
	fetch("GET", n.URL()+"/once").want(t, 410, "")

	// One address uses up its own attempts, and no more of the link's.
	for i := range 10 {
		post(url, wrong, "192.0.2.2").want(t, map[bool]int{true: 403, false: 429}[i < 3], "")
	}
	post(url, right, "192.0.2.2").want(t, 429, "")
	post(url, right, "192.0.2.3").want(t, 303, example)
	for range 3 {
		post(url, wrong, "192.0.2.3").want(t, 403, "")
	}
	// Now the link has had its seven, and nothing tells a right guess from a wrong one.
	for _, guess := range []string{right, wrong, wrong, wrong} {
		if got := post(url, guess, "192.0.2.4").want(t, 429, ""); got.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
	}
	post(n.URL()+"/once", wrong, "192.0.2.4").want(t, 403, "")
}

// failing is a store that can be lost.
type failing struct {
	store.Store
	down atomic.Bool
}

var errDown = errors.New("no quorum")

func (s *failing) Get(ctx context.Context, key store.Key) (store.Link, error) {
	if s.down.Load() {
		return store.Link{}, errDown
	}
	return s.Store.Get(ctx, key)
}

func (s *failing) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	if s.down.Load() {
		return nil, errDown
	}
	return s.Store.ReadJournal(ctx, seq, limit)
}

func TestTheLongestCodeThatForwardsGetsAPath(t *testing.T) {
	t.Parallel()
	s := &failing{Store: openStore(t)}
	n, other := startNode(t, Config{Store: s}), startNode(t, Config{Store: s.Store.(*embedded.Store)})
	for code, link := range map[string]store.Link{
		"docs": {ForwardPath: true}, "docs/exact": {}, "docs/api": {ForwardPath: true}, "plain": {}, "off": {ForwardPath: true, Disabled: true}, "茶": {ForwardPath: true},
	} {
		link.LongURL = example + "/to-" + strings.ReplaceAll(code, "茶", "tea") + "?v=2"
		other.mustCreate(t, code, link)
	}
	for path, want := range map[string]string{
		"/docs": "docs", "/docs/": "docs", "/docs/a/b.": "docs/a/b.", "/docs/exact": "docs/exact", "/docs/exact.": "docs/exact",
		"/docs/exact/a": "docs/exact/a", "/docs/api/a%2Fb/": "docs/api/a%2Fb/", "/%E8%8C%B6/a": "tea/a",
	} {
		fetch("GET", n.URL()+path).want(t, 302, example+"/to-"+want+"?v=2")
	}
	for path, status := range map[string]int{"/plain/a": 404, "/none/a": 404, "/off/a": 410, "/docs/%2e%2e/admin": 400} {
		fetch("GET", n.URL()+path).want(t, status, "")
	}
	// Both a new parent and a new exact code count at once (rule 1).
	for i := range 20 {
		other.mustCreate(t, fmt.Sprint("new", i), store.Link{LongURL: example, ForwardPath: true})
		fetch("GET", fmt.Sprint(n.URL(), "/new", i, "/a")).want(t, 302, example+"/a")
		other.mustCreate(t, fmt.Sprint("new", i, "/a"), store.Link{LongURL: example + "/exact"})
		fetch("GET", fmt.Sprint(n.URL(), "/new", i, "/a")).want(t, 302, example+"/exact")
	}
	s.down.Store(true)
	fetch("GET", n.URL()+"/docs/in/an/outage").want(t, 302, example+"/to-docs/in/an/outage?v=2")
	fetch("GET", n.URL()+"/none/a").want(t, 503, "")
}

func TestALinkWhoseRulesWereLostIsNotServed(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	n.mustCreate(t, "lost", store.Link{LongURL: example, Requires: []string{"rules"}})
	n.mustCreate(t, "later", store.Link{LongURL: example, Requires: []string{"rules", "a-later-feature"}, ForwardPath: true})
	for _, path := range []string{"/lost", "/later", "/later/a"} {
		fetch("GET", n.URL()+path).want(t, 503, "")
	}
}

func TestACachedDecisionAllocatesAndReadsNothing(t *testing.T) {
	n := startNode(t, sensing(t))
	largest := store.Link{LongURL: example + "/", StartsAt: time.Now()}
	largest.LongURL += strings.Repeat("x", plan.MaxBytes-len(plan.Append(nil, largest)))
	longest := strings.Repeat("x", 128)
	for code, link := range map[string]store.Link{"rules": fiveRules, "shops": shops, "halves": halves, longest: largest} {
		n.mustCreate(t, code, link)
		ctx := browserRequest("/" + code + "?from=elsewhere")
		ctx.Request.Header.Set("Accept-Language", "en-GB,en;q=0.9")
		ctx.Request.Header.Set("X-Forwarded-For", map[bool]string{true: inOslo, false: "192.0.2.1"}[code == "shops"])
		n.handle(ctx)
		reads := n.core.Stats().LinkReads
		allocations := testing.AllocsPerRun(2000, func() {
			ctx.Response.Reset()
			n.handle(ctx)
			if ctx.Response.Reset(); n.try(ctx) != quick.Answered {
				t.Fatalf("%s has to wait", code)
			}
		})
		if location := ctx.Response.Header.Peek(fasthttp.HeaderLocation); allocations != 0 || len(location) == 0 || n.core.Stats().LinkReads != reads {
			t.Errorf("%s: %v allocations and %d reads for status %d", code, allocations, n.core.Stats().LinkReads-reads, ctx.Response.StatusCode())
		}
	}
	// The cache takes it under the longest key of all, too.
	largest.Key = store.Key{Namespace: strings.Repeat("n", 253), Code: strings.Repeat("𠀀", 128)}
	n.mustCreate(t, largest.Code, largest)
	key := []byte(largest.Namespace + "\x00" + largest.Code)
	if _, err := n.core.Lookup(key, nil, time.Now()); err != nil {
		t.Fatal(err)
	}
	if target, ok := n.core.Recall(key, nil, time.Now()); !ok || len(target) != core.MaxTarget {
		t.Errorf("the cache holds %d bytes of the largest link", len(target))
	}
}
