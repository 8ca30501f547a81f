// Package urllist reads a list with one URL a line, as editors and spreadsheets save it.
package urllist

import (
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"hopring/internal/lines"
)

// maxLine is well past any destination, so that the server is the one to state its limit.
const maxLine = 32 << 10

var errTooLong = errors.New("far too long for a URL")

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
		return Line{Number: number, Err: errTooLong}
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return Line{Number: number, Err: errors.New("not UTF-8 text; save it as UTF-8")}
	case lines.Damaged(text):
		return Line{Number: number, Err: lines.ErrDamaged}
	}
	return Line{Number: number, URL: text}
}

// Read yields every line but blank ones and # comments, in bounded memory. An error ends it.
func Read(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := lines.NewReader(r, nil, maxLine)
		for line := range in.All() {
			next := NewLine(line.Number, unquote(line.Text))
			if line.TooLong {
				next.Err = errTooLong
			}
			if (next.Err != nil || next.URL != "" && next.URL[0] != '#') && !yield(next, nil) {
				return
			}
		}
		if in.Err() != nil {
			yield(Line{}, in.Err())
		}
	}
}

// unquote removes the quotes that a spreadsheet puts around a URL with a comma.
func unquote(line string) string {
	if len(line) >= 2 && line[0] == '"' && line[len(line)-1] == '"' {
		return strings.ReplaceAll(line[1:len(line)-1], `""`, `"`)
	}
	return line
}
