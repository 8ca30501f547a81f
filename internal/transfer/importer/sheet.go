package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hopring/internal/lines"
)

// The columns that a Sheet gains.
const (
	shortURLHeader = "short_url"
	errorHeader    = "error"
)

// A Sheet is somebody's own table, which is copied with a short URL or an error in each row. Every
// other cell keeps its bytes, so the copy has the table's dialect whatever that is.
type Sheet struct {
	table
	in *lines.Reader
	// out encodes as the file was encoded, and buffer lies below it.
	out     io.Writer
	buffer  *bufio.Writer
	decoded bool
	// width counts the file's columns. The others are places in the copy.
	width, url, shortURL, fault int
	quotesAll                   bool
}

// A SheetRow is a row or any other line of a Sheet.
type SheetRow struct {
	Line int
	// Raw is the row as the file has it.
	Raw string
	// URL is empty unless the row is to get a link. Err then says why it cannot, or Kept that it has one.
	URL  string
	Err  error
	Kept bool

	// cells are spelled as in the file, and nil for a line that is copied as it is.
	cells  []string
	end    string
	header bool
}

// OpenSheet finds the table in src, and writes its byte order mark to dst. Column is a header, a number
// from 1, or empty for a usual name such as url.
func (r *Reader) OpenSheet(src io.Reader, column string, dst io.Writer) (*Sheet, error) {
	raw := bufio.NewReader(src)
	start, _ := raw.Peek(3) // the reading that follows reports any error
	mark, enc := byteOrderMark(start, r.encoding)
	s := &Sheet{buffer: bufio.NewWriter(dst), decoded: enc != nil}
	var err error
	if s.in, err = newText(raw, r.encoding); err != nil {
		return nil, err
	}
	if err := s.findColumns(s.in.Peek(), column); err != nil {
		return nil, err
	}
	if s.out = s.buffer; enc != nil {
		s.out = transform.NewWriter(s.buffer, encoding.ReplaceUnsupported(enc.NewEncoder()))
	}
	_, err = s.buffer.WriteString(mark)
	return s, err
}

// byteOrderMark also returns the encoding that is then in force, or nil if bytes pass unchanged.
func byteOrderMark(start []byte, named encoding.Encoding) (string, encoding.Encoding) {
	for mark, enc := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": nil,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if bytes.HasPrefix(start, []byte(mark)) {
			return mark, enc
		}
	}
	if named == unicode.UTF8 {
		return "", nil
	}
	return "", named
}

// Next returns the next row, or io.EOF.
func (s *Sheet) Next() (SheetRow, error) {
	window := s.in.Peek()
	if err := s.in.Err(); err != nil {
		return SheetRow{}, err
	} else if len(window) == 0 {
		return SheetRow{}, io.EOF
	}
	row := SheetRow{Line: s.in.Number()}
	cells, length := []string(nil), lines.End(window)
	if s.preamble <= 0 {
		cells, length, row.Err = s.split(window, &row)
	}
	s.preamble -= length
	row.Raw = string(window[:length])
	s.in.Skip(window[:length])
	row.end = row.Raw[len(strings.TrimRight(row.Raw, "\r\n")):]
	switch {
	case length >= maxRow:
		return row, fmt.Errorf("line %d: %w", row.Line, errLongRow)
	case s.decoded && lines.Damaged(row.Raw): // the copy would not have those bytes
		return row, fmt.Errorf("line %d: %w", row.Line, lines.ErrDamaged)
	case row.Err != nil:
	case len(cells) <= 1 && (blank(cells) || strings.HasPrefix(row.Raw, "#") && !strings.Contains(row.Raw, "://")):
		row.cells = nil
	case s.isHeader(cells):
		row.header = true
	case !blank(cells):
		s.judge(&row, cells)
	}
	return row, nil
}

// split returns the values of the row at the start of window, and gives row their spellings.
func (s *Sheet) split(window []byte, row *SheetRow) (cells []string, length int, err error) {
	if cells, row.cells, length, err = spellRow(window, s.separator); errors.Is(err, errLongRow) {
		return nil, len(window), err
	} else if err == nil && (s.width > 1 || len(cells) == 1) {
		return cells, length, nil
	}
	length = lines.End(window)
	line := strings.TrimRight(string(window[:length]), "\r\n")
	// With one column, a comma belongs to the URL. A stray quote is quoted, or it would swallow the rows below.
	if cells, row.cells = strings.Split(line, string(s.separator)), nil; s.width == 1 && !blank(cells[1:]) {
		cells = []string{line}
	}
	for _, cell := range cells {
		row.cells = append(row.cells, s.spell(cell, false))
	}
	return cells, length, err
}

func (s *Sheet) judge(row *SheetRow, cells []string) {
	cell := func(i int) string {
		if i >= min(len(cells), s.width) {
			return ""
		}
		return lines.Trim(cells[i])
	}
	switch url := cell(s.url); {
	case len(cells) > s.width && !blank(cells[s.width:]):
		row.Err = fmt.Errorf("the row has %d cells for %d columns; a cell with a %q in it needs quotes", len(cells), s.width, s.separator)
	case cell(s.shortURL) != "":
		row.Kept = true
	case len(cells) < s.width && len(cells) <= s.url+1 && row.end == "":
		row.Err = errors.New("the file ends in the middle of this row")
	case url == "":
		row.Err = errNoDestination
	case !utf8.ValidString(url) || strings.ContainsRune(url, 0):
		row.Err = errEncoding
	case lines.Damaged(url):
		row.Err = lines.ErrDamaged
	default:
		row.URL = url
	}
}

// Write copies a row with its results, both of which are empty for one that asked for no link.
func (s *Sheet) Write(row SheetRow, shortURL, fault string) error {
	text := row.Raw
	if row.cells != nil && (!row.Kept || s.fault >= s.width) {
		// The new columns stay under their headers, however many cells the row has.
		cells := append(slices.Clone(row.cells), make([]string, max(s.width-len(row.cells), 0))...)
		quote := s.quotesAll && (row.header || isQuoted(cells[s.url]))
		cells = slices.Insert(cells, s.width, make([]string, max(s.shortURL+1, s.fault+1, s.width)-s.width)...)
		if row.header {
			shortURL, fault = shortURLHeader, errorHeader
		}
		if s.shortURL >= s.width || row.URL != "" {
			cells[s.shortURL] = s.spell(shortURL, quote)
		}
		if s.fault >= s.width || !row.header {
			cells[s.fault] = s.spell(fault, quote)
		}
		text = strings.Join(cells, string(s.separator)) + row.end
	}
	_, err := io.WriteString(s.out, text)
	return err
}

// Flush ends a run of Writes.
func (s *Sheet) Flush() error { return s.buffer.Flush() }

func (s *Sheet) spell(cell string, quote bool) string {
	if quote || strings.ContainsAny(cell, "\"\r\n"+string(s.separator)) {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

func isQuoted(cell string) bool { return strings.HasPrefix(strings.TrimLeft(cell, " "), `"`) }

// findColumns reuses the columns of an earlier copy, so that feeding that back fills its gaps.
func (s *Sheet) findColumns(head []byte, column string) error {
	if lines.Trim(string(head)) == "" {
		return errors.New("the file is empty")
	}
	find := s.findByName
	if _, err := strconv.Atoi(column); err == nil {
		find = s.findByNumber
	}
	if err := find(head, column); err != nil {
		return err
	}
	named := func(header string) int {
		return slices.IndexFunc(s.header, func(cell string) bool { return fold(cell) == fold(header) })
	}
	switch s.shortURL, s.fault = named(shortURLHeader), named(errorHeader); {
	case s.url == s.shortURL || s.url == s.fault:
		return fmt.Errorf("--column: %.60q is where the results go; rename that column", s.header[s.url])
	case s.shortURL < 0 && s.fault >= 0:
		return fmt.Errorf("the column %.60q would be overwritten, and is not from an earlier run, as there is no %s; rename it", s.header[s.fault], shortURLHeader)
	case s.shortURL < 0:
		s.shortURL, s.fault = s.width, s.width+1
	case s.fault < 0:
		s.fault = s.width
	}
	return nil
}
