package edge

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/web/clientip"
	"hopring/internal/clicks"
	"hopring/internal/clicks/pipeline"
	"hopring/internal/clicks/rollup"
	"hopring/store"
)

const (
	storeFlush = 10 * time.Second
	kafkaFlush = time.Second
	// lastFlushTimeout is what a drain allows for a destination that is down.
	lastFlushTimeout = 15 * time.Second
)

// ClicksConfig describes how clicks are counted. By default they go to the store, if that is a
// store.Clicks, and are kept for ever.
type ClicksConfig struct {
	// Off counts nothing.
	Off bool
	// Flush is the longest that a click stays in memory: by default 10 s, or 1 s with Kafka.
	Flush time.Duration
	// Retention is how long clicks are kept. It should be the same on every node, as any of them deletes.
	Retention time.Duration
	// GeoIP is a MaxMind-format database of countries or cities, which is reloaded when it changes. It and
	// the headers serve links' rules too, also with Off.
	GeoIP string
	// These are believed from Policy.TrustedProxies, in preference to GeoIP.
	CountryHeader, LatitudeHeader, LongitudeHeader string
	// Kafka takes the clicks in place of the store, if it has brokers.
	Kafka KafkaConfig
	// ClickHouse is the URL from which statistics are read when clicks go to Kafka.
	ClickHouse string
}

// KafkaConfig describes a topic and how to reach it.
type KafkaConfig struct {
	Brokers []string
	// Topic is hopring-clicks by default, and is created if it is missing.
	Topic string
	TLS   bool
	// CA is a PEM file to trust in place of the system's roots. It implies TLS.
	CA string
	// SASL is plain, scram-sha-256 or scram-sha-512 (the default), and is used if User is set.
	User, Password, SASL string
}

type nodeClicks struct {
	recorder *clicks.Recorder // nil if nothing is counted
	reader   clicks.Reader    // nil if this node cannot read statistics
}

func (n *Node) recordClick(ctx *fasthttp.RequestCtx, key []byte, decided clicks.Decided) {
	if r := n.clicks.recorder; r != nil {
		r.Record(ctx, key, decided)
	}
}

func (c ClicksConfig) check() error {
	switch {
	case c.Flush < 0:
		return errors.New("--click-flush cannot be negative")
	case c.Retention < 0:
		return errors.New("--click-retention-days cannot be negative")
	case c.ClickHouse != "" && len(c.Kafka.Brokers) == 0 && !c.Off:
		return errors.New("--clickhouse needs --kafka, or this node's clicks would never reach it")
	}
	return nil
}

func (n *Node) startClicks(context.Context) error {
	cfg, proxies := n.cfg.Clicks, n.policy.proxies
	if err := cfg.check(); err != nil {
		return err
	}
	recording := clicks.Config{
		Flush: cmp.Or(cfg.Flush, storeFlush), Now: n.core.Now, Log: n.log, CountryHeader: cfg.CountryHeader, Client: proxies.Client,
		FromProxy: func(ctx *fasthttp.RequestCtx) bool { return proxies.Trusts(clientip.Peer(ctx)) },
	}
	var reader clicks.Reader
	if cfg.ClickHouse != "" {
		db, err := pipeline.NewClickHouse(cfg.ClickHouse, cfg.Retention, n.core.Now)
		if err != nil {
			return err
		}
		n.onStop(func() error { db.Close(); return nil })
		reader = db
	}
	rollups := n.openRollups()
	switch {
	case cfg.Off:
	case len(cfg.Kafka.Brokers) > 0:
		producer, err := pipeline.NewProducer(pipeline.Kafka(cfg.Kafka))
		if err != nil {
			return err
		}
		n.onStop(func() error { producer.Close(); return nil })
		recording.Sink, recording.Flush = producer, cmp.Or(cfg.Flush, kafkaFlush)
	case rollups != nil:
		stop := rollups.Maintain()
		n.onStop(func() error { stop(); return nil })
		recording.Sink, reader = rollups, rollups
	}
	var unread []clicks.Eraser
	if len(cfg.Kafka.Brokers) > 0 && reader == nil {
		unread = append(unread, nil)
	}
	if rollups != nil && reader != rollups {
		unread = append(unread, rollups) // it may have clicks from before the flags were changed
	}
	n.clicks.reader = reader
	n.api.MountStats(reader, n.core.Now, unread...)
	if recording.Sink == nil {
		return nil
	}

	if cfg.GeoIP != "" {
		recording.Geo = n.senses.Geo
	}
	recording.Sink = n.events.Counting(recording.Sink)
	n.clicks.recorder = clicks.Start(recording)
	n.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), lastFlushTimeout)
		defer cancel()
		defer time.AfterFunc(2*time.Second, func() { n.log.Warn("waiting to deliver the last clicks", "at_most", lastFlushTimeout) }).Stop()
		n.clicks.recorder.Close(ctx)
		return nil
	})
	registerClickMetrics(promauto.With(n.registry), n.clicks.recorder)
	return nil
}

// openRollups returns nil for a store that keeps no clicks.
func (n *Node) openRollups() *rollup.Rollups {
	s, ok := n.cfg.Store.(store.Clicks)
	if !ok {
		return nil
	}
	rollups := rollup.New(s, n.cfg.Clicks.Retention, n.core.Now, n.log)
	n.onStop(func() error { rollups.Close(); return nil })
	if len(n.cfg.Cluster.Regions) > 0 {
		stop := rollups.FollowOrders()
		n.onStop(func() error { stop(); return nil })
	}
	return rollups
}

func registerClickMetrics(factory promauto.Factory, r *clicks.Recorder) {
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "hopring_clicks_delivered_total", Help: "Clicks delivered to the store or Kafka."},
		func() float64 { return float64(r.Counters().Delivered) })
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "hopring_clicks_dropped_total", Help: "Clicks lost to a full buffer."},
		func() float64 { return float64(r.Counters().Dropped) })
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "hopring_click_flush_failures_total", Help: "Failed deliveries of clicks, which are retried."},
		func() float64 { return float64(r.Counters().Failures) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "hopring_clicks_waiting", Help: "Clicks awaiting delivery."},
		func() float64 { return float64(r.Counters().Waiting) })
}
