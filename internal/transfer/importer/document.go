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
}

func (p *pass) readDocument(t *lines.Reader) error {
	d := &document{pass: p, src: t}
	d.dec = jsontext.NewDecoder(d, tolerant)
	for {
		err := d.links()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if errors.Is(err, errLongRow) {
			return fmt.Errorf("line %d: a value is longer than %d KiB; links must be in an array, at the top or under one of %q",
				d.line(d.dec.UnreadBuffer()), maxRow>>10, wrappers)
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
	if d.read-d.dec.InputOffset() > maxRow {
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
		_, err := d.dec.ReadToken()
		for err == nil && d.dec.PeekKind() != ']' {
			err = d.item()
		}
		if err == nil {
			_, err = d.dec.ReadToken()
		}
		return err
	}
	return d.item()
}

func (d *document) item() error {
	value, err := d.dec.ReadValue()
	if err != nil {
		return err
	}
	d.items++
	return d.emitValue(Position{d.line(d.dec.UnreadBuffer()) - bytes.Count(value, []byte("\n")), d.items}, value)
}

func (d *document) object() error {
	if _, err := d.dec.ReadToken(); err != nil {
		return err
	}
	line, members, size, wraps := d.line(d.dec.UnreadBuffer()), map[string]jsontext.Value{}, 0, false
	for {
		token, err := d.dec.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		if kind := d.dec.PeekKind(); (kind == '[' || kind == '{') && slices.Contains(wrappers, fold(name)) {
			if wraps, err = true, d.links(); err != nil {
				return err
			}
			continue
		}
		value, err := d.dec.ReadValue()
		if err != nil {
			return err
		}
		if size += len(name) + len(value); size > maxRow {
			return errLongRow
		}
		members[name] = value.Clone()
	}
	if wraps {
		return nil
	}
	link, err := json.Marshal(members, tolerant, json.Deterministic(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	d.items++
	return d.emitValue(Position{line, d.items}, link)
}
