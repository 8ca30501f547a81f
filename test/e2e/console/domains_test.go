package console

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const (
	brand = "go.brand.example"
	// books is the top of a zone.
	books, booksInASCII = "bücher.example", "xn--bcher-kva.example"
)

// The steps follow one installation from its first added domain on.
func TestDomainsPage(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	b.run("one domain", func(b tab) { b.withOneDomain(p) })
	b.run("the first", func(b tab) { b.addingTheFirstDomain(p) })
	b.run("another script", tab.addingInAnotherScript)
	b.run("edit", tab.editingADomain)
	b.run("files", tab.managingFiles)
	b.run("certificates", func(b tab) { b.watchingCertificates(p) })
	b.run("remove", tab.removingADomain)
}

// addDomains adds them side by side, as each takes a second.
func (b tab) addDomains(domains ...wire.NewDomain) {
	b.Helper()
	var adding sync.WaitGroup
	for _, domain := range domains {
		adding.Go(func() {
			if err := b.node.Client().Do(b.Context(), http.MethodPost, wire.DomainsPath, domain, nil); err != nil {
				b.Error(err)
			}
		})
	}
	adding.Wait()
}

func (b tab) domain(name string) (domain wire.Domain) {
	b.Helper()
	b.ok(b.node.Client().Do(b.Context(), http.MethodGet, wire.DomainPath(name), nil, &domain))
	return domain
}

func (b tab) changeDomain(name string, patch map[string]any) {
	b.Helper()
	b.ok(b.node.Client().Do(b.Context(), http.MethodPatch, wire.DomainPath(name), patch, nil))
}

// answers visits the node as a person does under a host's name. It wants a redirect's Location, or else the body.
func (b tab) answers(host, path string, status int, want string) {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, b.node.URL+path, nil)
	b.ok(err)
	request.Host = host
	request.Header.Set("User-Agent", firefox)
	response, err := http.DefaultTransport.RoundTrip(request)
	b.ok(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	b.ok(err)
	got := response.Header.Get("Location")
	if got == "" {
		got = string(body)
	}
	if response.StatusCode != status || want != "" && got != want {
		b.Errorf("%s%s answers %d %.100q, want %d %q", host, path, response.StatusCode, got, status, want)
	}
}

// listsDomains waits until the list holds exactly these.
func (b tab) listsDomains(names ...string) {
	b.Helper()
	b.await(`settled() && $$(".domains .name").map((e) => e.textContent).join() === a.join()`, names)
}

// rewrite changes the node's JSON answer on its way to the browser.
func rewrite[T any](t testing.TB, change func(*T)) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		var document T
		if err := json.Unmarshal(answer.Body.Bytes(), &document); err != nil || answer.Code != http.StatusOK {
			if r.Context().Err() == nil {
				t.Errorf("%s answers %d %s", r.URL, answer.Code, answer.Body)
			}
			return
		}
		change(&document)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(document) // the browser may have left
	}
}

func (b tab) withOneDomain(p *proxy) {
	for _, page := range []string{"#/links", "#/top"} {
		b.visit(page)
		b.await(`!controls().some((e) => e.name === "domain")`)
	}
	b.click("Domains")
	b.listsDomains("go.example")
	b.neverSees("Certificate")
	b.inspect("domains-one")
	b.click("go.example")
	b.sees("Default", "Pages and files")
	b.await(`!named("Remove") && !$(".record")`)

	// Only ignoring case locks the store.
	b.click("Edit")
	b.fill("Root URL", "https://example.com/home")
	b.click("Ignore the case of aliases")
	b.sees("Ignoring case locks earlier releases of hopring out of the store for good")
	b.click("Save")
	b.refused("Lock earlier releases out", "Tick this box")
	b.inspect("domain-lock-case")
	b.click("Ignore the case of aliases")
	b.neverSees("locks earlier")
	b.click("Save")
	b.sees("Domain saved", "Root https://example.com/home", "Case of aliases Must match")
	b.focusIs("Edit")
	b.answers("go.example", "/", http.StatusFound, "https://example.com/home")

	b.click("Back to Domains")
	mend := p.spoil("GET ring", loseAnswer)
	b.click("Add a domain")
	b.sees("Unless it has been done before, adding a domain locks earlier releases")
	b.click("Cancel")
	mend()
	defer p.spoil("GET ring", rewrite(b, func(ring *wire.Ring) {
		for i := range ring.Features {
			ring.Features[i].HeldBackBy = []string{"edge-2"}
		}
	}))()
	b.click("Add a domain")
	b.sees("held back by edge-2")
	b.click("Cancel")
}

func (b tab) addingTheFirstDomain(p *proxy) {
	b.visit("#/domains")
	// Quick fingers must not get ahead of the warning.
	release := p.hold(b.T, "GET ring")
	b.click("Add a domain")
	b.focusIs("Name")
	b.press(brand, kb.Enter)
	release()
	b.refused("Lock earlier releases out", "Tick this box")
	b.sees("Adding a domain locks earlier releases of hopring out of the store for good")
	b.inspect("domain-add-first")
	if err := b.node.Client().Do(b.Context(), http.MethodGet, wire.DomainPath(brand), nil, nil); wire.StatusOf(err) != http.StatusNotFound {
		b.Errorf("before the box is ticked, reading the domain gives %v", err)
	}
	b.press(" ")

	for name, words := range map[string]string{
		"": "Enter a name", "*.brand.example": "“*.brand.example” is a wildcard", "192.0.2.1": "is an IP address",
		"go.example": "“go.example” is the default domain", "<b>x": "“<b>x” is not a host name",
	} {
		b.fill("Name", name)
		b.press(kb.Enter)
		b.refused("Name", words)
	}
	b.fill("Name", "https://"+brand+"/")
	b.press(kb.Enter)
	b.refused("Name", "is a URL")
	b.click("Use " + brand)
	b.sees("Type CNAME", "Name "+brand, "Value go.example")
	b.neverSees("ANAME")
	b.neverSees("Certificate")
	b.allowPasting()
	b.click("Copy the record’s value")
	b.await(`await navigator.clipboard.readText() === "go.example"`)
}

func (b tab) addingInAnotherScript() {
	b.visit("#/domains")
	b.click("Add a domain")
	b.fill("Name", brand)
	b.press(kb.Enter)
	b.refused("Name", "is a domain already")
	b.neverSees("earlier releases")
	b.fill("Name", "Bücher.example")
	b.click("More options")
	b.fill("Gone URL", "example.com/gone")
	b.click("More options")
	b.click("Add domain")
	b.refused("Gone URL", "must start with https://")
	b.inspect("domain-add")
	b.click("Use https://example.com/gone")
	b.sees(books+" "+booksInASCII, "Type ALIAS", "ANAME or CNAME flattening", "the same A and AAAA records as go.example", "Gone https://example.com/gone")
	b.await(`document.title === a`, books+" · hopring")

	b.click("Back to Domains")
	b.listsDomains("go.example", brand, books)
	b.sees(booksInASCII, "CNAME go.example", "ALIAS go.example")
	b.press("/")
	b.focusIs("Find a domain")
	b.fill("Find a domain", "bü")
	b.listsDomains(books)
	b.do(chromedp.Reload())
	b.listsDomains(books)
	b.fill("Find a domain", "nothing")
	b.sees("No domains match")
	b.visit("#/domains?name=nothing.example")
	b.sees("There is no such domain")
}

func (b tab) editingADomain() {
	key := b.newKey(wire.NewKey{Name: "newsletter"})
	b.visit("#/domains?name=" + brand)
	b.click("Edit")
	b.changeDomain(brand, map[string]any{"gone_url": "https://example.com/theirs"})
	b.fill("Not-found URL", "https://"+books+"/lost")
	b.press(kb.Enter)
	b.refused("Not-found URL", "an address of this shortener itself")
	b.fill("Not-found URL", "https://example.com/lost")
	b.click("Ignore the case of aliases")
	for _, owner := range []string{"newsletter", "slip", markup} {
		b.fill("Who may use it", owner)
		b.enter()
	}
	b.sees("slip has no key", markup)
	b.inspect("domain-edit")
	b.click("Take slip off the list")
	b.focusIs("Who may use it")
	b.press("a, b")
	b.click("Save")
	b.sees("Domain saved", "Case of aliases Ignored", markup+", a, b, newsletter")
	b.await(`!$("main img, main script")`)
	if got := b.domain(brand); !slices.Equal(got.Owners, []string{markup, "a, b", key.Owner}) || !got.IgnoreCase || got.GoneURL != "https://example.com/theirs" {
		b.Errorf("the domain is %+v", got)
	}
	b.answers(brand, "/missing", http.StatusFound, "https://example.com/lost")

	b.click("Edit")
	b.fill("Gone URL", "")
	b.press(kb.Enter)
	b.sees("Gone The built-in page")
}

func (b tab) watchingCertificates(p *proxy) {
	b.inZone("UTC")
	past, soon, later := time.Date(2020, 1, 2, 3, 4, 0, 0, time.UTC), time.Date(2090, 2, 3, 4, 5, 0, 0, time.UTC), time.Date(2090, 3, 4, 5, 6, 0, 0, time.UTC)
	pending := wire.Certificate{State: wire.CertificatePending}
	valid := wire.Certificate{State: wire.CertificateValid, Issuer: "Pebble", ExpiresAt: later, NextOrderAt: soon}
	failing := wire.Certificate{State: wire.CertificateFailing, ExpiresAt: later, NextOrderAt: soon, Error: "no A record for " + markup}

	// The list and a domain's page wait for their next reading side by side.
	var mend func()
	give := func(certificate wire.Certificate) {
		list, one := rewrite(b, func(list *wire.DomainList) {
			for i, domain := range list.Domains {
				list.Domains[i].Certificate = map[string]*wire.Certificate{"default": &valid, brand: &certificate, booksInASCII: &failing}[domain.Name]
			}
		}), rewrite(b, func(domain *wire.Domain) { domain.Certificate = &certificate })
		mend = p.spoil("GET domains", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Path == wire.DomainsPath {
				list(w, r, next)
			} else {
				one(w, r, next)
			}
		})
	}
	give(pending)
	defer func() { mend() }()
	list := b.newTab(p.URL + "/console/#/domains")
	list.sees(brand+" Pending", "Valid Until Mar", "Failing "+failing.Error)
	list.inspect("domains")
	list.await(`named(a).focus(), true`, brand)
	b.visit("#/domains?name=" + brand)
	b.sees("State Pending")
	give(valid)
	b.sees("State Valid", "Issuer Pebble", "Expires Mar 4, 2090, 5:06 AM", "Renewal Feb 3, 2090, 4:05 AM")
	list.sees(brand + " Valid")
	list.focusIs(brand)

	for words, certificate := range map[string]wire.Certificate{
		"Next order Feb 3, 2090, 4:05 AM The last order failed. The earlier certificate is served": failing,
		"State Failing The last order failed. HTTPS does not work":                                 {State: wire.CertificateFailing, Error: "refused"},
		"State Expired Expired on Jan 2, 2020, 3:04 AM":                                            {State: wire.CertificateExpired, ExpiresAt: past},
	} {
		give(certificate)
		b.visit("#/domains?name=" + booksInASCII)
		b.sees(words, certificate.Error)
		b.await(`!$("main img, main script")`)
		if certificate == failing {
			b.inspect("domain")
		}
	}
}

func (b tab) removingADomain() {
	b.createOn(brand, "kept", testnode.AdminKey)
	owners := b.domain(brand).Owners
	b.visit("#/domains")
	b.click(brand)
	b.click("Remove")
	b.focusIs("Cancel")
	b.sees("Remove "+brand+"?", "410 Gone", "Its links are kept", "adding the domain again brings them back")
	b.click("Remove domain")
	b.sees("Domain removed", "This domain was removed")
	b.await(`!named("Edit") && !named("Upload robots.txt") && !$(".record")`)
	b.inspect("domain-removed")
	b.answers(brand, "/kept", http.StatusGone, "")

	b.click("Back to Domains")
	b.listsDomains("go.example", books)
	b.click("Show removed domains")
	b.listsDomains("go.example", brand, books)
	b.sees(brand + " Removed")
	b.click(brand)
	b.click("Its links")
	b.listsLinks(brand + "/kept")
	b.await(`$(".links .badge").textContent === "Domain removed"`)
	b.await(`named("Filter by domain").value === a`, brand)
	b.await(`history.back(), true`)
	b.click("Add again")
	b.click("Add domain")
	b.sees("DNS record")
	b.answers(brand, "/kept", http.StatusFound, destinationOf(brand, "kept"))
	if got := b.domain(brand).Owners; !slices.Equal(got, owners) {
		b.Errorf("the owners were %q, and are %q", owners, got)
	}
}
