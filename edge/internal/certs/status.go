package certs

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/internal/wire"
)

const resultIssued, resultFailed = "issued", "failed"

// Status describes a host's certificate, or returns nil if it is to have none. It does not wait.
func (m *Manager) Status(host string) *wire.Certificate {
	version, wanted := m.versionOf(host)
	if !wanted {
		return nil
	}
	// What this node alone knows is left out, so that every node says the same.
	r := *m.shelf.get(host).record
	r.Order = openOrder{}
	return &wire.Certificate{
		State: r.state(time.Now()), Issuer: r.Issuer, ExpiresAt: r.NotAfter, Error: r.Failure.Error,
		NextOrderAt: entry{record: &r}.orderAt(version).UTC().Truncate(time.Second),
	}
}

func (r *record) state(now time.Time) string {
	switch {
	case len(r.Chain) > 0 && !r.validAt(now):
		return wire.CertificateExpired
	case r.Failure.Count > 0:
		return wire.CertificateFailing
	case len(r.Chain) > 0:
		return wire.CertificateValid
	}
	return wire.CertificatePending
}

type counts struct {
	orders, answers *prometheus.CounterVec
	saveFailures    prometheus.Counter
}

func newCounts() counts {
	c := counts{
		orders: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hopring_certificate_orders_total", Help: "Orders finished, as issued or failed.",
		}, []string{"result"}),
		answers: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hopring_certificate_challenges_total", Help: "ACME challenges answered.",
		}, []string{"type"}),
		saveFailures: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "hopring_certificate_save_failures_total", Help: "Failures to save certificates in --data-dir.",
		}),
	}
	c.orders.WithLabelValues(resultIssued)
	c.orders.WithLabelValues(resultFailed)
	for _, kind := range challengeTypes {
		c.answers.WithLabelValues(kind)
	}
	return c
}

var (
	statesDesc    = prometheus.NewDesc("hopring_certificates", "Domains whose certificate is pending, valid, failing or expired.", []string{"state"}, nil)
	overdueDesc   = prometheus.NewDesc("hopring_certificates_overdue", "Certificates with under a sixth of their lifetime left.", nil, nil)
	expiryDesc    = prometheus.NewDesc("hopring_certificate_expiry_timestamp_seconds", "When the first certificate expires.", nil, nil)
	unwrittenDesc = prometheus.NewDesc("hopring_certificates_unwritten", "Records not yet stored under this node's secret.", nil, nil)
)

// Collect sends the metrics, after Follow. None has a host as a label, and removed domains do not count.
func (m *Manager) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	states := map[string]int64{wire.CertificatePending: 0, wire.CertificateValid: 0, wire.CertificateFailing: 0, wire.CertificateExpired: 0}
	var overdue, unwritten int64
	var first time.Time
	now := time.Now()
	for host := range m.wanted() {
		e := m.shelf.get(host)
		if states[e.state(now)]++; e.overdue(now) {
			overdue++
		}
		if e.pair != nil && (first.IsZero() || e.NotAfter.Before(first)) {
			first = e.NotAfter
		}
	}
	for state, count := range states {
		gauge(statesDesc, count, state)
	}
	if gauge(overdueDesc, overdue); !first.IsZero() {
		gauge(expiryDesc, first.Unix())
	}
	m.backlog.with(func() { unwritten = int64(len(m.backlog.unwritten)) })
	if !m.backlog.scanned.Load() {
		unwritten = max(unwritten, 1) // it cannot tell yet
	}
	gauge(unwrittenDesc, unwritten)
	m.counts.orders.Collect(out)
	m.counts.answers.Collect(out)
	m.counts.saveFailures.Collect(out)
}

// Describe sends nothing, which lets a metric appear once there is a certificate.
func (m *Manager) Describe(chan<- *prometheus.Desc) {}
