package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"hopring/internal/lines"
)

// ReadReport reads a report that was saved as JSON. If more were appended to the file, it returns
// the first, with the Runs of them all.
func ReadReport(r io.Reader) (*Report, error) {
	dec := json.NewDecoder(lines.NewReader(io.LimitReader(r, 256<<20), nil, 0))
	first, err := nextReport(dec)
	for n := 2; err == nil && atObject(dec); n++ {
		var next *Report
		if next, err = nextReport(dec); err != nil {
			return nil, fmt.Errorf("report %d: %w", n, err)
		}
		if a, b := first.Settings.describe(), next.Settings.describe(); a != b {
			return nil, fmt.Errorf("report %d has other settings than the first: %s; %s", n, b, a)
		}
		first.Runs = append(new(*first).runs(), next.runs()...)
	}
	return first, err
}

// atObject leaves other text after a report alone, such as the message of a run that failed.
func atObject(dec *json.Decoder) bool {
	if !dec.More() {
		return false
	}
	rest, _ := io.ReadAll(dec.Buffered()) // it is in memory
	return bytes.HasPrefix(bytes.TrimSpace(rest), []byte("{"))
}

func nextReport(dec *json.Decoder) (*Report, error) {
	var report Report
	switch err := dec.Decode(&report); {
	case err != nil:
		return nil, fmt.Errorf("not a report of hopring bench --json: %w", err)
	case report.Format > reportFormat:
		return nil, errors.New("the report was written by a newer version of hopring")
	case report.Format != reportFormat || len(report.Sent) > len(report.Settings.Targets) || slices.Contains(report.Runs, nil):
		return nil, errors.New("not a report of hopring bench --json")
	}
	return &report, nil
}
