package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// A scanner gives a parser the bytes of a text, and counts its lines.
type scanner struct {
	in   *bufio.Reader
	line int
	err  error // io.EOF at the end
	// text is what has been kept of the latest token, up to one byte past limit.
	text  []byte
	limit int
}

func newScanner(src io.Reader, limit int) *scanner {
	return &scanner{in: bufio.NewReaderSize(src, 64<<10), line: 1, limit: limit}
}

// peek returns the next n bytes, or fewer at the end.
func (s *scanner) peek(n int) []byte {
	ahead, err := s.in.Peek(n)
	if err != nil && (len(ahead) == 0 || !errors.Is(err, io.EOF)) && s.err == nil {
		s.err = err
	}
	return ahead
}

func (s *scanner) at(prefix string) bool { return string(s.peek(len(prefix))) == prefix }

// atByte reports whether there is a next byte, and it is wanted.
func (s *scanner) atByte(wanted func(byte) bool) bool {
	ahead := s.peek(1)
	return len(ahead) == 1 && wanted(ahead[0])
}

// next returns 0 at the end, and sets err.
func (s *scanner) next() byte {
	b, err := s.in.ReadByte()
	if err != nil && s.err == nil {
		s.err = err
	}
	if b == '\n' || b == '\r' && !s.at("\n") {
		s.line++
	}
	return b
}

// skip moves past prefix, which is within one line, if that comes next.
func (s *scanner) skip(prefix string) bool {
	found := s.at(prefix)
	if found {
		_, _ = s.in.Discard(len(prefix)) // it is buffered
	}
	return found
}

func (s *scanner) skipWhile(wanted func(byte) bool) {
	for s.atByte(wanted) {
		s.next()
	}
}

func (s *scanner) skipLine() { s.skipWhile(func(b byte) bool { return b != '\n' && b != '\r' }) }

// isSpace includes the mark with which DOS ends a file.
func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' || b == 0x1a }

func (s *scanner) keep(b byte) {
	if len(s.text) <= s.limit {
		s.text = append(s.text, b)
	}
}

// failure returns what ended the reading, unless that was the end of the text.
func (s *scanner) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// cutShort is the fault of a text that ends inside something that starts on line.
func (s *scanner) cutShort(line int, what string) error {
	if err := s.failure(); err != nil {
		return err
	}
	return fmt.Errorf("line %d: the file ends inside the %s that starts here, so it is cut short or has a stray quote", line, what)
}
