package exporter

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"hopring/internal/feature"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

var header = []string{
	"code", "short_url", "long_url", "title", "tags", "created_at", "expires_at",
	"disabled", "redirect_status", "forward_query", "imported_clicks", "owner",
}

// inPath escapes what a URL would take for something else than a part of the code.
var inPath = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23", " ", "%20", `\`, "%5C")

// CSV writes the links that are not deleted. The columns for domains and for rules come last, and only
// where the installation has those, so that the others stay where scripts expect them.
func CSV(w io.Writer, baseURL string) Writer {
	table, withDomain, withRules := csv.NewWriter(w), false, false
	return func(line wire.ExportLine) error {
		switch {
		case line.Format != 0:
			names := slices.Clone(header)
			if withDomain = slices.Contains(line.Features, feature.Domains.Name); withDomain {
				names = append(names, "domain")
			}
			if withRules = slices.Contains(line.Features, feature.Rules.Name); withRules {
				names = append(names, rulesHeader...)
			}
			return table.Write(names)
		case line.End != nil:
			table.Flush()
			return table.Error()
		case !line.IsLink() || line.Deleted:
			return nil
		}
		var deciding []string
		if withRules {
			deciding = rulesCells(line.Record)
		}
		disabled := line.Disabled || incomplete(line.Record, deciding)
		shortURL := hostname.BaseURL(baseURL, line.Domain) + "/" + inPath.Replace(line.Code)
		cells := []string{
			line.Code, shortURL, line.LongURL, line.Title, joinTags(line.Tags), date(line.CreatedAt), date(line.ExpiresAt),
			strconv.FormatBool(disabled), strconv.Itoa(line.RedirectStatus), strconv.FormatBool(line.ForwardQuery),
			strconv.FormatInt(line.ImportedClicks, 10), line.Owner,
		}
		if withDomain {
			cells = append(cells, hostname.Shown(line.Domain))
		}
		cells = append(cells, deciding...)
		for i, cell := range cells {
			cells[i] = escape(cell)
		}
		return table.Write(cells)
	}
}

func date(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func joinTags(tags []string) string {
	if slices.ContainsFunc(tags, func(tag string) bool { return strings.ContainsAny(tag, "|[") }) {
		array, _ := json.Marshal(tags) // strings always encode
		return string(array)
	}
	return strings.Join(tags, "|")
}

// escape puts an apostrophe before whatever a spreadsheet could take for a formula.
func escape(cell string) string {
	return rewriteFormulas(cell, func(formula string) string { return "'" + formula })
}

// Unescape undoes what CSV does to keep a cell from being a formula.
func Unescape(cell string) string {
	return rewriteFormulas(cell, func(formula string) string { return strings.TrimPrefix(formula, "'") })
}

// rewriteFormulas also looks after each semicolon, tab and line break, since a spreadsheet that
// expects other separators than commas starts a cell there.
func rewriteFormulas(cell string, rewrite func(string) string) string {
	var out strings.Builder
	for cell != "" {
		end := strings.IndexAny(cell, ";\t\r\n") + 1
		if end == 0 {
			end = len(cell)
		}
		part := cell[:end]
		if strings.IndexAny(strings.TrimLeft(part, `'" `), "=+-@\t\r") == 0 {
			part = rewrite(part)
		}
		out.WriteString(part)
		cell = cell[end:]
	}
	return out.String()
}
