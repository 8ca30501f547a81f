package edge

import (
	"bytes"
	"fmt"

	"github.com/valyala/fasthttp"
)

// A page is a fixed answer for a visitor. It holds nothing from the request.
type page struct {
	status int
	body   []byte
	// form is set if the page has one.
	form bool
}

var (
	pageNotFound    = newPage(fasthttp.StatusNotFound, "Link not found", "Check the address. Capital and small letters are not the same.")
	pageNoSuchLink  = newPage(fasthttp.StatusNotFound, "Link not found", "Check the address.")
	pageGone        = newPage(fasthttp.StatusGone, "This link is no longer available", "It has expired, it was used up, or it was turned off.")
	pageUnavailable = newPage(fasthttp.StatusServiceUnavailable, "Try again in a moment", "This link cannot be looked up just now.")
	pageNotStarted  = newPage(fasthttp.StatusForbidden, "This link is not open yet", "Try it again later.")
	pageBadPath     = newPage(fasthttp.StatusBadRequest, "This address is not valid", "It leads outside the link.")

	pagePassword       = newPasswordPage(fasthttp.StatusOK, "")
	pageWrongPassword  = newPasswordPage(fasthttp.StatusForbidden, "That is not the password. Capital and small letters are not the same.")
	pageTooManyGuesses = newPasswordPage(fasthttp.StatusTooManyRequests, "Too many wrong passwords have been tried. Wait a minute, then try again.")
	pagePasswordBusy   = newPasswordPage(fasthttp.StatusServiceUnavailable, "The password cannot be checked just now. Try again in a moment.")

	pageOpen, pageOpenLater = newOpenPage(fasthttp.StatusOK), newOpenPage(fasthttp.StatusForbidden)
)

// openForm is what the button of pageOpen sends.
const openForm = "open=1"

// controlStyle is large enough for a finger, and for a phone not to zoom in.
const controlStyle = `style="font:inherit;box-sizing:border-box;width:100%;min-height:2.75rem;padding:0 .75rem;margin:.25rem 0 .75rem"`

// A form without an action posts to the visitor's own URL, with its path and query.
func (p page) withForm(controls string) page {
	// A smaller heading keeps the form above a phone's keyboard.
	body := bytes.Replace(p.body, []byte("</title>"), []byte("</title>\n<style>h1{font-size:1.4em;line-height:1.25}</style>"), 1)
	return page{p.status, bytes.Replace(body, []byte("</main>"), fmt.Appendf(nil, "<form method=\"post\">\n%s</form>\n</main>", controls), 1), true}
}

func newPasswordPage(status int, problem string) page {
	described := ""
	if problem != "" {
		problem, described = `<p id="problem" role="alert"><strong>`+problem+"</strong></p>\n", ` aria-describedby="problem"`
	}
	if status == fasthttp.StatusForbidden {
		described += ` aria-invalid="true"`
	}
	return newPage(status, "This link needs a password", "Whoever sent you the link can tell you what it is.").withForm(problem +
		`<label for="password">Password</label>
<input id="password" name="password" type="password" required autofocus autocomplete="off" ` + controlStyle + described + `>
<button ` + controlStyle + ">Continue</button>\n")
}

func newOpenPage(status int) page {
	return newPage(status, "Open this link?", "It can be opened only a limited number of times, and this will be one of them.").withForm(
		`<button name="open" value="1" ` + controlStyle + ">Open the link</button>\n")
}

func newPage(status int, title, advice string) page {
	return page{status: status, body: fmt.Appendf(nil, `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>%[1]s</title>
<body style="font:1.1rem/1.5 system-ui;max-width:34rem;margin:min(20vh,12vw) auto;padding:0 1rem">
<main>
<h1>%[1]s</h1>
<p>%[2]s</p>
</main>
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
	if h := &ctx.Response.Header; p.form {
		h.SetCanonical(headerCacheControl, privateNoStore)
		// form-action is left out, as browsers apply it to the redirect that follows.
		h.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Robots-Tag", "noindex")
	}
	ctx.Response.SetBodyRaw(p.body)
}

func writeText(ctx *fasthttp.RequestCtx, status int, text string) {
	ctx.SetStatusCode(status)
	ctx.SetContentType("text/plain; charset=utf-8")
	ctx.SetBodyString(text)
}
