package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"hopring/internal/choices"
	"hopring/internal/lines"
	"hopring/internal/wire"
	"hopring/store"

	"golang.org/x/text/encoding"
)

// maxRow bounds a row, and so the memory that any file takes.
const maxRow = lines.Window

var (
	errLongRow  = fmt.Errorf("the row is longer than %d KiB", maxRow>>10)
	errEncoding = errors.New("the text is not UTF-8; name the file's encoding, as in --encoding windows-1252")
)

// newText refuses a file that is not text.
func newText(src io.Reader, enc encoding.Encoding) (*lines.Reader, error) {
	t := lines.NewReader(src, enc, maxRow)
	head := t.Peek()
	switch {
	case t.Err() != nil:
		return nil, t.Err()
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is a workbook or an archive; save or unpack it as CSV")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return nil, errors.New("this is compressed; pipe it in, as in: gzip -dc FILE | hopring import -")
	case bytes.Count(head, []byte{0})*8 > len(head):
		return nil, errors.New("this is not text, or is UTF-16 without a byte order mark; for that, give --encoding utf-16le or utf-16be")
	}
	return t, nil
}

// isUTF16 looks for the first byte of either byte order mark.
func isUTF16(src io.ReadSeeker) bool {
	var first [1]byte
	_, _ = src.Seek(0, io.SeekStart) // the reading that follows reports any error
	_, _ = src.Read(first[:])
	return first[0] >= 0xfe
}

// checkText refuses a link that would be stored damaged. The labels in hopring's own file are as
// they were stored, unless it has been saved in another encoding since.
func (p *pass) checkText(link wire.Record) error {
	labels := link.Title + strings.Join(link.Tags, "")
	others := link.FallbackURL + choices.Encode(store.Choices{Rules: link.Rules, Split: link.Split, Nearest: link.Nearest})
	for i, text := range []string{link.LongURL, link.Code, link.Password, link.Owner, labels, others} {
		name := [...]string{"long_url", "code", "password", "owner", "title or tags", "another destination or a condition"}[i]
		switch {
		case !utf8.ValidString(text):
			return errEncoding
		case lines.Damaged(text) && (i < 3 || !p.own || p.decoded):
			return fmt.Errorf("%s: %w", name, lines.ErrDamaged)
		}
	}
	return nil
}

// eachLine visits the lines that are neither blank nor a # comment.
func eachLine(t *lines.Reader, visit func(number int, line string, err error) error) error {
	for line := range t.All() {
		var fault error
		if line.TooLong {
			fault = errLongRow
		}
		if err := visit(line.Number, line.Text, fault); err != nil {
			return err
		}
	}
	return t.Err()
}

// firstLines returns up to 50 lines from the start of data, each with its end.
func firstLines(data []byte) (first [][]byte) {
	for len(data) > 0 && len(first) < 50 {
		end := lines.End(data)
		first, data = append(first, data[:end]), data[end:]
	}
	return first
}
