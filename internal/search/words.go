package search

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A word is folded. In a script without spaces it is a whole run, any part of which can be searched for.
type word struct {
	text     string
	unspaced bool
}

var (
	// The accents and vowel points that writers leave out. Other scripts' marks are parts of letters.
	optional = &unicode.RangeTable{R16: []unicode.Range16{
		{Lo: 0x00ad, Hi: 0x00ad, Stride: 1}, {Lo: 0x0300, Hi: 0x036f, Stride: 1}, {Lo: 0x0591, Hi: 0x05bd, Stride: 1},
		{Lo: 0x05bf, Hi: 0x05c2, Stride: 1}, {Lo: 0x0640, Hi: 0x0640, Stride: 1}, {Lo: 0x064b, Hi: 0x065f, Stride: 1},
		{Lo: 0x0670, Hi: 0x0670, Stride: 1}, {Lo: 0x200c, Hi: 0x200d, Stride: 1}, {Lo: 0xfe00, Hi: 0xfe0f, Stride: 1},
	}}
	// One character of these says as much as a word does. Korean has spaces, but joins particles on.
	dense = []*unicode.RangeTable{unicode.Han, unicode.Hangul, unicode.So}
	// These have few letters, and so are indexed in pairs.
	sparse = []*unicode.RangeTable{
		unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
		{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}}},
	}
	// Letters that Unicode does not take apart, as those without the keyboard for them type them.
	plainLetters = strings.NewReplacer("ı", "i", "ł", "l", "ø", "o", "đ", "d", "æ", "ae", "œ", "oe")
)

// Fold spells alike the texts that differ only in case, width and accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(optional, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(cases.Fold().String(norm.NFKD.String(text))))
	return norm.NFC.String(plainLetters.Replace(bare))
}

type class int

const (
	between class = iota
	spaced
	unspaced
)

func classOf(r rune) class {
	switch {
	case r >= utf8.RuneSelf && r != utf8.RuneError && (unicode.In(r, dense...) || unicode.In(r, sparse...)):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
		return spaced
	}
	return between
}

// appendWords leaves out those that begin nearly every URL.
func appendWords(words []word, text string) []word {
	text = Fold(text) + " "
	start, in := 0, between
	for at, r := range text {
		if next := classOf(r); next != in {
			if w := text[start:at]; in != between && w != "http" && w != "https" && w != "www" {
				words = append(words, word{w, in == unspaced})
			}
			start, in = at, next
		}
	}
	return words
}

// readable undoes a URL's escapes and punycode.
func readable(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	if strings.Contains(text, "xn--") {
		for _, label := range strings.FieldsFunc(text, func(r rune) bool { return r != '-' && classOf(r) != spaced }) {
			if name, err := idna.Punycode.ToUnicode(label); err == nil && name != label {
				text = strings.Replace(text, label, name, 1)
			}
		}
	}
	return text
}

// apart puts spaces where the words of an alias such as SpringSale2040 meet.
func apart(alias string) string {
	var out strings.Builder
	last := ' '
	for _, r := range alias {
		if unicode.IsLower(last) && unicode.IsUpper(r) || unicode.IsLetter(last) && unicode.IsDigit(r) || unicode.IsDigit(last) && unicode.IsLetter(r) {
			out.WriteByte(' ')
		}
		out.WriteRune(r)
		last = r
	}
	return out.String()
}
