package botlist

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestInAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		marks := rapid.SliceOfN(rapid.StringMatching(`[aAb ]{3,5}`), 1, 20).Draw(t, "marks")
		text := rapid.StringMatching(`[aAb #]{0,12}`).Draw(t, "text")
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		list := parse("#" + end + "# a" + end + strings.Join(marks, end) + end)
		want := slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
		if got := list.In([]byte(text)); got != want {
			t.Fatalf("got %v", got)
		}
	})
}

// An update that brought a list in another form would otherwise go unnoticed.
func TestTheListsAreWhole(t *testing.T) {
	if n := len(slices.Concat(Names().buckets[:]...)); n < 1400 {
		t.Errorf("only %d names", n)
	}
	marks := slices.Concat(Words().buckets[:]...)
	if all := strings.Join(marks, " "); len(marks) < 180 || all != strings.ToLower(all) {
		t.Errorf("want at least 180 words, in lower case: %s", all)
	}
}

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		parse(names)
		parse(words)
	}
}
