// Package urllist reads a list with one URL a line, as editors and spreadsheets save it.
package urllist

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is well past any destination, so that the server is the one to state its limit.
const maxLine = 32 << 10

// A Line holds a URL, or the reason why it cannot.
type Line struct {
	Number int
	URL    string
	Err    error
}

// NewLine refuses text that would not reach the server as it is.
func NewLine(number int, text string) Line {
	switch {
	case len(text) > maxLine:
		return Line{Number: number, Err: errors.New("far too long for a URL")}
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return Line{Number: number, Err: errors.New("not UTF-8 text; save it as UTF-8")}
	}
	return Line{Number: number, URL: text}
}

// Read yields every line but blank ones and # comments, in bounded memory. An error ends it.
func Read(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		for number := 1; ; number++ {
			raw, err := readLine(in)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Line{}, err)
				return
			}
			if len(raw) <= maxLine {
				raw = cell(raw)
			}
			if raw != "" && raw[0] != '#' && !yield(NewLine(number, raw), nil) || err != nil {
				return
			}
		}
	}
}

// readLine reads past the next LF, CRLF or CR, and keeps no more than shows that a line is too long.
func readLine(in *bufio.Reader) (string, error) {
	var line []byte
	for {
		c, err := in.ReadByte()
		if c == '\r' {
			if next, _ := in.Peek(1); string(next) == "\n" {
				continue
			}
		}
		if err != nil || c == '\n' || c == '\r' {
			return string(line), err
		}
		if len(line) <= maxLine {
			line = append(line, c)
		}
	}
}

// cell removes padding, the mark that joining files leaves, and the quotes that a spreadsheet puts
// around a URL with a comma.
func cell(line string) string {
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	if len(line) >= 2 && line[0] == '"' && line[len(line)-1] == '"' {
		return strings.ReplaceAll(line[1:len(line)-1], `""`, `"`)
	}
	return line
}
