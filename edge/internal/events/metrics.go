package events

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	appended, failures, lost, clicksDropped prometheus.Counter
	// longestWait is the sequencer's, if this node has the lease.
	longestWait atomic.Int64
}

func newMetrics(f *Feed) *metrics {
	factory := promauto.With(f.cfg.Metrics)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &metrics{
		appended:      counter("hopring_events_total", "Events that this node has added to the feed."),
		failures:      counter("hopring_events_read_failures_total", "Failed reads of the outboxes or their links, which are tried again."),
		lost:          counter("hopring_events_outbox_lost_rows_total", "Outbox rows that the store lost before they reached the feed."),
		clicksDropped: counter("hopring_events_clicks_dropped_total", "Clicks left out of link.clicks, as too many links were waiting."),
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "hopring_events_outbox_wait_seconds", Help: "How long a stored change has waited to enter the feed."},
		func() float64 {
			if !f.settings.known.Load().On {
				return 0
			}
			return max(f.firm.waited(), f.loose.waited(), time.Duration(m.longestWait.Load())).Seconds()
		})
	return m
}
