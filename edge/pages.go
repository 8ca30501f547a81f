package edge

import (
	"fmt"

	"github.com/valyala/fasthttp"
)

// A page is a fixed answer for a visitor. It holds nothing from the request.
type page struct {
	status int
	body   []byte
}

var (
	pageNotFound    = newPage(fasthttp.StatusNotFound, "Link not found", "Check the address. Capital and small letters are not the same.")
	pageNoSuchLink  = newPage(fasthttp.StatusNotFound, "Link not found", "Check the address.")
	pageGone        = newPage(fasthttp.StatusGone, "This link is no longer available", "It has expired, or it was turned off.")
	pageUnavailable = newPage(fasthttp.StatusServiceUnavailable, "Try again in a moment", "This link cannot be looked up just now.")
)

func newPage(status int, title, advice string) page {
	return page{status, fmt.Appendf(nil, `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>%[1]s</title>
<body style="font:1.1rem/1.5 system-ui;max-width:34rem;margin:20vh auto;padding:0 1rem">
<h1>%[1]s</h1>
<p>%[2]s</p>
`, title, advice)}
}

func (p page) write(ctx *fasthttp.RequestCtx) {
	ctx.SetStatusCode(p.status)
	ctx.SetContentType("text/html; charset=utf-8")
	// Caches may otherwise keep a 404 or a 410, and the link may yet be made or enabled.
	ctx.Response.Header.Set("Cache-Control", "no-store")
	if p.status == fasthttp.StatusServiceUnavailable {
		ctx.Response.Header.Set("Retry-After", "1")
	}
	ctx.Response.SetBodyRaw(p.body)
}

func writeText(ctx *fasthttp.RequestCtx, status int, text string) {
	ctx.SetStatusCode(status)
	ctx.SetContentType("text/plain; charset=utf-8")
	ctx.SetBodyString(text)
}
