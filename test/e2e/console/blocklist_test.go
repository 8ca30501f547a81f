package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testsafebrowsing"
	"hopring/internal/wire"
)

func (b tab) blocklist() {
	const lure = "https://login.lure.example/"
	b.create(wire.NewLink{LongURL: lure, CustomAlias: new("lure")})
	b.visit("#/blocklist")
	b.sees("No hosts are blocked here")
	b.click("Block hosts")
	b.fill("Hosts", "lure.example\nbad.example/page")
	b.fill("Note", markup)
	b.click("Count the links")
	b.sees("Line 2")
	b.fill("Hosts", "lure.example\n0.0.0.0 bücher.example")
	b.click("Count the links")
	b.sees("Block 2 hosts?", "This stops 1 link:", "go.example/lure")
	b.inspect("blocklist-confirm")
	b.redirects("lure", http.StatusFound, lure)
	b.click("Block")
	b.await(`!$("dialog")`)
	b.sees("xn--bcher-kva.example", "bücher.example", markup, "2 hosts.")
	b.redirects("lure", http.StatusGone, "")
	b.inspect("blocklist")

	b.click("lure.example")
	b.lists("lure")
	b.sees("Blocked")
	b.await(`!$(".destination a")`)
	b.click("go.example/lure")
	b.sees("as lure.example is on the blocklist")
	b.inspect("link-blocked")

	var more []string
	for i := range 60 {
		more = append(more, fmt.Sprintf("host%d.example", i))
	}
	_, err := b.node.Client().Block(b.Context(), []byte(strings.Join(more, "\n")), "", false)
	b.ok(err)
	b.click("Show on the blocklist")
	b.sees("1 host found.")
	b.click("Unblock lure.example")
	b.click("Unblock")
	b.sees("No entries match")
	b.redirects("lure", http.StatusFound, lure)
	b.fill("Search the blocklist", "")
	b.click("Show more")
	b.await(`$$("tr.blocked").length === 61 && !named("Show more")`)

	b.click("Overrule a verdict")
	b.fill("Address", "https://example.com/ours")
	b.click("Send visitors there")
	b.click("Undo https://example.com/ours")
	b.click("Heed it")
	b.sees("0 overruled")
}

func (b tab) phoneSections() {
	b.visit("#/links")
	all := read[int](b, `$$("nav a").length`)
	b.await(`controls($("nav")).length === a`, all)
	b.show(phone, "light")
	defer b.show(desktop, "light")
	b.await(`controls($("nav")).length === 5`)
	b.click("More")
	b.await(`controls($("nav")).filter(inView).length === a + 1 && controls($("nav")).every((e) => e.scrollWidth <= e.clientWidth)`, all)
	b.snap("sections-phone")
	b.press(kb.Escape)
	b.await(`controls($("nav")).length === 5`)
	b.click("More")
	b.click("Changes")
	b.sees("Who changed")
	b.await(`controls($("nav")).length === 5 && named("More").matches(".current")`)
}

func TestConsoleShowsAndOverrulesAVerdict(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	const phish = "https://phish.example/login"
	google := testsafebrowsing.New(t, testsafebrowsing.Settings{Wait: time.Second, Cache: time.Second})
	b := openTab(t, testnode.Start(t, google.Listen()...))
	b.create(wire.NewLink{LongURL: phish, CustomAlias: new("phish")})
	google.List("phish.example/")
	testenv.Eventually(t, 2*patience, "the verdict", func() bool {
		status, _ := b.node.Visit("phish")
		return status == http.StatusGone
	})
	v := b.visitorAt("/phish")
	v.sees("may lead to a deceptive site", "Advisory provided by Google")
	v.snap("visitor-warning")

	b.signIn(testnode.AdminKey)
	b.sees("May be unsafe")
	b.visit("#/links?code=phish")
	b.sees("suspected of phishing", "Advisory provided by Google")
	b.inspect("link-flagged")
	b.click("Overrule")
	b.click("Send visitors there")
	b.sees("Active")
	b.redirects("phish", http.StatusFound, phish)
}
