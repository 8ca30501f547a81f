package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"hopring/internal/lines"

	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
)

// cells reads the fields of one row, and keeps the first fault.
type cells struct {
	*columns
	raw []string
	err error
}

// convert returns a link for each code of a row. Bitly has several for one destination.
func (p *pass) convert(at Position, layout *columns, raw []string) []row {
	c := &cells{columns: layout, raw: raw}
	date := func(text string) (time.Time, error) { return p.dates.parse(at, text) }
	link := wire.Record{
		LongURL:        c.text(longURL),
		Owner:          c.text(owner),
		Title:          c.title(),
		Tags:           c.tags(),
		CreatedAt:      value(c, createdAt, date),
		ExpiresAt:      value(c, expiresAt, date),
		Disabled:       value(c, disabled, parseBool) || value(c, status, parseStatus),
		Deleted:        value(c, deleted, parseBool),
		RedirectStatus: int(min(value(c, redirectStatus, parseCount), math.MaxInt32)),
		ForwardQuery:   value(c, forwardQuery, parseBool),
		ImportedClicks: value(c, clicks, parseCount),
	}
	if set, err := parseBool(c.text(password)); set || err != nil && !isNull(c.text(password)) {
		c.fail(errors.New("the link has a password, which hopring cannot ask for; --map password= imports it open to all"))
	}
	rows := c.codes()
	// This is the real fault of a row of totals or a footnote, whatever else is wrong with it.
	if link.LongURL == "" && !link.Deleted && link.ExpiresAt.IsZero() {
		c.err = errors.New("the row has no destination")
	}
	if c.err != nil {
		return []row{{Position: at, link: wire.Record{Code: rows[0].link.Code}, domain: rows[0].domain, err: c.err}}
	}
	for i := range rows {
		link.Code = rows[i].link.Code
		rows[i].Position, rows[i].link = at, link
		// The total is the row's, so it counts once among the codes that are kept.
		if p.opts.Domain == "" || p.opts.Domain == rows[i].domain {
			link.ImportedClicks = 0
		}
	}
	return rows
}

func (c *cells) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *cells) exact(f field) string {
	text := c.cell(c.raw, f)
	if !utf8.ValidString(text) {
		c.fail(errEncoding)
	}
	if c.escaped && !c.json {
		return exporter.Unescape(text)
	}
	return text
}

func (c *cells) text(f field) string { return lines.Trim(c.exact(f)) }

// prose is text for which database dumps write NULL if there is none.
func (c *cells) prose(f field) string {
	if text := c.text(f); c.own || c.json || text != "NULL" && text != `\N` {
		return text
	}
	return ""
}

func (c *cells) title() string {
	if c.own {
		return c.exact(title)
	}
	return strings.ReplaceAll(c.prose(title), "\r\n", "\n")
}

// value parses a cell unless it is empty.
func value[T any](c *cells, f field, parse func(string) (T, error)) (v T) {
	text := c.text(f)
	if isNull(text) {
		return v
	}
	v, err := parse(strings.TrimPrefix(text, "'"))
	if err != nil {
		c.fail(fmt.Errorf("%s: %.60q %w; --map %[1]s= leaves the column out", f, text, err))
	}
	return v
}

func isNull(text string) bool {
	return slices.Contains([]string{"", "-", "null", `\n`, "n/a", "na", "none", "nan", "never"}, strings.ToLower(text))
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1", "on":
		return true, nil
	case "false", "f", "no", "n", "0", "off":
		return false, nil
	}
	return false, errors.New("is not true or false")
}

// parseStatus reports whether a link is off. Hidden and archived ones still redirect.
func parseStatus(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "active", "enabled", "live", "ok", "visible", "hidden", "archived", "redirected":
		return false, nil
	case "inactive", "disabled", "deactivated", "paused", "expired", "deleted", "trashed", "blocked", "banned", "suspended":
		return true, nil
	}
	return false, errors.New("is not a known state, such as active or disabled")
}

// A count is whole, so a point or comma before three digits can only group them.
var countSyntax = regexp.MustCompile(`^\+?([1-9]\d{0,2}(?:[,.'’_\pZ]\d{2,3})*[,.'’_\pZ]\d{3}|\d+)(?:[.,]0+)?$`)

func parseCount(text string) (int64, error) {
	digits := strings.ReplaceAll(text, ",", ".")
	if parts := countSyntax.FindStringSubmatch(text); parts != nil {
		digits = strings.Join(strings.FieldsFunc(parts[1], func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || n < 0 || n > 1<<53 || n != math.Trunc(n) {
		return 0, errors.New("is not a whole number from 0 up")
	}
	return int64(n), nil
}

func (c *cells) tags() []string {
	text, separators := c.prose(tags), "|"
	if !c.pipeTags && !strings.Contains(text, "|") {
		separators = ",;"
	}
	return splitList(text, separators)
}

// splitList reads a JSON array of strings or of objects with names, or else splits the text.
func splitList(text, separators string) (list []string) {
	var array []any
	if !strings.HasPrefix(text, "[") || json.Unmarshal([]byte(text), &array) != nil {
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			array = append(array, item)
		}
	}
	for _, item := range array {
		if object, ok := item.(map[string]any); ok {
			item = object["name"]
		}
		if name := strings.TrimSpace(fmt.Sprint(item)); item != nil && name != "" {
			list = append(list, name)
		}
	}
	return list
}

// codes returns a row for each code and its domain, or one without a code.
func (c *cells) codes() []row {
	first := row{domain: domainOf(c.prose(domain))}
	short, given := c.prose(shortURL), c.text(code)
	if isURL(given) {
		short, given = given, ""
	}
	if short != "" {
		fromLink := splitShortLink(short)
		first.domain, first.link = cmp.Or(fromLink.domain, first.domain), fromLink.link
	}
	// A spreadsheet makes 12 of the code 0012, but leaves the short link alone.
	if last := path.Base(first.link.Code); given != last && sameNumber(given, last) {
		given = last
	}
	first.link.Code = cmp.Or(strings.Trim(given, "/"), first.link.Code)
	if first.link.Code == "" && short+given != "" {
		c.fail(fmt.Errorf("%.100q has no code; where a domain itself leads is a setting of the node", short+given))
	}
	rows := []row{first}
	for _, link := range splitList(c.prose(customURL), ",;| \n") {
		custom := splitShortLink(link)
		custom.domain = cmp.Or(custom.domain, first.domain)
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

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}

// splitShortLink reads a short link, which may lack its scheme, or its host too.
func splitShortLink(link string) (r row) {
	if end := strings.IndexAny(link, "?#"); end >= 0 {
		link = link[:end]
	}
	if host, _, _ := strings.Cut(link, "/"); strings.ContainsAny(host, ".:") {
		r.domain = domainOf(link)
		_, link, _ = strings.Cut(withoutScheme(link), "/")
	}
	if decoded, err := url.PathUnescape(link); err == nil && utf8.ValidString(decoded) {
		link = decoded
	}
	r.link.Code = strings.Trim(link, "/")
	return r
}

func domainOf(link string) string {
	host, _, _ := strings.Cut(withoutScheme(link), "/")
	return strings.ToLower(host)
}

func withoutScheme(link string) string { return link[len(startsWithURL.FindString(link)):] }
