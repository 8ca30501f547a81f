package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/dustin/go-humanize"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const (
	markup      = `<img src=x onerror=alert(1)>"'</b><script>x()</script>`
	hostileCode = "茶/v1.2"
)

// The steps share a node and a browser, and each leaves the sample's links as it found them.
func TestConsole(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	node, totals := sampleNode(t)
	b := openTab(t, node)
	b.run("sign in", tab.signingIn)
	b.run("browse", tab.browsing)
	b.run("statistics", func(b tab) { b.statistics(totals) })
	b.run("totals", func(b tab) { b.totals(totals) })
	b.run("shorten by keyboard", tab.shortening)
	b.run("edit, disable and delete", tab.changing)
	b.run("search", tab.searching)
	b.run("pages", tab.paging)
	b.run("hostile text", tab.hostileText)
	b.run("lone node", tab.loneNode)
	b.run("blocklist", tab.blocklist)
	b.run("activity is off", tab.activityIsOff)
	b.run("sections on a phone", tab.phoneSections)
	b.run("outage", tab.outage)
	b.run("keys", tab.keys)
}

func (b tab) redirects(code string, want int, location string) {
	b.Helper()
	if status, got := b.node.Visit(code); status != want || got != location {
		b.Errorf("/%s answers %d %q, want %d %q", code, status, got, want, location)
	}
}

func (b tab) create(in wire.NewLink) {
	b.Helper()
	link, err := b.node.Client().Create(b.Context(), in)
	b.ok(err)
	b.Cleanup(func() { b.ok(b.node.Client().Delete(b.ctx, link.Code)) })
}

func (b tab) signingIn() {
	b.focusIs("API key")
	b.inspect("sign-in")
	b.press("wrong", kb.Enter)
	b.sees("unknown or revoked")
	b.signIn(testnode.AdminKey)
	b.do(chromedp.Reload())
	b.sees("Every owner’s links")
	b.await(`document.cookie === "" && localStorage.length === 0`)

	b.click("Switch between light and dark")
	b.do(chromedp.Reload())
	b.await(`getComputedStyle(document.body).backgroundColor === "rgb(9, 9, 11)"`)
	b.click("Switch between light and dark")
	b.await(`getComputedStyle(document.body).backgroundColor === "rgb(244, 244, 245)"`)
}

func (b tab) browsing() {
	b.visit("#/links")
	b.lists("launch", "docs/setup", "pricing", "webinar", "jobs", "survey", "spring-sale")
	b.sees("Disabled", "Expired", "K clicks")
	b.inspect("links")

	b.click("sales")
	b.lists("pricing", "spring-sale")
	b.do(chromedp.Reload())
	b.lists("pricing", "spring-sale")
	b.fill("Filter by tag", "")
	b.click("Search links")
	b.press(kb.Tab, kb.Tab, kb.Tab, "/")
	b.focusIs("Search links")
	b.press("s")
	b.lists("spring-sale", "survey")
	b.press("u")
	b.lists("survey")
	b.press("x")
	b.sees("No links match")
	b.inspect("links-empty")
	b.visit("#/nowhere")
	b.sees("There is no such page")
}

func (b tab) statistics(totals map[string]int) {
	b.visit("#/top")
	b.lists("launch", "docs/setup", "pricing", "webinar", "jobs", "survey", "spring-sale")
	b.inspect("top")
	b.click("go.example/launch")
	b.sees("By people "+humanize.Comma(int64(totals["launch"])), "United States", "Germany", "news.example.com", "Direct", "Chrome", "Mobile")
	b.inspect("link")

	stats, err := b.node.Client().Stats(b.Context(), "launch", nil)
	b.ok(err)
	b.await(`named("Clicks by day").focus(), true`)
	b.press(kb.End, kb.ArrowLeft, kb.ArrowLeft)
	b.await(`a.some((p) => document.activeElement.ariaValueText ===
		new Date(p.time).toLocaleDateString("en-US", {dateStyle: "medium", timeZone: "UTC"}) + ": " + p.clicks + " clicks")`, stats.Series)
	b.await(`document.activeElement.ariaValueNow === "27"`)
	b.inspect("link-chart")
	b.click("24 hours")
	b.await(`named("Clicks by hour")?.ariaValueMax === "23"`)
	b.click("1 year")
	b.await(`named("Clicks by day")?.ariaValueMax === "364"`)

	b.click("QR code")
	b.await(`$("dialog img")?.naturalWidth === 1024 && named("PNG").download === "launch.png"`)
	b.inspect("qr")
	b.press(kb.Escape)
	b.focusIs("QR code")
	b.visit("#/links?code=missing")
	b.sees("There is no such link")
}

func (b tab) allowPasting() {
	_, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	b.ok(err)
}

func (b tab) shortening() {
	b.allowPasting()
	b.visit("#/links")
	b.await(`named("Destination URL").focus(), true`)
	b.press("example.com/p", kb.Enter)
	b.sees("https://example.com/p")
	b.fill("Destination URL", "https://example.com/p")
	b.press(kb.Tab, kb.Tab, "launch", kb.Enter)
	b.await(`named("Alias").ariaInvalid === "true" && named("Destination URL").value === "https://example.com/p"`)
	b.click("More options")
	b.inspect("shorten-refused")
	b.fill("Alias", "typed")
	b.press(kb.Tab, kb.ArrowDown)
	b.fill("Tags", "one, two")
	b.press(kb.Enter)
	b.focusIs("Copy")
	b.press(kb.Enter)
	b.await(`await navigator.clipboard.readText() === "https://go.example/typed"`)
	b.click("More options")
	b.inspect("shortened")

	b.redirects("typed", http.StatusFound, "https://example.com/p")
	link, err := b.node.Client().Get(b.Context(), "typed")
	b.ok(err)
	if link.ExpiresAt == nil || time.Until(*link.ExpiresAt).Round(time.Hour) != time.Hour || fmt.Sprint(link.Tags) != "[one two]" {
		b.Errorf("the link is %+v", link)
	}

	// One step gives a generated code. Over plain HTTP there is no clipboard API to copy it with.
	b.await(`navigator.clipboard.writeText = undefined, true`)
	b.fill("Destination URL", "https://example.com/generated")
	b.press(kb.Enter)
	b.focusIs("Copy")
	b.press(kb.Enter)
	code := read[string](b, `$(".created bdi").textContent`)
	b.await(`await navigator.clipboard.readText() === a`, "https://go.example/"+code)
	b.redirects(code, http.StatusFound, "https://example.com/generated")
	b.ok(b.node.Client().Delete(b.Context(), code))
	b.ok(b.node.Client().Delete(b.Context(), "typed"))
}

func (b tab) changing() {
	b.inZone("Asia/Tokyo")
	b.create(wire.NewLink{LongURL: "https://example.com/old", CustomAlias: new("a/b"), ExpiresAt: new("2040-01-01T00:00:30Z"), Tags: []string{"x, y"}})
	b.visit("#/links?prefix=a")
	act := func(steps ...string) {
		b.click("Actions for /a/b")
		b.focusIs("Edit")
		b.press(append(steps, kb.Enter)...)
	}
	stored := func(want string) {
		b.Helper()
		b.await(`!$("dialog")`)
		link, err := b.node.Client().Get(b.Context(), "a/b")
		b.ok(err)
		if got := fmt.Sprintf("%s %q", link.ExpiresAt.Format(time.RFC3339), link.Tags); got != want {
			b.Errorf("stored %s, want %s", got, want)
		}
	}

	act()
	b.await(`named("Expiry, in your time zone")?.value === "2040-01-01T09:00"`)
	b.inspect("edit")
	b.fill("Destination", "https://example.com/new")
	b.press(kb.Enter)
	stored(`2040-01-01T00:00:30Z ["x, y"]`)
	b.sees("example.com/new")
	b.focusIs("Actions for /a/b")
	b.redirects("a/b", http.StatusFound, "https://example.com/new")
	act()
	b.choose("Expiry, in your time zone", "2041-06-01T12:00")
	b.click("Save")
	stored(`2041-06-01T03:00:00Z ["x, y"]`)

	act()
	_, err := b.node.Client().Edit(b.Context(), "a/b", map[string]any{"title": "Theirs"}, 0)
	b.ok(err)
	b.fill("Title", "Mine")
	b.click("Save")
	b.sees("Someone else has changed this link")
	b.click("Cancel")

	act(kb.ArrowDown, kb.ArrowDown)
	b.sees("Disabled", "Theirs")
	b.redirects("a/b", http.StatusGone, "")
	act(kb.ArrowDown, kb.ArrowDown)
	b.sees("Link enabled")
	act(kb.End)
	b.focusIs("Cancel")
	b.inspect("delete")
	b.press(kb.Enter)
	b.redirects("a/b", http.StatusFound, "https://example.com/new")
	act(kb.End)
	b.click("Delete link")
	b.sees("No links match")
	b.redirects("a/b", http.StatusGone, "")
}

func (b tab) paging() {
	var codes []string
	for i := range 30 {
		codes = append(codes, fmt.Sprintf("n%02d", i))
		b.create(wire.NewLink{LongURL: "https://example.com/", CustomAlias: &codes[i]})
	}
	b.visit("#/links?prefix=n")
	b.lists(codes[:25]...)
	b.click("Show more")
	b.lists(codes...)
	b.await(`!named("Show more")`)
}

func (b tab) hostileText() {
	long := "https://example.com/?q=" + markup + strings.Repeat("W", 3000)
	b.create(wire.NewLink{LongURL: long, CustomAlias: new(hostileCode), Title: markup + "\u202e" + strings.Repeat("W", 400), Tags: []string{markup, "a&b=c#d"}})
	b.create(wire.NewLink{LongURL: "myapp://open?" + markup, CustomAlias: new(strings.Repeat("W", 128))})
	inert := func(page string) {
		b.Helper()
		b.sees(markup)
		b.await(`!$("main img, main script, dialog img, dialog script") && $$("a").every((e) => /^https?:/.test(e.href))`)
		b.inspect(page)
	}
	b.visit("#/links")
	inert("hostile-links")
	b.click("a&b=c#d")
	b.lists(hostileCode)
	b.click(markup)
	b.await(`named("Filter by tag").value === a`, markup)
	b.click("go.example/" + hostileCode)
	b.await(`$$(".bars bdi").some((e) => e.textContent === a)`, markup)
	inert("hostile-link")
	b.visit("#/links?code=" + url.QueryEscape(strings.Repeat("W", 128)))
	b.inspect("long-link")
}

func (b tab) loneNode() {
	b.click("Ring")
	b.sees("Active nodes 1 of 1", "100.0%")
	b.await(`!named("Drain")`)
	b.inspect("ring-alone")
}

func (b tab) outage() {
	b.node.Stop()
	b.visit("#/links")
	b.sees("The server did not answer")
	b.inspect("outage")
	b.node.Start()
	b.await(`named("Try again")?.click(), $(".links")`) // unless the page has tried first
	b.sees("Setup guide")
}

func (b tab) keys() {
	b.click("API keys")
	b.sees("No API keys yet")
	for _, key := range []wire.NewKey{{Name: "deploy-bot", Role: "admin"}, {Name: markup, Owner: markup}} {
		_, err := b.node.Client().CreateKey(b.Context(), key)
		b.ok(err)
	}
	b.click("Create key")
	b.fill("Name", "newsletter")
	b.inspect("create-key")
	b.press(kb.Enter)
	b.sees("Your new key")
	b.inspect("new-key")
	secret := read[string](b, `$(".secret code").textContent`)
	b.click("Done")
	b.sees("newsletter", markup)
	b.await(`!document.body.textContent.includes(a)`, secret)
	b.inspect("keys")

	b.click("Sign out")
	b.await(`sessionStorage.length === 0`)
	b.click("Stay signed in on this device")
	b.signIn(secret)
	b.await(`localStorage.length === 1 && !named("Ring") && !named("API keys")`)
	b.click("Links")
	b.sees("No links yet")
	b.visit("#/links?code=launch")
	b.sees("There is no such link")

	// The admin revokes the key, and its holder is signed out at the next request.
	b.await(`sessionStorage.setItem("hopring-key", a), location.hash = "#/keys"`, testnode.AdminKey)
	b.do(chromedp.Reload())
	b.click("Revoke newsletter")
	b.sees("Revoke newsletter?")
	b.click("Revoke key")
	b.sees("Revoked")
	b.await(`sessionStorage.clear(), true`)
	b.do(chromedp.Reload())
	b.sees("Your key no longer works")
	b.await(`localStorage.length === 0`)
}
