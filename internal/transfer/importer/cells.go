package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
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

// cells reads the fields of one row. It keeps the first fault, and a notice for each lesser one.
type cells struct {
	*columns
	pass    *pass
	at      Position
	raw     []string
	quoted  []bool // which of raw were strings in JSON
	err     error
	notices []string
}

var (
	errNoDestination = errors.New("the row has no destination")
	errNoRedirect    = errors.New("is not 301, 302, 307 or 308")
)

// convert returns a link for each code of a row. Bitly has several for one destination.
func (p *pass) convert(at Position, layout *columns, raw []string, quoted []bool) []row {
	c := &cells{columns: layout, pass: p, at: at, raw: raw, quoted: quoted}
	link, rows := c.record(), c.codes()
	c.readDeciding(&link)
	c.checkLacks()
	if link.MaxClicks > 0 && len(rows) > 1 {
		c.refuse(maxClicks, c.index[maxClicks], "one limit for several codes, and here each would have all of it")
	}
	c.checkTemplate(rows[0].link.Code, link.LongURL)
	// This is the real fault of a row of totals or a footnote, whatever else is wrong with it.
	if link.LongURL == "" && !link.Deleted && link.ExpiresAt.IsZero() {
		c.err = errNoDestination
	}
	if c.err != nil {
		return []row{{Position: at, link: wire.Record{Code: rows[0].link.Code}, domain: rows[0].domain, bond: rows[0].bond, err: c.err}}
	}
	for i := range rows {
		link.Code = rows[i].link.Code
		rows[i].Position, rows[i].link, rows[i].notices = at, link, c.notices
		// The total is the row's, so it counts once among the codes that are kept.
		if p.keeps(rows[i]) {
			link.ImportedClicks, c.notices = 0, nil
		}
	}
	return rows
}

func (c *cells) record() wire.Record {
	return wire.Record{
		LongURL:        c.text(longURL),
		Owner:          c.text(owner),
		Title:          c.title(),
		Tags:           c.tags(),
		CreatedAt:      optional(c, createdAt, c.parseCreation),
		ExpiresAt:      c.expiry(),
		Disabled:       c.disabled(),
		Deleted:        slices.Contains(values(c, deleted, c.parseMark), true),
		RedirectStatus: c.redirectStatus(),
		ForwardQuery:   c.forwardQuery(),
		ImportedClicks: optional(c, clicks, parseCount),
	}
}

func (c *cells) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *cells) notice(format string, args ...any) {
	c.notices = append(c.notices, fmt.Sprintf(format, args...))
}

// column returns a cell with the space around it, or "" where there is none.
func (c *cells) column(i int) string {
	if i < 0 || i >= len(c.raw) {
		return ""
	}
	if !utf8.ValidString(c.raw[i]) {
		c.fail(errEncoding)
	}
	if c.escaped && !c.json {
		return exporter.Unescape(c.raw[i])
	}
	return c.raw[i]
}

func (c *cells) trimmed(i int) string { return lines.Trim(c.column(i)) }

func (c *cells) text(f field) string { return c.trimmed(c.index[f]) }

// prose is text for which database dumps write NULL if there is none.
func (c *cells) prose(f field) string {
	if text := c.text(f); c.own || c.json || text != "NULL" && text != `\N` {
		return text
	}
	return ""
}

// values parses the cells of a field that are not empty. One that it cannot read refuses the row.
func values[T any](c *cells, f field, parse func(string) (T, error)) (list []T) {
	for _, i := range c.all(f) {
		text := c.trimmed(i)
		if isNull(text) {
			continue
		}
		v, err := parse(strings.TrimPrefix(text, "'"))
		if err != nil {
			c.fail(fmt.Errorf("%s: %.60q %w; --map %[1]s= leaves the column out", f, text, err))
			continue
		}
		list = append(list, v)
	}
	return list
}

// optional parses a cell that visitors do not depend on, and so is not worth losing the link for.
func optional[T any](c *cells, f field, parse func(string) (T, error)) (none T) {
	text := c.text(f)
	if isNull(text) {
		return none
	}
	v, err := parse(strings.TrimPrefix(text, "'"))
	if err != nil {
		c.notice("%s: %.60q %v, and is left out", f, text, err)
		return none
	}
	return v
}

func (c *cells) parseDate(text string) (time.Time, error) { return c.pass.dates.parse(c.at, text) }

// parseCreation has the bounds of a node, which allows a day for a wrong zone.
func (c *cells) parseCreation(text string) (time.Time, error) {
	t, err := c.parseDate(text)
	if err == nil && !c.own && !t.IsZero() && (t.Unix() < 0 || t.After(c.pass.now.Add(24*time.Hour))) {
		err = errors.New("is before 1970 or in the future")
	}
	return t, err
}

// parseMark reads true or false, or the date on which something became true.
func (c *cells) parseMark(text string) (bool, error) {
	set, err := parseBool(text)
	if err != nil {
		if since, notDate := c.parseDate(text); notDate == nil {
			return !since.IsZero(), nil
		}
	}
	return set, err
}

// expiry is the earliest of a row's.
func (c *cells) expiry() time.Time {
	ends := slices.DeleteFunc(values(c, expiresAt, c.parseDate), time.Time.IsZero)
	if len(ends) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

func (c *cells) disabled() bool {
	return slices.Contains(values(c, disabled, c.parseMark), true) ||
		slices.Contains(values(c, enabled, parseBool), false) ||
		slices.Contains(values(c, status, parseStatus), true)
}

func (c *cells) redirectStatus() int {
	inStatus, _ := parseRedirect(c.text(status)) // which more often holds a state
	return cmp.Or(cmp.Or(values(c, redirectStatus, parseRedirect)...), inStatus, c.pass.opts.Status)
}

func (c *cells) forwardQuery() bool {
	if said := values(c, forwardQuery, parseBool); said != nil {
		return said[0]
	}
	if said := values(c, dropQuery, parseBool); said != nil {
		return !said[0]
	}
	return c.pass.forwardsByDefault(c.forwards)
}

func parseRedirect(text string) (int, error) {
	if n, err := parseCount(text); err == nil && slices.Contains([]int64{0, 301, 302, 307, 308}, n) {
		return int(n), nil
	}
	return 0, errNoRedirect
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
	if exporter.Needs(text) != nil {
		return false, nil
	}
	switch strings.ToLower(text) {
	case "active", "enabled", "live", "ok", "visible", "hidden", "archived", "redirected", "301", "302", "307", "308":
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
