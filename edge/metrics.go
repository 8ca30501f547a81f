package edge

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hopring/edge/internal/core"
)

// A route is a class of request, as a label.
type route int

const (
	routeRedirect route = iota
	routeAPI
	routeOther
	routes
)

// durationSampling spares most redirects a second read of the clock.
const durationSampling = 16

// responseCounts has its counters ready, so that a request looks up no labels.
type responseCounts struct {
	byStatus [routes][600]prometheus.Counter
	duration prometheus.Histogram
}

func newResponseCounts(registry prometheus.Registerer) *responseCounts {
	factory := promauto.With(registry)
	responses := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_responses_total", Help: "Answers, by status or its class. A batch or import that holds a 503 counts as one.",
	}, []string{"route", "status"})
	c := &responseCounts{duration: factory.NewHistogram(prometheus.HistogramOpts{
		Name: "hopring_lookup_duration_seconds", Help: "Lookup time, for one request in 16.",
		Buckets: []float64{1e-5, 1e-4, 5e-4, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5},
	})}
	for r, name := range [routes]string{"redirect", "api", "other"} {
		for status := range c.byStatus[r] {
			c.byStatus[r][status] = responses.WithLabelValues(name, strconv.Itoa(max(status/100, 2))+"xx")
		}
		for _, status := range [routes][]int{{404, 410, 429, 503}, {401, 429, 503}, {}}[r] {
			c.byStatus[r][status] = responses.WithLabelValues(name, strconv.Itoa(status))
		}
	}
	return c
}

func (c *responseCounts) count(r route, status int) { c.byStatus[r][min(status, 599)].Inc() }

// observeStore returns what core tells of its calls to the store.
func observeStore(registry prometheus.Registerer) func(operation string, took time.Duration, failed bool) {
	factory := promauto.With(registry)
	durations := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "hopring_store_duration_seconds", Help: "Time of store calls, retries included.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .1, .5, 2},
	}, []string{"operation"})
	failures := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_store_failures_total", Help: "Store calls that failed.",
	}, []string{"operation"})
	observers := map[string]prometheus.Observer{}
	for _, operation := range core.Operations {
		observers[operation] = durations.WithLabelValues(operation)
		failures.WithLabelValues(operation)
	}
	return func(operation string, took time.Duration, failed bool) {
		if observers[operation].Observe(took.Seconds()); failed {
			failures.WithLabelValues(operation).Inc()
		}
	}
}

func (n *Node) registerMetrics() {
	n.registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(n.collect),
	)
}

// An emitter sends one value. Its labels are their names, and then their values.
type emitter func(name, help string, value float64, label ...string)

func emitters(out chan<- prometheus.Metric) (counter, gauge emitter) {
	of := func(kind prometheus.ValueType) emitter {
		return func(name, help string, value float64, label ...string) {
			half := len(label) / 2
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("hopring_"+name, help, label[:half], nil), kind, value, label[half:]...)
		}
	}
	return of(prometheus.CounterValue), of(prometheus.GaugeValue)
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

// collect reports what a node has even while it waits for its store.
func (n *Node) collect(out chan<- prometheus.Metric) {
	counter, gauge := emitters(out)
	var open, evicted int64
	for _, p := range n.ports {
		opened, closed := p.server.Conns()
		open, evicted = open+opened, evicted+closed
	}
	gauge("connections", "Open client connections.", float64(open))
	counter("connections_evicted_total", "Connections closed to make room.", float64(evicted))
	gauge("ready", "Whether /readyz answers 200.", oneIf(n.stage.Load() == ready))
	gauge("build_info", "The running release.", 1, "version", n.cfg.Version)
}

func (n *Node) collectCore(out chan<- prometheus.Metric) {
	counter, gauge := emitters(out)
	s := n.core.Stats()
	for source, count := range s.Lookups {
		counter("lookups_total", "Lookups, by what answered: local, near, peer, store or filter.", float64(count), "source", core.Source(source).String())
	}
	counter("peer_lookups_served_total", "Lookups answered for other nodes.", float64(s.PeerLookups))
	counter("link_reads_total", "Store reads of links.", float64(s.LinkReads))
	counter("link_read_failures_total", "Failed store reads for redirects.", float64(s.FailedReads))
	counter("journal_reads_total", "Store reads of the journal.", float64(s.JournalReads))
	for kind, count := range map[string]int64{"read": s.ShedReads, "write": s.ShedWrites} {
		counter("shed_total", "Requests refused because too many awaited the store.", float64(count), "kind", kind)
	}
	gauge("journal_lag_seconds", "Time since the last completed sync began.", n.core.Lag().Seconds())
	gauge("api_room", "Store statements that API work, which yields to visitors, may run at once.", s.Room)
	gauge("domains", "Added domains, removed ones included.", float64(n.core.Domains().Added()))
	gauge("journal_rows", "Journal rows applied.", float64(s.JournalRows))
	gauge("filter_bytes", "Memory of the Bloom filter.", float64(s.FilterBytes))
	counter("click_claims_total", "Conditional writes for links' click limits.", float64(s.ClickClaims))
	gauge("spare_clicks", "Clicks claimed ahead, which a crash would lose.", float64(s.SpareClicks))
	gauge("ready_blocks", "Unused blocks of 1,024 ids in hand.", float64(s.ReadyBlocks))
	for name, use := range map[string][3]int64{
		"local": {s.CachedLinks, s.CacheBytes, s.CacheCapacity},
		"near":  {s.NearLinks, s.NearBytes, s.NearCapacity},
		"fresh": {s.FreshLinks, s.FreshBytes, s.FreshCapacity},
	} {
		gauge("cache_links", "Links in a cache: local, near (copies of peers' links) or fresh (new links, while local is full).", float64(use[0]), "cache", name)
		gauge("cache_bytes", "Memory that a cache takes.", float64(use[1]), "cache", name)
		gauge("cache_capacity_bytes", "Memory that a cache may take.", float64(use[2]), "cache", name)
	}
}
