package edge

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/store"
)

const example = "https://example.com"

func TestRedirects(t *testing.T) {
	began := time.Now().Truncate(time.Second)
	var elapsed atomic.Int64
	n := startNode(t, Config{RootURL: example + "/home", Now: func() time.Time { return began.Add(time.Duration(elapsed.Load())) }})
	long := example + "/" + strings.Repeat("x", 8192-len(example)-1)
	for code, link := range map[string]store.Link{
		"promo":      {LongURL: example + "/a%2Fb//c/../d?k=a%2fb%2bc&[x]#top"},
		"docs/setup": {LongURL: long, RedirectStatus: 307},
		"茶":          {LongURL: example + "/tea", RedirectStatus: 308},
		"apis":       {LongURL: example + "/m?id=7#!a?b", ForwardQuery: true},
		"brief":      {LongURL: example, RedirectStatus: 301, ExpiresAt: began.Add(20 * time.Second)},
		"off":        {LongURL: example, Disabled: true},
		"closed":     {LongURL: example, Disabled: true, RedirectStatus: 307},
		"c":          {LongURL: example + "/c"},
		"c++":        {LongURL: example + "/c++"},
		"c!":         {LongURL: example + "/c!"},
		"guarded":    {LongURL: example, Requires: []string{"password"}},
	} {
		n.mustCreate(t, code, link)
	}
	check := func(method, path string, status int, location, caching string) {
		t.Helper()
		for range 2 { // from the store, then from the cache
			got := fetch(method, n.URL()+path, "Cookie", strings.Repeat("c", 16<<10))
			if got.status != status || got.Get("Location") != location || got.Get("Cache-Control") != caching {
				t.Errorf("%s %s: %d %v", method, path, got.status, got.Header)
			}
			if status > 400 && status != 405 && method == "GET" && !strings.Contains(got.body, "<h1>") || status == 503 && got.Get("Retry-After") == "" {
				t.Errorf("%s: %v %q", path, got.Header, got.body)
			}
		}
	}
	for _, path := range []string{"/promo", "/promo/", "/promo.", "/promo)", "/promo?utm_source=x"} {
		check("GET", path, 302, example+"/a%2Fb//c/../d?k=a%2fb%2bc&[x]#top", "no-store")
	}
	check("HEAD", "/docs/setup", 307, long, "no-store")
	check("GET", "/%E8%8C%B6", 308, example+"/tea", "private, max-age=60")
	check("GET", "/apis?u=1", 302, example+"/m?id=7&u=1#!a?b", "no-store")
	check("GET", "/brief", 301, example, "private, max-age=20")
	elapsed.Store(int64(20 * time.Second))
	check("GET", "/brief", 410, "", "no-store")
	check("GET", "/off", 410, "", "no-store")
	check("GET", "/guarded", 503, "", "no-store")
	for _, path := range []string{"/Promo", "/x/../promo", "/%00", "/" + strings.Repeat("x", 2000)} {
		check("GET", path, 404, "", "no-store")
	}
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		check(method, "/docs/setup", 307, long, "no-store")
		check(method, "/%E8%8C%B6", 308, example+"/tea", "private, max-age=60")
		check(method, "/closed", 410, "", "no-store")
		for _, path := range []string{"/promo", "/unknown", "/", "/console/"} {
			check(method, path, 405, "", "")
		}
	}
	check("OPTIONS", "/docs/setup", 405, "", "")
	for path, code := range map[string]string{"/c": "c", "/c++": "c++", "/c%2B%2B).": "c++", "/c!": "c!", "/c!.": "c!", "/c%3F": "c"} {
		check("GET", path, 302, example+"/"+code, "no-store")
	}
	check("GET", "/c%23", 404, "", "no-store")
	check("GET", "/", 302, example+"/home", "no-store")
	check("GET", "/robots.txt", 200, "", "")
}

func browserRequest(path string) *fasthttp.RequestCtx {
	var request fasthttp.Request
	request.Header.SetRequestURI(path)
	request.Header.SetHost("go.example")
	request.Header.SetUserAgent("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0")
	request.Header.SetReferer("https://news.example/story")
	ctx := new(fasthttp.RequestCtx)
	ctx.Init(&request, nil, nil)
	return ctx
}

func TestACachedRedirectAllocatesNothing(t *testing.T) {
	n := startNode(t, Config{API: APIConfig{BaseURL: "http://go.example/s"}})
	n.mustCreate(t, "long", store.Link{LongURL: example + "/" + strings.Repeat("x", 8000)})
	n.mustCreate(t, "moved", store.Link{LongURL: example, RedirectStatus: 301, ExpiresAt: time.Now().Add(time.Hour)})
	for _, path := range []string{"/long", "/moved", "/s/moved"} {
		ctx := browserRequest(path)
		// The average is rounded down, which leaves out the node's background work.
		allocations := testing.AllocsPerRun(5000, func() {
			ctx.Response.Reset()
			n.handle(ctx)
			ctx.Response.Reset()
			n.try(ctx)
		})
		if allocations != 0 || len(ctx.Response.Header.Peek("Location")) == 0 {
			t.Errorf("%s: %v allocations for status %d", path, allocations, ctx.Response.StatusCode())
		}
	}
}

// BenchmarkRedirect times the handler alone, beside one that gives a constant answer.
func BenchmarkRedirect(b *testing.B) {
	n := startNode(b, Config{})
	n.mustCreate(b, "link", store.Link{LongURL: example + "/a/usual/address?of=usual&length=60"})
	for name, handle := range map[string]fasthttp.RequestHandler{
		"hopring": n.handle,
		"constant": func(ctx *fasthttp.RequestCtx) {
			ctx.Response.Header.Set("Location", example+"/a/usual/address?of=usual&length=60")
			ctx.SetStatusCode(fasthttp.StatusFound)
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for ctx := browserRequest("/link"); b.Loop(); {
				ctx.Response.Reset()
				handle(ctx)
			}
		})
	}
}
