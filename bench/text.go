package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

func commas[N int | int64 | float64](n N) string {
	if f := float64(n); f > 0 && f < 10 {
		return fmt.Sprintf("%.2g", f)
	}
	return humanize.Comma(int64(math.Round(float64(n))))
}

func millis(ms float64) string {
	if ms >= 999.5 {
		return fmt.Sprintf("%.2f s", ms/1000)
	}
	return fmt.Sprintf("%.3g ms", ms)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// table is shown by both the text and the HTML report. Its first row is its header.
type table struct {
	Title string
	Rows  [][]string
}

func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

func (t table) write(w io.Writer) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w)
	for _, row := range t.Rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintln(&out, r.Settings.describe())
	facts := table{}
	facts.add("Requests", fmt.Sprintf("%s in %.1f s, %s answers a second", commas(r.Counts.Requests), r.Seconds, commas(r.Rate)))
	facts.Rows = append(facts.Rows, r.facts()...)
	for _, t := range append([]table{facts}, r.tables()...) {
		t.write(&out)
	}
	fmt.Fprintln(&out)
	for _, line := range r.Examples {
		fmt.Fprintln(&out, "Example:", line)
	}
	for _, line := range r.Notes {
		fmt.Fprintln(&out, "Note:", line)
	}
	fmt.Fprintln(&out, r.verdict())
	_, err := out.WriteTo(w)
	return err
}

func (r *Report) verdict() string {
	text := "PASSED"
	if !r.Passed {
		text = "FAILED"
	}
	if r.Interrupted {
		text += " (interrupted)"
	}
	if r.Passed {
		return text + ": no answer was wrong"
	}
	return text + ": " + strings.Join(r.Failures, "; ")
}

func (s Settings) describe() string {
	loop := "closed loop"
	switch {
	case s.Speed > 0:
		loop = fmt.Sprintf("open loop at %g times the trace's pace", s.Speed)
	case s.RampTo > 0:
		loop = fmt.Sprintf("open loop from %s/s to %s/s", commas(s.Rate), commas(s.RampTo))
	case s.Rate > 0:
		loop = fmt.Sprintf("open loop at %s/s", commas(s.Rate))
	}
	if s.NewConnections {
		loop += ", a new connection for each request"
	}
	if len(s.Headers) > 0 {
		loop += ", with " + english.WordSeries(s.Headers, "and")
	}
	name := s.Workload
	if s.ReadsPerWrite > 0 {
		name += fmt.Sprintf(" (%d reads a write)", s.ReadsPerWrite)
	} else if s.ZipfExponent > 0 {
		name += fmt.Sprintf(" %g", s.ZipfExponent)
	}
	// The words may come from a file, and must not steer a terminal.
	text := strconv.QuoteToASCII(fmt.Sprintf("Workload %s over %s links, %s, %s to %s, seed %d", name, commas(s.Links), loop,
		english.Plural(s.Connections, "connection", ""), english.Plural(len(s.Targets), "target", ""), s.Seed))
	return text[1 : len(text)-1]
}

func (r *Report) facts() [][]string {
	var t table
	c, h := r.Counts, r.Harness
	t.add("Wrong", fmt.Sprintf("%s wrong destinations, %s false 404s, %s stale redirects", commas(c.WrongDestination), commas(c.False404), commas(c.Stale)))
	t.add("Failed", fmt.Sprintf("%s bad statuses, %s timeouts, %s transport errors, %s unsent", commas(c.BadStatus), commas(c.Timeouts), commas(c.Transport), commas(c.Unsent)))
	if c.WrittenOff > 0 {
		t.add("Written off", commas(c.WrittenOff)+" sent to a killed or frozen node")
	}
	if c.Guessed > 0 {
		t.add("Guessed", commas(c.Guessed)+" random codes were links")
	}
	var statuses []string
	for _, status := range slices.Sorted(maps.Keys(r.Statuses)) {
		statuses = append(statuses, fmt.Sprintf("%s × %d", commas(r.Statuses[status]), status))
	}
	t.add("Statuses", cmp.Or(strings.Join(statuses, ", "), "none"))
	if r.EditDelay > 0 {
		t.add("Edits", "a replaced destination was last seen "+millis(r.EditDelay)+" after the acknowledgement")
	}
	if len(r.Nodes) > 0 {
		t.add("Cache", fmt.Sprintf("hit ratio %s, %s store reads", percent(r.HitRatio), commas(r.StoreReads)))
	}
	harness := fmt.Sprintf("%.2f of %d cores, %.1f µs a request", h.Cores, h.MaxCores, h.CPUPerRequest)
	if h.LateP99 > 0 {
		harness += ", sends " + millis(h.LateP99) + " late at p99"
	}
	t.add("Harness", harness)
	if s := r.Search; s != nil && s.Rate > 0 {
		t.add("Search", fmt.Sprintf("%s/s is the highest rate that kept p99 within %s", commas(s.Rate), millis(s.P99)))
	}
	return t.Rows
}

func (r *Report) tables() []table {
	latency := table{Title: "Latency"}
	latency.add("Latency", "mean", "p50", "p90", "p99", "p99.9", "p99.99", "max")
	for i, l := range []Latency{r.Reads, r.Writes} {
		if l.Count > 0 {
			latency.add([]string{"reads", "writes"}[i], millis(l.Mean), millis(l.P50), millis(l.P90), millis(l.P99), millis(l.P999), millis(l.P9999), millis(l.Max))
		}
	}
	targets := table{Title: "Targets"}
	targets.add("Target", "requests")
	for i, sent := range r.Sent {
		targets.add(r.Settings.Targets[i], commas(sent))
	}
	nodes := table{Title: "Nodes"}
	nodes.add("Metrics at", "lookups", "store reads", "CPU", "CPU a lookup")
	for _, n := range r.Nodes {
		nodes.add(n.Ops, commas(n.Lookups), commas(n.StoreReads), fmt.Sprintf("%.2f s", n.CPUSeconds), fmt.Sprintf("%.1f µs", 1e6*ratio(n.CPUSeconds, n.Lookups)))
	}
	trials := table{Title: "Search"}
	trials.add("Trial", "p99", "failed", "result")
	if r.Search != nil {
		for _, t := range r.Search.Trials {
			trials.add(commas(t.Rate)+"/s", millis(t.P99), commas(t.Failed), t.result())
		}
	}
	return slices.DeleteFunc([]table{r.stepTable(), trials, r.runTable(), latency, targets, nodes}, func(t table) bool { return len(t.Rows) == 1 })
}

func (r *Report) stepTable() table {
	t := table{Title: "Steps"}
	t.add("Step", "took", "failed", "wrong URL", "false 404", "stale", "moved", "store reads", "of moved", "p99", "p99 normal after")
	for _, s := range r.Steps {
		share, recovery := "", fmt.Sprintf("%.2f s", s.Recovery)
		if s.Moved > 0 {
			share = percent(ratio(s.StoreReads, s.Moved))
		}
		if s.Recovery < 0 {
			recovery = "never"
		}
		t.add(s.Name, fmt.Sprintf("%.1f s", s.Took), commas(s.Counts.Failed()), commas(s.Counts.WrongDestination), commas(s.Counts.False404),
			commas(s.Counts.Stale), commas(s.Moved), commas(s.StoreReads), share, millis(s.P99), recovery)
	}
	return t
}
