// Package visit reads what a visitor asked for: the code in a path, the preferred language, and the
// path and query to pass on.
package visit

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/policy/validate"
)

const (
	maxBytes = validate.MaxAlias * utf8.UTFMax
	// MaxCodes bounds the readings of one path.
	MaxCodes = 4
)

// Codes appends the codes that a path without its first slash may mean, the exact one first. The
// others lack more and more of what sticks to the end of a link in running text. There are none if
// no link could have the path. The usual code is appended alone, and as it is.
func Codes(codes [][]byte, path []byte) [][]byte {
	if len(path) <= maxBytes && plain(path) {
		return append(codes, path)
	}
	code, err := url.PathUnescape(string(path))
	if err != nil {
		code = string(path) // browsers send a lone % as it is
	}
	if !utf8.ValidString(code) {
		return codes
	}
	code = norm.NFC.String(code)
	bare := strings.TrimRightFunc(code, sticks)
	if len(bare) > maxBytes || strings.ContainsFunc(bare, unicode.IsControl) {
		return codes
	}
	// A code itself ends in few signs, so of a long tail only its start is tried.
	var ends []int
	for i, r := range code[len(bare):] {
		if unicode.IsControl(r) || len(ends) == MaxCodes-1 || len(bare)+i >= maxBytes {
			break
		}
		if r != '/' && !unicode.IsSpace(r) {
			ends = append(ends, len(bare)+i+utf8.RuneLen(r))
		}
	}
	if whole := strings.TrimRight(code, "/"); len(ends) == MaxCodes-1 && len(whole) <= maxBytes && !strings.ContainsFunc(whole, unicode.IsControl) {
		ends[len(ends)-1] = len(whole)
	}
	for _, end := range slices.Backward(ends) {
		codes = append(codes, []byte(code[:end]))
	}
	if bare != "" {
		codes = append(codes, []byte(bare))
	}
	return codes
}

// sticks reports whether running text or its markup may leave r at the end of a link. Signs that end
// names, as in c++, f# and 100%, and emoji, are not among those.
func sticks(r rune) bool {
	if strings.ContainsRune("-_#%&@\u200c\u200d", r) || unicode.Is(unicode.Other_Grapheme_Extend, r) {
		return false
	}
	return unicode.In(r, unicode.P, unicode.Z, unicode.Cc, unicode.Cf) || strings.ContainsRune("<>|~`", r)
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
