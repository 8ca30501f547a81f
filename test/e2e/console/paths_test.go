package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// The console works under a base URL's path, whatever a proxy does to it, and for any code.
func TestUnderAPath(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	p := newProxy(t)
	node := testnode.Start(t, "--base-url", p.URL+"/s", "--click-flush", "200ms")
	b, forward := openTab(t, node), forwardTo(node)
	for _, c := range []struct {
		name    string
		handler http.Handler
		codes   []string
	}{
		{"kept", forward, []string{"c++", "c", "r&d", "@me", "a#b", "50%", "a?b"}},
		{"stripped", http.StripPrefix("/s", forward), []string{"🎉", "docs/a", "a%2Fb", "a b", `a\b`, "می\u200cروم"}},
		{"decoded", http.StripPrefix("/s", decodeSlashes(forward)), []string{"x", "x/stats", "x/qr"}},
	} {
		b.run(c.name, func(b tab) {
			p.leadTo(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasPrefix(r.URL.Path, "/s/") {
					b.Errorf("the browser left the prefix for %s", r.URL)
				}
				c.handler.ServeHTTP(w, r)
			}))
			b.do(chromedp.Navigate(p.URL + "/s/"))
			b.signIn(testnode.AdminKey)
			b.importClicked(c.codes)
			for _, code := range c.codes {
				b.manage(strings.TrimPrefix(p.URL, "http://")+"/s/", code)
			}
			b.click("Sign out")
		})
	}
}

func decodeSlashes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawPath = ""
		next.ServeHTTP(w, r)
	})
}

// importClicked makes links that have been clicked once each.
func (b tab) importClicked(codes []string) {
	b.Helper()
	for _, code := range codes {
		results, err := b.node.Client().Import(b.Context(), wire.ImportBatch{Links: []wire.Record{{Code: code, LongURL: "https://example.com/"}}})
		b.ok(err)
		if results[0].Error != nil {
			b.Fatalf("importing %s: %v", code, results[0].Error)
		}
		b.follow(strings.ReplaceAll(url.PathEscape(code), "%2F", "/"))
	}
	b.awaitClicks(codes[len(codes)-1], "", 1)
}

// manage finds a link, opens it and its QR code, and edits it.
func (b tab) manage(base, code string) {
	b.Helper()
	b.visit("#/links")
	b.fill("Search links", code)
	b.await(`location.hash.includes("q=") && settled() && $$(".links li").some((e) => e.dataset.key === "/" + a && e.innerText.includes("1 click"))`, code)
	b.click(base + code)
	b.sees("By people 1")
	b.click("QR code")
	b.await(`$("dialog img")?.naturalWidth === 1024`)
	b.press(kb.Escape)
	b.click("Edit")
	b.fill("Title", "Title of "+code)
	b.press(kb.Enter)
	b.sees("Title of " + code)
	if got := b.stored(code).Title; got != "Title of "+code {
		b.Errorf("%s has the title %q", code, got)
	}
}
