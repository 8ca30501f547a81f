package webhooks

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/internal/wire"
)

// halted is the state of a webhook that is paused although nobody asked for that.
const halted = "halted"

// No metric has a webhook as a label, since users make those. The API says which one is meant.
type counts struct {
	attempts          *prometheus.CounterVec
	delivered, failed prometheus.Counter
	dropped, gaps     prometheus.Counter
}

func newCounts() counts {
	attempts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_webhook_attempts_total", Help: "Events that this node has sent to receivers, by result.",
	}, []string{"result"})
	return counts{
		attempts: attempts, delivered: attempts.WithLabelValues("delivered"), failed: attempts.WithLabelValues("failed"),
		dropped: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "hopring_webhook_dropped_total", Help: "Events given up because their receiver did not take them within 3 days.",
		}),
		gaps: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "hopring_webhook_gaps_total", Help: "Times that events left the feed before a webhook had read them.",
		}),
	}
}

var (
	statesDesc  = prometheus.NewDesc("hopring_webhooks", "Webhooks by state, at the node that delivers. Halted ones were paused by hopring.", []string{"state"}, nil)
	backlogDesc = prometheus.NewDesc("hopring_webhook_backlog_seconds", "Age of the oldest event that waits for a webhook which is not paused.", nil, nil)
)

// Describe implements prometheus.Collector.
func (m *Manager) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, out) }

// Collect implements prometheus.Collector.
func (m *Manager) Collect(out chan<- prometheus.Metric) {
	m.crew.mu.Lock()
	workers, paused := m.crew.workers, m.crew.paused
	m.crew.mu.Unlock()
	states := map[string]int{wire.WebhookActive: 0, wire.WebhookFailing: 0, wire.WebhookPaused: 0, halted: 0}
	for _, h := range paused {
		if h.Reason == "" {
			states[wire.WebhookPaused]++
		} else {
			states[halted]++
		}
	}
	var oldest time.Duration
	for _, w := range workers {
		w.mu.Lock()
		if w.backlog.failing() {
			states[wire.WebhookFailing]++
		} else {
			states[wire.WebhookActive]++
		}
		if since := w.backlog.waitingSince(); !since.IsZero() {
			oldest = max(oldest, time.Since(since))
		}
		w.mu.Unlock()
	}
	for state, count := range states {
		out <- prometheus.MustNewConstMetric(statesDesc, prometheus.GaugeValue, float64(count), state)
	}
	out <- prometheus.MustNewConstMetric(backlogDesc, prometheus.GaugeValue, oldest.Seconds())
	m.counts.attempts.Collect(out)
	m.counts.dropped.Collect(out)
	m.counts.gaps.Collect(out)
}
