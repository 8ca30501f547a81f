package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hopring/internal/lines"
)

const separators = ",;\t|"

var startsWithURL = regexp.MustCompile(`^["<]?[a-zA-Z][a-zA-Z0-9+.-]*://`)

// A table is the shape of a file that is not JSON.
type table struct {
	preamble  int // bytes up to the first row
	separator byte
	header    []string // nil if there is none
	columns   *columns
}

// readTable reads CSV, or a list of URLs.
func (p *pass) readTable(t *lines.Reader) error {
	head := t.Peek()
	shape, err := p.findTable(head)
	if err != nil {
		return err
	}
	t.Skip(head[:shape.preamble])
	if err := p.use(shape.columns); err != nil {
		return err
	}
	if len(shape.columns.names) > 1 {
		return p.readRows(t, shape)
	}
	// With one column, commas belong to the URL.
	return eachLine(t, func(number int, line string, err error) error {
		if cells, _, _ := splitRow([]byte(line), '\t'); len(cells) == 1 {
			line = cells[0]
		}
		if err == nil && (line == "" || shape.isHeader([]string{line})) {
			return nil
		}
		return p.emit(Position{Line: number}, shape.columns, []string{line}, err)
	})
}

func (p *pass) readRows(t *lines.Reader, shape table) error {
	width := len(shape.columns.names)
	for window := t.Peek(); len(window) > 0; window = t.Peek() {
		at := Position{Line: t.Number()}
		cells, length, err := splitRow(window, shape.separator)
		if err != nil {
			t.Next() // the row is refused in any case
		} else {
			row := window[:length]
			comment, ended := row[0] == '#' && !bytes.Contains(row, []byte("://")), bytes.ContainsAny(row[length-1:], "\r\n")
			t.Skip(row)
			switch {
			case blank(cells) || comment || shape.isHeader(cells):
				continue
			case len(cells) > width && !blank(cells[width:]):
				err = fmt.Errorf("the row has %d cells for %d columns; a cell with a %q in it needs quotes", len(cells), width, shape.separator)
			case len(cells) < width && !ended:
				err = errors.New("the file ends in the middle of this row")
			}
		}
		if err := p.emit(at, shape.columns, cells, err); err != nil {
			return err
		}
	}
	return t.Err()
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return lines.Trim(cell) != "" })
}

// isHeader recognises the header again, as in pages that were joined.
func (t table) isHeader(cells []string) bool {
	return t.header != nil && slices.EqualFunc(cells, t.header, func(a, b string) bool { return lines.Trim(a) == lines.Trim(b) })
}

// findTable takes as the header the first of the top lines that names the most fields.
func (p *pass) findTable(head []byte) (table, error) {
	list := table{columns: matchColumns([]string{"url"}, nil)}
	list.columns.layout = layout{name: "a list of URLs"}
	if p.opts.Format == "urls" {
		return list, nil
	}
	var best table
	offset, most := 0, 0
	for _, line := range firstLines(head) {
		for _, separator := range []byte(separators) {
			cells, length, err := splitRow(head[offset:], separator)
			if err != nil || slices.ContainsFunc(cells, isURL) {
				continue
			}
			if c := matchColumns(cells, p.mapped); c.known > most {
				best, most = table{offset + length, separator, cells, c}, c.known
			}
		}
		offset += len(line)
	}
	switch {
	case most > 0 && best.columns.has(longURL):
		return best, best.columns.check(p.mapped)
	case p.mapped.numbered():
		return p.numberedTable(head)
	case most > 1 || most > 0 && len(p.mapped) > 0:
		return best, best.columns.check(p.mapped)
	case len(p.mapped) == 0 && isList(head):
		return list, nil
	}
	return best, fmt.Errorf("found no header that names a destination column; the first line is %.120q. "+
		"Name the columns, as in --map long_url=Target --map code=Slug, or number them, as in --map long_url=2. "+
		"For one URL on each line, give --format urls; other formats are sql, redirects and nginx", lines.Trim(string(head[:lines.End(head)])))
}

func isURL(cell string) bool { return startsWithURL.MatchString(lines.Trim(cell)) }

// numberedTable starts at the first line that has a URL in the destination's column.
func (p *pass) numberedTable(head []byte) (table, error) {
	offset := 0
	for _, line := range firstLines(head) {
		var best table
		for _, separator := range []byte(separators) {
			cells, _, _ := splitRow(head[offset:], separator)
			c := matchColumns(make([]string, len(cells)), p.mapped)
			if isURL(c.cell(cells, longURL)) && (best.columns == nil || len(cells) > len(best.columns.names)) {
				best = table{separator: separator, columns: c}
			}
		}
		if best.columns != nil {
			if best.preamble = offset; offset > 0 {
				p.note("The lines above the first URL are taken for a header.")
			}
			return best, best.columns.check(p.mapped)
		}
		offset += len(line)
	}
	return table{}, errors.New("--map: the column given for long_url has no URL in the first lines; columns count from 1")
}

// isList tells a list of URLs from a table without a header, in which every line has a separator.
func isList(head []byte) bool {
	var urls []string
	separated := 0
	for _, line := range firstLines(head) {
		if line := lines.Trim(string(line)); isURL(line) {
			urls = append(urls, line)
		}
		if bytes.ContainsAny(line, separators) {
			separated++
		}
	}
	for _, separator := range separators {
		lacks := func(url string) bool { return !strings.ContainsRune(url, separator) }
		if separated > 1 && !slices.ContainsFunc(urls, lacks) {
			return false
		}
	}
	return len(urls) > 0
}
