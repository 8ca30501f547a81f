package ringplan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hopring/internal/wire"
	"hopring/ring"
)

// filled returns members whose caches hold 1,000 bytes, and have a link for each byte in use.
func filled(used int64, names ...string) (members []wire.RingMember) {
	for _, name := range names {
		members = append(members, wire.RingMember{
			Name: name, Weight: 1, Report: &wire.RingReport{CachedLinks: used, CacheBytes: used, CacheCapacity: 1000},
		})
	}
	return members
}

func TestAPlanMatchesTheRealPlacements(t *testing.T) {
	plan, err := Plan(filled(300, "a", "b", "c"), wire.RingChange{Add: []string{"d"}, Remove: []string{"a"}, Weights: map[string]int{"d": 2}})
	if err != nil {
		t.Fatal(err)
	}
	before, _ := ring.New([]ring.Member{{Name: "a", Weight: 1}, {Name: "b", Weight: 1}, {Name: "c", Weight: 1}})
	after, _ := ring.New([]ring.Member{{Name: "d", Weight: 2}, {Name: "b", Weight: 1}, {Name: "c", Weight: 1}})
	moved, had, has := 0, map[string]int{}, map[string]int{}
	for slot, i := range plan.Owners {
		had[before.Owner(slot)]++
		if has[after.Owner(slot)]++; before.Owner(slot) != after.Owner(slot) {
			moved++
		}
		if plan.Members[i].Name != after.Owner(slot) {
			t.Fatalf("slot %d goes to %s, not %s", slot, after.Owner(slot), plan.Members[i].Name)
		}
	}
	for _, m := range plan.Members {
		if m.Before.Slots != had[m.Name] || m.After.Slots != has[m.Name] || m.After.Share != float64(has[m.Name])/ring.Slots {
			t.Errorf("%+v, want %d slots and then %d", m, had[m.Name], has[m.Name])
		}
	}
	if plan.MovedSlots != moved || plan.IdealSlots != ring.Slots/2 || math.Abs(float64(*plan.MovedLinks)-900*float64(moved)/ring.Slots) > 45 {
		t.Errorf("%d slots and %d links move, ideally %v slots; want %d slots", plan.MovedSlots, *plan.MovedLinks, plan.IdealSlots, moved)
	}
}

func TestNoPlanMovesLessThanTheLeastPossible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z]{1,6}`), 3, 4, rapid.ID).Draw(t, "names")
		change := wire.RingChange{Add: names[:1], Remove: names[1:rapid.IntRange(1, 2).Draw(t, "removed")]}
		plan, err := Plan(filled(0, names[1:]...), change)
		if err != nil {
			t.Fatal(err)
		}
		added := plan.Members[slices.IndexFunc(plan.Members, func(m wire.PlanMember) bool { return m.Name == names[0] })]
		if plan.LeastSlots > plan.MovedSlots || plan.LeastSlots < added.After.Slots {
			t.Errorf("%d slots move, %d to the new node, and the least is %d", plan.MovedSlots, added.After.Slots, plan.LeastSlots)
		}
	})
}

func TestWhetherTheLinksFit(t *testing.T) {
	remove := wire.RingChange{Remove: []string{"c"}}
	for _, test := range []struct {
		used   int64
		change wire.RingChange
		want   bool
	}{
		{500, remove, true},
		{700, remove, false},
		{1000, wire.RingChange{}, true},
		{1000, wire.RingChange{Add: []string{"d"}}, true},
		{1000, wire.RingChange{Add: []string{"d"}, Weights: map[string]int{"d": 3}}, false},
	} {
		if plan, err := Plan(filled(test.used, "a", "b", "c"), test.change); err != nil || *plan.Fits != test.want {
			t.Errorf("%+v: got %+v, %v", test, plan.Members, err)
		}
	}
	if plan, err := Plan([]wire.RingMember{{Name: "a", Weight: 1}}, wire.RingChange{}); err != nil || plan.Fits != nil {
		t.Errorf("without reports, Fits is %v and the error %v", plan.Fits, err)
	}
}

func TestImpossibleChangesAreRefused(t *testing.T) {
	var crowd []string
	for i := range maxTotalWeight {
		crowd = append(crowd, fmt.Sprint("n", i))
	}
	for want, change := range map[string]wire.RingChange{
		"in the ring already":      {Add: []string{"a"}},
		"not in the ring":          {Remove: []string{"z"}},
		"would not be in the ring": {Remove: []string{"a"}, Weights: map[string]int{"a": 2}},
		"no member would be left":  {Remove: []string{"a", "b"}},
		"from 1 to 16":             {Weights: map[string]int{"a": -1}},
		"ASCII letters":            {Add: []string{"\x1b[2J"}},
		"add up to 514":            {Add: crowd},
	} {
		if _, err := Plan(filled(0, "a", "b"), change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
