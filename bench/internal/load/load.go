// Package load sends a workload's requests, in a closed or an open loop, and tallies what happens.
package load

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"sort"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"hopring/bench/internal/http1"
	"hopring/bench/internal/workload"
)

// backlog bounds the planned sends that wait for a connection.
const backlog = 1 << 20

// Phase is one stretch of load.
type Phase struct {
	Targets []*Target
	// Connections are dealt to the targets in turn.
	Connections int
	// NewConnections replaces each connection after one request.
	NewConnections bool
	Timeout        time.Duration
	Workload       *workload.Workload
	// Next gives the ith request.
	Next func(i uint64) workload.Request
	// Schedule gives the planned time of the ith request. It is nil in a closed loop.
	Schedule func(i uint64) time.Duration
	// The phase ends after Duration or Requests, whichever is first. Zero is no limit.
	Duration time.Duration
	Requests uint64
	// Stop, if set, ends the phase as Duration does. An ended context also drops the backlog.
	Stop <-chan struct{}
	// OnInterval gets the tally of each Interval, which ended at the given offset. It must not
	// keep the tally.
	Interval   time.Duration
	OnInterval func(at time.Duration, t *Tally)
}

// Due counts the requests that are planned before an offset, which is none in a closed loop.
func (p Phase) Due(at time.Duration) int {
	if p.Schedule == nil {
		return 0
	}
	at = min(at, cmp.Or(p.Duration, at))
	return sort.Search(int(min(cmp.Or(p.Requests, math.MaxInt64), 1<<50)), func(i int) bool { return p.Schedule(uint64(i)) >= at })
}

// Result sums a phase up.
type Result struct {
	*Tally
	Elapsed time.Duration
	// CPU is what this process used.
	CPU time.Duration
	// Lateness is how long after their planned times sends were released, in microseconds. The
	// server has no part in it.
	Lateness *hdrhistogram.Histogram
	ByTarget []int64
	Examples []string
	// OutOfSockets means that this machine had no port or file left for some connection.
	OutOfSockets bool
}

// NewResult returns an empty result.
func NewResult(targets int) Result {
	return Result{Tally: NewTally(), Lateness: newHistogram(), ByTarget: make([]int64, targets)}
}

// Add adds the result of another phase with the same targets.
func (r *Result) Add(other Result) {
	r.Tally.Add(other.Tally)
	r.Lateness.Merge(other.Lateness)
	r.Elapsed, r.CPU, r.OutOfSockets = r.Elapsed+other.Elapsed, r.CPU+other.CPU, r.OutOfSockets || other.OutOfSockets
	for i, n := range other.ByTarget {
		r.ByTarget[i] += n
	}
	if len(r.Examples) < int(workload.Outcomes) {
		r.Examples = append(r.Examples, other.Examples...)
	}
}

// Ramp is the schedule of a rate that goes from one value to another in a straight line.
func Ramp(from, to float64, over time.Duration) func(uint64) time.Duration {
	return func(i uint64) time.Duration {
		// i = from·t + slope·t²/2, solved for t in a form that holds for a slope of 0.
		n, square := float64(i), from*from
		if from != to {
			square += 2 * n * (to - from) / over.Seconds()
		}
		if square < 0 {
			return math.MaxInt64
		}
		return time.Duration(min(2*n/(from+math.Sqrt(square)), 1e9) * float64(time.Second))
	}
}

type run struct {
	Phase
	ctx   context.Context
	start time.Time
	// A closed loop takes its requests from counter, and an open one from queue.
	counter atomic.Uint64
	queue   chan uint64
	// exhausted releases the connections that are out of rotation, when no request is left.
	exhausted    chan struct{}
	exhaust      func()
	shards       []shard
	examples     examples
	outOfSockets atomic.Bool
}

// Run returns when the phase or ctx has ended, and every request sent is answered or timed out.
func Run(ctx context.Context, p Phase) Result {
	if p.Duration == 0 {
		p.Duration = math.MaxInt64
	}
	if p.Requests == 0 {
		p.Requests = math.MaxUint64
	}
	r := &run{Phase: p, ctx: ctx, exhausted: make(chan struct{}), shards: make([]shard, min(runtime.GOMAXPROCS(0), p.Connections))}
	r.exhaust = sync.OnceFunc(func() { close(r.exhausted) })
	for i := range r.shards {
		r.shards[i].Tally = NewTally()
	}
	res := NewResult(len(p.Targets))

	var wg sync.WaitGroup
	conns := make([]connection, p.Connections)
	for i := range conns {
		conns[i] = connection{run: r, target: p.Targets[i%len(p.Targets)], shard: &r.shards[i%len(r.shards)], reader: http1.NewReader(nil)}
		if conns[i].target.InRotation() && !p.NewConnections {
			// A failure is met again, and counted, at the first request.
			wg.Go(func() { _ = conns[i].open(time.Now()) })
		}
	}
	wg.Wait()

	if p.Schedule != nil {
		r.queue = make(chan uint64, backlog)
	}
	cpu := processCPU()
	r.start = time.Now()
	for i := range conns {
		wg.Go(conns[i].work)
	}
	if p.Schedule != nil {
		wg.Go(func() { r.pace(res.Lateness) })
	}
	done := make(chan struct{})
	go func() { wg.Wait(); close(done) }()
	r.collect(res.Tally, done)

	res.Elapsed, res.CPU, res.Examples = time.Since(r.start), processCPU()-cpu, r.examples.list
	res.OutOfSockets = r.outOfSockets.Load()
	for i := range conns {
		res.ByTarget[i%len(p.Targets)] += conns[i].sent
	}
	return res
}

func (r *run) collect(total *Tally, done <-chan struct{}) {
	tick := time.NewTicker(r.Interval)
	defer tick.Stop()
	interval := NewTally()
	for running := true; running; {
		select {
		case <-tick.C:
		case <-done:
			running = false
		}
		interval.reset()
		for i := range r.shards {
			r.shards[i].moveTo(interval)
		}
		total.Add(interval)
		r.OnInterval(time.Since(r.start), interval)
	}
}

func (r *run) ended(i uint64, at time.Duration) bool {
	select {
	case <-r.Stop:
		return true
	default:
		return i >= r.Requests || at >= r.Duration || r.ctx.Err() != nil
	}
}

// pace releases each request at its planned time, whatever the server does.
func (r *run) pace(lateness *hdrhistogram.Histogram) {
	// Shorter naps would cost more CPU than the requests, and longer ones would delay Ctrl-C.
	const shortestNap, longestNap = 50 * time.Microsecond, 50 * time.Millisecond
	defer close(r.queue)
	timer := newTimer()
	defer timer.close()
	now := time.Duration(0)
	for i := uint64(0); ; {
		// The phase lasts its whole duration, or a low rate would be overstated.
		planned := min(r.Schedule(i), r.Duration)
		if r.ended(i, min(planned, now)) {
			return
		}
		if now < planned {
			if now = time.Since(r.start); now < planned {
				timer.sleep(min(max(planned-now, shortestNap), longestNap))
				now = time.Since(r.start)
			}
			continue
		}
		record(lateness, now-planned)
		select {
		case r.queue <- i:
		default:
			r.shards[0].count(observation{Verdict: workload.Verdict{Outcome: workload.Unsent}, latency: r.Timeout})
		}
		i++
	}
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
