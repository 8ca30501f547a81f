package bench_test

import (
	"context"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/bench"
	"hopring/internal/testkit/testenv"
)

func TestEveryWorkloadPassesOnARealNode(t *testing.T) {
	cfg := startNode(t)
	cfg.LinksFile, cfg.Warmup, cfg.ReadsPerWrite = filepath.Join(t.TempDir(), "links"), 10*time.Millisecond, 9
	// The second mix and what follows it reuse links that the first has edited.
	for _, workload := range []string{"uniform", "flood", "mix", "mix", "zipf", "viral"} {
		cfg.Workload = workload
		r := run(t, cfg)
		if !r.Passed || r.Counts.Right != 400 || len(r.Nodes) != 1 || len(r.Samples) == 0 {
			t.Errorf("%s: %v %q %+v", workload, r.Failures, r.Examples, r.Counts)
		}
		switch workload {
		case "uniform":
			if r.HitRatio != 1 || r.StoreReads != 0 || r.Nodes[0].Lookups != 400 {
				t.Errorf("after a warm-up: hit ratio %v, %+v", r.HitRatio, r.Nodes)
			}
		case "flood":
			if r.Statuses[404] != 400 {
				t.Errorf("flood: statuses %v", r.Statuses)
			}
		case "mix":
			if r.Statuses[201] != 20 || r.Statuses[200] == 0 || r.StoreReads == 0 {
				t.Errorf("mix: statuses %v, %d store reads", r.Statuses, r.StoreReads)
			}
		}
	}
	if cfg.Key = ""; !run(t, cfg).Passed {
		t.Error("reading saved links needs a key")
	}
}

func isVisit(r *http.Request) bool {
	return r.Method == http.MethodGet && !strings.HasPrefix(r.URL.Path, "/api/")
}

func TestEachFaultIsCountedApartAndFailsTheRun(t *testing.T) {
	var followed atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	node := startNode(t)
	for _, c := range []struct {
		want  bench.Counts
		fault http.HandlerFunc
	}{
		{bench.Counts{WrongDestination: 1}, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) }},
		{bench.Counts{False404: 1}, http.NotFound},
		{bench.Counts{BadStatus: 1}, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		{bench.Counts{Transport: 1}, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
	} {
		cfg := node
		var visits atomic.Int64
		tamper(t, &cfg, func(w http.ResponseWriter, r *http.Request) bool {
			if !isVisit(r) || visits.Add(1) != 100 {
				return false
			}
			c.fault(w, r)
			return true
		})
		c.want.Requests, c.want.Right = 400, 399
		if r := run(t, cfg); r.Passed || r.Counts != c.want || len(r.Examples) != 1 {
			t.Errorf("passed=%v with %+v and examples %q, want %+v", r.Passed, r.Counts, r.Examples, c.want)
		}
		visits.Store(0)
		if cfg.MaxFailed = 100; run(t, cfg).Passed != (c.want.Wrong() == 0) {
			t.Errorf("%+v: --max-failed must excuse failures, and no wrong answer", c.want)
		}
		visits.Store(99)
		if cfg.Warmup = 1; run(t, cfg).Passed != (c.want.Wrong() == 0) {
			t.Errorf("%+v: a warm-up must excuse failures, and no wrong answer", c.want)
		}
	}
	if followed.Load() {
		t.Error("a redirect was followed")
	}
}

func TestALostEditIsStale(t *testing.T) {
	t.Parallel()
	cfg := startNode(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var acked atomic.Pointer[time.Time]
	var late atomic.Int64
	tamper(t, &cfg, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			acked.CompareAndSwap(nil, new(time.Now()))
		} else if at := acked.Load(); at != nil && time.Since(*at) > 2*time.Second && late.Add(1) > 50 {
			stop()
		}
		return r.Method == http.MethodPatch
	})
	cfg.Workload, cfg.Links, cfg.ReadsPerWrite, cfg.Rate, cfg.Requests = "mix", 1, 20, 200, math.MaxInt64
	r, err := bench.Run(ctx, cfg)
	check(t, err)
	if r.Passed || r.Counts.Stale == 0 || r.Counts.Wrong() != r.Counts.Stale || r.EditDelay < 1000 || !r.Interrupted {
		t.Errorf("passed=%v interrupted=%v %+v, edit delay %v", r.Passed, r.Interrupted, r.Counts, r.EditDelay)
	}
}

func TestAServerThatRedirectsEverythingFailsAFlood(t *testing.T) {
	cfg := oneLink(t, func() {})
	cfg.Workload, cfg.Requests = "flood", 100
	if r := run(t, cfg); r.Passed || r.Counts.Guessed != 100 {
		t.Errorf("passed=%v with %+v", r.Passed, r.Counts)
	}
}

func TestReplayOnceSendsExactlyTheTrace(t *testing.T) {
	cfg := startNode(t)
	var mu sync.Mutex
	var got, paths map[string]int
	tamper(t, &cfg, func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if isVisit(r) {
			got[r.UserAgent()+"|"+r.Referer()]++
			paths[r.URL.Path]++
		}
		return false
	})
	cfg.Workload, cfg.Requests, cfg.Warmup, cfg.Once = "replay", 0, time.Minute, true
	cfg.Trace = file(t, "\ufeff"+`{"time":100,"code":"a","long_url":"https://example.com/a b","user_agent":"one","referrer":"https://t.co/"}`+"\r\n\n"+
		`{"time":130,"code":"a","user_agent":"one","referrer":"https://t.co/"}
		{"time":110,"code":"b"}`)
	for _, cfg.Speed = range []float64{0, 100} {
		got, paths = map[string]int{}, map[string]int{}
		r := run(t, cfg)
		if !r.Passed || len(paths) != 2 || !maps.Equal(got, map[string]int{"one|https://t.co/": 2, "|": 1}) {
			t.Errorf("speed %v: %q, sent %v to %v", cfg.Speed, r.Examples, got, paths)
		}
		if cfg.Speed > 0 && r.Seconds < 0.3 {
			t.Errorf("30 s at 100 times the pace took %v s", r.Seconds)
		}
	}
}

func TestTargetsComeAndGoWithTheirReadiness(t *testing.T) {
	t.Parallel()
	for _, rate := range []float64{0, 300} {
		cfg := oneLink(t, func() {})
		cfg.Targets, cfg.WatchReady, cfg.Rate, cfg.Duration = nil, true, rate, time.Hour
		var ready atomic.Int64 // which of the two
		var visits [2]atomic.Int64
		var probes atomic.Int64
		for i := range visits {
			cfg.Targets = append(cfg.Targets, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/readyz" {
					visits[i].Add(1)
					time.Sleep(time.Millisecond)
					http.Redirect(w, r, "https://example.com/", http.StatusFound)
				} else if ready.Load() != int64(i) {
					probes.Add(1)
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			}))
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan *bench.Report, 1)
		go func() { r, _ := bench.Run(ctx, cfg); done <- r }()
		testenv.Eventually(t, time.Minute, "load on the first", func() bool { return visits[0].Load() > 20 })
		if visits[1].Load() > 0 {
			t.Error("a target got load before it was ready")
		}
		ready.Store(1)
		testenv.Eventually(t, time.Minute, "the load to move", func() bool {
			before, target := visits[0].Load(), visits[1].Load()+20
			testenv.Eventually(t, time.Minute, "load on the second", func() bool { return visits[1].Load() > target })
			return visits[0].Load() == before && probes.Load() > 5
		})
		stop()
		if r := <-done; !r.Passed || len(r.Marks) != 2 {
			t.Errorf("rate %v: %v, marks %v", rate, r.Failures, r.Marks)
		}
	}
}

func TestATargetThatBeginsToDrainAsARunStartsDoesNotStopIt(t *testing.T) {
	t.Parallel()
	cfg := oneLink(t, func() {})
	cfg.Targets, cfg.WatchReady, cfg.Requests = nil, true, 10
	for _, drains := range []bool{true, false} {
		var probes atomic.Int64
		cfg.Targets = append(cfg.Targets, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/readyz" {
				http.Redirect(w, r, "https://example.com/", http.StatusFound)
			} else if probes.Add(1) > 1 && drains {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
	}
	if r := run(t, cfg); !r.Passed {
		t.Error(r.Failures)
	}
}

func TestBadInputIsRefusedBeforeAnyLoad(t *testing.T) {
	good := startNode(t)
	tamper(t, &good, func(_ http.ResponseWriter, r *http.Request) bool {
		if isVisit(r) {
			t.Errorf("load was sent: %s", r.URL)
		}
		return false
	})
	dead := httptest.NewUnstartedServer(nil)
	dead.Close()
	trace := func(content string) func(*bench.Config) {
		return func(c *bench.Config) { c.Workload, c.Trace = "replay", file(t, content) }
	}
	for _, c := range []struct {
		want  string
		spoil func(*bench.Config)
	}{
		{"cannot reach", func(c *bench.Config) { c.Targets = append(c.Targets, dead.Listener.Addr().String()) }},
		{"--server", func(c *bench.Config) { c.Targets = []string{"ftp://localhost"} }},
		{"--ops", func(c *bench.Config) { c.Ops = []string{serve(t, http.NotFound)} }},
		{"--key", func(c *bench.Config) { c.Key = "not-the-key" }},
		{"--key", func(c *bench.Config) { c.Key = "" }},
		{"--rate", func(c *bench.Config) { c.Rate = -1 }},
		{"--rate", func(c *bench.Config) { c.Rate = math.NaN() }},
		{"--rate", func(c *bench.Config) { c.Rate = 1e12 }},
		{"--ramp-to", func(c *bench.Config) { c.RampTo = 10 }},
		{"--connections", func(c *bench.Config) { c.Connections = 0 }},
		{"--workload", func(c *bench.Config) { c.Workload = "pareto" }},
		{"a colon", func(c *bench.Config) { c.Headers = []string{"Accept text/html"} }},
		{"control character", func(c *bench.Config) { c.Headers = []string{"A: b\r\nC: d"} }},
		{"no body", func(c *bench.Config) { c.Headers = []string{"content-length: 1"} }},
		{"one Host", func(c *bench.Config) { c.Headers = []string{"Host: https://go.example.com"} }},
		{"--repeat", func(c *bench.Config) { c.Repeat = -1 }},
		{"--workload first", func(c *bench.Config) { c.Workload = "first" }},
		{"--trace", func(c *bench.Config) { c.Workload = "replay" }},
		{"line 2", trace("{\"code\":\"a\"}\ncode,long_url")},
		{`"code" is required`, trace(`{"url":"a"}`)},
		{"is empty", trace("\n")},
		{"control character", trace(`{"code":"a","referrer":"x\r\nCookie: y"}`)},
		{"was refused", trace(`{"code":"a","long_url":"javascript:1"}`)},
		{"another store", func(c *bench.Config) { c.LinksFile = file(t, `{"code":"gone","long_url":"https://example.com/"}`) }},
		{"--links-file", func(c *bench.Config) { c.LinksFile = filepath.Join(t.TempDir(), "no", "such") }},
	} {
		cfg := good
		c.spoil(&cfg)
		if _, err := bench.Run(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
