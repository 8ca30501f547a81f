package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/testkit/storetest"
	"hopring/store"
)

type person struct {
	country, language, system, device string
	query                             map[string]string
	lat, lon                          float64
	placed                            bool
	lot                               uint64
}

func (p person) Country() []byte                    { return []byte(p.country) }
func (p person) Language() []byte                   { return []byte(p.language) }
func (p person) System() string                     { return p.system }
func (p person) Device() string                     { return p.device }
func (p person) Position() (float64, float64, bool) { return p.lat, p.lon, p.placed }
func (p person) Lot() uint64                        { return p.lot }
func (p person) HasParameter(name, value []byte) bool {
	got, ok := p.query[string(name)]
	return ok && got == string(value)
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func choose(link store.Link, p person, now time.Time) Choice {
	var plan Plan
	if !plan.Read(Append(nil, link)) {
		panic("a plan cannot be read back")
	}
	return plan.Choose(p, now)
}

// meets is the manual's table, written plainly.
func (p person) meets(c store.Conditions, now time.Time) bool {
	in := func(names []string, name string) bool {
		return names == nil || slices.Contains(names, name) || name == "" && slices.Contains(names, Unknown)
	}
	base, _, _ := strings.Cut(p.language, "-")
	for name, value := range c.Query {
		if !p.HasParameter([]byte(name), []byte(value)) {
			return false
		}
	}
	return in(c.Country, p.country) && in(c.System, p.system) && in(c.Device, p.device) && (in(c.Language, p.language) || in(c.Language, base)) &&
		!now.Before(c.From) && (c.Until.IsZero() || now.Before(c.Until))
}

func TestTheFirstRuleThatMatchesWins(t *testing.T) {
	countries, languages := []string{"DE", "US", Unknown}, []string{"de", "de-AT", "dei", "pt-BR", Unknown}
	systems, devices := []string{"Windows", "Windows Phone", Unknown}, []string{"Mobile", "TV", Unknown}
	query := rapid.MapOfN(rapid.SampledFrom([]string{"a", "ab"}), rapid.SampledFrom([]string{"", "b"}), 0, 2)
	moment := rapid.SampledFrom([]time.Time{{}, {}, {}, noon.Add(-time.Millisecond), noon, noon.Add(time.Millisecond)})
	rapid.Check(t, func(t *rapid.T) {
		some := func(names []string) []string {
			if rapid.Bool().Draw(t, "unset") {
				return nil
			}
			return rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "names")
		}
		one := func(names []string) string {
			return strings.TrimPrefix(rapid.SampledFrom(names).Draw(t, "name"), Unknown)
		}
		link := store.Link{LongURL: "default"}
		for i := range rapid.IntRange(0, 12).Draw(t, "rules") {
			link.Rules = append(link.Rules, store.Rule{LongURL: "default"[:i%8] + strings.Repeat("x", i%3), If: store.Conditions{
				Country: some(countries), Language: some(languages), System: some(systems), Device: some(devices),
				Query: query.Draw(t, "query"), From: moment.Draw(t, "from"), Until: moment.Draw(t, "until"),
			}})
		}
		for range 20 {
			p := person{country: one(countries), language: one(languages), system: one(systems), device: one(devices), query: query.Draw(t, "query")}
			want := Choice{[]byte("default"), ByLongURL, 0}
			if i := slices.IndexFunc(link.Rules, func(r store.Rule) bool { return p.meets(r.If, noon) }); i >= 0 {
				want = Choice{[]byte(link.Rules[i].LongURL), ByRules, i}
			}
			if got := choose(link, p, noon); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%+v got %v, want %v", p, got, want)
			}
		}
	})
}

func TestALanguageCoversItsVariants(t *testing.T) {
	for pair, want := range map[string]bool{
		"de DE-at": true, "pt-BR pt_br": true, "zh-TW zh-Hant-TW": true, "zh-Hant zh-Hant-HK": true,
		"pt-BR pt": false, "pt-BR pt-PT": false, "de dei": false, "en-US en-x-US": false, "de ": false, " de": false, " ": true,
	} {
		if wanted, spoken, _ := strings.Cut(pair, " "); covers([]byte(wanted), []byte(spoken)) != want {
			t.Errorf("%q covers %q: want %v", wanted, spoken, want)
		}
	}
}

func TestASplitSharesByWeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var link store.Link
		total := 0
		for i, weight := range rapid.SliceOfN(rapid.IntRange(1, 50), 1, 20).Draw(t, "weights") {
			link.Split, total = append(link.Split, store.Share{LongURL: fmt.Sprint(i), Weight: weight}), total+weight
		}
		got, step := map[string]int{}, math.MaxUint64/uint64(total)
		for i := range uint64(total) {
			c := choose(link, person{lot: i*step + step/2}, noon)
			if got[string(c.URL)]++; string(c.URL) != fmt.Sprint(c.Index) {
				t.Fatalf("%s has the index %d", c.URL, c.Index)
			}
		}
		for _, share := range link.Split {
			if got[share.LongURL] != share.Weight {
				t.Fatalf("evenly spread lots gave %v for %v", got, link.Split)
			}
		}
		if first, last := choose(link, person{}, noon), choose(link, person{lot: math.MaxUint64}, noon); first.Index != 0 || last.Index != len(link.Split)-1 {
			t.Fatalf("the extreme lots got %v and %v", first, last)
		}
	})
}

func metres(lat1, lon1, lat2, lon2 float64) float64 {
	const rad = math.Pi / 180
	h := math.Pow(math.Sin((lat2-lat1)*rad/2), 2) + math.Cos(lat1*rad)*math.Cos(lat2*rad)*math.Pow(math.Sin((lon2-lon1)*rad/2), 2)
	return 2 * 6_371_000 * math.Asin(math.Sqrt(min(h, 1)))
}

func TestNearestAgreesWithTheHaversine(t *testing.T) {
	// The whole globe, both sides of the date line, each pole, and one street.
	areas := [][4]float64{{-90, 90, -180, 180}, {-20, -15, 175, 185}, {88, 90, -180, 180}, {-90, -89.9, -180, 180}, {52.52, 52.521, 13.4, 13.401}}
	rapid.Check(t, func(t *rapid.T) {
		area := rapid.SampledFrom(areas).Draw(t, "area")
		spot := func() (lat, lon float64) {
			return rapid.Float64Range(area[0], area[1]).Draw(t, "lat"), math.Remainder(rapid.Float64Range(area[2], area[3]).Draw(t, "lon"), 360)
		}
		p, link, least := person{placed: true}, store.Link{LongURL: "nowhere"}, math.Inf(1)
		p.lat, p.lon = spot()
		for range rapid.IntRange(1, 100).Draw(t, "places") {
			lat, lon := spot()
			link.Nearest, least = append(link.Nearest, store.Place{LongURL: "somewhere", Lat: lat, Lon: lon}), min(least, metres(p.lat, p.lon, lat, lon))
		}
		// The straight line hardly changes near the antipode, so only there may it err by more than a stride.
		slack := 2.0
		if least > 15_000_000 {
			slack = 10_000
		}
		if chosen := link.Nearest[choose(link, p, noon).Index]; metres(p.lat, p.lon, chosen.Lat, chosen.Lon) > least+slack {
			t.Fatalf("%v is %.0f m away, and the nearest %.0f m", chosen, metres(p.lat, p.lon, chosen.Lat, chosen.Lon), least)
		}
		if got := choose(link, person{}, noon); string(got.URL) != "nowhere" {
			t.Fatalf("an unknown position got %s", got.URL)
		}
	})
}

// A plan comes from a peer or from a file, and no bytes may crash a node.
func FuzzPlan(f *testing.F) {
	full := storetest.FullLink(f)
	f.Add(Append(nil, full))
	full.Nearest = nil
	f.Add(Append(nil, full))
	f.Fuzz(func(t *testing.T, data []byte) {
		var p Plan
		if !p.Read(data) {
			return
		}
		if c := p.Choose(person{placed: true, lot: 1 << 63, language: "pt-BR"}, noon); len(c.URL) > len(data) {
			t.Errorf("%q is longer than the plan", c.URL)
		}
	})
}

func TestACutPlanIsRefused(t *testing.T) {
	whole := Append(nil, storetest.FullLink(t))
	for n := range whole {
		if new(Plan).Read(whole[:n]) {
			t.Errorf("the first %d of %d bytes pass for a plan", n, len(whole))
		}
	}
}
