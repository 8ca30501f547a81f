package console

import (
	"net/http"

	"github.com/chromedp/chromedp/kb"

	"hopring/internal/wire"
	"hopring/store"
)

func (b tab) shorteningOnce(p *proxy) {
	wantLinks := func(want int) {
		b.Helper()
		page, err := b.node.Client().List(b.Context(), store.ListQuery{})
		if b.ok(err); len(page.URLs) != want {
			b.Fatalf("the node has %+v, want %d", page.URLs, want)
		}
	}
	before, err := b.node.Client().List(b.Context(), store.ListQuery{})
	b.ok(err)
	b.visit("#/links")
	mend := p.spoil("POST urls", loseAnswer)
	b.choose("Expires", "24")
	b.fill("Destination URL", "https://example.com/once")
	b.press(kb.Enter)
	b.sees("may or may not have been saved. Trying again will not make a second link")
	mend()
	b.click("Shorten")
	b.made()
	wantLinks(len(before.URLs) + 1)

	defer p.spoil("POST urls", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(wire.IdempotencyKey) == "" {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", wire.ProblemType)
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = w.Write([]byte(`{"detail":"Idempotency-Key: this region is cut off","field":"Idempotency-Key"}`))
	})()
	b.shorten("https://example.com/once", "")
	b.made()
	wantLinks(len(before.URLs) + 2)
}
