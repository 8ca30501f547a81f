package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
)

func TestARunReplacesOnlyItsOwnRowsInTheDocs(t *testing.T) {
	page := "Before\n" + tableHead + "| nginx | old | at most 1 | 9 | missed |\n| flood | kept | at most 1 | 0 | met |\n\nAfter\n"
	s := suite{row: "nginx"}
	s.addPair("new", atMost(1), pair{9, 10})
	s.row = "control"
	s.addPair("added", between(0.9, 1.1), pair{12, 10})

	got, all, err := mergeTable(page, s.figures)
	want := "Before\n" + tableHead + `| control | added | 0.9 to 1.1 | 1.20 (12.0 µs against 10.0) | missed |
| nginx | new | at most 1 | 0.90 (9.0 µs against 10.0) | met |
| flood | kept | at most 1 | 0 | met |

After
`
	if err != nil || got != want {
		t.Errorf("%v:\n%s", err, got)
	}
	if svg := drawPairs(all); strings.Count(svg, " µs</text>") != 2 || !strings.Contains(svg, ">9.0 µs<") {
		t.Errorf("the plot should have the two bars of the nginx row:\n%s", svg)
	}
}

func TestEveryRowOfTheDocsSurvivesARunOfOthers(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "performance.md"))
	if err != nil {
		t.Fatal(err)
	}
	var s suite
	measured := []string{"plain", "rules", "limit"}
	for _, s.row = range measured {
		s.addPair("new", atMost(1), pair{9, 10})
	}
	others := func(text string) string {
		return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
			cells := strings.Split(line, "|")
			return len(cells) == 7 && slices.Contains(measured, strings.TrimSpace(cells[1]))
		}), "\n")
	}
	got, all, err := mergeTable(string(page), s.figures)
	_, were, _ := mergeTable(string(page), nil)
	if err != nil || others(got) != others(string(page)) || strings.Count(got, "| new |") != len(measured) || drawPairs(all) != drawPairs(were) {
		t.Errorf("%v:\n%s", err, got)
	}
}
