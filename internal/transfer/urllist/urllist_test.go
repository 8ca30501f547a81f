package urllist

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func summary(r io.Reader) string {
	var out []string
	for line, err := range Read(r) {
		switch {
		case err != nil:
			out = append(out, "failed: "+err.Error())
		case line.Err != nil:
			out = append(out, fmt.Sprintf("%d!%.12s", line.Number, line.Err))
		default:
			out = append(out, fmt.Sprintf("%d=%s", line.Number, line.URL))
		}
	}
	return strings.Join(out, " ")
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean, want = "# links\nhttp://a/茶\n\nhttp://b/1,2\n", "2=http://a/茶 4=http://b/1,2"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":       clean,
		"BOM":         "\ufeff" + clean,
		"UTF-16":      utf16,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(clean, "\n", "\r"),
		"unfinished":  strings.TrimSpace(clean),
		"padded":      strings.ReplaceAll(clean, "\n", "\u00a0\t\n "),
		"spreadsheet": "\"\"\nhttp://a/茶\n\n\"http://b/1,2\"\n",
	} {
		if got := summary(iotest.OneByteReader(strings.NewReader(text))); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestDamagedTextIsRefused(t *testing.T) {
	for name, text := range map[string]string{
		"lone surrogate": "\xff\xfea\x00\n\x00b\x00\x00\xd8c\x00",
		"odd length":     "\xff\xfea\x00\n\x00b\x00c",
		"damaged before": "a\nb\ufffd\n",
	} {
		if got := summary(strings.NewReader(text)); got != "1=a 2!the text is " {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestBadLinesDoNotHideTheRest(t *testing.T) {
	text := "http://a/caf\xe9\n" + strings.Repeat("x", 3*maxLine) + "\nhttp://b/\nhttp://cut"
	got := summary(io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk"))))
	if want := "1!not UTF-8 te 2!far too long 3=http://b/ failed: disk"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("\xff\xfea\x00\r\x00\n\x00")
	f.Add("\"a\"\r\n#\n\"")
	f.Fuzz(func(t *testing.T, text string) {
		last := 0
		for line, err := range Read(strings.NewReader(text)) {
			if err != nil || line.Number <= last || (line.URL == "") == (line.Err == nil) || strings.ContainsAny(line.URL, "\r\n") {
				t.Fatalf("after line %d: %+v, %v", last, line, err)
			}
			last = line.Number
		}
	})
}
