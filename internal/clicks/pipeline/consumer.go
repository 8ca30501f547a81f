package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"hopring/internal/clicks"
)

const (
	// ClickHouse wants few, large inserts: about one a second.
	insertEvery  = time.Second
	insertEvents = 100_000
	insertBytes  = 16 << 20
	stepTimeout  = 30 * time.Second
	expireEvery  = time.Hour
)

// A Consumer moves events from Kafka to ClickHouse, as one member of a group.
type Consumer struct {
	client *kgo.Client
	topic  string
	db     *ClickHouse
	log    *slog.Logger

	inserted, malformed, failures prometheus.Counter
	// complaints keeps a topic full of rubbish from flooding the log.
	complaints rate.Sometimes
}

// NewConsumer waits for neither service.
func NewConsumer(k Kafka, group string, db *ClickHouse, metrics prometheus.Registerer, log *slog.Logger) (*Consumer, error) {
	client, err := k.client(
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(k.topic()), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.DisableAutoCommit(), kgo.FetchMaxBytes(4<<20), kgo.FetchMaxWait(insertEvery),
		// The least that brokers allow by default. A killed member's partitions wait this long.
		kgo.SessionTimeout(6*time.Second), kgo.HeartbeatInterval(time.Second),
	)
	if err != nil {
		return nil, err
	}
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(metrics).NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Consumer{
		client: client, topic: k.topic(), db: db, log: log, complaints: rate.Sometimes{Interval: 10 * time.Second},
		inserted:  counter("hopring_consumer_events_total", "Events written to ClickHouse, redelivered ones included."),
		malformed: counter("hopring_consumer_malformed_total", "Events that were skipped as malformed."),
		failures:  counter("hopring_consumer_failures_total", "Failed calls to Kafka or ClickHouse, which are tried again."),
	}, nil
}

// Close leaves the group.
func (c *Consumer) Close() { c.client.Close() }

// Run consumes until ctx ends, outlasting any outage. What it has not committed by then comes again.
func (c *Consumer) Run(ctx context.Context) {
	if c.persist(ctx, "reach Kafka", func(ctx context.Context) error { return ensureTopic(ctx, c.client, c.topic) }) != nil ||
		c.persist(ctx, "reach ClickHouse", c.db.create) != nil {
		return
	}
	c.client.ForceMetadataRefresh()
	c.log.Info("consuming clicks", "topic", c.topic)
	var rows []byte
	expiry := rate.Sometimes{Interval: expireEvery}
	for ctx.Err() == nil {
		expiry.Do(func() { c.once(ctx, "drop old clicks", c.db.expire) })
		var events int
		if rows, events = c.poll(ctx, rows[:0]); events > 0 {
			if c.persist(ctx, "write to ClickHouse", func(ctx context.Context) error { return c.db.insert(ctx, rows) }) != nil {
				return
			}
			c.inserted.Add(float64(events))
		}
		if ctx.Err() == nil {
			c.once(ctx, "commit offsets", c.client.CommitUncommittedOffsets)
		}
	}
}

// poll gathers one insert's rows.
func (c *Consumer) poll(ctx context.Context, rows []byte) (_ []byte, events int) {
	ctx, cancel := context.WithTimeout(ctx, insertEvery)
	defer cancel()
	for ctx.Err() == nil && events < insertEvents && len(rows) < insertBytes {
		fetches, now := c.client.PollRecords(ctx, 10_000), time.Now()
		fetches.EachError(func(_ string, _ int32, err error) {
			if !errors.Is(err, ctx.Err()) {
				c.failed("read from Kafka", err)
			}
		})
		for record := range fetches.RecordsAll() {
			var err error
			if rows, err = appendRow(rows, record.Value, now); err == nil {
				events++
				continue
			}
			c.malformed.Inc()
			c.complaints.Do(func() {
				c.log.Warn("skipping a malformed event", "partition", record.Partition, "offset", record.Offset, "error", err)
			})
		}
	}
	return rows, events
}

func (c *Consumer) persist(ctx context.Context, what string, step func(context.Context) error) error {
	return clicks.Retry(ctx, c.log, what, stepTimeout, func(ctx context.Context) error {
		err := step(ctx)
		if err != nil {
			c.failures.Inc()
		}
		return err
	})
}

// once is for a step that a later one makes up for.
func (c *Consumer) once(ctx context.Context, what string, step func(context.Context) error) {
	attempt, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := step(attempt); err != nil && ctx.Err() == nil {
		c.failed(what, err)
	}
}

func (c *Consumer) failed(what string, err error) {
	c.failures.Inc()
	c.complaints.Do(func() { c.log.Warn("cannot "+what, "error", err) })
}
