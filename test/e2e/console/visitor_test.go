package console

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// site is a destination that says what it was asked, and whether the browser ran its script.
func (b tab) site() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, "<p>%s %s with %d bytes.</p><noscript>No scripts.</noscript>", r.Method, html.EscapeString(r.RequestURI), r.ContentLength)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// visitorAt opens a short link on a phone that runs no scripts.
func (b tab) visitorAt(path string) tab {
	v := b.quietTab()
	_, err := chromedp.Call(v.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	v.ok(err)
	_, err = chromedp.Call(v.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	v.ok(err)
	v.show(phone, "light")
	v.do(chromedp.Navigate(b.node.URL + path))
	return v
}

// tap is click for a page without scripts, on which the control must be in view already.
func (b tab) tap(name string) {
	b.Helper()
	b.show(phone, "light")
	b.await(`innerWidth === a && inView(named(b))`, phone.width, name)
	b.clickAt(read[[2]float64](b, `((box) => [box.x + box.width / 2, box.y + box.height / 2])(named(a).getBoundingClientRect())`, name), 1)
}

func (b tab) enteringAPassword() {
	// A 307 would pass the form on to the destination.
	b.createJSON("manual", fmt.Sprintf(`{"long_url": "%s/docs?v=2", "password": "sésame + 1", "forward_path": true, "forward_query": true, "redirect_status": 307}`, b.site()))
	v := b.visitorAt("/manual/setup/a%20b?from=mail")
	v.sees("This link needs a password")
	v.focusIs("Password")
	v.inspect("visitor-password")
	v.press("wrong", kb.Enter)
	v.refused("Password", "That is not the password")
	v.inspect("visitor-wrong-password")
	v.fill("Password", "sésame + 1")
	v.tap("Continue")
	v.sees("GET /docs/setup/a%20b?v=2&from=mail with 0 bytes. No scripts.")
}

func (b tab) openingALimitedLink() {
	b.createJSON("ticket", fmt.Sprintf(`{"long_url": "%s/ticket", "max_clicks": 1}`, b.site()))
	// A headless browser counts as a bot.
	v := b.visitorAt("/ticket")
	v.sees("Open this link?")
	v.inspect("visitor-button")
	b.has("ticket", `{"clicks_left": 1}`)
	v.tap("Open the link")
	v.sees("GET /ticket with 0 bytes.")
	v.do(chromedp.Navigate(b.node.URL + "/ticket"))
	v.sees("This link is no longer available")
}
