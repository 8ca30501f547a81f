package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxDumpRow is larger than maxRow, as one option of a plugin's may name many links.
	maxDumpRow = 4 << 20
	maxTables  = 1000
)

// A dump is a database, as SQL or as phpMyAdmin's JSON. One of its tables has the links.
type dump struct {
	*pass
	links  *tableName
	rows   int      // of links
	others []string // the first few
	held   int      // bytes of plugins' text
}

type tableName struct{ database, table string }

func (n tableName) String() string { return strings.TrimPrefix(n.database+"."+n.table, ".") }

// endsIn allows for any prefix, which each installation of YOURLS chooses.
func (n tableName) endsIn(suffix string) bool {
	return strings.HasSuffix(strings.ToLower(n.table), suffix)
}

// matters reports whether a table's rows are worth reading, by its name.
func (d *dump) matters(name tableName) bool { return d.mayHoldLinks(name) || findPlugin(name) != nil }

func (d *dump) mayHoldLinks(name tableName) bool {
	if d.opts.Table != "" {
		return d.opts.Table == name.table || d.opts.Table == name.String()
	}
	return name.endsIn("url")
}

// leave notes a table that is not imported.
func (d *dump) leave(name tableName) {
	if text := fmt.Sprintf("%.64s", name.table); len(d.others) < 20 && !slices.Contains(d.others, text) {
		d.others = append(d.others, text)
	}
}

// yourlsColumns are those of YOURLS's links by their number, for a dump that names none. Titles
// came with its version 1.5.
var yourlsColumns = map[int][]string{
	5: {"keyword", "url", "timestamp", "ip", "clicks"},
	6: {"keyword", "url", "title", "timestamp", "ip", "clicks"},
}

func isYOURLS(columns []string) bool {
	return slices.Contains(columns, "keyword") && slices.Contains(columns, "url")
}

// row takes a row of a table that matters, unless fault refuses it.
func (d *dump) row(at Position, name tableName, columns, cells []string, fault error) error {
	if !d.mayHoldLinks(name) {
		return d.pluginRow(at, name, columns, cells, fault)
	}
	if columns == nil {
		if columns = yourlsColumns[len(cells)]; columns == nil && d.links == nil {
			return fmt.Errorf("%s: the dump does not name the columns of %.64q, and they are not YOURLS's; dump it with its CREATE TABLE", at, name)
		} else if columns == nil {
			columns = yourlsColumns[6]
		}
	}
	c := d.columnsOf(columns)
	switch known := d.links != nil && *d.links == name; {
	case known:
	case d.opts.Table == "" && !isYOURLS(c.folded):
		d.leave(tableName{table: name.table + " (without keyword and url)"})
		return nil
	case d.links != nil:
		return fmt.Errorf("%s: both %.130q and %.130q hold links; choose one, as in --table %.130s", at, *d.links, name, name)
	default:
		d.links = &name
		if err := errors.Join(c.check(d.mapped), d.use(c)); err != nil {
			return err
		}
	}
	if d.rows++; fault == nil && len(cells) != len(columns) {
		fault = fmt.Errorf("the row has %d values for %d columns", len(cells), len(columns))
	}
	if fault == nil && len(strings.Join(cells, "")) > maxRow {
		fault = errLongRow
	}
	if fault != nil {
		return d.emit(at, nil, nil, fault)
	}
	return d.keepAll(d.withPlugins(at, name, c, cells))
}

func (d *dump) end() error {
	others := strings.Join(d.others, ", ")
	switch {
	case d.links != nil && others != "":
		d.note(fmt.Sprintf("The links are those of the table %.130s. Skipped: %s.", *d.links, others))
	case d.links != nil:
	case others == "":
		return errors.New("the dump has no rows of links; export the table's data, and not only its structure")
	case d.opts.Table != "":
		return fmt.Errorf("--table: the dump has no rows of %q, only of %s", d.opts.Table, others)
	default:
		return fmt.Errorf("the dump has no rows of a table like YOURLS's yourls_url, only of %s; --table names another", others)
	}
	return nil
}
