package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
)

func TestClicksOutliveTheirTopic(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), slog.New(slog.NewTextHandler(t.Output(), nil))
	broker, house := testclicks.Kafka(t), testclicks.ClickHouse(t, "debian")
	k := Kafka{Brokers: []string{broker.Address}}
	db, err := NewClickHouse(house.Address, 0, time.Now)
	must(t, err)
	defer db.Close()
	consumers := []*Consumer{runConsumer(t, k, db, log), runConsumer(t, k, db, log)}
	producer, err := NewProducer(k)
	must(t, err)
	defer producer.Close()
	admin, err := k.client()
	must(t, err)
	defer admin.Close()

	seal := func(code string, n int) clicks.Batch {
		for range n {
			producer.Add(&clicks.Click{Time: time.Now(), Key: []byte(code)})
		}
		return producer.Seal(nil)
	}
	arrive := func(code string, n int) {
		t.Helper()
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		must(t, clicks.Retry(ctx, log, "deliver clicks", 10*time.Second, seal(code, n).Deliver))
		testenv.Eventually(t, 2*time.Minute, "the clicks of "+code, func() bool {
			stats, err := db.Stats(ctx, code, time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
			return err == nil && stats.People == int64(n) && consumers[0].Health() == nil && consumers[1].Health() == nil
		})
	}
	deleteTopic := func() {
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.TopicNames, request.Topics = []string{DefaultTopic}, []kmsg.DeleteTopicsRequestTopic{{Topic: new(DefaultTopic)}}
		if answer, err := request.RequestWith(ctx, admin); err != nil || answer.Topics[0].ErrorCode != 0 {
			t.Fatalf("deleting the topic: %+v, %v", answer, err)
		}
	}

	// Each topic gets more than the last, so that an offset that was carried over would skip some.
	arrive("first", 3000)
	deleteTopic()
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: DefaultTopic, NumPartitions: 3, ReplicationFactor: 1}}
	_, err = create.RequestWith(ctx, admin)
	must(t, err)
	arrive("made-by-hand", 6000)
	deleteTopic()
	arrive("made-by-hopring", 30000)

	broker.Kill()
	testenv.Eventually(t, time.Minute, "an idle consumer to miss Kafka", func() bool {
		return strings.Contains(fmt.Sprint(consumers[0].Health()), "topic hopring-clicks at --kafka "+broker.Address)
	})
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if err := seal("lost", 1).Deliver(brief); !strings.Contains(fmt.Sprint(err), "producing to topic hopring-clicks at --kafka "+broker.Address) {
		t.Errorf("got %v", err)
	}
}

func runConsumer(t *testing.T, k Kafka, db *ClickHouse, log *slog.Logger) *Consumer {
	c, err := NewConsumer(k, "group", db, prometheus.NewRegistry(), log)
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { c.Run(t.Context()) })
	t.Cleanup(func() { running.Wait(); c.Close() })
	return c
}
