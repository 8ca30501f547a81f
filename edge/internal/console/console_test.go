package console

import (
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func get(path, etag string) *fasthttp.Response {
	var ctx fasthttp.RequestCtx
	ctx.Request.SetRequestURI(path)
	ctx.Request.Header.Set("If-None-Match", etag)
	Serve(&ctx)
	return &ctx.Response
}

func TestEveryFileIsServedUnderThePolicy(t *testing.T) {
	if len(files()["/console/"].body) == 0 {
		t.Fatal("there is no page")
	}
	for path := range files() {
		r := get(path, "")
		if r.StatusCode() != 200 || len(r.Body()) == 0 || files()[path].mediaType == "" {
			t.Errorf("%s: %s", path, &r.Header)
		}
		csp := string(r.Header.Peek("Content-Security-Policy"))
		for _, want := range []string{"default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for"} {
			if !strings.Contains(csp, want) || strings.Contains(csp, "unsafe") || strings.Contains(csp, "*") {
				t.Errorf("%s has the policy %q", path, csp)
			}
		}
		if again := get(path, string(r.Header.Peek("ETag"))); again.StatusCode() != 304 || len(again.Body()) > 0 {
			t.Errorf("%s was sent again", path)
		}
	}
}

func TestOtherPaths(t *testing.T) {
	if r := get("/console", ""); r.StatusCode() != 302 || string(r.Header.Peek("Location")) != "console/" {
		t.Errorf("/console: %s", &r.Header)
	}
	for _, path := range []string{"/console/missing.js", "/console/../console/main.js", "/console//main.js", "/console/types.d.ts"} {
		if r := get(path, ""); r.StatusCode() != 404 {
			t.Errorf("%s: %s", path, &r.Header)
		}
	}
}
