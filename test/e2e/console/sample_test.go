package console

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hopring/edge"
	"hopring/internal/clicks"
	"hopring/internal/clicks/rollup"
	"hopring/internal/testkit/testnode"
	"hopring/store"
	"hopring/store/embedded"
)

// sampleNode starts a node on a store with a month of invented links and clicks. It returns the
// clicks of each link.
func sampleNode(t *testing.T) (*testnode.Node, map[string]int) {
	node := testnode.New(t, "--base-url", "https://go.example", "--click-flush", "200ms", "--allow-scheme", "https,myapp")
	s, err := embedded.Open(node.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	totals := writeSample(t, s)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	node.Start()
	return node, totals
}

func writeSample(t *testing.T, s *embedded.Store) map[string]int {
	now, r := time.Now().UTC().Truncate(time.Millisecond), rand.New(rand.NewPCG(1, 1))
	rollups, totals := rollup.New(s, 0, time.Now, slog.New(slog.DiscardHandler)), map[string]int{}
	likely := func(names ...string) string {
		return names[min(len(names)-1, int(r.ExpFloat64()*float64(len(names))/3.5))]
	}
	family := func(all []clicks.Family, names ...string) uint8 {
		name := likely(names...)
		return uint8(slices.IndexFunc(all, func(f clicks.Family) bool { return f.Name == name }))
	}
	link := func(code, url, title string, tags ...string) store.Link {
		return store.Link{Key: store.Key{Code: code}, LongURL: url, Title: title, Tags: tags, Owner: "marketing", Alias: true, RedirectStatus: 302, Version: 1}
	}
	links := []store.Link{
		link("launch", "https://www.example.com/blog/introducing-version-2?utm_source=social", "Version 2 announcement", "launch", "blog"),
		link("docs/setup", "https://docs.example.org/getting-started/installation", "Setup guide", "docs"),
		link("pricing", "https://shop.example.net/plans-and-pricing", "", "sales"),
		link("webinar", "https://meet.example.com/register/scaling-redirects", "Scaling webinar", "events"),
		link("jobs", "https://careers.example.org/open-roles?team=infrastructure", "", "hiring", "blog", "social"),
		link("survey", "https://forms.example.net/customer-survey", "Customer survey"),
		link("spring-sale", "", "Spring sale", "sales"),
	}
	links[3].ExpiresAt, links[5].Disabled, links[6].ExpiresAt = now.Add(240*time.Hour), true, now.Add(-time.Hour)
	for i, l := range links {
		l.CreatedAt = now.Add(-time.Duration(30+3*i) * 24 * time.Hour)
		if err := s.Put(t.Context(), l); err != nil {
			t.Fatal(err)
		}
		// The oldest day stays empty, so that midnight changes no total.
		for day := range 28 {
			shape := 1.6 - float64(day)/24 + math.Sin(float64(day)*0.9)/5 + 2.2*math.Exp(-math.Pow(float64(day-9), 2)/3) + r.Float64()/4
			for range int(shape * 420 / math.Pow(float64(i+1), 1.4)) {
				click := clicks.Click{
					Time: now.Add(-time.Duration(day) * 24 * time.Hour), Key: []byte(l.Code),
					Country:  [2]byte([]byte(likely("US", "DE", "GB", "IN", "BR", "JP", "FR", "CA", "NL"))),
					Referrer: []byte(likely("", "news.example.com", "social.example", "mail.example.org", "search.example", "forum.example.net")),
					Agent: clicks.Agent{
						Browser: family(clicks.Browsers, "Chrome", "Safari", "Firefox", "Edge"), Bot: r.IntN(12) == 0,
						System: family(clicks.Systems, "iOS", "Windows", "Android", "macOS"), Device: family(clicks.Devices, "Mobile", "Desktop", "Tablet"),
					},
				}
				if rollups.Add(&click); !click.Bot {
					totals[l.Code]++
				}
			}
		}
	}
	// A node never records such a referrer, but the console must not rely on that.
	rollups.Add(&clicks.Click{Time: now, Key: []byte(hostileCode), Referrer: []byte(markup)})
	if err := rollups.Seal(func() {}).Deliver(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := edge.Reindex(t.Context(), s, nil); err != nil {
		t.Fatal(err)
	}
	return totals
}
