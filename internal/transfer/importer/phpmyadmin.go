package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
)

var (
	tableType = regexp.MustCompile(`"type"\s*:\s*"(header|table)"`)
	tableData = regexp.MustCompile(`"data"\s*:\s*\[`)
)

// isPHPMyAdmin recognises an array of a header, databases and tables, whose rows are under "data".
func isPHPMyAdmin(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) && tableType.Match(head) && tableData.Match(head)
}

func (d *document) tables() error {
	db := &dump{pass: d.pass}
	if err := d.array(func() error { return d.table(db) }); err != nil {
		return err
	}
	return db.end()
}

// table reads one object of the array.
func (d *document) table(db *dump) error {
	if d.dec.PeekKind() != '{' {
		return d.dec.SkipValue()
	}
	var name tableName
	guessed, before := false, db.rows
	err := d.members(func(member string) error {
		switch kind := d.dec.PeekKind(); {
		case member == "data" && kind == '[':
			guessed = name.table == ""
			return d.array(func() error { return d.tableRow(db, name) })
		case kind == '"' && member == "name":
			return json.UnmarshalDecode(d.dec, &name.table)
		case kind == '"' && member == "database":
			return json.UnmarshalDecode(d.dec, &name.database)
		}
		return d.dec.SkipValue()
	})
	if err == nil && guessed && db.rows > before && (before > 0 || name.table != "" && !db.mayHoldLinks(name)) {
		return fmt.Errorf("the rows of %.64q look like links, but come before its name; import the file as phpMyAdmin wrote it", name.table)
	}
	return err
}

func (d *document) tableRow(db *dump, name tableName) error {
	if name.table != "" && !db.matters(name) {
		db.leave(name)
		return d.dec.SkipValue()
	}
	at, value, err := d.value()
	if err != nil {
		return err
	}
	o, fault := parseObject(value)
	if fault != nil {
		_ = o.addAll("", value) // as far as it can be read, to tell whose row it is
	}
	if name.table == "" {
		name.table = guessTable(o.names, db.opts.Table)
	}
	switch {
	case name.table == "":
		return nil
	case fault != nil && db.mayHoldLinks(name):
		return d.emit(at, nil, nil, fault)
	}
	return db.row(at, name, append([]string{}, o.names...), o.cells, nil)
}

// guessTable is for a file whose members have been sorted, so that "data" comes before "name".
func guessTable(columns []string, chosen string) string {
	if isYOURLS(columns) {
		return cmp.Or(chosen, "url")
	}
	for _, p := range plugins {
		if slices.Contains(columns, p.marker) {
			return p.table
		}
	}
	return ""
}
