package rollup

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCellsAreSortedByTheirWholeKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tally := newTally()
		links := rapid.StringMatching(`(go\.brand[01](\.example)?\x00)?(spring-sale-)?[ab茶]{1,3}`)
		for range rapid.IntRange(0, 600).Draw(t, "clicks") {
			tally.cell([]byte(links.Draw(t, "link")), hour(rapid.IntRange(0, 300).Draw(t, "hour")), 0)
		}
		tally.sortCells()
		var got, want [][]byte
		for i, cell := range tally.order {
			got, want = append(got, tally.key(cell.number)), append(want, tally.key(uint32(i+1)))
		}
		if slices.SortFunc(want, bytes.Compare); len(got) != len(tally.ends)-1 || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q", got)
		}
	})
}
