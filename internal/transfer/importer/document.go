package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"hopring/internal/lines"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A document is JSON that is not a link on each line: an array, or pages from an API.
type document struct {
	*pass
	src      io.Reader
	dec      *jsontext.Decoder
	read     int64
	newlines int
	items    int
	limit    int64 // of one value
}

func (p *pass) readDocument(t *lines.Reader) error {
	d := &document{pass: p, src: t, limit: maxRow}
	next := d.links
	if isPHPMyAdmin(t.Peek()) {
		d.limit, next = maxDumpRow, d.tables
	}
	d.dec = jsontext.NewDecoder(d, tolerant)
	for {
		err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if errors.Is(err, errLongRow) {
			return fmt.Errorf("line %d: a value is longer than %d KiB; links must be in an array, at the top or under one of %q",
				d.line(d.dec.UnreadBuffer()), d.limit>>10, wrappers)
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			unread := d.dec.UnreadBuffer()
			good := min(max(0, syntax.ByteOffset-d.dec.InputOffset()), int64(len(unread)))
			return fmt.Errorf("line %d: the JSON is broken or cut short: %w", d.line(unread[good:]), syntax.Err)
		}
		if err != nil {
			return err
		}
	}
}

// Read feeds the decoder, which would hold a value of any size.
func (d *document) Read(p []byte) (int, error) {
	if d.read-d.dec.InputOffset() > d.limit {
		return 0, errLongRow
	}
	n, err := d.src.Read(p[:min(len(p), 4096)])
	d.read += int64(n)
	d.newlines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// line returns the line on which tail starts, where tail is the end of what has been read.
func (d *document) line(tail []byte) int { return 1 + d.newlines - bytes.Count(tail, []byte("\n")) }

// links reads an array of links, an object that wraps one, or one link.
func (d *document) links() error {
	switch d.dec.PeekKind() {
	case '{':
		return d.object()
	case '[':
		return d.array(d.item)
	}
	return d.item()
}

// array calls element for each one, which it must read.
func (d *document) array(element func() error) error {
	_, err := d.dec.ReadToken()
	for err == nil && d.dec.PeekKind() != ']' {
		err = element()
	}
	if err == nil {
		_, err = d.dec.ReadToken()
	}
	return err
}

// members calls member with each name of an object, whose value it must read.
func (d *document) members(member func(name string) error) error {
	_, err := d.dec.ReadToken()
	for err == nil {
		var token jsontext.Token
		if token, err = d.dec.ReadToken(); err != nil || token.Kind() == '}' {
			break
		}
		err = member(token.String())
	}
	return err
}

func (d *document) value() (Position, jsontext.Value, error) {
	value, err := d.dec.ReadValue()
	d.items++
	return Position{d.line(d.dec.UnreadBuffer()) - bytes.Count(value, []byte("\n")), d.items}, value, err
}

func (d *document) item() error {
	at, value, err := d.value()
	if err != nil {
		return err
	}
	return d.emitValue(at, value)
}

func (d *document) object() error {
	// What comes before the brace has been peeked at, and is still unread.
	line := d.line(bytes.TrimLeft(d.dec.UnreadBuffer(), ",: \t\r\n"))
	members, size, wraps := map[string]jsontext.Value{}, 0, false
	err := d.members(func(name string) error {
		if kind := d.dec.PeekKind(); (kind == '[' || kind == '{') && slices.Contains(wrappers, fold(name)) {
			wraps = true
			return d.links()
		}
		value, err := d.dec.ReadValue()
		if size += len(name) + len(value); err == nil && size > maxRow {
			return errLongRow
		}
		members[name] = value.Clone()
		return err
	})
	if err != nil || wraps {
		return err
	}
	link, err := json.Marshal(members, tolerant, json.Deterministic(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	d.items++
	return d.emitValue(Position{line, d.items}, link)
}
