package safebrowsing

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hopring/edge/internal/core/stops"
)

type metrics struct {
	downloads, searches      calls
	clear, flagged, deferred prometheus.Counter
	swept                    prometheus.Counter
}

// calls counts those of one method.
type calls struct{ all, failed prometheus.Counter }

func (c calls) count(err error) {
	if c.all.Inc(); err != nil {
		c.failed.Inc()
	}
}

func newMetrics(c *Checker) metrics {
	factory := promauto.With(c.cfg.Metrics)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hopring_safe_browsing_updated_timestamp_seconds", Help: "When the stalest of the node's lists was last updated, or 0.",
	}, func() float64 { return float64(max(c.lists.Load().checked().UnixMilli(), 0)) / 1000 })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hopring_safe_browsing_prefixes", Help: "Hash prefixes in the node's lists, at 4 bytes of memory each.",
	}, func() (sum float64) {
		for _, l := range c.lists.Load().Lists {
			sum += float64(l.len())
		}
		return sum
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hopring_safe_browsing_verdicts", Help: "Destinations that are flagged. From 75,000 on, links to further ones are refused.",
	}, func() float64 { return float64(c.core.Stops().Len(stops.Verdicts)) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hopring_safe_browsing_suspended_verdicts", Help: "Flagged destinations that redirect again, as the service has not confirmed them for 30 minutes.",
	}, c.suspended)
	requests := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_safe_browsing_requests_total", Help: "Requests to the service, for lists or to search. They count against the key's quota.",
	}, []string{"method"})
	failures := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_safe_browsing_failures_total", Help: "Requests to the service that got no answer, a refusal or a faulty one.",
	}, []string{"method"})
	checks := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_safe_browsing_checks_total", Help: "Links checked at a create, edit or import: clear, flagged, or deferred to a sweep.",
	}, []string{"result"})
	return metrics{
		downloads: calls{requests.WithLabelValues("lists"), failures.WithLabelValues("lists")},
		searches:  calls{requests.WithLabelValues("search"), failures.WithLabelValues("search")},
		clear:     checks.WithLabelValues("clear"), flagged: checks.WithLabelValues("flagged"), deferred: checks.WithLabelValues("deferred"),
		swept: factory.NewCounter(prometheus.CounterOpts{Name: "hopring_safe_browsing_swept_links_total", Help: "Stored links that this node has checked again."}),
	}
}

func (c *Checker) suspended() (count float64) {
	for v := range c.core.Stops().Verdicts() {
		if v.Threats == 0 {
			count++
		}
	}
	return count
}
