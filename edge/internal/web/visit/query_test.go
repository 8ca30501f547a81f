package visit

import (
	"testing"

	"github.com/valyala/fasthttp"
	"pgregory.net/rapid"
)

func agreesWithFasthttp(query, name, value string) bool {
	var ctx fasthttp.RequestCtx
	ctx.Request.Header.SetHost("go.example")
	ctx.Request.Header.SetRequestURI("/code?" + query)
	return name == "" || string(ctx.URI().PathOriginal()) != "/code" ||
		HasParameter(&ctx, []byte(name), []byte(value)) == parsedHas(ctx.QueryArgs(), []byte(name), []byte(value))
}

func TestHasParameterAgreesWithFasthttp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		query := rapid.StringMatching(`(a|b|=|=|&|&|\?|%61|\+|#){0,8}`).Draw(t, "query")
		for _, name := range []string{"a", "ab", "b"} {
			for _, value := range []string{"", "b", "=", "b=a", " "} {
				if !agreesWithFasthttp(query, name, value) {
					t.Fatalf("%s=%s in %q", name, value, query)
				}
			}
		}
	})
}

func FuzzHasParameter(f *testing.F) {
	f.Add("a=1&b&c=%20=#d", "b", "")
	f.Fuzz(func(t *testing.T, query, name, value string) {
		if !agreesWithFasthttp(query, name, value) {
			t.Errorf("%q=%q in %q", name, value, query)
		}
	})
}
