package bench_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/bench"
)

// stall stops every request for a while, from its tenth on, and says how long that really took.
func stall(d time.Duration) (delay func(), took func() float64) {
	var mu sync.Mutex
	var requests int
	var length time.Duration
	return func() {
			mu.Lock()
			defer mu.Unlock()
			if requests++; requests == 10 {
				began := time.Now()
				time.Sleep(d)
				length = time.Since(began)
			}
		}, func() float64 {
			mu.Lock()
			defer mu.Unlock()
			return float64(length.Microseconds()) / 1000
		}
}

// A stall of 2 s in a run of 4 s delays half of the planned requests, evenly from 2 s down to 0. So
// p99 is 1.96 s and p90 is 1.6 s, where a closed loop sees only two slow requests among hundreds.
func TestAnOpenLoopReportsTheTailOfAStall(t *testing.T) {
	t.Parallel()
	delay, took := stall(2 * time.Second)
	cfg := oneLink(t, delay)
	cfg.Connections, cfg.Rate, cfg.Duration, cfg.MaxP99 = 2, 100, 4*time.Second, time.Second
	r := run(t, cfg)
	if r.Counts.Right != 400 || r.Passed {
		t.Errorf("passed=%v with %+v", r.Passed, r.Counts)
	}
	for _, c := range [][2]float64{{r.Reads.Max, took()}, {r.Reads.P99, took() - 40}, {r.Reads.P90, took() - 400}} {
		// A busy machine can only add to a latency.
		if got, want := c[0], c[1]; got < want-50 || got > want+1000 {
			t.Errorf("got %v ms, want %v ms, in %+v", got, want, r.Reads)
		}
	}
}

func TestAClosedLoopWaitsOutAStall(t *testing.T) {
	t.Parallel()
	delay, took := stall(2 * time.Second)
	cfg := oneLink(t, delay)
	cfg.Connections, cfg.Requests = 2, 400
	if r := run(t, cfg); r.Reads.Max < took()-5 || r.Reads.P90 > took()/2 {
		t.Errorf("a stall of %v ms gave %+v", took(), r.Reads)
	}
}

func TestReportsSendsThatItCouldNotMake(t *testing.T) {
	t.Parallel()
	var received atomic.Int64
	cfg := oneLink(t, func() { received.Add(1); time.Sleep(1500 * time.Millisecond) })
	cfg.Connections, cfg.Rate, cfg.Duration, cfg.Timeout = 1, 100, time.Second, time.Second
	r := run(t, cfg)
	if c := r.Counts; r.Passed || c.Requests != 100 || c.Unsent < 90 || c.Timeouts == 0 || received.Load() > c.Requests-c.Unsent || r.Reads.P50 < 999 {
		t.Errorf("passed=%v with %+v, p50 %v ms", r.Passed, c, r.Reads.P50)
	}
}

// How the rate compares with wrk's depends on the machine, so that is a row of the suite.
func TestItsRateIsWhatTheServerSaw(t *testing.T) {
	t.Parallel()
	var received atomic.Int64
	cfg := oneLink(t, func() { received.Add(1); time.Sleep(10 * time.Millisecond) })
	cfg.Duration, cfg.Timeout = time.Second, time.Minute
	began := time.Now()
	r := run(t, cfg)
	if r.Seconds < 0.9 || r.Seconds > time.Since(began).Seconds() || math.Abs(r.Rate*r.Seconds-float64(received.Load())) > 1.5 {
		t.Errorf("%v a second for %v s, and the server saw %d in %v", r.Rate, r.Seconds, received.Load(), time.Since(began))
	}
}

func TestSearchFindsAServersCapacity(t *testing.T) {
	t.Parallel()
	// One request at a time for 10 ms serves at most 100 a second. With a backlog of 100 ms allowed,
	// a trial of a second holds at 111 at most.
	var mu sync.Mutex
	cfg := oneLink(t, func() { mu.Lock(); defer mu.Unlock(); time.Sleep(10 * time.Millisecond) })
	cfg.SearchP99, cfg.Duration = 100*time.Millisecond, time.Second
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r, err := bench.Run(ctx, cfg)
	check(t, err)
	best := 0.0
	for _, trial := range r.Search.Trials {
		if trial.Held != (trial.P99 <= 100) {
			t.Errorf("misjudged: %+v", trial)
		} else if trial.Held {
			best = max(best, trial.Rate)
		}
	}
	if r.Search.Rate != best || best == 0 || best > 113 || !r.Passed || len(r.Search.Trials) < 2 ||
		slices.ContainsFunc(r.Search.Trials, func(trial bench.Trial) bool { return !trial.Held && trial.Rate <= best }) {
		t.Errorf("%+v", r.Search)
	}
	if r.Settings.Rate != best || r.Reads.P99 > 100 {
		t.Errorf("the report is that of %v/s with p99 %v ms, not of the best trial", r.Settings.Rate, r.Reads.P99)
	}
}
