package rollup

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/clicks"
)

// Daily totals cannot answer for a day that is not one in UTC.
func TestAnyRangeOfHours(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	for range 200 {
		must(t, w.seal(r, 4).Deliver(t.Context()))
		must(t, r.maintain(t.Context()))
		w.time = w.time.Add(time.Hour)
	}
	rapid.Check(t, func(t *rapid.T) {
		from := midnight.Add(time.Duration(rapid.IntRange(-2, 210).Draw(t, "from")) * time.Hour)
		w.model.Check(t, r, from, from.Add(time.Duration(rapid.IntRange(1, 220).Draw(t, "hours"))*time.Hour))
	})
}

func TestATotalOfFewOrManyAmongManyChunks(t *testing.T) {
	w := newWorld()
	r := w.node(0)
	const links = 40_000
	code := func(i int) string { return fmt.Sprintf("link-%x", i*7919) }
	for i := range links {
		for h := range 1 + i%2 {
			r.Add(&clicks.Click{Time: midnight.Add(time.Duration(h) * time.Hour), Key: []byte(code(i)), Referrer: fmt.Appendf(nil, "%d.example", i%3000)})
		}
	}
	must(t, r.Seal(clicks.Yield).Deliver(t.Context()))
	for _, every := range []int{3, 21, 9001} {
		var keys []string
		var people int64
		referrers := map[string]int64{}
		for i := 0; i < links; i += every {
			keys, people = append(keys, code(i), code(i)+"-absent"), people+int64(1+i%2)
			referrers[fmt.Sprintf("%d.example", i%3000)] += int64(1 + i%2)
		}
		total, err := r.Total(t.Context(), clicks.KeysOf(keys...), midnight, midnight.Add(day))
		must(t, err)
		if total.People != people || !maps.Equal(total.By[clicks.Referrer], referrers) {
			t.Errorf("%d keys have %d clicks from %d referrers, want %d from %d", len(keys), total.People, len(total.By[clicks.Referrer]), people, len(referrers))
		}
	}
}

func TestALinkSetHasItsLinksAndNoOthers(t *testing.T) {
	key := rapid.StringMatching(`([xy]{1,2}\x00)?[ab]{1,7}`)
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(key, rapid.IntRange(0, 3*fewCells).Draw(t, "least"), -1).Draw(t, "keys")
		set := newLinkSet(clicks.KeysOf(keys...))
		for _, asked := range append(rapid.SliceOf(key).Draw(t, "others"), keys...) {
			if _, has := set.from(appendKey(nil, asked, 7)); has != slices.Contains(keys, asked) {
				t.Fatalf("it is wrong about %q", asked)
			}
		}
	})
}
