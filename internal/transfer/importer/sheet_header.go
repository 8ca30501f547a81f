package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"hopring/internal/lines"
)

// sepLine is how a file tells Excel its separator.
var sepLine = regexp.MustCompile(`(?i)^"?sep=([^"\r\n])"?[,;\t]*(\r\n|\r|\n)`)

// A reading is one of the top lines, cut at one of the separators.
type reading struct {
	offset         int
	separator      byte
	cells, spelled []string
}

func topReadings(head []byte) (all []reading) {
	candidates, offset := separators, 0
	if stated := sepLine.FindSubmatch(head); stated != nil && len(stated[1]) == 1 {
		candidates, offset = string(stated[1]), len(stated[0])
	}
	for _, line := range firstLines(head[offset:]) {
		for _, separator := range []byte(candidates) {
			if cells, spelled, _, err := spellRow(head[offset:], separator); err == nil && !blank(cells) {
				all = append(all, reading{offset, separator, cells, spelled})
			}
		}
		offset += len(line)
	}
	return all
}

// start makes a reading the table's first row.
func (s *Sheet) start(r reading, url int) {
	s.preamble, s.separator, s.width, s.url = r.offset, r.separator, len(r.cells), url
	if !slices.ContainsFunc(r.cells, isURL) {
		s.header = r.cells
	}
	s.quotesAll = !slices.ContainsFunc(r.spelled, func(cell string) bool { return cell != "" && !isQuoted(cell) })
}

// findByName takes as the header the widest line above the URLs that has the column, as a title may be its name too.
func (s *Sheet) findByName(head []byte, column string) error {
	names := fields[longURL]
	if column != "" {
		names = []string{column}
	}
	var best, widest reading
	var matches []int
	for _, r := range topReadings(head) {
		hasURL := slices.ContainsFunc(r.cells, isURL)
		if hasURL && matches != nil {
			break
		} else if hasURL {
			continue
		}
		if len(r.cells) > len(widest.cells) {
			widest = r
		}
		if found := matchHeader(r.cells, names); found != nil && filled(r.cells) > filled(best.cells) {
			best, matches = r, found
		}
	}
	switch {
	case matches == nil && column == "":
		return fmt.Errorf("none of the columns %.60q is known to have the URLs; name one with --column, or number it from 1", widest.cells)
	case matches == nil:
		return fmt.Errorf("--column: there is no %q among %.60q; a number from 1 will do too", column, widest.cells)
	case len(matches) > 1:
		return fmt.Errorf("both %.60q and %.60q may have the URLs; choose one by its number, as in --column %d",
			best.cells[matches[0]], best.cells[matches[1]], matches[0]+1)
	}
	s.start(best, matches[0])
	return nil
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if lines.Trim(cell) != "" {
			n++
		}
	}
	return n
}

// matchHeader returns the cells that have one of the names exactly, or else in any spelling.
func matchHeader(cells, names []string) (found []int) {
	for _, spelling := range []func(string) string{lines.Trim, fold} {
		for i, cell := range cells {
			if cell = spelling(cell); cell != "" && slices.ContainsFunc(names, func(name string) bool { return spelling(name) == cell }) {
				found = append(found, i)
			}
		}
		if found != nil && len(names) == 1 {
			break
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// findByNumber goes by the first line that has a URL in that column. The first one above it that is as
// wide and as full is the header, if there is one.
func (s *Sheet) findByNumber(head []byte, column string) error {
	number, _ := strconv.Atoi(column)
	all := topReadings(head)
	var first reading
	for _, r := range all {
		if first.cells != nil && r.offset > first.offset {
			break
		}
		if 1 <= number && number <= len(r.cells) && isURL(r.cells[number-1]) && len(r.cells) > len(first.cells) {
			first = r
		}
	}
	if first.cells == nil {
		return fmt.Errorf("--column: column %d has no URL in the first lines; columns count from 1", number)
	}
	for _, r := range all {
		if r.offset < first.offset && r.separator == first.separator && len(r.cells) >= len(first.cells) && filled(r.cells) >= filled(first.cells) {
			first = r
			break
		}
	}
	s.start(first, number-1)
	return nil
}
