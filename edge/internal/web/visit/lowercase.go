package visit

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// LowerCase returns a code as a domain that ignores case stores it.
func LowerCase(code string) string { return string(appendLower(nil, []byte(code))) }

func appendLower(dst, code []byte) []byte {
	start := len(dst)
	for _, c := range code {
		if c >= utf8.RuneSelf {
			// This knows that a Greek word ends in another sigma.
			return norm.NFC.Append(dst[:start:start], cases.Lower(language.Und).Bytes(code)...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

// WithLowerCase appends each of the codes, and after it its lower case if that differs. Those are
// made in buf, if it has room.
func WithLowerCase(both, codes [][]byte, buf []byte) [][]byte {
	for _, code := range codes {
		start := len(buf)
		both, buf = append(both, code), appendLower(buf, code)
		if lower := buf[start:]; !bytes.Equal(lower, code) && len(lower) <= maxBytes {
			both = append(both, lower)
		}
	}
	return both
}
