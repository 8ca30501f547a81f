package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/wire"
)

const longHost = "links.marketing-and-communications.department-of-long-names.subsidiary.example"

// What is on the screen stays true, and in its place.
func TestBrowsing(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t, "--base-url", "https://"+longHost)
	b.run("long host name", tab.longHostName)
	b.run("focus", tab.focusing)
	b.run("several tags", tab.severalTags)
	b.run("live", func(b tab) { b.watchingALink(p) })
	b.run("place", tab.keepingThePlace)
	b.run("late timers", tab.leavingWithTimersPending)
}

const firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

// follow visits a short link as a person does.
func (b tab) follow(path string) {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, b.node.URL+"/"+path, nil)
	b.ok(err)
	request.Header.Set("User-Agent", firefox)
	response, err := http.DefaultTransport.RoundTrip(request)
	b.ok(err)
	b.ok(response.Body.Close())
}

func (b tab) longHostName() {
	b.shorten("https://"+strings.Repeat("w", 63)+".example/page", "summer-sale")
	b.made()
	whole := `$$(".short bdi").every((e) => {
		const text = new Range();
		text.selectNodeContents(e);
		return text.getBoundingClientRect().width <= e.getBoundingClientRect().width + 0.01;
	})`
	b.inspect("long-host")
	b.show(phone, "light")
	b.await(whole)
	b.click(longHost + "/summer-sale")
	b.sees("By people")
	b.await(whole)
	b.inspect("long-host-link")
	b.click("QR code")
	b.inspect("long-host-qr")
	b.press(kb.Escape)
	b.click("More actions")
	b.inspect("menu")
	b.press(kb.Escape)
	b.ok(b.node.Client().Delete(b.Context(), "summer-sale"))
}

func (b tab) focusing() {
	b.createAlias("f1")
	b.createAlias("f2")
	b.visit("#/links?prefix=none")
	b.click("Clear the filters")
	b.focusIs("Search links")
	b.act("f1", "Disable")
	b.sees("Link disabled")
	b.focusIs("Actions for /f1")
	b.act("f1", "Delete")
	b.click("Delete link")
	b.focusIs(longHost + "/f2")
	b.act("f2", "Delete")
	b.click("Delete link")
	b.sees("No links yet")
	b.keepsFocus()
}

func (b tab) severalTags() {
	for code, tags := range map[string][]string{"ta": {"a"}, "tab": {"a", "b"}, "tb": {"b"}, "tc": {"c, d"}} {
		b.create(wire.NewLink{LongURL: "https://example.com/", CustomAlias: &code, Tags: tags})
	}
	b.visit("#/links")
	b.fill("Filter by tag", "c, d")
	b.lists("tc")
	b.fill("Filter by tag", "a, b")
	b.lists("tab")
	b.await(`location.hash === "#/links?tag=a&tag=b"`)
	b.do(chromedp.Reload())
	b.lists("tab")
}

func (b tab) watchingALink(p *proxy) {
	b.inZone("Asia/Tokyo")
	b.createAlias("live")
	b.visit("#/links?code=live")
	b.sees("Live", "By people 0", "Days are in your time zone, Asia/Tokyo.")
	b.await(`named("Clicks by day").focus(), true`)
	b.press(kb.ArrowLeft)
	b.follow("live")
	_, err := b.node.Client().Edit(b.Context(), "live", map[string]any{"disabled": true}, 0)
	b.ok(err)
	b.sees("By people 1", "This link is disabled", "Unknown 1 100.0%", "--geoip", "Direct: the browser named no site")
	b.await(`document.activeElement.ariaValueNow === "28"`)
	b.inspect("link-live")
	b.click("Enable it")
	b.sees("Status Active")
	b.focusIs("Edit")
	release := p.hold(b.T, "GET urls")
	b.sees("The server is slow to answer. This is the link as it was at", "Reconnecting")
	b.ok(b.node.Client().Delete(b.Context(), "live"))
	release()
	b.sees("There is no such link")

	b.create(wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("brief"), ExpiresAt: new(time.Now().Add(3 * time.Second).Format(time.RFC3339Nano))})
	b.visit("#/links?prefix=brief")
	b.sees("Expired")
}

func (b tab) keepingThePlace() {
	var batch []wire.NewLink
	for i := range 130 {
		batch = append(batch, wire.NewLink{LongURL: "https://example.com/", CustomAlias: new(fmt.Sprintf("p%03d", i))})
	}
	_, err := b.node.Client().CreateAll(b.Context(), batch)
	b.ok(err)
	// The first rows are past the top 100.
	for i, link := range batch[1:] {
		for range 1 + min(1, i/20) {
			b.follow(*link.CustomAlias)
		}
	}
	b.visit("#/links?code=p129")
	b.sees("By people 2")

	b.visit("#/links")
	b.fill("Search links", "p")
	b.await(`$$(".clicks").slice(0, 3).map((e) => e.textContent).join() === "0 clicks,1 click,1 click"`)
	b.click("Show more")
	b.click("Show more")
	const allCounted = `$$(".clicks").length === 75 && $$(".clicks").every((e) => /^\d/.test(e.textContent))`
	b.await(allCounted)
	comesBack := func(row string, back func()) {
		b.Helper()
		at := b.aim(longHost + row)
		b.clickAt(at, 1)
		b.sees("By people")
		back()
		b.focusIs(longHost + row)
		b.await(`scrollY > 0 && Math.abs(document.activeElement.getBoundingClientRect().y + document.activeElement.offsetHeight / 2 - a) < 2`, at[1])
	}
	browserBack := func() { b.await(`history.back(), true`) }
	comesBack("/p060", browserBack)
	b.await(allCounted)
	comesBack("/p074", func() {
		b.createAlias("p") // a new first row
		b.click("7 days")
		b.do(chromedp.Reload())
		b.await(`named("7 days")?.checked`)
		b.click("Back to Links")
	})
	b.await(`named("Search links").value === "p"`)

	b.click("Top links")
	b.click("90 days")
	b.await(`settled()`)
	comesBack("/p060", func() {
		b.await(`named("90 days").checked && named("Back to Top links")`)
		browserBack()
	})
	b.await(`named("90 days").checked`)
}

// The address changes before the page hears of it. A timer that fires in between finds the next page's
// entry in the history, and must leave it alone.
func (b tab) leavingWithTimersPending() {
	b.createAlias("late")
	for _, startTimer := range []string{`dispatchEvent(new Event("scroll"))`, `named("Search links").dispatchEvent(new Event("input"))`} {
		b.visit("#/links?prefix=la")
		b.lists("late")
		b.aim(longHost + "/late")
		b.await(`(() => {
			const real = setTimeout, timers = [];
			setTimeout = (action) => void timers.push(action);
			`+startTimer+`;
			setTimeout = real;
			named(a).click();
			const inBetween = timers.length && location.hash.includes("code=late");
			timers.forEach((fire) => fire());
			return inBetween;
		})()`, longHost+"/late")
		b.sees("By people")
		b.click("Back to Links")
		b.await(`named("Search links").value === "la"`)
	}
}
