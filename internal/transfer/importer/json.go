package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"hopring/internal/lines"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// wrappers are the members under which APIs put their page of links.
var wrappers = []string{"data", "links", "urls", "shorturls", "bitlinks", "items", "results", "records", "rows"}

// Rows with bytes that are not UTF-8 are refused one by one, and not as a fault of syntax.
var tolerant = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// sniffJSON returns "jsonl", "json" or "" for the start of a file.
func sniffJSON(head []byte) string {
	var objects [][]byte // lines that could stand in JSON Lines
	first := []byte(nil)
	for _, line := range firstLines(head) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		if first == nil {
			first = line
		}
		if line[0] == '{' && jsontext.Value(line).IsValid(tolerant) {
			objects = append(objects, line)
		}
	}
	dec := jsontext.NewDecoder(bytes.NewReader(head), tolerant)
	err := dec.SkipValue()
	wellFormed := err == nil || errors.Is(err, io.ErrUnexpectedEOF) && len(head) == maxRow
	switch {
	case first == nil:
		return ""
	case first[0] == '[' && (wellFormed || len(first) == 1 || bytes.ContainsAny(first, `{"`)):
		return "json"
	case objects != nil && !isPage(objects[0]) && bytes.Equal(first, objects[0]):
		return "jsonl"
	case objects != nil && !wellFormed && !bytes.ContainsAny(first[len(first)-1:], "{["): // the first line is a bad one
		return "jsonl"
	case first[0] == '{':
		return "json"
	}
	return ""
}

// isPage tells an object that wraps links from one that is a link.
func isPage(line []byte) bool {
	var o object
	_ = o.addAll("", line) // the line is valid
	return o.wraps && !matchColumns(o.names, nil).has(longURL)
}

// An object is a row in JSON. The members of an object inside it have both names joined.
type object struct {
	names, cells []string
	quoted       []bool // the cells that were strings
	wraps        bool
}

func (o *object) addAll(prefix string, value jsontext.Value) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), tolerant)
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() == '"' {
		token, _ := dec.ReadToken() // a broken name fails the next read too
		name := prefix + token.String()
		member, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if err := o.add(name, member); err != nil {
			return err
		}
	}
	return nil
}

func (o *object) add(name string, value jsontext.Value) error {
	if kind := value.Kind(); kind == '{' || kind == '[' {
		o.wraps = o.wraps || slices.Contains(wrappers, fold(name))
	}
	cell := string(value)
	switch value.Kind() {
	case '{':
		if !strings.Contains(name, ".") {
			return o.addAll(name+".", value)
		}
	case '"':
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return fmt.Errorf("%.60s: half of a surrogate pair is not text", name)
		}
		cell = string(text)
	case 'n':
		cell = ""
	}
	o.names, o.cells, o.quoted = append(o.names, name), append(o.cells, cell), append(o.quoted, value.Kind() == '"')
	return nil
}

// parseObject takes an object for a row, and a string for a URL.
func parseObject(value jsontext.Value) (o object, err error) {
	switch {
	case !utf8.Valid(value):
		err = errEncoding
	case !value.IsValid(tolerant):
		err = errors.New("the line is not valid JSON")
	case !value.IsValid(jsontext.AllowInvalidUTF8(true)):
		err = errors.New("the object has a member twice")
	case value.Kind() == '{':
		err = o.addAll("", value)
	case value.Kind() == '"':
		err = o.add("url", value)
	default:
		err = errors.New("expected an object or a URL")
	}
	return o, err
}

// columnsOf matches the names of a row that has its own, which are mostly those of the row before.
func (p *pass) columnsOf(names []string) *columns {
	if p.last == nil || !slices.Equal(p.last.names, names) {
		p.last = matchColumns(names, p.mapped)
		p.last.json = true
		// An object that lacks its destination must not have its short link taken for one.
		if first := p.columns; first != nil && first.has(shortURL) && p.last.cell(p.last.names, longURL) == first.cell(first.names, shortURL) {
			p.last.index[longURL] = -1
		}
	}
	return p.last
}

func (p *pass) emitValue(at Position, value jsontext.Value) error {
	o, err := parseObject(value)
	if err != nil {
		return p.emit(at, nil, nil, err)
	}
	if p.columnsOf(o.names).has(longURL) {
		if err := p.use(p.last); err != nil {
			return err
		}
	} else if p.unusable == nil {
		p.unusable = p.last.check(p.mapped)
	}
	return p.keepAll(p.convert(at, p.last, o.cells, o.quoted))
}

func (p *pass) readJSONLines(t *lines.Reader) error {
	return eachLine(t, func(number int, line string, err error) error {
		if err != nil {
			return p.emit(Position{Line: number}, nil, nil, err)
		}
		return p.emitValue(Position{Line: number}, jsontext.Value(line))
	})
}
