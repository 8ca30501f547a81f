package console

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/hostname"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

// One code on two domains is two links.
func TestLinksOnSeveralDomains(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	b.run("a node that has not been upgraded", func(b tab) { b.withAnEarlierNode(p) })
	b.addDomains(wire.NewDomain{Name: brand}, wire.NewDomain{Name: books, DomainSettings: wire.DomainSettings{IgnoreCase: true}})
	b.run("shorten", tab.shorteningOnDomains)
	b.run("count and filter", tab.filteringByDomain)
	b.run("change", func(b tab) { b.changingOneOfThree(p) })
	b.run("other scripts", tab.spellingNames)
	b.run("a user", func(b tab) { b.usingSomeDomains(p) })
}

func destinationOf(domain, code string) string { return "https://example.com/" + domain + "/" + code }

func (b tab) createOn(domain, code, key string) {
	b.Helper()
	_, err := b.clientFor(key).Create(b.Context(), wire.NewLink{Domain: domain, CustomAlias: &code, LongURL: destinationOf(domain, code)})
	b.ok(err)
}

// listsLinks waits until the list holds exactly these short links.
func (b tab) listsLinks(links ...string) {
	b.Helper()
	b.await(`settled() && $$(".links .short").map((e) => e.textContent).join() === a.join()`, links)
}

func (b tab) offers(picker string, options ...string) {
	b.Helper()
	b.await(`settled() && [...named(a).options].map((e) => e.text).join() === b.join()`, picker, options)
}

// A node with one domain answers for links as an earlier release does, so the proxy need only hide the rest.
func (b tab) withAnEarlierNode(p *proxy) {
	forward := forwardTo(b.node)
	defer p.leadTo(forward)
	p.leadTo(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, wire.DomainsPath) {
			http.NotFound(w, r)
			return
		}
		sent, _ := io.ReadAll(r.Body) // the node refuses a part
		if r.Body = io.NopCloser(bytes.NewReader(sent)); r.URL.Query().Has("domain") || bytes.Contains(sent, []byte(`"domain"`)) {
			b.Errorf("%s %s %s names a domain", r.Method, r.URL, sent)
		}
		forward.ServeHTTP(w, r)
	}))
	b.do(chromedp.Reload())
	b.shorten("https://example.com/", "old")
	b.made()
	b.follow("old")
	b.await(`!controls().some((e) => e.name === "domain")`)
	b.awaitClicks("old", "", 1)
	b.manage("go.example/", "old")
	b.click("Top links")
	b.click("go.example/old")
	b.click("More actions")
	b.click("Delete")
	b.click("Delete link")
	b.sees("Link deleted", "No clicks in this period")
	b.click("Domains")
	b.sees("It runs an earlier release")
}

func (b tab) awaitClicks(code, domain string, want int64) {
	b.Helper()
	testenv.Eventually(b, patience, "the clicks to be flushed", func() bool {
		var stats wire.Stats
		err := b.node.Client().Do(b.Context(), http.MethodGet, wire.LinkPath(code)+"/stats?domain="+domain, nil, &stats)
		return err == nil && stats.Clicks == want
	})
}

func (b tab) shorteningOnDomains() {
	b.visit("#/links")
	b.offers("Domain", "go.example", brand, books+" ("+booksInASCII+")")
	b.shorten(destinationOf("default", "sale"), "sale")
	b.listsLinks("go.example/sale")

	b.fill("Destination URL", destinationOf(brand, "sale"))
	b.press(kb.Tab, kb.Tab, kb.ArrowDown, kb.Tab, "sale")
	b.await(`$(".prefixed").textContent === a`, brand+"/")
	b.press(kb.Enter)
	b.listsLinks(brand+"/sale", "go.example/sale")
	b.await(`$(".created .short").textContent === a + "/sale" && named("Domain").value === a`, brand)

	b.shorten("https://example.com/", "sale")
	b.refused("Alias", "is taken by a link to example.com/"+brand)
	b.click("Open that link")
	b.await(`$("h1")?.textContent === a && document.title.startsWith(a)`, brand+"/sale")
	b.click("Back to Links")
	b.await(`settled() && named("Domain")?.value === a`, brand)

	b.choose("Domain", booksInASCII)
	b.shorten(destinationOf(booksInASCII, "sale"), "SALE")
	b.listsLinks(books+"/sale", brand+"/sale", "go.example/sale")
	b.choose("Expires", "at")
	b.inspect("links-domains")
	b.show(phone, "light")
	b.await(`$$(".links .short").map((e) => e.innerText.replace(/\s/g, "")).join() === a.join()`, []string{books + "/sale", brand + "/sale", "/sale"})
	b.show(desktop, "light")

	for i, domain := range []string{"default", brand, booksInASCII} {
		for range i + 1 {
			b.answers(domain, "/sale", http.StatusFound, destinationOf(domain, "sale"))
		}
		b.awaitClicks("sale", domain, int64(i+1))
	}
}

func (b tab) filteringByDomain() {
	all := []string{books + "/sale", brand + "/sale", "go.example/sale"}
	b.visit("#/links")
	b.await(`$$(".clicks").map((e) => e.textContent).join() === "3 clicks,2 clicks,1 click"`)
	b.choose("Filter by domain", "default")
	b.listsLinks("go.example/sale")
	b.choose("Filter by domain", brand)
	b.listsLinks(brand + "/sale")
	b.do(chromedp.Reload())
	b.listsLinks(brand + "/sale")
	for _, c := range [][2]string{{"https://" + booksInASCII + "/sale", all[0]}, {"go.example/sa", all[2]}, {books + "/sale", all[0]}} {
		b.fill("Search links", c[0])
		b.listsLinks(c[1])
	}
	// An alias can look like a host.
	b.fill("Search links", "v1.x/sale")
	b.sees("No links match")
	b.click("Clear the filters")
	b.listsLinks(all...)
	b.visit("#/links?domain=nothing.example")
	b.sees("There is no domain nothing.example here")

	b.click("Top links")
	b.listsLinks(all...)
	b.inspect("top-domains")
	b.click(all[1])
	b.sees("By people 2")
	b.click("7 days")
	b.do(chromedp.Reload())
	b.sees("By people 2", "example.com/"+brand)
	b.click("Back to Top links")
	b.focusIs(all[1])
	b.click("90 days")
	b.choose("Filter by domain", brand)
	b.listsLinks(all[1])
	b.await(`location.hash === "#/top?period=90d&domain=" + a`, brand)
	b.click("7 days")
	b.do(chromedp.Reload())
	b.listsLinks(all[1])
}

func (b tab) changingOneOfThree(p *proxy) {
	b.visit("#/links")
	act := func(action string) {
		b.click("Actions for " + brand + "/sale")
		b.click(action)
	}
	act("QR code")
	b.await(`$("dialog img")?.naturalWidth === 1024 && named("SVG").download === a + "-sale.svg" && performance.getEntriesByType("resource")
		.filter((e) => e.name.includes("/sale/qr")).map((e) => new URL(e.name).searchParams.get("domain")).join() === [a, a].join()`, brand)
	b.press(kb.Escape)
	act("Edit")
	b.sees("Edit " + brand + "/sale")
	b.fill("Destination", "https://"+brand+"/sale")
	b.press(kb.Enter)
	b.refused("Destination", "leads back to this link")
	// Only two writes at the same moment get this answer, which is not that of an expired link.
	mend := p.spoil("PATCH urls", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"field": "long_url", "detail": "long_url: is in a loop with a link that was written at the same time"}`)
	})
	b.press(kb.Enter)
	b.refused("Destination", "This address is in a loop")
	mend()
	b.fill("Destination", "https://example.com/new")
	b.press(kb.Enter)
	b.sees("Link saved", "example.com/new", "example.com/default/sale")
	b.answers(brand, "/sale", http.StatusFound, "https://example.com/new")
	act("Disable")
	b.sees("Link disabled")
	b.await(`$$(".links li").map((e) => e.matches(".inactive")).join() === "false,true,false"`)
	b.answers(brand, "/sale", http.StatusGone, "")
	act("Delete")
	b.sees("Delete " + brand + "/sale?")
	b.click("Delete link")
	b.listsLinks(books+"/sale", "go.example/sale")
	b.answers("go.example", "/sale", http.StatusFound, destinationOf("default", "sale"))
}

// The console spells a link's domain for itself, and must agree with the node.
func (b tab) spellingNames() {
	for _, name := range []string{"例え.テスト", "пример-ссылки.рф", "مثال.إختبار", "go.straße-münchen.example", "उदाहरण.परीक्षा", "i❤😀.example", "a-b--c.example"} {
		ascii, err := hostname.Parse(name)
		b.ok(err)
		if got := read[string](b, `(await import("./punycode.js")).ownScript(a)`, ascii+":8080/xn--bcher-kva"); got != name+":8080/xn--bcher-kva" {
			b.Errorf("%s is spelled %s, want %s", ascii, got, name)
		}
	}
}

func (b tab) usingSomeDomains(p *proxy) {
	key := b.newKey(wire.NewKey{Name: "shop", Owner: "shop"})
	others := map[string]any{"owners": []string{"others"}}
	b.changeDomain("default", others)
	b.click("Sign out")
	b.signIn(key.Key)
	b.visit("#/links")
	b.offers("Domain", brand, books+" ("+booksInASCII+")")
	b.offers("Filter by domain", "All domains", brand, books+" ("+booksInASCII+")")
	b.await(`!named("Domains")`)
	b.shorten("https://example.com/", "one")
	b.listsLinks(brand + "/one")
	b.createOn(booksInASCII, "two", key.Key)

	b.changeDomain(booksInASCII, others)
	b.choose("Domain", booksInASCII)
	b.shorten("https://example.com/", "three")
	b.refused("Domain", "Your key may not use "+books)

	// With one domain left there is no choice, and a form that is sent at once still finds that domain.
	release := p.hold(b.T, "GET domains")
	b.do(chromedp.Reload())
	b.shorten("https://example.com/", "three")
	release()
	b.listsLinks(brand+"/three", books+"/two", brand+"/one")
	b.await(`!controls().some((e) => e.name === "domain") && $(".prefixed").textContent === a`, brand+"/")
	// A domain whose clicks are refused does not keep the others from being counted.
	b.createOn(brand, "four", key.Key)
	b.fill("Search links", "f")
	b.await(`$$(".clicks").map((e) => e.textContent).join() === "0 clicks"`)

	b.changeDomain(brand, others)
	b.visit("#/links")
	b.sees("Your key may not make links on any domain")
	b.shorten("https://example.com/", "five")
	b.sees("Your key may not use the default domain")
	b.visit("#/domains")
	b.sees("There is no such page")
}

func TestTenThousandDomains(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	name := func(i int) string { return fmt.Sprintf("s%04d.shop.example", i) }
	node := testnode.New(t, "--base-url", "https://go.example")
	s, err := embedded.Open(node.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	// Through the API, each would take a second.
	var writing sync.WaitGroup
	names := []string{"shop.example", "s." + longHost}
	for i := range 10_000 {
		names = append(names, name(i))
	}
	for _, name := range names {
		writing.Go(func() {
			if _, err := s.SwapDocument(t.Context(), store.Document{}, store.Document{Kind: "domain", Name: name, Version: 1, Data: []byte("{}")}); err != nil {
				t.Error(err)
			}
		})
	}
	writing.Wait()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	node.Start()
	b := openTab(t, node)
	b.signIn(testnode.AdminKey)

	b.fill("Destination URL", destinationOf(name(9876), "x"))
	b.press(kb.Tab, kb.Tab, kb.Enter)
	b.sees("Choose a domain", name(0), "Type more of the name")
	b.inspect("domain-finder")
	b.press("9876")
	b.enter()
	b.focusIs("Domain: " + name(9876))
	b.press(kb.Tab, "x", kb.Enter)
	b.listsLinks(name(9876) + "/x")
	b.createOn(name(5001), "x", testnode.AdminKey)

	b.click("Filter by domain: All domains")
	b.fill("Find a domain", "nothing")
	b.sees("No domain that you may use")
	b.fill("Find a domain", "s500")
	b.sees(name(5009))
	b.press(kb.ArrowDown, kb.ArrowDown, kb.Enter)
	b.listsLinks(name(5001) + "/x")
	b.focusIs("Filter by domain: " + name(5001))
	b.inspect("links-many-domains")
	// Every other name has this one in it, and comes before it.
	b.press(kb.Enter)
	b.fill("Find a domain", "shop.example")
	b.enter()
	b.focusIs("Filter by domain: shop.example")
	b.do(chromedp.Reload())
	b.fill("Search links", name(9876)+"/x")
	b.listsLinks(name(9876) + "/x")

	b.click("Domains")
	b.await(`$$("tbody tr").length === 50`)
	b.inspect("domains-many")
	b.click("Show more")
	b.focusIs(name(48))
	b.click(name(80))
	b.click("Back to Domains")
	b.focusIs(name(80))
	b.fill("Find a domain", "9999")
	b.listsDomains(name(9999))
	b.visit("#/domains?name=s." + longHost)
	b.inspect("domain-long")
	if most := read[int](b, `Math.max(...performance.getEntriesByType("resource").filter((e) => e.name.includes("/api/")).map((e) => e.decodedBodySize))`); most == 0 || most > 64<<10 {
		t.Errorf("the largest answer had %d bytes", most)
	}
}
