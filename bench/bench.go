// Package bench puts load on hopring nodes and checks every answer. It never follows a redirect.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"hopring/bench/internal/load"
	"hopring/bench/internal/scrape"
	"hopring/bench/internal/workload"
)

// Run seeds links, warms up, measures and reports. An error means that no load was sent. If ctx
// ends during the load, the report covers what was done.
func Run(ctx context.Context, cfg Config) (*Report, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	s := newSession(cfg)
	defer s.close()
	if err := s.prepare(ctx, patterns[cfg.Workload]); err != nil {
		return nil, err
	}
	s.warmUp(ctx)
	var report *Report
	switch {
	case cfg.SearchP99 > 0:
		report = s.search(ctx)
	case cfg.Repeat > 1:
		report = s.repeat(ctx)
	default:
		report = s.measure(ctx, "running", s.mainPhase(0))
	}
	s.finish(ctx, report)
	return report, nil
}

// session is what the phases of one run share.
type session struct {
	cfg        Config
	progress   *progress
	targets    []*load.Target
	unwatch    func()
	onRotation func(*load.Target)
	ops        []string
	nodes      *scrape.Nodes
	links      []workload.Link
	trace      workload.Trace
	headers    http.Header
	workload   *workload.Workload
	// sent numbers the requests, so that no phase repeats an earlier one's.
	sent  uint64
	notes []string
	// wrongBefore are the wrong answers of phases that the report does not otherwise cover.
	wrongBefore    int64
	examplesBefore []string

	mu    sync.Mutex
	began time.Time
	marks []Mark
}

func newSession(cfg Config) *session {
	s := &session{cfg: cfg, progress: newProgress(cfg.Progress), unwatch: func() {}}
	s.headers, _ = workload.ParseHeaders(cfg.Headers) // validated
	if domain := cfg.addedDomain(); domain != "" && s.headers["Host"] == nil {
		s.headers.Set("Host", domain)
	}
	for _, text := range cfg.Targets {
		u, _ := load.ParseURL(text) // validated
		s.targets = append(s.targets, load.NewTarget(u, s.headers))
		if len(cfg.Ops) == 0 && u.Port() == "8080" {
			s.ops = append(s.ops, "http://"+net.JoinHostPort(u.Hostname(), "8081"))
		}
	}
	for _, text := range cfg.Ops {
		u, _ := load.ParseURL(text)
		s.ops = append(s.ops, u.String())
	}
	s.nodes = scrape.New(s.ops, time.Second)
	s.onRotation = func(t *load.Target) {
		s.mark(t.URL.Host + map[bool]string{true: " ready", false: " not ready"}[t.InRotation()])
	}
	return s
}

func (s *session) close() {
	s.progress.clear()
	s.unwatch()
	s.nodes.Close()
	for _, t := range s.targets {
		t.Close()
	}
}

func (s *session) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// mark labels this moment on the plots, and returns its offset in seconds.
func (s *session) mark(label string) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := time.Since(s.began).Seconds()
	s.marks = append(s.marks, Mark{at, label})
	return at
}

// phase returns a closed loop of the workload.
func (s *session) phase(duration time.Duration) load.Phase {
	first := s.sent
	return load.Phase{
		Targets: s.targets, Connections: s.cfg.Connections, NewConnections: s.cfg.NewConnections, Timeout: s.cfg.Timeout,
		Workload: s.workload, Next: func(i uint64) workload.Request { return s.workload.Next(first + i) },
		Duration: duration, Interval: max(250*time.Millisecond, duration/1200),
	}
}

// mainPhase returns the nth run, from 0.
func (s *session) mainPhase(n int) load.Phase {
	p := s.phase(s.cfg.Duration)
	// The requests of the run proper depend on the seed alone, not on how far the warm-up got.
	p.Next = s.workload.Next
	if p.Requests = s.cfg.Requests; s.playsOnce() {
		p.Requests = uint64(len(s.trace.Clicks))
	}
	if s.cfg.firstVisits() {
		each := uint64(len(s.links) / s.cfg.runs())
		p.Requests, p.Next = each, func(i uint64) workload.Request { return s.workload.Next(uint64(n)*each + i) }
	}
	if p.Requests > 0 {
		p.Duration = 0
	}
	if s.cfg.Rate > 0 {
		p.Schedule = load.Ramp(s.cfg.Rate, cmp.Or(s.cfg.RampTo, s.cfg.Rate), s.cfg.Duration)
	}
	if s.cfg.Speed > 0 {
		p.Schedule = func(i uint64) time.Duration {
			clicks := s.trace.Clicks
			at := clicks[min(int(i), len(clicks)-1)].Time - clicks[0].Time
			return time.Duration(min(at/s.cfg.Speed, 1e9) * float64(time.Second))
		}
	}
	return p
}

func (s *session) playsOnce() bool { return s.cfg.Once || s.cfg.Speed > 0 }

func (s *session) warmUp(ctx context.Context) {
	if s.cfg.Warmup == 0 || s.playsOnce() || s.cfg.firstVisits() {
		return
	}
	s.sent = 1 << 62
	sweep := s.phase(0)
	sweep.Next, sweep.Requests, sweep.NewConnections = s.workload.Visit, uint64(len(s.links)), false
	s.setAside(s.measure(ctx, "visiting every link", sweep))
	s.setAside(s.measure(ctx, "warming up", s.phase(s.cfg.Warmup)))
}

// setAside keeps only the wrong answers of a phase, which no warm-up or overload excuses.
func (s *session) setAside(r *Report) {
	if s.wrongBefore += r.Counts.Wrong(); r.Counts.Wrong() > 0 && s.examplesBefore == nil {
		s.examplesBefore = r.Examples
	}
}

// measure runs one phase. An OnInterval that the phase already has is called too.
func (s *session) measure(ctx context.Context, label string, p load.Phase) *Report {
	report, _ := s.measureResult(ctx, label, p)
	return report
}

func (s *session) measureResult(ctx context.Context, label string, p load.Phase) (*Report, load.Result) {
	report := &Report{Format: reportFormat, Settings: s.settings()}
	before := s.counters(ctx)
	stop := s.nodes.Follow(p.Interval)
	s.mu.Lock()
	s.began, s.marks = time.Now(), nil
	s.mu.Unlock()

	var (
		lastAt   time.Duration
		_, last  = s.nodes.Totals()
		sofar    Counts
		observer = p.OnInterval
	)
	p.OnInterval = func(at time.Duration, t *load.Tally) {
		if observer != nil {
			observer(at, t)
		}
		_, now := s.nodes.Totals()
		sample := newSample(at, at-lastAt, t, now.Sub(last))
		sample.Planned = ratio(p.Due(at)-p.Due(lastAt), (at - lastAt).Seconds())
		if n := len(report.Samples); at-lastAt >= p.Interval/2 || n == 0 {
			report.Samples = append(report.Samples, sample)
		} else { // a sliver at the end has no rate worth plotting
			report.Samples[n-1].Failed += sample.Failed
			report.Samples[n-1].Wrong += sample.Wrong
		}
		lastAt, last = at, now
		sofar.add(t)
		s.progress.tickf("%s: %.0fs, %s requests, %s/s, p99 %s, %d wrong, %d failed", label, at.Seconds(),
			commas(sofar.Requests), commas(sample.Rate), millis(sample.P99), sofar.Wrong(), sofar.Failed())
	}
	result := load.Run(ctx, p)
	stop()
	report.fill(result)
	report.findLimit(p, result, s.cfg)
	s.sent += uint64(report.Counts.Requests)
	report.fillNodes(s.ops, before, s.counters(ctx))
	s.mu.Lock()
	defer s.mu.Unlock()
	report.Started, report.Marks = s.began.UTC(), s.marks
	return report, result
}

// counters scrapes the nodes, even after Ctrl-C. One that fails keeps its last values.
func (s *session) counters(ctx context.Context) []scrape.Counters {
	s.nodes.Refresh(context.WithoutCancel(ctx))
	each, _ := s.nodes.Totals()
	return each
}

func (s *session) finish(ctx context.Context, r *Report) {
	r.Interrupted = ctx.Err() != nil
	r.Notes = append(r.Notes, s.notes...)
	if lag := s.nodes.WorstLag(); r.Counts.Stale > 0 && lag > workload.StaleAfter.Seconds() {
		r.notef("A node's journal lag reached %.1f s. Edits show within a second only while the store answers its syncs.", lag)
	}
	r.judge(s.cfg)
	if s.wrongBefore > 0 {
		r.failf("wrong answers outside the measured part of the run: %s", commas(s.wrongBefore))
		if r.Counts.Wrong() == 0 {
			r.Examples = append(r.Examples, s.examplesBefore...)
		}
	}
	r.Passed = len(r.Failures) == 0
}
