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

// maxRestricted bounds the links that plugins restrict, which are kept in memory.
const maxRestricted = 250_000

// A restriction is what YOURLS's plugins do to a link.
type restriction struct {
	expires time.Time
	lacks   []field
	flagged bool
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

// readPasswords reads the option in which Password Protection has a JSON object of keywords.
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
	for keyword := range byKeyword {
		found[keyword] = restriction{lacks: []field{password}}
	}
	return found, nil
}

// readExpiry reads a link's limit: a number of clicks, or of seconds from a Unix time.
func readExpiry(cell func(string) string) (map[string]restriction, error) {
	var r restriction
	switch cell("type") {
	case "click":
		r.lacks = []field{maxClicks}
	case "clock":
		const lastYear = 250e9
		r.expires = time.Unix(min(max(1, int64(number(cell("timestamp")))+int64(number(cell("shelflife")))), lastYear), 0).UTC()
		if isURL(cell("postexpire")) {
			r.lacks = []field{expiredURL}
		}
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
	if errors.Is(fault, errLongRow) && cell("option_name") == "matthew_pwprotection" || len(d.restricted) > maxRestricted {
		err = errors.New("plugins restrict more links than an import can keep track of")
	}
	if err != nil {
		return fmt.Errorf("%s: %w; remove those links, and dump the table of links alone", at, err)
	}
	for keyword, r := range found {
		link := restrictedLink{prefixOf(name, plugin.table), fmt.Sprintf("%.200s", keyword)}
		was := d.restricted[link]
		r.lacks = slices.Compact(slices.Sorted(slices.Values(append(r.lacks, was.lacks...))))
		d.restricted[link] = restriction{cmp.Or(r.expires, was.expires), r.lacks, r.flagged || was.flagged}
	}
	return nil
}

// applyPlugins relies on the first pass, as a plugin's table may come after the links.
func (d *dump) applyPlugins(table tableName, r *row) {
	found := d.restricted[restrictedLink{prefixOf(table, "url"), r.link.Code}]
	for _, f := range found.lacks {
		if column, given := d.mapped[f]; !given || column != "" {
			r.err = cmp.Or(r.err, lacks[f].refusal("from a plugin"))
		}
	}
	if r.link.ExpiresAt = cmp.Or(found.expires, r.link.ExpiresAt); found.flagged {
		r.link.Disabled, r.notices = true, append(r.notices, "the link was reported for abuse, and YOURLS warned its visitors, so it is disabled")
	}
}
