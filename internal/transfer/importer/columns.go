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
	enabled
	deleted
	redirectStatus
	forwardQuery
	dropQuery
	owner
	forwardPath
	spentClicks
	splitPercent
	splitUntil
	password
	startsAt
	maxClicks
	rules
	targets
	split
	nearest
	fallbackURL
	firstLack

	// From here on, a field may be an object, as in geo.US.
	firstDeciding = password
)

// fields gives each field's name in --map, then the headers that stand for it, the surest first.
// Earlier fields choose first, so a lone "link" is the destination.
var fields = [firstLack][]string{
	longURL:   {"long_url", "destinationurl", "destination", "originalurl", "targeturl", "target", "longlink", "url", "link"},
	code:      {"code", "shortcode", "keyword", "slashtag", "address", "customalias", "alias", "customslug", "slug", "backhalf", "key"},
	shortURL:  {"short_url", "shortlink", "bitlink", "link"},
	customURL: {"custom_url", "customlink", "custombitlink", "customlinks", "custombitlinks"},
	domain:    {"domain", "domainfullname"},
	title:     {"title", "description"},
	tags:      {"tags", "tag"},
	createdAt: {"created_at", "datecreated", "created", "creationdate", "createdon", "timestamp", "date"},
	expiresAt: {"expires_at", "expirein", "expires", "expiry", "expirationdate", "validuntil", "metavaliduntil", "validto", "activeuntil",
		"expireat", "expiredat", "expireson", "expiredate", "expirydate", "expiration", "expirationat", "expirationtime", "endsat"},
	clicks:         {"clicks", "importedclicks", "visits", "visitcount", "visitscount", "visitssummarytotal", "hits", "engagements", "totalclicks"},
	status:         {"status"},
	disabled:       {"disabled", "isdisabled", "disabledat", "banned", "isbanned", "blocked", "suspended", "paused", "inactive"},
	enabled:        {"enabled", "isenabled", "active", "isactive"},
	deleted:        {"deleted", "isdeleted", "deletedat"},
	redirectStatus: {"redirect_status", "redirecttype", "redirectcode", "redirectstatuscode", "statuscode"},
	forwardQuery:   {"forward_query", "forwardparameters", "preservequerystring"},
	dropQuery:      {"drop_query", "skipqs"},
	owner:          {"owner"},
	forwardPath:    {"forward_path"},
	spentClicks:    {"spent_clicks"},
	splitPercent:   {"split_percent"},
	splitUntil:     {"split_until", "testcompletedat"},
	password:       slices.Concat([]string{"password", "passcode", "passwordhash"}, passwordFlags),
	startsAt:       {"starts_at", "validsince", "metavalidsince", "validfrom", "activefrom", "activatesat", "startat", "startdate", "notbefore"},
	maxClicks:      {"max_clicks", "maxvisits", "metamaxvisits", "clickslimit", "clicklimit", "visitlimit", "visitslimit", "maxhits", "maxuses"},
	rules:          {"rules", "hasredirectrules", "redirectrules", "routingrules", "dynamicrouting", "deeplinks"},
	targets: {"targets", "devicelongurls", "devicelongurlsios", "devicelongurlsandroid", "devicelongurlsdesktop",
		"ios", "android", "geo", "iosurl", "iphoneurl", "androidurl", "geotargeting", "devicetargeting"},
	split:       {"split", "spliturl", "spliturlv2", "testvariants"},
	nearest:     {"nearest"},
	fallbackURL: {"fallback_url", "expiredurl", "expirationurl", "expiryurl"},
}

func (f field) headers() []string {
	if f >= firstLack {
		return lacks[f].headers
	}
	return fields[f]
}

func (f field) String() string { return f.headers()[0] }

// closes reports whether a field can close a link. Then every column that stands for it counts.
func (f field) closes() bool {
	return f >= firstDeciding || f == expiresAt || f == disabled || f == enabled || f == deleted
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
		if i := slices.IndexFunc(f.headers(), func(header string) bool { return fold(header) == fold(name) }); i >= 0 {
			return f, i == 0
		}
	}
	return -1, false
}

// omits reports whether --map leaves a field out.
func (m mapping) omits(f field) bool {
	column, given := m[f]
	return given && column == ""
}

func (m mapping) numbered() bool {
	_, err := strconv.Atoi(m[longURL])
	return err == nil
}

// columns says where in a row each field is.
type columns struct {
	layout
	names   []string
	folded  []string
	index   [fieldCount]int   // -1 where there is none
	further [fieldCount][]int // the other columns of a field that closes
	known   int               // fields found by name
	json    bool              // cells are exact, with no escapes or padding
}

func matchColumns(names []string, mapped mapping) *columns {
	c := &columns{names: names}
	for _, name := range names {
		c.folded = append(c.folded, fold(name))
	}
	c.layout = findLayout(c.folded)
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
		headers := slices.Concat(f.headers(), c.vague[f])
		if f.closes() {
			c.gather(f, headers)
			continue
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

var settings = []string{"meta", "settings", "options", "config"}

// gather takes every free column that stands for f, also inside an object of settings.
func (c *columns) gather(f field, headers []string) {
	own := fold(headers[0])
	stands := func(name string) bool { return name == own || slices.Contains(headers, name) }
	for i, name := range c.names {
		matches := stands(c.folded[i])
		if outer, inner, nested := strings.Cut(name, "."); nested && !matches {
			matches = f >= firstDeciding && stands(fold(outer)) || slices.Contains(settings, fold(outer)) && stands(fold(inner))
		}
		if matches && !c.used(i) {
			c.add(f, i)
		}
	}
}

func (c *columns) add(f field, column int) {
	if c.has(f) {
		c.further[f] = append(slices.Clip(c.further[f]), column)
	} else {
		c.index[f] = column
	}
}

// member returns a column's folded name, without that of any object around it.
func (c *columns) member(column int) string {
	if _, inner, nested := strings.Cut(c.names[column], "."); nested {
		return fold(inner)
	}
	return c.folded[column]
}

// all returns the columns of a field.
func (c *columns) all(f field) []int {
	if !c.has(f) {
		return nil
	}
	return append([]int{c.index[f]}, c.further[f]...)
}

func (c *columns) has(f field) bool { return c.index[f] >= 0 }

func (c *columns) used(column int) bool {
	return column >= 0 && (slices.Contains(c.index[:], column) || slices.Contains(slices.Concat(c.further[:]...), column))
}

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
		case i >= 0 && numbered != nil && c.further[f] == nil && slices.Contains(c.folded[i+1:], c.folded[i]):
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
		for _, i := range c.all(f) {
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
