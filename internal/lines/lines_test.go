package lines

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "# a comment\n茶 a\n\nb\n"
	want := []Line{{Number: 2, Text: "茶 a"}, {Number: 4, Text: "b"}}
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, utf16, "\ufeff" + clean, clean + "\x1a", strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", " \n\ufeff"),
	} {
		r := NewReader(strings.NewReader(text), nil, 100)
		if got := slices.Collect(r.All()); !slices.Equal(got, want) || r.Err() != nil {
			t.Errorf("%q: got %+v, %v", text, got, r.Err())
		}
	}
}

func TestALineThatAnErrorCutsShortIsNotGiven(t *testing.T) {
	errDisk := errors.New("disk")
	r := NewReader(io.MultiReader(strings.NewReader("whole\ncut"), iotest.ErrReader(errDisk)), nil, 100)
	if got := slices.Collect(r.All()); len(got) != 1 || !errors.Is(r.Err(), errDisk) {
		t.Errorf("got %+v, %v", got, r.Err())
	}
}

// FuzzNext compares the reader, fed whole and a byte at a time, with splitting the text at once.
func FuzzNext(f *testing.F) {
	f.Add([]byte("a\r\n\r\r\n\n12345678\r\n123456789\r\n1234567890123\rb\xe9"))
	ends := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 8
		data = append([]byte("no byte order mark\n"), data...)
		texts := ends.Split(string(data), -1)
		if texts[len(texts)-1] == "" {
			texts = texts[:len(texts)-1]
		}
		for _, src := range []io.Reader{bytes.NewReader(data), iotest.OneByteReader(bytes.NewReader(data))} {
			r := NewReader(src, nil, limit)
			for i, text := range texts {
				want := Line{Number: i + 1, Text: Trim(text)}
				if len(text) > limit {
					want = Line{Number: i + 1, TooLong: true}
				}
				if got, _ := r.Next(); got != want {
					t.Fatalf("got %+v, want %+v", got, want)
				}
			}
			if line, more := r.Next(); more {
				t.Fatalf("%+v came after the end", line)
			}
		}
	})
}
