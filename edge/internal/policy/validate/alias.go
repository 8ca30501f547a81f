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

// reserved holds every first segment that a node serves, and three that visitors would trust as its own.
var reserved = []string{"api", "console", "healthz", "readyz", "metrics", "robots.txt", "favicon.ico", "admin", "login"}

// Routed reports whether the node keeps a path, given without its first slash, for itself.
func Routed(path string) bool {
	switch first, _, nested := strings.Cut(path, "/"); first {
	case "api", "console", ".well-known":
		return true
	case "healthz", "readyz", "robots.txt", "favicon.ico":
		return !nested
	}
	return false
}

// Alias returns a chosen code in NFC, the form in which it is stored and looked up.
func Alias(raw string) (string, error) {
	alias := norm.NFC.String(raw)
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
	return ImportedCode(alias, false)
}

// ImportedCode is Alias for a code that is in use elsewhere, and so may be anything that a path can
// carry. An admin's may also be a reserved word that is no route.
func ImportedCode(raw string, admin bool) (string, error) {
	code := norm.NFC.String(raw)
	if err := label(code, MaxAlias); err != nil {
		return "", err
	}
	segments := strings.Split(code, "/")
	switch word := strings.ToLower(segments[0]); {
	case code != strings.TrimSpace(code):
		return "", errors.New("may not start or end with a space")
	case strings.ContainsRune(code, utf8.RuneError):
		return "", errors.New("holds U+FFFD, which stands for text that was damaged")
	case strings.ContainsFunc(code, func(r rune) bool { return unicode.Is(unicode.Bidi_Control, r) }):
		return "", errors.New("may not contain marks that change the direction of text")
	case slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }):
		return "", errors.New("may not contain //, /./ or /../, which browsers and proxies rewrite, or start or end with /")
	case Routed(code) || !admin && slices.Contains(reserved, word):
		return "", fmt.Errorf("%q is a reserved word", word)
	}
	return code, nil
}
