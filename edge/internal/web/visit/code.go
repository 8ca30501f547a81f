// Package visit reads what a visitor asked for: the code in a path, and the query to pass on.
package visit

import (
	"bytes"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/policy/validate"
)

// Code returns the code in a path without its first slash, or false if no link could have it. It
// drops what sticks to the end of a link in running text. The usual code is returned as it is.
func Code(path []byte) ([]byte, bool) {
	const maxBytes = validate.MaxAlias * utf8.UTFMax
	if plain(path) {
		return path, len(path) <= maxBytes
	}
	code, err := url.PathUnescape(string(path))
	if err != nil || !utf8.ValidString(code) {
		return nil, false
	}
	code = strings.TrimRightFunc(norm.NFC.String(code), func(r rune) bool {
		return r != '-' && r != '_' && !unicode.In(r, unicode.L, unicode.N, unicode.M)
	})
	return []byte(code), code != "" && len(code) <= maxBytes && !strings.ContainsFunc(code, unicode.IsControl)
}

var plainBytes = func() (set [256]bool) {
	for _, c := range []byte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_./") {
		set[c] = true
	}
	return set
}()

func plain(path []byte) bool {
	for _, c := range path {
		if !plainBytes[c] {
			return false
		}
	}
	return len(path) > 0 && !bytes.ContainsAny(path[len(path)-1:], "./")
}
