package bench

import (
	"math"
	"strings"
	"testing"
	"time"

	"hopring/bench/internal/load"
	"hopring/bench/internal/scrape"
)

// thousand is 1,000 right answers in a second, of which the first late ones were released late.
func thousand(latency, lateness time.Duration, late int64, cpu time.Duration) load.Result {
	result := load.NewResult(1)
	result.Elapsed, result.CPU, result.ByTarget[0], result.Outcomes[0] = time.Second, cpu, 1000, 1000
	_, _ = result.Reads.RecordValues(latency.Microseconds(), 1000-late), result.Reads.RecordValues((latency+lateness).Microseconds(), late)
	_, _ = result.Lateness.RecordValues(0, 1000-late), result.Lateness.RecordValues(lateness.Microseconds(), late)
	return result
}

func measured(latency time.Duration) *Report {
	result := thousand(latency, 0, 0, 0)
	r := &Report{Format: reportFormat, Settings: Settings{Targets: []string{"http://node"}, Workload: "zipf"}}
	r.fill(result)
	r.Samples = []Sample{newSample(time.Second, time.Second, result.Tally, scrape.Counters{})}
	return r
}

func TestBlamesTheHarnessOnlyWhenItLimitedTheRun(t *testing.T) {
	const ms, busy = time.Millisecond, time.Hour
	closed, open := load.Phase{Connections: 64}, load.Phase{Connections: 64, Schedule: load.Ramp(1000, 1000, time.Second)}
	portless := thousand(ms, 0, 0, 0)
	portless.OutOfSockets = true
	for name, c := range map[string]struct {
		phase  load.Phase
		result load.Result
		maxP99 time.Duration
		want   bool
	}{
		"at ease":                         {closed, thousand(ms, 0, 0, 100*ms), 0, false},
		"busy in a closed loop":           {closed, thousand(ms, 0, 0, busy), 0, true},
		"busy, and on schedule":           {open, thousand(ms, 0, 0, busy), 0, false},
		"busy, and behind":                {open, thousand(500*ms, 0, 0, busy), 0, true},
		"behind a slow server":            {open, thousand(500*ms, 8*ms, 1000, 0), 100 * ms, false},
		"always late":                     {open, thousand(2*ms, 8*ms, 1000, 0), 0, true},
		"late now and then":               {open, thousand(ms, 8*ms, 20, 0), 0, false},
		"late, within the limit":          {open, thousand(ms, 8*ms, 20, 0), 10 * ms, false},
		"late, and so over the limit":     {open, thousand(ms, 8*ms, 20, 0), 5 * ms, true},
		"late, and over the limit anyway": {open, thousand(6*ms, 8*ms, 20, 0), 5 * ms, false},
		"out of ports":                    {closed, portless, 0, true},
	} {
		var r Report
		r.fill(c.result)
		r.findLimit(c.phase, c.result, Config{MaxP99: c.maxP99})
		if r.Harness.Bottleneck != c.want || strings.Contains(strings.Join(r.Notes, ""), "harness") != c.want {
			t.Errorf("%s: %+v, %q", name, r.Harness, r.Notes)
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
		r := measured(time.Millisecond)
		if r.judge(cfg); len(r.Failures) != min(len(want), 1) || !strings.Contains(strings.Join(r.Failures, ""), want) {
			t.Errorf("want %q, got %q", want, r.Failures)
		}
	}
}

func TestThePageIsSelfContainedAndKeepsTextAsText(t *testing.T) {
	const hostile = `"><script src=x>`
	r := measured(time.Millisecond)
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
