package importer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hopring/internal/lines"
)

// maxColumns is MySQL's own bound on a table.
const maxColumns = 4096

// A script is the SQL that mysqldump, mariadb-dump or phpMyAdmin writes. It is read a token at a
// time, since one statement may hold a whole table.
type script struct {
	*dump
	in       *scanner
	token    token // the next one
	database string
	created  map[string][]string // the columns of the tables that matter
}

func (p *pass) readSQL(t *lines.Reader) error {
	s := &script{dump: &dump{pass: p}, in: newScanner(t, maxDumpRow), created: map[string][]string{}}
	for s.take(); s.token.kind != endOfText; s.take() {
		if err := s.statement(); err != nil {
			return err
		}
	}
	return cmp.Or(s.in.failure(), s.end())
}

func (s *script) take() token {
	taken := s.token
	s.token = s.in.sqlToken()
	return taken
}

// accept takes the next token if it is one of the words.
func (s *script) accept(words ...string) bool {
	found := slices.ContainsFunc(words, s.token.is)
	if found {
		s.take()
	}
	return found
}

func (s *script) acceptSign(sign byte) bool {
	found := s.token.kind == sign
	if found {
		s.take()
	}
	return found
}

func (s *script) atEnd() bool { return s.token.kind == ';' || s.token.kind == endOfText }

// statement reads up to a semicolon. What it does not know it skips, up to a line that it does
// know, since a client's warning often heads a dump.
func (s *script) statement() (err error) {
	first := s.token
	switch {
	case s.accept("insert", "replace"):
		err = s.insert(first.line)
	case s.accept("create"):
		s.create()
	case s.accept("use"):
		s.database = s.token.text
	case s.accept("set"):
		s.set()
	case s.accept("delimiter"):
		// Triggers and routines have statements that are not run, up to the next DELIMITER.
		for s.token.kind != endOfText && !s.accept("delimiter") {
			s.take()
		}
	case s.accept("update", "delete"):
		s.note("UPDATE and DELETE statements are not carried out. For what they change, load the file into MySQL and dump it.")
	default:
		for line := first.line; !s.atEnd(); line = s.take().line {
			if s.token.line > line && (s.token.is("insert") || s.token.is("create")) {
				return s.statement()
			}
		}
	}
	for err == nil && !s.atEnd() {
		s.take()
	}
	return err
}

// set follows the time zone, in which a dump writes its timestamps.
func (s *script) set() {
	if !s.accept("time_zone") || !s.acceptSign('=') || s.token.kind != literal || s.opts.Timezone != "" {
		return
	}
	if offset, err := time.Parse("-07:00", s.token.text); err == nil {
		_, seconds := offset.Zone()
		s.dates.zone, s.zoneStated = time.FixedZone("", seconds), true
	}
}

func (s *script) tableName() tableName {
	name := tableName{s.database, s.token.text}
	if !s.token.isName() {
		return name
	}
	if s.take(); s.acceptSign('.') {
		name = tableName{name.table, s.take().text}
	}
	return name
}

var constraints = []string{"primary", "key", "index", "unique", "fulltext", "spatial", "constraint", "foreign", "check"}

func (s *script) create() {
	for s.accept("or", "replace") {
	}
	if !s.accept("table") {
		return
	}
	for s.accept("if", "not", "exists") {
	}
	name, columns := s.tableName(), []string{}
	s.list(func(item []token) {
		if len(item) > 0 && !slices.ContainsFunc(constraints, item[0].is) {
			columns = append(columns, fmt.Sprintf("%.64s", item[0].text))
		}
	})
	if s.matters(name) && len(s.created) < maxTables {
		s.created[name.String()] = columns
	}
}

// list reads items between brackets, and reports whether they are closed. It visits a bounded part
// of them, and sets long if there is more.
func (s *script) list(visit func(item []token)) (closed, long bool) {
	if !s.acceptSign('(') {
		return false, false
	}
	var item []token
	for depth, size, items := 0, 0, 0; !s.atEnd(); {
		t := s.take()
		size += len(t.text) + 32 // for the token itself
		long = size > maxDumpRow || items >= maxColumns
		if depth == 0 && (t.kind == ',' || t.kind == ')') {
			if !long {
				visit(item)
			}
			if item, items = item[:0], items+1; t.kind == ')' {
				return true, long
			}
			continue
		}
		switch t.kind {
		case '(':
			depth++
		case ')':
			depth--
		}
		if !long {
			item = append(item, t)
		}
	}
	return false, long
}

func (s *script) insert(line int) error {
	for s.accept("low_priority", "delayed", "high_priority", "ignore", "into") {
	}
	name := s.tableName()
	if !s.matters(name) {
		s.leave(name)
		return s.skipRows(line)
	}
	columns := s.created[name.String()]
	if s.token.kind == '(' {
		columns = nil
		s.list(func(item []token) {
			text := ""
			if len(item) > 0 {
				text = item[0].text
			}
			columns = append(columns, text)
		})
	}
	if !s.accept("values", "value") {
		return s.broken(line, "VALUES")
	}
	for more := true; more; more = s.acceptSign(',') {
		at := Position{Line: s.token.line}
		cells, closed, fault := s.values()
		if !closed {
			return s.broken(line, "a row in brackets")
		}
		if err := s.row(at, name, columns, cells, fault); err != nil {
			return err
		}
	}
	if !s.atEnd() && !s.token.is("on") && !s.token.is("as") { // ON DUPLICATE KEY UPDATE
		return s.broken(line, "a comma or a semicolon")
	}
	return nil
}

func (s *script) values() (cells []string, closed bool, fault error) {
	closed, long := s.list(func(item []token) {
		text, constant := sqlValue(item)
		if cells = append(cells, text); !constant && fault == nil {
			fault = fmt.Errorf("value %d is an expression, which only MySQL can work out", len(cells))
		}
	})
	if long {
		fault = errLongRow
	}
	return cells, closed, fault
}

// skipRows notices a file that is cut short in another table, which may come before that of the links.
func (s *script) skipRows(line int) error {
	var last token
	for !s.atEnd() {
		last = s.take()
	}
	if s.token.kind == endOfText && last.kind != ')' {
		return s.in.cutShort(line, "statement")
	}
	return nil
}

func (s *script) broken(line int, expected string) error {
	if s.token.kind == endOfText {
		return s.in.cutShort(line, "statement")
	}
	found := cmp.Or(s.token.text, string(rune(s.token.kind)))
	return fmt.Errorf("line %d: expected %s in the SQL, and found %.40q", s.token.line, expected, found)
}
