// Package exporter writes links as JSON Lines or CSV.
package exporter

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"hopring/internal/wire"
)

// A Writer writes an export line by line, and flushes it at the line that has End.
type Writer func(wire.ExportLine) error

// JSONLines writes every line as it is.
func JSONLines(w io.Writer) Writer {
	buffered := bufio.NewWriterSize(w, 32<<10)
	enc := json.NewEncoder(buffered)
	enc.SetEscapeHTML(false)
	return func(line wire.ExportLine) error {
		if err := enc.Encode(line); err != nil || line.End == nil {
			return err
		}
		return buffered.Flush()
	}
}

// Copy passes a node's JSON Lines export to write, and fails unless the whole of it came. A proxy
// can make a stream that was cut look as if it ended well.
func Copy(write Writer, export io.Reader) (wire.ExportCounts, error) {
	var counts wire.ExportCounts
	dec := json.NewDecoder(export)
	// Dropping what a later release adds would make a backup that only looks complete.
	dec.DisallowUnknownFields()
	for {
		var line wire.ExportLine
		err := dec.Decode(&line)
		if err == nil {
			counts.Add(line)
		}
		switch {
		case line.Beyond() != "":
			return counts, fmt.Errorf("the node is newer than this hopring, and sends %s; export with the node's version", line.Beyond())
		case err != nil:
			return counts, fmt.Errorf("the export is incomplete, as it broke off after %d links: %w", counts.Links, err)
		case line.End != nil && (line.End.Domains != counts.Domains || line.End.Files != counts.Files):
			return counts, fmt.Errorf("the export is incomplete: %d of its %d domains and %d of their %d files came", counts.Domains, line.End.Domains, counts.Files, line.End.Files)
		case line.End != nil && *line.End != counts:
			return counts, fmt.Errorf("the export is incomplete: %d of its %d links came", counts.Links, line.End.Links)
		}
		if err := write(line); err != nil || line.End != nil {
			return counts, err
		}
	}
}

// NoClicks warns whoever moves links in an export of what stays behind.
const NoClicks = "An export has no click statistics. To move an installation with them, use hopring store backup and hopring store restore."
