package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/internal/lines"
)

// A Name is what one line of a list says of a link that exists.
type Name struct {
	Line int
	// Text is a code or a short URL. Domain is set only where the list has a column or a member for it.
	Text, Domain string
	// Header is set where Text is taken for the name of a column or for a title, although it could be a code.
	Header bool
	Err    error
}

var (
	errNotUTF8 = errors.New("not UTF-8 text; save the list as UTF-8")
	errSeveral = errors.New("has several columns or links; give one link a line, or a header that names a short_url or code column")
)

// ReadNames visits the links of a list, in bounded memory. It has one code or short URL a line, or is a
// table with a column of them, or has a link in JSON on each line.
func ReadNames(src io.Reader, visit func(Name) error) error {
	t := lines.NewReader(src, nil, maxRow)
	if bytes.IndexByte(t.Peek(), 0) >= 0 {
		return errors.New("the list is not text; save it as CSV or text in UTF-8")
	}
	checked := func(name Name) error {
		if text := name.Text + name.Domain; !utf8.ValidString(text) || lines.Damaged(text) {
			name.Err = errNotUTF8
		} else if lostCode.MatchString(name.Text) {
			name.Err = fmt.Errorf("a spreadsheet has made %q of the code", name.Text)
		}
		if name.Text == "" && name.Err == nil {
			return nil
		}
		name.Text = norm.NFC.String(name.Text)
		return visit(name)
	}
	if shape, found := findNames(t.Peek()); found {
		return shape.read(t, checked)
	}
	headerLine, ofURLs := findLoneHeader(t.Peek())
	return eachLine(t, func(number int, line string, err error) error {
		name := nameOnLine(line)
		// A word above a column of codes may be a code, as where two lists were joined.
		if number < headerLine && !strings.Contains(name.Text, "/") && (ofURLs || strings.ContainsAny(line, " =")) {
			name = Name{Text: line, Header: true}
		}
		name.Line, name.Err = number, cmp.Or(err, name.Err)
		return checked(name)
	})
}

// findLoneHeader returns the line of a single column's header, or 0 if none is near enough to the top to have a title above it.
func findLoneHeader(head []byte) (number int, ofURLs bool) {
	const mostAbove = 4
	for i, line := range firstLines(head) {
		if name := nameOnLine(lines.Trim(string(line))); name.Header && i <= mostAbove {
			return i + 1, strings.HasPrefix(fold(name.Text), "short") && fold(name.Text) != "shortcode"
		}
	}
	return 0, false
}

func isFence(line string) bool { return strings.HasPrefix(line, "```") }

func nameOnLine(line string) (name Name) {
	if strings.HasPrefix(line, "{") {
		var link struct{ Code, Domain string }
		if json.Unmarshal([]byte(line), &link) != nil || link.Code == "" {
			return Name{Err: errors.New("is not a link in JSON, with a code, on one line")}
		}
		return Name{Text: link.Code, Domain: link.Domain}
	}
	// A spreadsheet pads a column with the separators of its empty neighbours.
	line = strings.Trim(line, separators+" ")
	if cells, _, _ := splitRow([]byte(line), '\t'); len(cells) == 1 {
		line = cells[0]
	}
	if line = bareName(line); strings.HasPrefix(line, "#") || isFence(line) {
		return Name{}
	}
	// Only in a URL's query could a separator be part of the name.
	if path, _, _ := strings.Cut(line, "?"); strings.ContainsAny(path, separators) || isURL(line) && strings.ContainsAny(line, " \t") {
		return Name{Err: errSeveral}
	}
	return Name{Text: line, Header: slices.Contains(loneHeaders, fold(line))}
}

func bareName(cell string) string {
	cell = lines.Trim(cell)
	if inner, ok := strings.CutPrefix(cell, "<"); ok {
		return strings.TrimSuffix(inner, ">")
	}
	return cell
}

var (
	// nameHeaders are those of the column that names links, the surest first. A code says less than a
	// short URL, and in somebody's own table may be a product's.
	nameHeaders = []string{"shorturl", "shortlink", "code", "shortcode", "alias"}
	loneHeaders = append([]string{"url", "urls", "link", "links", "codes", "shorturls", "shortlinks"}, nameHeaders...)
)

// A nameTable has several columns, of which one names links.
type nameTable struct {
	table
	name, domain int
}

func findNames(head []byte) (_ nameTable, found bool) {
	offset := 0
	for _, line := range firstLines(head) {
		for _, separator := range []byte(separators) {
			cells, length, _ := splitRow(head[offset:], separator)
			column := func(header string) int {
				return slices.IndexFunc(cells, func(cell string) bool { return fold(cell) == header })
			}
			for _, header := range nameHeaders {
				if at := column(header); at >= 0 && !blank(slices.Delete(slices.Clone(cells), at, at+1)) {
					return nameTable{table{preamble: offset + length, separator: separator, header: cells}, at, column("domain")}, true
				}
			}
		}
		offset += len(line)
	}
	return nameTable{}, false
}

func (shape nameTable) read(t *lines.Reader, visit func(Name) error) error {
	t.Skip(t.Peek()[:shape.preamble])
	for window := t.Peek(); len(window) > 0; window = t.Peek() {
		name := Name{Line: t.Number()}
		cells, length, err := splitRow(window, shape.separator)
		if name.Err = err; err != nil {
			t.Next()
		} else {
			t.Skip(window[:length])
		}
		switch width := len(shape.header); {
		case err != nil || blank(cells) || shape.isHeader(cells) || len(cells) == 1 && isFence(cells[0]):
		case len(cells) <= max(shape.name, shape.domain) || len(cells) > width && !blank(cells[width:]):
			name.Err = fmt.Errorf("the row has %d cells for %d columns", len(cells), width)
		default:
			if name.Text = bareName(cells[shape.name]); shape.domain >= 0 && !isURL(name.Text) {
				name.Domain = lines.Trim(cells[shape.domain])
			}
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	return t.Err()
}
