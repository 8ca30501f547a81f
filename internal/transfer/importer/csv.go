package importer

import (
	"bytes"
	"errors"
	"strings"

	"hopring/internal/lines"
)

var errQuote = errors.New(`a quoted cell is not closed, or has a " inside that is not doubled`)

// splitRow returns the cells of the row at the start of data, and its length. Unlike encoding/csv
// it looks only at a bounded window, so a stray quote costs one line and not the rest of the file.
func splitRow(data []byte, separator byte) (cells []string, length int, err error) {
	return scanRow(data, separator, func([]byte) {})
}

// spellRow is splitRow, but it also returns the cells as they are written.
func spellRow(data []byte, separator byte) (cells, spelled []string, length int, err error) {
	cells, length, err = scanRow(data, separator, func(cell []byte) { spelled = append(spelled, string(cell)) })
	return cells, spelled, length, err
}

func scanRow(data []byte, separator byte, written func([]byte)) (cells []string, length int, err error) {
	stops := string(separator) + "\r\n"
	for rest := data; ; rest = rest[1:] {
		start := rest
		end := bytes.IndexAny(rest, stops)
		if end < 0 {
			end = len(rest)
		}
		bare := bytes.Trim(rest[:end], " ")
		if !bytes.HasPrefix(bare, []byte(`"`)) {
			cells, rest = append(cells, string(rest[:end])), rest[end:]
		} else if cell, after, ok := cutQuoted(rest, stops); ok {
			cells, rest = append(cells, cell), after
		} else if bytes.Count(bare, []byte(`"`))%2 == 0 && !bytes.HasSuffix(bare, []byte(`"`)) {
			// Tools that never quote write a title such as: "Dune" reviewed
			cells, rest = append(cells, string(bare)), rest[end:]
		} else {
			return nil, 0, errQuote
		}
		if written(start[:len(start)-len(rest)]); len(rest) == 0 || rest[0] != separator {
			if length = len(data) - len(rest) + lines.End(rest); length >= maxRow {
				return nil, 0, errLongRow
			}
			return cells, length, nil
		}
	}
}

// cutQuoted reads a quoted cell, which must be followed by one of stops or by nothing.
func cutQuoted(data []byte, stops string) (cell string, after []byte, ok bool) {
	data = bytes.TrimLeft(data, " ")[1:]
	for end := 0; ; end += 2 {
		quote := bytes.IndexByte(data[end:], '"')
		if quote < 0 {
			return "", nil, false
		}
		if end += quote; !bytes.HasPrefix(data[end+1:], []byte(`"`)) {
			after = bytes.TrimLeft(data[end+1:], " ")
			ok = len(after) == 0 || strings.IndexByte(stops, after[0]) >= 0
			return strings.ReplaceAll(string(data[:end]), `""`, `"`), after, ok
		}
	}
}
