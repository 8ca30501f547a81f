package quick

import (
	"bufio"
	"bytes"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func FuzzTargetAgreesWithFasthttp(f *testing.F) {
	for _, host := range []string{"go.example", "go.example:8080", "go.example.:", "GO.example", "h:1:2", "h:x", ":80", "[::1]:80", "a@h", "h%41", "a b", "bücher.example", ""} {
		for _, target := range []string{"/", "/a?b#c", "/a#b?c", "//a/../b", "/a\x7f", "/%zz", "http://other/a", "/a?u=http://b/"} {
			f.Add(host, target)
		}
	}
	f.Fuzz(func(t *testing.T, host, target string) {
		var ctx fasthttp.RequestCtx
		if ctx.Request.Header.Read(bufio.NewReader(strings.NewReader("GET "+target+" HTTP/1.0\r\nHost: "+host+"\r\n\r\n"))) != nil {
			return
		}
		if gotHost, gotPath := Target(&ctx); !bytes.Equal(gotHost, ctx.URI().Host()) || !bytes.Equal(gotPath, ctx.URI().PathOriginal()) {
			t.Errorf("got %q and %q, want %q and %q", gotHost, gotPath, ctx.URI().Host(), ctx.URI().PathOriginal())
		}
	})
}
