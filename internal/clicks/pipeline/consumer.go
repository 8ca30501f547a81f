package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kerr"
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
	// lookTimeout is how soon a Kafka that is silent shows in Health.
	lookTimeout = 10 * time.Second
	// refetchWithin is more than the 5 s for which the client may pause after a failed fetch.
	refetchWithin = 10 * time.Second
	expireEvery   = time.Hour
)

var errStarting = errors.New("starting")

// A Consumer moves events from Kafka to ClickHouse, as one member of a group.
type Consumer struct {
	client *kgo.Client
	kafka  Kafka
	db     *ClickHouse
	log    *slog.Logger

	// topicID is that of the topic which the client reads, and replaced is set when that one is gone.
	topicID  topicID
	replaced bool
	// destinations is set if the table has a column for them.
	destinations bool
	// trouble is the latest failure, until a round passes without one.
	trouble     atomic.Pointer[error]
	fetchFailed time.Time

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
	c := &Consumer{
		client: client, kafka: k, db: db, log: log, complaints: rate.Sometimes{Interval: 10 * time.Second},
		inserted:  counter("hopring_consumer_events_total", "Events written to ClickHouse, repeats included."),
		malformed: counter("hopring_consumer_malformed_total", "Malformed events skipped."),
		failures:  counter("hopring_consumer_failures_total", "Failed calls to Kafka or ClickHouse."),
	}
	c.trouble.Store(&errStarting)
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: "hopring_consumer_healthy", Help: "Whether clicks can reach ClickHouse."},
		func() float64 {
			if c.Health() != nil {
				return 0
			}
			return 1
		})
	return c, nil
}

// Health returns what keeps clicks from moving, or nil.
func (c *Consumer) Health() error {
	if trouble := c.trouble.Load(); trouble != nil {
		return *trouble
	}
	return nil
}

// Close leaves the group.
func (c *Consumer) Close() { c.client.Close() }

// Run consumes until ctx ends, outlasting any outage. What it has not committed by then comes again.
func (c *Consumer) Run(ctx context.Context) {
	if c.persist(ctx, "reach Kafka", c.checkTopic) != nil || c.persist(ctx, "reach ClickHouse", c.prepareTable) != nil {
		return
	}
	c.client.ForceMetadataRefresh()
	c.log.Info("consuming clicks", "topic", c.kafka.topic())
	var rows []byte
	expiry := rate.Sometimes{Interval: expireEvery}
	for ctx.Err() == nil {
		expiry.Do(func() { c.once(ctx, "drop old clicks", c.db.expire) })
		before := c.trouble.Load()
		var events int
		if rows, events = c.poll(ctx, rows[:0]); events > 0 {
			if c.persist(ctx, "write to ClickHouse", func(ctx context.Context) error { return c.db.insert(ctx, rows, c.destinations) }) != nil {
				return
			}
			c.inserted.Add(float64(events))
		}
		// Before Kafka 4.2, a deleted topic's offsets would be taken for those of its successor.
		if ctx.Err() == nil && c.once(ctx, "reach Kafka", c.checkTopic) {
			c.once(ctx, "commit offsets", c.commit)
		}
		if time.Since(c.fetchFailed) > refetchWithin {
			c.trouble.CompareAndSwap(before, nil)
		}
	}
}

// prepareTable goes on without destinations where the operator has kept the right to change the table.
func (c *Consumer) prepareTable(ctx context.Context) error {
	if err := c.db.create(ctx); err != nil {
		return err
	}
	refusal, err := c.db.addDestinations(ctx)
	if c.destinations = refusal == nil; refusal != nil {
		c.log.Warn("clicks are not counted by destination until the table has a column for it and this consumer restarts",
			"run", fmt.Sprintf(addColumn, c.db.database), "error", refusal)
	}
	return err
}

func (c *Consumer) commit(ctx context.Context) error {
	return c.kafka.explain("committing offsets of", c.client.CommitUncommittedOffsets(ctx))
}

// checkTopic makes the topic if it is missing, and moves on to one that has replaced it. The client does
// neither, and a poll shows neither a deleted topic nor a dead broker for certain.
func (c *Consumer) checkTopic(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	id, err := c.kafka.ensureTopic(ctx, c.client)
	if err != nil || id == (topicID{}) {
		return err
	}
	if c.replaced || id != c.topicID && c.topicID != (topicID{}) {
		c.warn("the topic was deleted and made again, so reading starts over")
		c.client.PurgeTopicsFromClient(c.kafka.topic())
		c.client.AddConsumeTopics(c.kafka.topic())
	}
	c.topicID, c.replaced = id, false
	return nil
}

// poll gathers one insert's rows.
func (c *Consumer) poll(ctx context.Context, rows []byte) (_ []byte, events int) {
	ctx, cancel := context.WithTimeout(ctx, insertEvery)
	defer cancel()
	for ctx.Err() == nil && events < insertEvents && len(rows) < insertBytes {
		fetches, now := c.client.PollRecords(ctx, 10_000), time.Now()
		fetches.EachError(func(_ string, _ int32, err error) {
			if !errors.Is(err, ctx.Err()) {
				c.fetchFailed, c.replaced = now, c.replaced || errors.Is(err, kerr.UnknownTopicID)
				c.failed("read from Kafka", c.kafka.explain("fetching from", err))
			}
		})
		for record := range fetches.RecordsAll() {
			var err error
			if rows, err = appendRow(rows, record.Value, now, c.destinations); err == nil {
				events++
				continue
			}
			c.malformed.Inc()
			c.complaints.Do(func() {
				c.warn("skipping a malformed event", "partition", record.Partition, "offset", record.Offset, "error", err)
			})
		}
	}
	return rows, events
}

func (c *Consumer) persist(ctx context.Context, what string, step func(context.Context) error) error {
	return clicks.Retry(ctx, c.log, what, stepTimeout, func(ctx context.Context) error {
		err := step(ctx)
		if err != nil {
			c.note(what, err)
		}
		return err
	})
}

// once is for a step that a later one makes up for.
func (c *Consumer) once(ctx context.Context, what string, step func(context.Context) error) (ok bool) {
	attempt, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := step(attempt)
	if err != nil && ctx.Err() == nil {
		c.failed(what, err)
	}
	return err == nil
}

func (c *Consumer) warn(message string, args ...any) {
	c.log.Warn(message, append(args, "topic", c.kafka.topic(), "kafka", strings.Join(c.kafka.Brokers, ","))...)
}

func (c *Consumer) note(what string, err error) {
	c.failures.Inc()
	c.trouble.Store(new(fmt.Errorf("cannot %s: %w", what, err)))
}

func (c *Consumer) failed(what string, err error) {
	c.note(what, err)
	c.complaints.Do(func() { c.log.Warn("cannot "+what, "error", err) })
}
