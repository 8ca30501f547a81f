package linkcheck

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	requests, putOff, errors prometheus.Counter
	results, changes         *prometheus.CounterVec
	leading, roundEnded      prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return metrics{
		requests:   counters("hopring_link_check_requests_total", "Requests sent to check destinations.").WithLabelValues(),
		putOff:     counters("hopring_link_check_put_off_total", "Checks put off by a busy host.").WithLabelValues(),
		errors:     counters("hopring_link_check_errors_total", "Links left for the next round by store failures.").WithLabelValues(),
		results:    counters("hopring_link_check_results_total", "URLs found alive, failed, undecided, postponed or doubted.", "result"),
		changes:    counters("hopring_link_check_changes_total", "Links that became broken or recovered.", "to"),
		leading:    gauge("hopring_link_check_leading", "Whether this node leads the link checks."),
		roundEnded: gauge("hopring_link_check_round_ended_timestamp_seconds", "When the leader last reached the last link."),
	}
}
