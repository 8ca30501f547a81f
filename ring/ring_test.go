package ring

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"
)

// someMembers draws members whose weights add up to at most total.
func someMembers(t *rapid.T, total int) []Member {
	heaviest := rapid.SampledFrom([]int{1, 4}).Draw(t, "heaviest")
	var members []Member
	for left := rapid.IntRange(1, total).Draw(t, "total"); left > 0; {
		m := Member{
			Name:   fmt.Sprint(rapid.StringMatching(`[a-z0-9]{0,6}`).Draw(t, "name"), "-", len(members)),
			Weight: rapid.IntRange(1, min(heaviest, left)).Draw(t, "weight"),
		}
		members, left = append(members, m), left-m.Weight
	}
	return members
}

func mustNew(t rapid.TB, members []Member) *Ring {
	r, err := New(members)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestJoinOrderDoesNotMatter(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		members := someMembers(t, 6)
		a, b := mustNew(t, members), mustNew(t, rapid.Permutation(members).Draw(t, "order"))
		for slot := range Slots {
			if a.Owner(slot) != b.Owner(slot) {
				t.Fatalf("slot %d is on %s or %s", slot, a.Owner(slot), b.Owner(slot))
			}
		}
	})
}

// A resize adds one unit of weight, as a node or to a node, and ideally moves that unit's share.
// Read from the larger ring to the smaller, the same pair is a removal or a lowered weight.
func TestSharesAreEvenAndAResizeMovesLittle(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := someMembers(t, 29)
		after := slices.Clone(before)
		if i := rapid.IntRange(-len(before), len(before)-1).Draw(t, "raised"); i >= 0 {
			after[i].Weight++
		} else {
			after = append(after, Member{"new", 1})
		}
		a, b := mustNew(t, before), mustNew(t, after)

		moved, held := 0.0, map[string]float64{}
		for slot := range Slots {
			held[b.Owner(slot)]++
			if a.Owner(slot) != b.Owner(slot) {
				moved++
			}
		}
		total := 0
		for _, m := range after {
			total += m.Weight
		}
		ideal := float64(Slots) / float64(total)
		for _, m := range after {
			if ratio := held[m.Name] / (ideal * float64(m.Weight)); ratio > 1.12 {
				t.Fatalf("%s holds %.3f times its share", m.Name, ratio)
			}
		}
		if moved > 1.5*ideal {
			t.Fatalf("%.0f slots moved, %.2f times the ideal", moved, moved/ideal)
		}
	})
}

// If this fails, a ring that is being upgraded disagrees about every code.
func TestPlacementIsTheSameInEveryRelease(t *testing.T) {
	r := mustNew(t, []Member{{"node1", 1}, {"node11", 1}, {"big", 3}})
	digest := xxhash.New()
	for slot := range Slots {
		fmt.Fprintln(digest, r.Owner(slot))
	}
	if got, want := fmt.Sprintf("%016x %d", digest.Sum64(), Slot("docs/setup")), "b91916e5b86a1543 2679"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLookupAllocatesNothing(t *testing.T) {
	r := mustNew(t, []Member{{"a", 1}, {"b", 2}})
	var owner string
	if n := testing.AllocsPerRun(100, func() { owner = r.Owner(Slot("docs/setup")) }); n != 0 || owner == "" {
		t.Errorf("found %q with %v allocations", owner, n)
	}
}

func TestBadMembersAreRefused(t *testing.T) {
	for want, members := range map[string][]Member{
		"at least one":    nil,
		"a appears twice": {{"a", 1}, {"b", 1}, {"a", 2}},
		`name ""`:         {{"", 1}},
		`name "a#1"`:      {{"a#1", 1}},
		"a is 0":          {{"a", 0}},
		"a is 17":         {{"a", MaxWeight + 1}},
	} {
		if _, err := New(members); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%v) = %v, want an error with %q", members, err, want)
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for _, n := range []int{3, 30, 100} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var members []Member
			for i := range n {
				members = append(members, Member{fmt.Sprint("edge-", i), 1})
			}
			for b.Loop() {
				mustNew(b, members)
			}
		})
	}
}
