package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hopring/internal/lines"
)

// A field is something that a column can tell about a link.
type field int

const (
	longURL field = iota
	code
	shortURL
	customURL
	domain
	title
	tags
	createdAt
	expiresAt
	clicks
	status
	disabled
	deleted
	password
	redirectStatus
	forwardQuery
	owner
	fieldCount
)

// fields gives each field's name in --map, then the headers that stand for it, the surest first.
// Earlier fields choose first, so a lone "link" is the destination.
var fields = [fieldCount][]string{
	longURL:        {"long_url", "destinationurl", "destination", "originalurl", "targeturl", "target", "longlink", "url", "link"},
	code:           {"code", "shortcode", "keyword", "slashtag", "address", "customalias", "alias", "customslug", "slug", "backhalf", "key"},
	shortURL:       {"short_url", "shortlink", "bitlink", "link"},
	customURL:      {"custom_url", "customlink", "custombitlink", "customlinks", "custombitlinks"},
	domain:         {"domain", "domainfullname"},
	title:          {"title", "description"},
	tags:           {"tags", "tag"},
	createdAt:      {"created_at", "datecreated", "created", "creationdate", "createdon", "timestamp", "date"},
	expiresAt:      {"expires_at", "expirein", "expires", "expiry", "expirationdate", "validuntil", "metavaliduntil"},
	clicks:         {"clicks", "importedclicks", "visits", "visitcount", "visitscount", "visitssummarytotal", "hits", "engagements", "totalclicks"},
	status:         {"status"},
	disabled:       {"disabled", "banned"},
	deleted:        {"deleted", "isdeleted"},
	password:       {"password"},
	redirectStatus: {"redirect_status"},
	forwardQuery:   {"forward_query"},
	owner:          {"owner"},
}

func (f field) String() string { return fields[f][0] }

// A layout is a known product's file, recognised by some of its headers.
type layout struct {
	name       string
	headers    string
	escaped    bool   // cells that look like formulas have an apostrophe
	pipeTags   bool   // commas are part of a tag
	own        bool   // hopring's: titles are exact, and owners mean something here
	codeHeader string // the code's header, where that is too vague to count elsewhere
}

var layouts = []layout{
	{name: "hopring", headers: "code longurl redirectstatus", escaped: true, pipeTags: true, own: true},
	{name: "Shlink", headers: "createdat shortcode shorturl longurl", pipeTags: true},
	{name: "Shlink's importer", headers: "longurl shortcode"},
	{name: "Dub", headers: "shortlink destinationurl", escaped: true},
	{name: "YOURLS", headers: "keyword url"},
	{name: "a YOURLS plugin", headers: "source target", codeHeader: "source"},
	{name: "Kutt", headers: "address target"},
	{name: "Bitly", headers: "link customlink"},
	{name: "Bitly", headers: "bitlink longurl"},
	{name: "Rebrandly", headers: "slashtag destination"},
}

// fold makes headers equal that differ in case, spaces or punctuation, or by a final "(UTC)".
func fold(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, strings.TrimSuffix(strings.ToLower(lines.Trim(header)), "(utc)"))
}

// mapping holds the column that --map gives a field: a header, a number from 1, or "" for none.
type mapping map[field]string

// parseMapping takes FIELD=COLUMN, several with commas between, and the other way round too.
func parseMapping(flags []string) (mapping, error) {
	m := mapping{}
	for _, flag := range flags {
		pairs := strings.Split(flag, ",")
		if slices.ContainsFunc(pairs, func(pair string) bool { return !strings.Contains(pair, "=") }) {
			pairs = []string{flag}
		}
		for _, pair := range pairs {
			name, column, isPair := strings.Cut(pair, "=")
			f, exact := findField(name)
			if other, isField := findField(column); !exact && isField {
				f, column = other, name
			}
			if f < 0 || !isPair {
				var names []string
				for f := range fieldCount {
					names = append(names, f.String())
				}
				return nil, fmt.Errorf("--map: %q is not FIELD=COLUMN; the fields are %s", pair, strings.Join(names, ", "))
			}
			m[f] = strings.TrimSpace(column)
		}
	}
	return m, nil
}

// findField returns the field that a name stands for, or -1, and whether that is its own name.
func findField(name string) (f field, exact bool) {
	for f := range fieldCount {
		if i := slices.IndexFunc(fields[f], func(header string) bool { return fold(header) == fold(name) }); i >= 0 {
			return f, i == 0
		}
	}
	return -1, false
}

func (m mapping) numbered() bool {
	_, err := strconv.Atoi(m[longURL])
	return err == nil
}

// columns says where in a row each field is.
type columns struct {
	layout
	names  []string
	folded []string
	index  [fieldCount]int // -1 where there is none
	known  int             // fields found by name
	json   bool            // cells are exact, with no escapes or padding
}

func matchColumns(names []string, mapped mapping) *columns {
	c := &columns{names: names}
	for _, name := range names {
		c.folded = append(c.folded, fold(name))
	}
	for _, l := range layouts {
		if !slices.ContainsFunc(strings.Fields(l.headers), func(h string) bool { return !slices.Contains(c.folded, h) }) {
			c.layout = l
			break
		}
	}
	for f := range fieldCount {
		c.index[f] = -1
	}
	for f, column := range mapped {
		if n, err := strconv.Atoi(column); !c.take(f, column) && err == nil && 1 <= n && n <= len(names) {
			c.index[f] = n - 1
		}
	}
	for f := range fieldCount {
		if _, given := mapped[f]; given || f == owner && !c.own {
			continue
		}
		headers := fields[f]
		if f == code {
			headers = append(slices.Clip(headers), c.codeHeader)
		}
		for _, header := range headers {
			if !c.used(slices.Index(c.folded, fold(header))) && c.take(f, header) {
				break
			}
		}
	}
	return c
}

func (c *columns) take(f field, header string) bool {
	i := slices.Index(c.folded, fold(header))
	if i < 0 || c.folded[i] == "" {
		return false
	}
	c.index[f] = i
	c.known++
	return true
}

func (c *columns) has(f field) bool { return c.index[f] >= 0 }

func (c *columns) used(column int) bool { return column >= 0 && slices.Contains(c.index[:], column) }

func (c *columns) cell(cells []string, f field) string {
	if i := c.index[f]; 0 <= i && i < len(cells) {
		return cells[i]
	}
	return ""
}

// check refuses a header that lacks what the import needs, or has it twice.
func (c *columns) check(mapped mapping) error {
	for f := range fieldCount {
		i := c.index[f]
		_, numbered := strconv.Atoi(mapped[f])
		switch {
		case i < 0 && mapped[f] != "":
			return fmt.Errorf("--map %s=%s: there is no such column among %.60q", f, mapped[f], c.names)
		case i >= 0 && numbered != nil && slices.Contains(c.folded[i+1:], c.folded[i]):
			return fmt.Errorf("two columns are named %.60q; choose one by its number, as in --map %s=%d", c.names[i], f, i+1)
		}
	}
	if !c.has(longURL) {
		return fmt.Errorf("none of the columns %.60q is known as the destination; name it with --map long_url=COLUMN", c.names)
	}
	return nil
}

var codeLike = regexp.MustCompile(`code|short|slug|alias|key|link|url|path|hash|^name$|^from$|^source$`)

// checkCodes stops an import that would give new codes to links that seem to have their own.
func (c *columns) checkCodes(mapped mapping) error {
	if _, settled := mapped[code]; settled || c.has(code) || c.has(shortURL) || c.has(customURL) {
		return nil
	}
	for i, name := range c.folded {
		if !c.used(i) && codeLike.MatchString(name) {
			return fmt.Errorf("no column is known as the code, but %.60q may be it. Give --map code=COLUMN, "+
				"--map short_url=COLUMN if it holds whole short links, or --map code= to have new codes made", c.names[i])
		}
	}
	return nil
}

// describe tells the user how the file is read.
func (c *columns) describe() string {
	var used, ignored []string
	for f := range fieldCount {
		if i := c.index[f]; i >= 0 {
			used = append(used, fmt.Sprintf("%s=%s", f, cmp.Or(lines.Trim(c.names[i]), strconv.Itoa(i+1))))
		}
	}
	for i, name := range c.names {
		if !c.used(i) && lines.Trim(name) != "" {
			ignored = append(ignored, lines.Trim(name))
		}
	}
	text := "Columns: " + strings.Join(used, ", ")
	if c.name != "" {
		text = "Layout: " + c.name + ". " + text
	}
	if ignored != nil {
		text += fmt.Sprintf(". Ignored: %.300s", strings.Join(ignored, ", "))
	}
	return text + "."
}
