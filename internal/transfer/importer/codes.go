package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// codes returns a row for each code and its domain, or one without a code.
func (c *cells) codes() []row {
	var first row
	short, given := c.prose(shortURL), c.text(code)
	if isURL(given) {
		short, given = given, ""
	}
	if c.shlink {
		given = unescape(given)
	}
	if short != "" {
		first = splitShortLink(short)
	}
	first.domain, first.bond = c.domain(first.domain)
	first.link.Code = c.chooseCode(strings.Trim(given, "/"), first.link.Code, short)
	if c.spelling != nil {
		first.link.Code = c.spelling(first.link.Code)
	}
	if first.link.Code == "" && short+given != "" {
		c.fail(errNoCode(cmp.Or(short, given)))
	}
	rows := []row{first}
	for _, link := range splitList(c.prose(customURL), ",;| \n") {
		custom := splitShortLink(link)
		if custom.domain == "" {
			custom.domain, custom.bond = first.domain, first.bond
		}
		repeats := func(r row) bool { return r.link.Code == custom.link.Code && r.domain == custom.domain }
		if custom.link.Code != "" && !slices.ContainsFunc(rows, repeats) {
			rows = append(rows, custom)
		}
	}
	if len(rows) > 1 && first.link.Code == "" {
		return rows[1:]
	}
	return rows
}

func errNoCode(link string) error {
	return fmt.Errorf("%.100q has no code; where a domain itself leads is a setting of that domain", link)
}

var (
	// What a spreadsheet shows where it has lost a code, as for -sale or 123456789012345678.
	lostCode = regexp.MustCompile(`^(#(NAME\?|N/A|(REF|VALUE|NUM|NULL|ERROR|DIV/0)!)|\d([.,]\d+)?E\+\d\d+)$`)
	// What it writes for a number, a time or a date in any language, as in 12, 1:00 PM, 01. Mrz or Mar-24.
	convertedCode = regexp.MustCompile(`^(\PL*\d\PL*(E[-+]\d+|[AP]M)?|\d+[-./ ]+\pL{3,9}[-./ \d]*|\pL{3,5}[-./ ]+\d\d(\d\d)?|(\d+[年月日])+)$`)
	// The end of a path that it would take for one value, as 3/4 in go/3/4.
	lastValue = regexp.MustCompile(`(?:^|/)((?:\d+/)*[^/]+)$`)
)

// chooseCode returns the given code, unless a spreadsheet has changed it. That leaves the short
// link alone, whose path may have more before the code.
func (c *cells) chooseCode(given, path, short string) string {
	last := lastValue.FindStringSubmatch(path)
	endsInCode := func(text string) bool { return strings.HasSuffix("/"+text, "/"+given) }
	switch {
	case given == "":
		return path
	case endsInCode(path) || endsInCode(short):
	case last == nil:
		if lostCode.MatchString(given) && !c.json {
			c.fail(fmt.Errorf("code: a spreadsheet has made %q of it, and the row has no short link to restore it from", given))
		}
	case converted(given, last[1]):
		c.notice("code: %.60q is a spreadsheet's spelling, so the short link's %.60q is used", given, last[1])
		return last[1]
	default:
		c.notice("code: %.60q is used, although the short link ends in %.60q", given, path)
	}
	return given
}

// converted reports whether a spreadsheet could have made cell of original.
func converted(cell, original string) bool {
	return lostCode.MatchString(cell) || strings.EqualFold(cell, original) ||
		strings.EqualFold(original, "true") || strings.EqualFold(original, "false") ||
		convertedCode.MatchString(cell) && strings.ContainsAny(original, "0123456789")
}

// splitShortLink reads a short link, which may lack its scheme, or its host too.
func splitShortLink(link string) (r row) {
	if end := strings.IndexAny(link, "?#"); end >= 0 {
		link = link[:end]
	}
	if host, _, _ := strings.Cut(link, "/"); strings.ContainsAny(host, ".:") {
		r.domain, r.bond = domainOf(link), named
		_, link, _ = strings.Cut(withoutScheme(link), "/")
	}
	r.link.Code = strings.Trim(unescape(link), "/")
	return r
}

// unescape leaves text as it is unless it is percent-encoded UTF-8.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	return text
}

func withoutScheme(link string) string { return link[len(startsWithURL.FindString(link)):] }
