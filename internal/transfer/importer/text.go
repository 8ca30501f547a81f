package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRow bounds a row, and so the memory that any file takes.
const maxRow = 128 << 10

var (
	errLongRow  = fmt.Errorf("the row is longer than %d KiB", maxRow>>10)
	errEncoding = errors.New("the text is not UTF-8; name the file's encoding, as in --encoding windows-1252")
)

// text is a file in UTF-8, seen through a window that starts at a line.
type text struct {
	*bufio.Reader
	line int
	err  error // of reading, other than io.EOF
}

// newText lets a byte order mark overrule enc. With neither, bytes pass unchanged, so that those
// which are not UTF-8 are refused and not replaced.
func newText(src io.Reader, enc encoding.Encoding) (*text, error) {
	if enc == nil || enc == unicode.UTF8 {
		enc = encoding.Nop
	}
	decoded := transform.NewReader(src, unicode.BOMOverride(enc.NewDecoder()))
	t := &text{Reader: bufio.NewReaderSize(decoded, 4*maxRow), line: 1}
	head := t.window()
	switch {
	case t.err != nil:
		return nil, t.err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is a workbook or an archive; save or unpack it as CSV")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return nil, errors.New("this is compressed; pipe it in, as in: gzip -dc FILE | hopring import -")
	case bytes.Count(head, []byte{0})*8 > len(head):
		return nil, errors.New("this is not text, or is UTF-16 without a byte order mark; for that, give --encoding utf-16le or utf-16be")
	}
	return t, nil
}

// window returns the next maxRow bytes, or fewer at the end. They are valid until the next read.
func (t *text) window() []byte {
	window, err := t.Peek(maxRow)
	if err != nil && !errors.Is(err, io.EOF) {
		t.err = err
		return nil
	}
	return window
}

// skip moves past the start of the window.
func (t *text) skip(start []byte) {
	t.line += bytes.Count(start, []byte("\n")) + bytes.Count(start, []byte("\r")) - bytes.Count(start, []byte("\r\n"))
	_, _ = t.Discard(len(start)) // they are buffered
}

// nextLine returns the line at the window, trimmed, and moves past it even if it is too long.
func (t *text) nextLine() (string, error) {
	for err := error(nil); ; err = errLongRow {
		window := t.window()
		end := lineEnd(window)
		line := string(window[:end])
		t.skip(window[:end])
		if end < maxRow {
			return trim(line), err
		}
	}
}

// eachLine visits the lines that are neither blank nor a # comment.
func (t *text) eachLine(visit func(number int, line string, err error) error) error {
	for len(t.window()) > 0 {
		number := t.line
		if line, err := t.nextLine(); err != nil || line != "" && line[0] != '#' {
			if err := visit(number, line, err); err != nil {
				return err
			}
		}
	}
	return t.err
}

// lineEnd returns the length of the first line with its LF, CRLF or CR.
func lineEnd(data []byte) int {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0:
		return len(data)
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2
	}
	return i + 1
}

// firstLines returns up to 50 lines from the start of data, each with its end.
func firstLines(data []byte) (lines [][]byte) {
	for len(data) > 0 && len(lines) < 50 {
		end := lineEnd(data)
		lines, data = append(lines, data[:end]), data[end:]
	}
	return lines
}

// trim also drops what joining files, pasting and DOS leave around a value unseen.
func trim(s string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(s), "\ufeff\u200b\x1a"))
}
