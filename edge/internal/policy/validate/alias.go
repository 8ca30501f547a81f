package validate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MaxAlias bounds an alias, in characters.
const MaxAlias = 128

// reserved holds every first segment that a node serves, and two that visitors would trust as its own.
var reserved = []string{"api", "console", "healthz", "readyz", "metrics", "robots.txt", "favicon.ico", "admin", "login"}

// Alias returns a chosen code in NFC, the form in which it is stored and looked up.
func Alias(raw string) (string, error) {
	alias := norm.NFC.String(raw)
	if n := utf8.RuneCountInString(alias); n == 0 || n > MaxAlias {
		return "", fmt.Errorf("must have 1 to %d characters, and has %d", MaxAlias, n)
	}
	afterLetter := false
	for _, r := range alias {
		// Many scripts write their vowels as marks, which NFC leaves apart.
		letter := unicode.In(r, unicode.L, unicode.Nd, unicode.Nl) || afterLetter && unicode.In(r, unicode.Mn, unicode.Mc)
		invisible := unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
		if invisible || !letter && !strings.ContainsRune("-_./", r) {
			return "", fmt.Errorf("may not contain %q (%U); use letters, digits, - and _, and between them . and /", r, r)
		}
		afterLetter = letter
	}
	if strings.Trim(alias, "./") != alias {
		return "", errors.New("may not start or end with . or /")
	}
	segments := strings.Split(alias, "/")
	if slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return "", errors.New("may not contain //, /./ or /../, which browsers and proxies rewrite")
	}
	if word := strings.ToLower(segments[0]); slices.Contains(reserved, word) {
		return "", fmt.Errorf("%q is a reserved word", word)
	}
	return alias, nil
}
