package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These bound the links that plugins restrict, which are kept in memory.
const maxRestricted, maxRestrictedBytes = 250_000, 64 << 20

// A restriction is what YOURLS's plugins do to a link.
type restriction struct {
	expires                   time.Time
	protected, flagged        bool
	password, limit, fallback string
}

func (r restriction) and(other restriction) restriction {
	return restriction{
		cmp.Or(r.expires, other.expires), r.protected || other.protected, r.flagged || other.flagged,
		cmp.Or(r.password, other.password), cmp.Or(r.limit, other.limit), cmp.Or(r.fallback, other.fallback),
	}
}

// A restrictedLink is a keyword of the installation whose tables have the prefix.
type restrictedLink struct {
	prefix  tableName
	keyword string
}

// A plugin has a table that restricts links. Its columns stand in for those that a dump does not name.
type plugin struct {
	table   string
	marker  string // a column that YOURLS's other tables lack
	columns []string
	read    func(cell func(column string) string) (map[string]restriction, error)
}

var plugins = []plugin{
	{"options", "option_name", []string{"option_id", "option_name", "option_value"}, readPasswords},
	{"expiry", "shelflife", []string{"keyword", "type", "click", "timestamp", "shelflife", "postexpire"}, readExpiry},
	{"flagged", "reason", []string{"keyword"}, func(cell func(string) string) (map[string]restriction, error) {
		return map[string]restriction{cell("keyword"): {flagged: true}}, nil
	}},
}

func findPlugin(name tableName) *plugin {
	if i := slices.IndexFunc(plugins, func(p plugin) bool { return name.endsIn(p.table) }); i >= 0 {
		return &plugins[i]
	}
	return nil
}

// readPasswords reads the option in which Password Protection has a JSON object of keywords. Their
// values are bcrypt hashes, or in its early versions the passwords themselves.
func readPasswords(cell func(string) string) (map[string]restriction, error) {
	var passwords any
	if cell("option_name") != "matthew_pwprotection" || cell("option_value") == "" {
		return nil, nil
	}
	if json.Unmarshal([]byte(cell("option_value")), &passwords) != nil {
		return nil, errors.New("the list of links with passwords is damaged")
	}
	found := map[string]restriction{}
	byKeyword, _ := passwords.(map[string]any) // PHP writes an empty one as [] or null
	for keyword, value := range byKeyword {
		text, _ := value.(string)
		found[keyword] = restriction{protected: true, password: text}
	}
	return found, nil
}

// readExpiry reads a link's limit: a number of clicks, or of seconds from a Unix time.
func readExpiry(cell func(string) string) (map[string]restriction, error) {
	var r restriction
	switch cell("type") {
	case "click":
		r.limit = cmp.Or(cell("click"), "0")
	case "clock":
		const lastYear = 250e9
		r.expires = time.Unix(min(max(1, int64(number(cell("timestamp")))+int64(number(cell("shelflife")))), lastYear), 0).UTC()
	}
	if isURL(cell("postexpire")) {
		r.fallback = cell("postexpire")
	}
	return map[string]restriction{cell("keyword"): r}, nil
}

func prefixOf(name tableName, suffix string) tableName {
	return tableName{name.database, strings.TrimSuffix(strings.ToLower(name.table), suffix)}
}

func (d *dump) pluginRow(at Position, name tableName, columns, cells []string, fault error) error {
	plugin := findPlugin(name)
	if d.leave(name); columns == nil {
		columns = plugin.columns
	}
	cell := func(column string) string {
		if i := slices.Index(columns, column); 0 <= i && i < len(cells) {
			return cells[i]
		}
		return ""
	}
	found, err := plugin.read(cell)
	if errors.Is(fault, errLongRow) && cell("option_name") == "matthew_pwprotection" || len(d.restricted) > maxRestricted || d.held > maxRestrictedBytes {
		err = errors.New("plugins restrict more links than an import can keep track of")
	}
	if err != nil {
		return fmt.Errorf("%s: %w; remove those links, and dump the table of links alone", at, err)
	}
	for keyword, r := range found {
		link := restrictedLink{prefixOf(name, plugin.table), fmt.Sprintf("%.200s", keyword)}
		d.restricted[link], d.held = r.and(d.restricted[link]), d.held+len(r.password)+len(r.limit)+len(r.fallback)
	}
	return nil
}

// withPlugins converts a row as if it had columns for what plugins do to it. It relies on the first
// pass, as a plugin's table may come after the links.
func (d *dump) withPlugins(at Position, table tableName, c *columns, cells []string) []row {
	rows := d.convert(at, c, cells, nil)
	// Some versions of Expiry and Compliance give their tables no prefix.
	shared := d.restricted[restrictedLink{tableName{database: table.database}, rows[0].link.Code}]
	shared.protected, shared.password = false, ""
	found := d.restricted[restrictedLink{prefixOf(table, "url"), rows[0].link.Code}].and(shared)
	if found == (restriction{}) {
		return rows
	}
	wider, quoted := *c, make([]bool, len(cells))
	add := func(f field, name, cell string) {
		if cell != "" && !d.mapped.omits(f) {
			wider.add(f, len(cells))
			wider.names, wider.folded = append(slices.Clip(wider.names), name), append(slices.Clip(wider.folded), fold(name))
			cells, quoted = append(slices.Clip(cells), cell), append(quoted, true)
		}
	}
	if wider.clear = true; found.protected {
		add(password, "protected", "true")
		add(password, "password", found.password)
	}
	if !found.expires.IsZero() {
		add(expiresAt, "shelflife", found.expires.Format(time.RFC3339))
	}
	add(maxClicks, "click", found.limit)
	add(fallbackURL, "postexpire", found.fallback)
	rows = d.convert(at, &wider, cells, quoted)
	for i := range rows {
		if r := &rows[i]; found.flagged {
			r.link.Disabled, r.notices = true, append(r.notices, "the link was reported for abuse, and YOURLS warned its visitors, so it is disabled")
		}
	}
	return rows
}
