// Package lines reads text as people save it: with any line ending, with or without a byte order
// mark, and in bounded memory.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Window is how far ahead Peek sees, in bytes.
const Window = 128 << 10

// A Line is one line, without its end and the space around it.
type Line struct {
	Number int
	// Text is empty in a line that is TooLong.
	Text    string
	TooLong bool
}

// A Reader gives a text in UTF-8, by lines or through a window that starts at a line.
type Reader struct {
	in     *bufio.Reader
	limit  int
	number int
	err    error
}

// NewReader reads lines of up to limit bytes. A byte order mark overrules enc. With neither, bytes
// pass unchanged, so that the caller can refuse those which are not UTF-8.
func NewReader(src io.Reader, enc encoding.Encoding, limit int) *Reader {
	if enc == nil || enc == unicode.UTF8 {
		enc = encoding.Nop
	}
	decoded := transform.NewReader(src, unicode.BOMOverride(enc.NewDecoder()))
	return &Reader{in: bufio.NewReaderSize(decoded, 4*Window), limit: limit, number: 1}
}

// Number is that of the next line, from 1.
func (r *Reader) Number() int { return r.number }

// Err is the error that ended the reading, unless that was the end of the text.
func (r *Reader) Err() error { return r.err }

// Read gives the rest of the text to a parser that does not go by lines.
func (r *Reader) Read(p []byte) (int, error) { return r.in.Read(p) }

func (r *Reader) peek(n int) []byte {
	if r.err != nil {
		return nil
	}
	data, err := r.in.Peek(n)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
		return nil
	}
	return data
}

// Peek returns the next Window bytes, or fewer at the end. They are valid until the next read.
func (r *Reader) Peek() []byte { return r.peek(Window) }

// Skip moves past whole lines from the start of what Peek returned.
func (r *Reader) Skip(start []byte) {
	r.number += bytes.Count(start, []byte("\n")) + bytes.Count(start, []byte("\r")) - bytes.Count(start, []byte("\r\n"))
	_, _ = r.in.Discard(len(start)) // they are buffered
}

// Next returns a line, even a blank one, as soon as it has arrived. It reports false at the end.
func (r *Reader) Next() (Line, bool) {
	var text []byte
	for ended := false; !ended && len(r.peek(1)) > 0; {
		part := r.peek(r.in.Buffered())
		part = part[:End(part)]
		last := part[len(part)-1]
		if len(text) <= r.limit {
			text = append(text, part...)
		}
		_, _ = r.in.Discard(len(part))
		// The two halves of a CRLF may arrive apart.
		if ended = last == '\n' || last == '\r'; last == '\r' && string(r.peek(1)) == "\n" {
			_, _ = r.in.Discard(1)
		}
	}
	if text == nil || r.err != nil {
		return Line{}, false
	}
	line := Line{Number: r.number, TooLong: len(bytes.TrimRight(text, "\r\n")) > r.limit}
	if r.number++; !line.TooLong {
		line.Text = Trim(string(text))
	}
	return line, true
}

// All yields the lines that are neither blank nor a # comment. Check Err afterwards.
func (r *Reader) All() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for line, ok := r.Next(); ok; line, ok = r.Next() {
			if (line.TooLong || line.Text != "" && line.Text[0] != '#') && !yield(line) {
				return
			}
		}
	}
}

// End returns the length of the first line with its LF, CRLF or CR.
func End(data []byte) int {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0:
		return len(data)
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2
	}
	return i + 1
}

// ErrDamaged refuses text that is Damaged.
var ErrDamaged = errors.New("the text is damaged: it has U+FFFD, or bytes that are no character in the file's encoding")

// Damaged reports whether text has the character that decoders put for whatever they cannot read.
func Damaged(text string) bool { return strings.Contains(text, "\ufffd") }

// Trim also drops what joining files, pasting and DOS leave around a value unseen.
func Trim(s string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(s), "\ufeff\u200b\x1a"))
}
