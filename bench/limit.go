package bench

import (
	"cmp"

	"hopring/bench/internal/load"
)

// findLimit says when the figures show the harness's limit and not the server's. A harness that is
// busy, or late now and then, has limited nothing as long as it sends what was asked for.
func (r *Report) findLimit(p load.Phase, res load.Result, cfg Config) {
	h, open := &r.Harness, p.Schedule != nil
	// Little's law: this many requests were in flight or waiting, on average.
	pending := r.Reads.Mean / 1000 * ratio(r.Counts.Requests, r.Seconds)
	queued := open && (pending > float64(p.Connections) || r.Counts.Unsent > 0)
	usuallyLate, wanted := percentile(res.Lateness, 50), toMillis(cmp.Or(cfg.SearchP99, cfg.MaxP99).Microseconds())
	h.Bottleneck = true
	switch {
	case res.OutOfSockets:
		r.blamef("its machine ran out of ports or open files. Lower the rate, or raise ulimit -n and net.ipv4.ip_local_port_range.")
	case r.Seconds > 0.5 && h.Cores > 0.9*float64(h.MaxCores) && (!open || queued):
		r.blamef("it used %.2f of its %d cores. Give it more, or run several.", h.Cores, h.MaxCores)
	case usuallyLate > max(1, r.Reads.P50/2):
		r.blamef("it released half of its sends over %s late, which is counted as latency. Give it cores of its own.", millis(usuallyLate))
	case wanted > 0 && r.Reads.P99 > wanted && r.Reads.P99-h.LateP99 <= wanted && h.LateP99 > r.Reads.P99/2:
		r.blamef("p99 might have held, but at p99 it released sends %s late. Give it cores of its own.", millis(h.LateP99))
	default:
		if h.Bottleneck = false; queued {
			r.notef("Sends waited for one of the %d connections. If the server has capacity to spare, raise --connections.", p.Connections)
		}
	}
}

func (r *Report) blamef(format string, args ...any) {
	r.notef("The harness was the bottleneck: "+format, args...)
}
