package api

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	duration            *prometheus.HistogramVec
	items               *prometheus.CounterVec
	created, imported   prometheus.Counter
	overShare, cutShort prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	created := factory.NewCounterVec(prometheus.CounterOpts{Name: "hopring_links_created_total", Help: "New links, by create or import."}, []string{"by"})
	m := metrics{
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hopring_api_duration_seconds", Help: "Time until an API answer starts.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 45},
		}, []string{"operation"}),
		items: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hopring_batch_items_total", Help: "Links in batches and imports, by their own status.",
		}, []string{"status"}),
		created: created.WithLabelValues("create"), imported: created.WithLabelValues("import"),
		overShare: factory.NewCounter(prometheus.CounterOpts{
			Name: "hopring_over_share_total", Help: "API requests refused for exceeding their key's share.",
		}),
		cutShort: factory.NewCounter(prometheus.CounterOpts{
			Name: "hopring_exports_failed_total", Help: "Exports cut short after their 200.",
		}),
	}
	// A series that begins with its first failure would show no increase.
	for _, class := range []string{"2xx", "4xx", "5xx"} {
		m.items.WithLabelValues(class)
	}
	return m
}

func (m metrics) answered(r *Request) {
	if r.operation != "" {
		m.duration.WithLabelValues(r.operation).Observe(time.Since(r.HTTP.Time()).Seconds())
	}
}

func (m metrics) item(status int) { m.items.WithLabelValues(strconv.Itoa(status/100) + "xx").Inc() }
