package bench

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"hopring/bench/internal/load"
	"hopring/bench/internal/scrape"
	"hopring/bench/internal/workload"
)

func (s *session) settings() Settings {
	c := s.cfg
	out := Settings{Workload: c.Workload, Seed: c.Seed, Links: len(s.links), Connections: c.Connections, Rate: c.Rate, RampTo: c.RampTo, Speed: c.Speed}
	out.NewConnections, out.Headers = c.NewConnections, slices.Sorted(maps.Keys(s.headers))
	for _, t := range s.targets {
		out.Targets = append(out.Targets, t.URL.String())
	}
	if patterns[c.Workload] == workload.Zipf {
		out.ZipfExponent = c.ZipfExponent
	}
	if c.Workload == "mix" {
		out.ReadsPerWrite = c.ReadsPerWrite
	}
	return out
}

func (c *Counts) add(t *load.Tally) {
	for outcome, field := range [workload.Outcomes]*int64{
		workload.Right: &c.Right, workload.Guessed: &c.Guessed,
		workload.WrongDestination: &c.WrongDestination, workload.False404: &c.False404, workload.Stale: &c.Stale,
		workload.BadStatus: &c.BadStatus, workload.Timeout: &c.Timeouts, workload.Transport: &c.Transport,
		workload.Unsent: &c.Unsent, workload.WrittenOff: &c.WrittenOff,
	} {
		*field += t.Outcomes[outcome]
		c.Requests += t.Outcomes[outcome]
	}
}

func (c Counts) answered() int64 { return c.Right + c.Guessed + c.Wrong() + c.BadStatus }

func (c Counts) failedPercent() float64 { return 100 * ratio(c.Failed(), c.Requests) }

// ratio is 0 where there is nothing to divide by, as JSON has no NaN.
func ratio[A, B int | int64 | float64](a A, b B) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func toMillis(microseconds int64) float64 { return float64(microseconds) / 1000 }

func percentile(h *hdrhistogram.Histogram, p float64) float64 {
	return toMillis(h.ValueAtPercentile(p))
}

func newLatency(h *hdrhistogram.Histogram) Latency {
	if h.TotalCount() == 0 {
		return Latency{}
	}
	encoded, _ := h.Encode(hdrhistogram.V2CompressedEncodingCookieBase) // writes only to memory
	return Latency{
		Count: h.TotalCount(), Mean: h.Mean() / 1000, Max: toMillis(h.Max()), Histogram: string(encoded),
		P50: percentile(h, 50), P90: percentile(h, 90), P99: percentile(h, 99), P999: percentile(h, 99.9), P9999: percentile(h, 99.99),
	}
}

func newSample(at, length time.Duration, t *load.Tally, grown scrape.Counters) Sample {
	var c Counts
	c.add(t)
	s := Sample{
		At: at.Seconds(), Rate: ratio(c.answered(), length.Seconds()), Wrong: c.Wrong(), Failed: c.Failed(),
		P50: percentile(t.Reads, 50), P99: percentile(t.Reads, 99), Max: toMillis(t.Reads.Max()),
		StoreReads: ratio(grown[scrape.LinkReads], length.Seconds()),
	}
	if grown.Lookups() > 0 {
		s.HitRatio = new(grown.HitRatio())
	}
	return s
}

func (r *Report) fill(res load.Result) {
	r.Counts.add(res.Tally)
	r.Seconds = res.Elapsed.Seconds()
	r.Rate = ratio(r.Counts.answered(), r.Seconds)
	r.Reads, r.Writes = newLatency(res.Reads), newLatency(res.Writes)
	r.EditDelay, r.Sent, r.Examples = toMillis(res.Behind.Microseconds()), res.ByTarget, res.Examples
	r.Statuses = map[int]int64{}
	for status, n := range res.Statuses {
		if n > 0 {
			r.Statuses[status] = n
		}
	}
	r.Harness = Harness{
		Cores: ratio(res.CPU.Seconds(), r.Seconds), MaxCores: runtime.GOMAXPROCS(0),
		CPUPerRequest: ratio(res.CPU.Microseconds(), r.Counts.Requests), LateP99: percentile(res.Lateness, 99),
	}
}

func (r *Report) fillNodes(ops []string, before, after []scrape.Counters) {
	var sum scrape.Counters
	for i := range ops {
		grown := after[i].Sub(before[i])
		if grown.Lookups() == 0 && grown[scrape.LinkReads] == 0 {
			continue
		}
		r.Nodes = append(r.Nodes, Node{ops[i], int64(grown.Lookups()), int64(grown[scrape.LinkReads]), grown[scrape.CPUSeconds]})
		sum = sum.Add(grown)
	}
	if r.StoreReads = int64(sum[scrape.LinkReads]); sum.Lookups() > 0 {
		r.HitRatio = sum.HitRatio()
	}
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) failf(format string, args ...any) {
	r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
}

func (r *Report) judge(cfg Config) {
	c := r.Counts
	if c.Requests == 0 {
		r.failf("no request was measured")
		return
	}
	if c.Wrong() > 0 {
		r.failf("wrong answers: %s", commas(c.Wrong()))
	}
	// Even among six billion links, a random code has a chance of 0.17%.
	if c.Guessed > 5+c.Requests/100 {
		r.failf("%s random codes were answered as links, which chance cannot explain", commas(c.Guessed))
	}
	if c.Failed() > 0 && r.Steps != nil { // a resize has no --max-failed
		r.failf("failed requests: %s", commas(c.Failed()))
	} else if c.failedPercent() > cfg.MaxFailed {
		r.failf("failed requests: %s (%.3g%%), and --max-failed is %g%%", commas(c.Failed()), c.failedPercent(), cfg.MaxFailed)
	}
	if limit := toMillis(cfg.MaxP99.Microseconds()); cfg.MaxP99 > 0 && r.Reads.P99 > limit {
		r.failf("p99 is %s, and --max-p99 is %v", millis(r.Reads.P99), cfg.MaxP99)
	}
	if limit := toMillis(cfg.MaxP999.Microseconds()); cfg.MaxP999 > 0 && r.Reads.P999 > limit {
		r.failf("p99.9 is %s, and --max-p999 is %v", millis(r.Reads.P999), cfg.MaxP999)
	}
	if r.Rate < cfg.MinRate {
		r.failf("the rate is %s/s, and --min-rate is %s", commas(r.Rate), commas(cfg.MinRate))
	}
	if r.Search != nil && r.Search.Rate == 0 {
		r.failf("no rate that was tried kept p99 within %v", cfg.SearchP99)
	}
}
