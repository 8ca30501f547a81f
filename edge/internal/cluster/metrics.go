package cluster

import (
	"github.com/prometheus/client_golang/prometheus"

	"hopring/internal/wire"
)

var (
	membersDesc = prometheus.NewDesc("hopring_ring_members",
		"Ring members, as this node sees them.", []string{"state"}, nil)
	slotsDesc = prometheus.NewDesc("hopring_ring_slots",
		"Slots that this node owns, of 4096.", nil, nil)
	silentDesc = prometheus.NewDesc("hopring_ring_silent_peers",
		"Members that miss this node's pings.", nil, nil)
	disagreeingDesc = prometheus.NewDesc("hopring_ring_disagreeing_peers",
		"Members that see another ring.", nil, nil)
	differingDesc = prometheus.NewDesc("hopring_ring_differing_peers",
		"Members that differ in a shared setting.", []string{"setting"}, nil)
	handoverDesc = prometheus.NewDesc("hopring_handover_links_total",
		"Cached links sent or received in resizes.", []string{"direction"}, nil)
)

// Describe implements prometheus.Collector.
func (c *Cluster) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, descs) }

// Collect implements prometheus.Collector.
func (c *Cluster) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	v := c.view.Load()
	states := map[string]int{wire.StateJoining: 0, wire.StateActive: 0, wire.StateLeaving: 0, wire.StateDead: len(c.list.Dead())}
	for _, m := range v.members {
		states[m.State()]++
	}
	for state, n := range states {
		gauge(membersDesc, n, state)
	}
	owned := v.slotsOf(v.self.Name)
	gauge(slotsDesc, owned.len())
	gauge(silentDesc, len(v.silentPeers()))
	gauge(disagreeingDesc, int(c.disagreeing.Load()))
	for name := range c.cfg.Settings().Values {
		gauge(differingDesc, c.comparer.peersUnlike(v.self.Name, name), name)
	}
	metrics <- prometheus.MustNewConstMetric(handoverDesc, prometheus.CounterValue, float64(c.giver.sent.Load()), "sent")
	metrics <- prometheus.MustNewConstMetric(handoverDesc, prometheus.CounterValue, float64(c.taker.received.Load()), "received")
}
