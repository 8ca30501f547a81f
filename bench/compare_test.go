package bench

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestCompareSavedReports(t *testing.T) {
	saved, err := json.Marshal(measured(time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	before, err := ReadReport(bytes.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	if c := Compare(before, measured(1050*time.Microsecond), 10); c.Regressions != nil {
		t.Errorf("5%% slower: %q", c.Regressions)
	}
	after := measured(2 * time.Millisecond)
	after.Rate, after.Counts.Stale = 800, 1
	c := Compare(before, after, 10)
	if want := []string{"answers a second", "p50, ms", "p99, ms", "wrong answers"}; !slices.Equal(c.Regressions, want) {
		t.Errorf("got %q, want %q", c.Regressions, want)
	}
	var text strings.Builder
	if err := c.WriteText(&text); err != nil || !strings.Contains(text.String(), "-20.0%") {
		t.Errorf("%v:\n%s", err, &text)
	}
	for _, bad := range []string{"", "PASSED", "{}", `{"format":2}`, `{"format":1,"sent":[1]}`, `{"format":1,"runs":[null]}`,
		`{"format":1} {"form`, `{"format":1} {"format":1,"settings":{"seed":2}}`} {
		if _, err := ReadReport(strings.NewReader(bad)); err == nil {
			t.Errorf("%q was read as a report", bad)
		}
	}
}

// noisy returns runs whose latency and rate vary by 30% each way.
func noisy(random *rand.Rand, runs int, slower float64) *Report {
	all := new(Report)
	for range runs {
		factor := slower * (0.7 + 0.6*random.Float64())
		all.Runs = append(all.Runs, &Report{Rate: 1000 / factor, Reads: Latency{P50: factor, P99: 3 * factor}, Counts: Counts{Requests: 1000}})
	}
	return all
}

func TestRepeatsTellChangeFromNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	failures := func(runs int, slower float64) (n int) {
		for range 400 {
			n += min(len(Compare(noisy(random, runs, 1), noisy(random, runs, slower), 10).Regressions), 1)
		}
		return n
	}
	if single, repeated, slower := failures(1, 1), failures(6, 1), failures(6, 2); single < 100 || repeated > 16 || slower != 400 {
		t.Errorf("of 400 comparisons, %d of like runs failed, %d of like repeats, and %d of slower repeats", single, repeated, slower)
	}
}

func TestOneBadRunAmongRepeatsIsARegression(t *testing.T) {
	before, after := noisy(rand.New(rand.NewPCG(1, 2)), 6, 1), noisy(rand.New(rand.NewPCG(1, 2)), 6, 1)
	after.Runs[5].Counts.False404, after.Runs[0].Counts.Timeouts = 1, 1
	c := Compare(before, after, 10)
	if want := []string{"wrong answers", "failed, %"}; !slices.Equal(c.Regressions, want) {
		t.Errorf("got %q, want %q", c.Regressions, want)
	}
	c.Before = "<script src=x>"
	var text, page strings.Builder
	if err := c.WriteText(&text); err != nil || !strings.Contains(text.String(), "~       p=1.000") {
		t.Errorf("%v:\n%s", err, &text)
	}
	if err := c.WriteHTML(&page); err != nil || strings.Count(page.String(), "<svg") != 3 || strings.Contains(page.String(), c.Before) ||
		!strings.Contains(page.String(), "FAILED: worse in wrong answers") {
		t.Errorf("%v:\n%s", err, &page)
	}
}

func TestReportsThatShareAFileAreItsRuns(t *testing.T) {
	r, err := ReadReport(strings.NewReader("\ufeff" + `{"format":1,"rate":1}
		{"format":1,"runs":[{"rate":2},{"rate":3}]}{"format":1,"rate":4}
		Error: the run failed`))
	if err != nil {
		t.Fatal(err)
	}
	if got := readFigures[0].values(r.Runs); !slices.Equal(got, []float64{1, 2, 3, 4}) {
		t.Errorf("the runs' rates are %v", got)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Error(err)
	}
}
