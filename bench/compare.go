package bench

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

// leastRuns is the fewest runs on each side with which a difference can be significant.
const leastRuns = 4

// Comparison sets two reports side by side.
type Comparison struct {
	// Before and After describe the runs' settings.
	Before  string   `json:"before"`
	After   string   `json:"after"`
	Changes []Change `json:"changes"`
	// Regressions names the changes that are worse than was tolerated.
	Regressions []string `json:"regressions"`
	// Runs counts those before and those after.
	Runs [2]int `json:"runs"`

	sides [2][]*Report
}

// Change is one figure of both reports: the median of their runs, or for errors the total.
type Change struct {
	Figure string  `json:"figure"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Spread is how far the farthest run before, and after, lies from its median.
	Spread [2]float64 `json:"spread,omitzero"`
	// P is the chance of so clear a difference between runs that are alike, by the Mann-Whitney U
	// test. It is nil if there are too few runs to tell.
	P *float64 `json:"p,omitempty"`
}

func (c Change) noise() bool { return c.P != nil && *c.P > benchmath.DefaultThresholds.CompareAlpha }

// A figure is something that each run measures.
type figure struct {
	name string
	of   func(*Report) float64
	// worse is 1 if more is worse, -1 if less is, and 0 if the figure is only shown.
	worse float64
}

var (
	readFigures = []figure{
		{"answers a second", func(r *Report) float64 { return r.Rate }, -1},
		{"p50, ms", func(r *Report) float64 { return r.Reads.P50 }, 1},
		{"p90, ms", func(r *Report) float64 { return r.Reads.P90 }, 0},
		{"p99, ms", func(r *Report) float64 { return r.Reads.P99 }, 1},
		{"p99.9, ms", func(r *Report) float64 { return r.Reads.P999 }, 0},
		{"max, ms", func(r *Report) float64 { return r.Reads.Max }, 0},
	}
	writeFigure = figure{"p99 of writes, ms", func(r *Report) float64 { return r.Writes.P99 }, 1}
	nodeFigures = []figure{
		{"hit ratio, %", func(r *Report) float64 { return 100 * r.HitRatio }, 0},
		{"store reads a second", func(r *Report) float64 { return ratio(r.StoreReads, r.Seconds) }, 0},
		{"nodes' CPU a request, µs", (*Report).nodeCPU, 0},
	}
)

func (f figure) values(runs []*Report) (values []float64) {
	for _, r := range runs {
		values = append(values, f.of(r))
	}
	return values
}

// Compare counts as a regression any wrong answer, a larger share of failed requests, and a rate,
// p50 or p99 that is worse by more than tolerance percent. With four runs or more on each side, that
// difference must also be significant. The other figures are only shown.
func Compare(before, after *Report, tolerance float64) Comparison {
	c := Comparison{Before: before.Settings.describe(), After: after.Settings.describe(), sides: [2][]*Report{before.runs(), after.runs()}}
	c.Runs = [2]int{len(c.sides[0]), len(c.sides[1])}
	add := func(change Change, regressed bool) {
		if c.Changes = append(c.Changes, change); regressed {
			c.Regressions = append(c.Regressions, change.Figure)
		}
	}
	exceeds := func(change Change, worse float64) bool {
		return worse*(change.After-change.Before) > change.Before*tolerance/100
	}
	judge := func(figures ...figure) {
		for _, f := range figures {
			change := c.change(f)
			add(change, exceeds(change, f.worse) && !change.noise())
		}
	}
	if judge(readFigures...); before.Writes.Count > 0 && after.Writes.Count > 0 {
		judge(writeFigure)
	}
	wrong, failed := Change{Figure: "wrong answers"}, Change{Figure: "failed, %"}
	wrong.Before, failed.Before = before.mistakes()
	wrong.After, failed.After = after.mistakes()
	add(wrong, wrong.After > 0)
	add(failed, exceeds(failed, 1))
	if len(before.Nodes) > 0 && len(after.Nodes) > 0 {
		judge(nodeFigures...)
	}
	return c
}

func (c Comparison) tested() bool { return min(c.Runs[0], c.Runs[1]) >= leastRuns }

func (c Comparison) change(f figure) Change {
	change := Change{Figure: f.name}
	var samples [2]*benchmath.Sample
	for i, center := range []*float64{&change.Before, &change.After} {
		samples[i] = benchmath.NewSample(f.values(c.sides[i]), &benchmath.DefaultThresholds)
		*center = benchmath.AssumeNothing.Summary(samples[i], 0.95).Center
		change.Spread[i] = max(slices.Max(samples[i].Values)-*center, *center-slices.Min(samples[i].Values))
	}
	if c.tested() {
		change.P = new(benchmath.AssumeNothing.Compare(samples[0], samples[1]).P)
	}
	return change
}

// mistakes sums the runs up, since a median would hide the one in which something went wrong.
func (r *Report) mistakes() (wrong, failedPercent float64) {
	var wrongs, failed, requests int64
	for _, run := range r.runs() {
		wrongs, failed, requests = wrongs+run.Counts.Wrong(), failed+run.Counts.Failed(), requests+run.Counts.Requests
	}
	// The report's own count also covers a run that was interrupted.
	return float64(max(wrongs, r.Counts.Wrong())), 100 * ratio(failed, requests)
}

func (r *Report) nodeCPU() float64 {
	var seconds float64
	for _, n := range r.Nodes {
		seconds += n.CPUSeconds
	}
	return 1e6 * ratio(seconds, r.Counts.Requests)
}
