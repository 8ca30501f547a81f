package api

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/edge/internal/core/strategy"
	"hopring/internal/wire"
)

func TestCreateAndGet(t *testing.T) {
	h := newHarness(t)
	answer := h.Do("POST", urlsPath, `{"long_url":" https://bücher.example/a%2Fb?x=1&y=<2> ","custom_alias":"docs/cafe\u0301",
		"expires_at":"2099-01-01T12:00:00+03:00","redirect_status":308,"title":"<b>","tags":["b","a","b"],"forward_query":true}`).Want(201, `"expires_at":"2099-01-01T09:00:00Z"`, "x=1&y=<2>")
	got := answer.Link()
	want := wire.Link{
		Code: "docs/café", ShortURL: "https://sho.rt/docs/caf%C3%A9", LongURL: "https://xn--bcher-kva.example/a%2Fb?x=1&y=<2>",
		CreatedAt: got.CreatedAt, ExpiresAt: got.ExpiresAt, RedirectStatus: 308, Title: "<b>", Tags: []string{"b", "a"},
		ForwardQuery: true, Version: 1, Owner: "admin", UpdatedAt: got.CreatedAt, UpdatedBy: "admin",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	for _, path := range []string{answer.Header.Get("Location"), urlsPath + "/docs%2fcafe%CC%81"} {
		if read := h.Do("GET", path, "").Want(200); !bytes.Equal(read.Body, answer.Body) {
			t.Errorf("%s: got %s", path, read.Body)
		}
	}
	plain := h.Create(to(`"custom_alias":null,"expires_at":null,"redirect_status":null,"title":null,"tags":null,"forward_query":null,"strategy":null`))
	if len(plain.Code) != 7 || plain.RedirectStatus != 302 || plain.ExpiresAt != nil {
		t.Errorf("got %+v", plain)
	}
	for _, alias := range []string{"SpringSale", "springsale", "v1.2", "茶", "a/qr", "a", strings.Repeat("𠀀", 128)} {
		h.Create(to(`"custom_alias":"` + alias + `"`))
		h.Do("GET", wire.LinkPath(alias), "").Want(200, `"code":"`+alias+`"`)
		h.Do("POST", urlsPath, to(`"custom_alias":"`+alias+`"`)).Want(409, `"field":"custom_alias"`)
	}
	h.Do("POST", urlsPath, to(`"custom_alias":"`+plain.Code+`"`)).Want(409)
}

func TestBadInputNamesItsCauseAndStoresNothing(t *testing.T) {
	h := newHarness(t, func(s *Server) {
		s.Blocked = func(destination []byte) bool {
			return bytes.HasPrefix(destination, []byte("https://xn--bse-sna.example"))
		}
	})
	for body, cause := range map[string]string{
		``:             "malformed JSON",
		`{"long_url":`: "malformed JSON",
		to("") + `{}`:  "malformed JSON",
		"{\"long_url\":\"https://a.example/\xe9\"}": "invalid UTF-8",
		strings.Repeat("[", 50000):                  "JSON",
		`null`:                                      "a JSON object",
		`[]`:                                        "a JSON object",
		`{}`:                                        "long_url: a destination is required",
		`{"long_url":null}`:                         "long_url: a destination is required",
		`{"long_url":7}`:                            "long_url: must be a string",
		`{"LONG_URL":"https://example.com/"}`:       "LONG_URL: unknown field",
		`{"long_url":"example.com/p"}`:              "https://example.com/p",
		`{"long_url":"https://sho.rt/x"}`:           "itself",
		`{"long_url":"https://böse.example/"}`:      "blocklist",
		to(`"long_url":"https://b.example/"`):       "long_url: given twice",
		to(`"alias":"x"`):                           "alias: unknown field",
		to(`"owner":"x"`):                           "owner: unknown field",
		to(`"custom_alias":""`):                     "custom_alias: must have 1 to 128",
		to(`"custom_alias":"api/x"`):                "reserved word",
		to(`"expires_at":"2001-01-01T00:00:00Z"`):   "expires_at: is in the past",
		to(`"expires_at":"2099-01-01T00:00:00"`):    "expires_at: has no time zone",
		to(`"redirect_status":0`):                   "redirect_status: must be 301",
		to(`"redirect_status":"301"`):               "redirect_status: must be a whole number",
		to(`"forward_query":1`):                     "forward_query: must be true or false",
		to(`"tags":"a"`):                            "tags: must be an array",
		to(`"tags":["a",1]`):                        "tags/1: must be a string",
		to(`"tags":[null]`):                         "tags: tag 1",
		to(`"title":"\u0000"`):                      "title: contains the control character",
		to(`"strategy":"md5"`):                      "strategy: must be",
		to(`"strategy":"hash","custom_alias":"x"`):  "give one of them",
	} {
		h.Do("POST", urlsPath, body).Want(400, cause)
	}
	h.Do("POST", urlsPath, to(`"title":"`+strings.Repeat("x", defaultMaxBody)+`"`)).Want(413, "65536")
	h.Do("POST", urlsPath+"?alias=x", to("")).Want(400, "alias: unknown parameter")
	for body, cause := range map[string]string{
		`{}`: "1 to 1000", `{"urls":[]}`: "1 to 1000", `{"urls":{}}`: "urls: must be an array", `{"urls":[` + to(""): "malformed JSON",
		`{"urls":[` + to("") + `],"x":1}`:                      "x: unknown field",
		`{"urls":[` + strings.Repeat(to("")+",", 1000) + `1]}`: "at most 1000",
	} {
		h.Do("POST", "/api/v1/batch", body).Want(400, cause)
	}
	if n := h.rows(); n != 0 {
		t.Errorf("%d links were stored", n)
	}
	code := h.Create(to("")).Code
	h.Do("PATCH", wire.LinkPath(code), `{"long_url":"https://böse.example/"}`).Want(400, "blocklist")
}

func (h *harness) batch(items ...string) []wire.Result {
	var out wire.BatchResults
	h.Do("POST", "/api/v1/batch", `{"urls":[`+strings.Join(items, ",")+`]}`).Want(200).Into(&out)
	if len(out.Results) != len(items) {
		h.T.Fatalf("%d results for %d links", len(out.Results), len(items))
	}
	return out.Results
}

func TestBatchKeepsOrder(t *testing.T) {
	h := newHarness(t)
	var items []string
	var statuses []int
	for len(items) < wire.MaxBatch {
		n := len(items)
		item := func(i int, more string) string {
			return fmt.Sprintf(`{"long_url":"https://example.com/%d"%s}`, n+i, more)
		}
		alias := fmt.Sprintf(`,"custom_alias":"a-%d"`, n)
		items = append(items, item(0, ""), item(1, alias), item(2, alias), item(3, `,"nope":1`), "null")
		statuses = append(statuses, 201, 201, 409, 400, 400)
	}
	items[0], statuses[0] = to(`"title":"`+strings.Repeat("x", defaultMaxBody)+`"`), 413
	for i, result := range h.batch(items...) {
		if result.Status != statuses[i] || result.Link != nil && result.Link.LongURL != fmt.Sprint("https://example.com/", i) {
			t.Fatalf("result %d: %d %+v %v", i, result.Status, result.Link, result.Error)
		}
	}
	if n := h.rows(); n != 399 {
		t.Errorf("%d links were stored", n)
	}
}

func TestRivalsForACodeDoNotContendInTheStore(t *testing.T) {
	h := newHarness(t)
	var created, refused atomic.Int32
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			switch h.Do("POST", urlsPath, to(`"custom_alias":"wanted"`)).Status {
			case 201:
				created.Add(1)
			case 409:
				refused.Add(1)
			}
		})
	}
	wg.Wait()
	h.batch(slices.Repeat([]string{to(`"strategy":"hash"`)}, 50)...)
	if created.Load() != 1 || refused.Load() != 49 || h.rows() != 2 || h.store.overlapped.Load() {
		t.Errorf("%d created, %d refused, %d rows; inserts overlapped: %v", created.Load(), refused.Load(), h.rows(), h.store.overlapped.Load())
	}
}

func TestStoreFailureIs503(t *testing.T) {
	h := newHarness(t)
	h.store.broken.Store(true)
	answer := h.Do("POST", urlsPath, to("")).Want(503)
	if answer.Header.Get("Retry-After") != "1" || bytes.Contains(answer.Body, []byte("10.0.0.7")) {
		t.Errorf("got %v %s", answer.Header, answer.Body)
	}
	for _, result := range h.batch(slices.Repeat([]string{to("")}, wire.MaxBatch)...) {
		if result.Status != 503 {
			t.Fatalf("got %+v", result)
		}
	}
	if n := h.store.puts.Load(); int(n) > 2*h.server.cfg.Core.MaxBulk()+2 {
		t.Errorf("a batch sent %d writes to a failing store", n)
	}
}

func TestHashStrategy(t *testing.T) {
	h := newHarness(t)
	const doc = `{"long_url":"https://example.com/doc","strategy":"hash"}`
	seen := map[string]bool{}
	fresh := func(why string, link wire.Link) string {
		t.Helper()
		if seen[link.Code] || len(link.Code) < 8 {
			t.Fatalf("%s: got %s after %v", why, link.Code, seen)
		}
		seen[link.Code] = true
		return link.Code
	}
	other := h.As(h.NewKey(`{}`).Key)
	collision := strategy.Hash(h.server.cfg.Core.Secret(), "admin", "https://example.com/doc", 0)
	fresh("squatter", other.Create(`{"long_url":"https://example.com/doc","custom_alias":"`+collision+`"}`))

	results := h.batch(slices.Repeat([]string{doc}, 20)...)
	code := fresh("collision", *results[0].Link)
	if slices.ContainsFunc(results, func(r wire.Result) bool { return r.Link.Code != code }) || h.Create(doc).Code != code {
		t.Fatal("one owner and URL gave two links")
	}
	fresh("other case", h.Create(strings.Replace(doc, "doc", "DOC", 1)))
	fresh("other owner", other.Create(doc))

	h.Do("DELETE", wire.LinkPath(code), "").Want(204)
	code = fresh("after a delete", h.Create(doc))
	h.Do("PATCH", wire.LinkPath(code), `{"long_url":"https://example.com/moved"}`).Want(200)
	code = fresh("after an edit", h.Create(doc))
	h.Do("PATCH", wire.LinkPath(code), `{"expires_at":`+h.in(time.Hour)+`}`).Want(200)
	h.skip.Add(int64(2 * time.Hour))
	fresh("after expiry", h.Create(doc))
}

func TestRandomAndSnowflakeStrategies(t *testing.T) {
	h := newHarness(t)
	if a, b := h.Create(to(`"strategy":"random"`)), h.Create(to(`"strategy":"random"`)); len(a.Code) != 12 || a.Code == b.Code {
		t.Errorf("got %s and %s", a.Code, b.Code)
	}
	first := h.Create(to(`"strategy":"snowflake"`))
	h.skip.Add(int64(-time.Hour))
	if second := h.Create(to(`"strategy":"snowflake"`)); len(first.Code) != 11 || second.Code <= first.Code {
		t.Errorf("got %s, then %s", first.Code, second.Code)
	}
}
