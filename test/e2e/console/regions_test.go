package console

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"hopring/internal/wire"
)

// adding puts members into the node's answer. A node that runs alone then tells of regions, which
// would otherwise take three datacenters.
func adding(members map[string]any) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer, document := httptest.NewRecorder(), map[string]any{}
		next.ServeHTTP(answer, r)
		if err := json.Unmarshal(answer.Body.Bytes(), &document); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		maps.Copy(document, members)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer.Code)
		_ = json.NewEncoder(w).Encode(document) // the page may have gone elsewhere
	}
}

func (b tab) regionsAre(rows ...string) {
	b.Helper()
	b.await(`$$(".regions tbody tr").map((row) => [...row.cells].map((e) => e.textContent).join("|")).join() === a.join()`, rows)
}

func TestRegions(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	b.run("the ring page", func(b tab) { b.regions(p) })
	b.run("clicks", func(b tab) { b.missingClicks(p) })
}

func (b tab) regions(p *proxy) {
	const markup = "<img src=x>"
	tell := func(regions ...wire.RingRegion) {
		p.spoil("GET ring", adding(map[string]any{"node": "eu-1", "region": "eu", "regions": regions}))
	}
	b.click("Ring")
	b.sees("Live")
	b.neverSees("egion")

	eu := wire.RingRegion{Name: "eu", State: wire.RegionUp, Nodes: 1, Active: 1, JournalLag: 0.12, Appender: "eu-1", URL: b.node.URL}
	us := wire.RingRegion{Name: "us", State: wire.RegionUp, Nodes: 3, Active: 2, RequestRate: 5858, JournalLag: 0.25, RoundTrip: 0.081, URL: b.node.URL}
	ap := wire.RingRegion{Name: "ap", State: wire.RegionUp, Nodes: 3, Active: 3, JournalLag: 0.4, RoundTrip: 0.2, URL: "javascript:alert(1)//http://"}
	tell(eu, us, ap)
	b.regionsAre("eu|Up|1 of 1|0|120 ms|–|eu-1|This region", "us|Up|2 of 3|5,858|250 ms|81 ms|–|Open console", "ap|Up|3 of 3|0|400 ms|200 ms|–|")
	b.sees("The ring of eu")
	b.await(`!$(".notice") && named("Open console of us").href === a`, b.node.URL+"/console/#/ring")
	b.inspect("ring-regions")

	b.await(`named("Open console of us").focus(), true`)
	us.JournalLag, us.DifferingSettings = 9, []string{"base-url", markup}
	tell(eu, us, wire.RingRegion{Name: "ap", State: wire.RegionUnreachable, Error: markup})
	b.sees("ap is down, or cut off from eu-1: "+markup, "The regions that are up carry on", "A node in us is not keeping up",
		"us differs from eu-1 in --base-url, --"+markup)
	b.regionsAre("eu|Up|1 of 1|0|120 ms|–|eu-1|This region", "us|Up|2 of 3|5,858|9 s|81 ms|–|Open console", "ap|Unreachable|–|–|–|–|–|")
	b.focusIs("Open console of us")

	eu.State, eu.JournalLag, eu.Appender = wire.RegionLagging, 40, ""
	us.Name, us.Appender, us.JournalLag, us.DifferingSettings = longName, longName, 0.25, nil
	tell(eu, us)
	b.sees("eu is not keeping up with the journal", "before an edit", "The regions that are up carry on")
	b.inspect("ring-region-lagging")

	tell(eu, wire.RingRegion{Name: "us", State: wire.RegionUnreachable, Error: "dial tcp 10.1.0.1:7947: i/o timeout"})
	b.sees("eu is not keeping up with the journal", "none of them appends")
	b.neverSees("carry on")
	b.inspect("ring-region-cut-off")

	p.spoil("GET ring", adding(map[string]any{"node": "us-1", "region": "us", "regions": []wire.RingRegion{eu, {Name: "us", State: wire.RegionUp}},
		"members": []wire.RingMember{{Name: "us-1", State: wire.StateActive, Weight: 1, Slots: 4096, Share: 1, Report: &wire.RingReport{CacheCapacity: 1}}}}))
	b.sees("The ring of us")
	b.neverSees("has joined")

	release := p.hold(b.T, "GET ring")
	b.await(`$$(".regions [data-heading=State]").map((e) => e.textContent).join() === "Unknown,Unknown"`)
	release()
	b.await(`$(".badge.live") && !$(".regions, .own-ring, .notice")`)
}

func (b tab) missingClicks(p *proxy) {
	const warning = "Clicks from the regions us, ap could not be read"
	missing := adding(map[string]any{"missing_regions": []string{"us", "ap"}})
	b.create(wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("promo")})

	// The clicks that are missing may be the only ones.
	mend := p.spoil("GET stats/top", missing)
	b.click("Top links")
	b.sees(warning, "No clicks in this period")
	b.inspect("top-region-missing")
	b.click("Links")
	b.await(`$(".clicks")?.textContent === "0+ clicks" && $(".clicks").title.includes("without those from us, ap")`)
	mend()

	mend = p.spoil("GET urls/promo/stats", missing)
	b.await(`$(".links a.short").click(), true`)
	b.sees(warning, "By people")
	b.inspect("link-region-missing")
	mend()
	b.await(`!$(".notice")`)
}
