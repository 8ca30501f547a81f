package pipeline

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hopring/internal/clicks"
)

const batchBytes = 512 << 10

// Producer is a clicks.Sink that sends events to Kafka.
type Producer struct {
	client *kgo.Client
	kafka  Kafka
	// id is 8 random bytes and a count.
	id            [16]byte
	lines, packed []byte
	events        int
	// topicExists belongs to deliver.
	topicExists bool
}

// NewProducer does not wait for Kafka.
func NewProducer(k Kafka) (*Producer, error) {
	// Ids make repeats harmless, and an idempotent producer could not give up on a frozen broker.
	client, err := k.client(kgo.DefaultProduceTopic(k.topic()), kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.AllISRAcks()))
	if err != nil {
		return nil, err
	}
	p := &Producer{client: client, kafka: k}
	rand.Read(p.id[:8])
	return p, nil
}

// Close is for after the Recorder's.
func (p *Producer) Close() { p.client.Close() }

// Add implements clicks.Sink.
func (p *Producer) Add(c *clicks.Click) bool {
	binary.BigEndian.PutUint64(p.id[8:], binary.BigEndian.Uint64(p.id[8:])+1)
	p.lines = append(appendEvent(p.lines, p.id, c), '\n')
	p.events++
	return len(p.lines) >= batchBytes
}

// Seal implements clicks.Sink. Batches wait compressed, so several times as many outlast an outage.
func (p *Producer) Seal(func()) clicks.Batch {
	p.packed = s2.Encode(p.packed[:cap(p.packed)], p.lines)
	packed, events := bytes.Clone(p.packed), p.events
	p.lines, p.events = p.lines[:0], 0
	return clicks.Batch{Clicks: events, Bytes: len(packed), Deliver: func(ctx context.Context) error {
		err := p.deliver(ctx, packed, events)
		p.topicExists = err == nil
		return err
	}}
}

func (p *Producer) deliver(ctx context.Context, packed []byte, events int) error {
	if !p.topicExists {
		if _, err := p.kafka.ensureTopic(ctx, p.client); err != nil {
			return err
		}
	}
	lines, err := s2.Decode(nil, packed)
	if err != nil {
		return err
	}
	slab, records := make([]kgo.Record, events), make([]*kgo.Record, events)
	for i := range slab {
		slab[i].Value, lines, _ = bytes.Cut(lines, []byte("\n"))
		records[i] = &slab[i]
	}
	// A request that is on the wire outlasts its context, and must not hold up a drain.
	done := make(chan error, 1)
	go func() { done <- p.produce(ctx, records) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return p.kafka.explain("producing to", err)
}

func (p *Producer) produce(ctx context.Context, records []*kgo.Record) error {
	err := p.client.ProduceSync(ctx, records...).FirstErr()
	if errors.Is(err, kerr.UnknownTopicID) {
		// The client refuses a topic that was deleted and made again, until it forgets the first.
		p.client.PurgeTopicsFromClient(p.kafka.topic())
	}
	return err
}
