package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ReadReport reads a report that was saved as JSON.
func ReadReport(r io.Reader) (*Report, error) {
	var report Report
	switch err := json.NewDecoder(io.LimitReader(r, 256<<20)).Decode(&report); {
	case err != nil:
		return nil, fmt.Errorf("not a report of hopring bench --json: %w", err)
	case report.Format > reportFormat:
		return nil, errors.New("the report was written by a newer version of hopring")
	case report.Format != reportFormat || len(report.Sent) > len(report.Settings.Targets):
		return nil, errors.New("not a report of hopring bench --json")
	}
	return &report, nil
}

// Comparison sets two runs side by side.
type Comparison struct {
	// Before and After describe the runs' settings.
	Before  string   `json:"before"`
	After   string   `json:"after"`
	Changes []Change `json:"changes"`
	// Regressions names the changes that are worse than was tolerated.
	Regressions []string `json:"regressions"`
}

// Change is one figure of both runs.
type Change struct {
	Figure string  `json:"figure"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Compare counts as a regression any wrong answer, a larger share of failed requests, and a rate,
// p50 or p99 that is worse by more than tolerance percent. The other figures are only shown.
func Compare(before, after *Report, tolerance float64) Comparison {
	c := Comparison{Before: before.Settings.describe(), After: after.Settings.describe()}
	lower := func(b, a float64) bool { return a < b*(1-tolerance/100) }
	higher := func(b, a float64) bool { return a > b*(1+tolerance/100) }
	add := func(figure string, of func(*Report) float64, worse func(b, a float64) bool) {
		b, a := of(before), of(after)
		c.Changes = append(c.Changes, Change{figure, b, a})
		if worse != nil && worse(b, a) {
			c.Regressions = append(c.Regressions, figure)
		}
	}
	add("answers a second", func(r *Report) float64 { return r.Rate }, lower)
	add("p50, ms", func(r *Report) float64 { return r.Reads.P50 }, higher)
	add("p90, ms", func(r *Report) float64 { return r.Reads.P90 }, nil)
	add("p99, ms", func(r *Report) float64 { return r.Reads.P99 }, higher)
	add("p99.9, ms", func(r *Report) float64 { return r.Reads.P999 }, nil)
	add("max, ms", func(r *Report) float64 { return r.Reads.Max }, nil)
	if before.Writes.Count > 0 && after.Writes.Count > 0 {
		add("p99 of writes, ms", func(r *Report) float64 { return r.Writes.P99 }, higher)
	}
	add("wrong answers", func(r *Report) float64 { return float64(r.Counts.Wrong()) }, func(_, a float64) bool { return a > 0 })
	add("failed, %", func(r *Report) float64 { return r.Counts.failedPercent() }, higher)
	if len(before.Nodes) > 0 && len(after.Nodes) > 0 {
		add("hit ratio, %", func(r *Report) float64 { return 100 * r.HitRatio }, nil)
		add("store reads a second", func(r *Report) float64 { return ratio(r.StoreReads, r.Seconds) }, nil)
		add("nodes' CPU a request, µs", (*Report).nodeCPU, nil)
	}
	return c
}

func (r *Report) nodeCPU() float64 {
	var seconds float64
	for _, n := range r.Nodes {
		seconds += n.CPUSeconds
	}
	return 1e6 * ratio(seconds, r.Counts.Requests)
}

// WriteText writes the comparison for a terminal.
func (c Comparison) WriteText(w io.Writer) error {
	var out bytes.Buffer
	if fmt.Fprintln(&out, c.Before); c.After != c.Before {
		fmt.Fprintf(&out, "%s\nNote: the two runs have different settings.\n", c.After)
	}
	var t table
	t.add("", "before", "after", "change")
	number := func(v float64) string {
		if v >= 1000 {
			return commas(v)
		}
		return fmt.Sprintf("%.4g", v)
	}
	for _, f := range c.Changes {
		change := ""
		if f.Before != 0 {
			change = fmt.Sprintf("%+.1f%%", 100*(f.After/f.Before-1))
		}
		t.add(f.Figure, number(f.Before), number(f.After), change)
	}
	t.write(&out)
	_, err := out.WriteTo(w)
	return err
}
