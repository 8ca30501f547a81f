package bench

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/bench/internal/load"
	"hopring/bench/internal/scrape"
)

// measured is a report of 1,000 right answers in a second.
func measured(latency, lateness, cpu time.Duration) *Report {
	result := load.Result{Tally: load.NewTally(), Lateness: load.NewTally().Reads, Elapsed: time.Second, CPU: cpu, ByTarget: []int64{1000}}
	result.Outcomes[0] = 1000
	_ = result.Reads.RecordValues(latency.Microseconds(), 1000)
	_ = result.Lateness.RecordValues(lateness.Microseconds(), 1000)
	r := &Report{Format: reportFormat, Settings: Settings{Targets: []string{"http://node"}, Workload: "zipf"}}
	r.fill(load.Phase{}, result)
	r.Samples = []Sample{newSample(time.Second, time.Second, result.Tally, scrape.Counters{})}
	return r
}

func TestSaysWhenTheHarnessWasTheBottleneck(t *testing.T) {
	for _, c := range []struct {
		lateness, cpu time.Duration
		want          bool
	}{
		{100 * time.Microsecond, 100 * time.Millisecond, false},
		{8 * time.Millisecond, 100 * time.Millisecond, true},
		{0, time.Hour, true},
	} {
		if r := measured(10*time.Millisecond, c.lateness, c.cpu); r.Harness.Bottleneck != c.want || (len(r.Notes) > 0) != c.want {
			t.Errorf("%+v: %+v, %q", c, r.Harness, r.Notes)
		}
	}
}

func TestThresholds(t *testing.T) {
	for want, cfg := range map[string]Config{
		"":           {MaxP99: 2 * time.Millisecond, MaxP999: 2 * time.Millisecond, MinRate: 1000},
		"--max-p99 ": {MaxP99: 999 * time.Microsecond},
		"--max-p999": {MaxP999: 999 * time.Microsecond},
		"--min-rate": {MinRate: 1001},
	} {
		r := measured(time.Millisecond, 0, 0)
		if r.judge(cfg); len(r.Failures) != min(len(want), 1) || !strings.Contains(strings.Join(r.Failures, ""), want) {
			t.Errorf("want %q, got %q", want, r.Failures)
		}
	}
}

func TestCompareSavedReports(t *testing.T) {
	saved, err := json.Marshal(measured(time.Millisecond, 0, 0))
	if err != nil {
		t.Fatal(err)
	}
	before, err := ReadReport(bytes.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	if c := Compare(before, measured(1050*time.Microsecond, 0, 0), 10); c.Regressions != nil {
		t.Errorf("5%% slower: %q", c.Regressions)
	}
	after := measured(2*time.Millisecond, 0, 0)
	after.Rate, after.Counts.Stale = 800, 1
	c := Compare(before, after, 10)
	if want := []string{"answers a second", "p50, ms", "p99, ms", "wrong answers"}; !slices.Equal(c.Regressions, want) {
		t.Errorf("got %q, want %q", c.Regressions, want)
	}
	var text strings.Builder
	if err := c.WriteText(&text); err != nil || !strings.Contains(text.String(), "-20.0%") {
		t.Errorf("%v:\n%s", err, &text)
	}
	for _, bad := range []string{"", "PASSED", "{}", `{"format":2}`, `{"format":1,"sent":[1]}`} {
		if _, err := ReadReport(strings.NewReader(bad)); err == nil {
			t.Errorf("%q was read as a report", bad)
		}
	}
}

func TestThePageIsSelfContainedAndKeepsTextAsText(t *testing.T) {
	const hostile = `"><script src=x>`
	r := measured(time.Millisecond, 0, 0)
	r.Examples, r.Marks, r.Nodes = []string{hostile}, []Mark{{0.5, hostile}}, []Node{{Ops: hostile}}
	r.Samples = append(r.Samples, Sample{At: 2, HitRatio: new(0.5)})
	for charts, r := range map[int]*Report{6: r, 0: {}} {
		var page strings.Builder
		if err := r.WriteHTML(&page); err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(page.String(), "<svg"); got != charts {
			t.Errorf("%d charts, want %d", got, charts)
		}
		for _, banned := range []string{"<script src", "href=", "url(", "NaN", "+Inf", "ZgotmplZ"} {
			if strings.Contains(page.String(), banned) {
				t.Errorf("the page has %q", banned)
			}
		}
	}
}

func TestJudgesTheStepsOfAResize(t *testing.T) {
	r := &Report{Steps: []Step{
		{Name: "steady", P99: 1},
		{Name: "join", At: 10, Planned: true, Moved: 1000, StoreReads: 20},
		{Name: "drain", At: 20, Planned: true, Moved: 1000, StoreReads: 21},
		{Name: "kill", At: 30, Fault: true},
		{Name: "freeze", At: 40, Fault: true},
		{Name: "flap", At: 50, Fault: true},
	}}
	for at := 0.25; at <= 60; at += 0.25 {
		s := Sample{At: at, Rate: 100, P99: 1}
		if within(at, 30.5, 31) || at == 40.25 || at == 41.5 || at == 43 || at > 50 && math.Mod(at, 1) == 0 {
			s.P99 = 500
		}
		r.Samples = append(r.Samples, s)
	}
	r.timeRecoveries()
	for i, want := range []float64{0, 0, 0, 1, 3, -1} {
		if got := r.Steps[i].Recovery; got != want {
			t.Errorf("%s recovered after %v s, want %v", r.Steps[i].Name, got, want)
		}
	}
	r.judgeSteps(false)
	if all := strings.Join(r.Failures, "\n"); len(r.Failures) != 3 || strings.Contains(all, "join") || strings.Contains(all, "kill") {
		t.Error(all)
	}
}
