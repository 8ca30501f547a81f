package clicks

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/clicks/botlist"
)

const (
	collectEvery   = 100 * time.Millisecond
	deliverTimeout = 10 * time.Second
	// What may wait for a destination that is down.
	queueBytes   = 8 << 20
	queueBatches = 1024
)

// ErrAbandoned, from Batch.Deliver, means that another try could count the clicks twice.
var ErrAbandoned = errors.New("too late to tell whether the clicks were stored")

// Config sets up a Recorder.
type Config struct {
	Sink Sink
	// Flush is the longest that a click waits to be sent.
	Flush time.Duration
	// CountryHeader, if set, is believed for requests that FromProxy accepts.
	CountryHeader string
	FromProxy     func(*fasthttp.RequestCtx) bool
	// Geo, if set, returns the database in force, in which Client's address is looked up.
	Geo    func() *Geo
	Client func(*fasthttp.RequestCtx) netip.Addr
	Now    func() time.Time
	Log    *slog.Logger
}

// A Recorder takes clicks from requests to a Sink's destination, in bounded memory.
type Recorder struct {
	shards        [shardCount]shard
	agents        *Agents
	config        Config
	countryHeader string

	// These two belong to the gathering goroutine.
	spare    []byte
	unsealed int

	filling, closing, done chan struct{}
	abort                  context.CancelFunc
	queue                  chan Batch
	queuedBytes            atomic.Int64

	delivered, waiting, dropped, failures atomic.Int64
}

// Counters tell what became of a Recorder's clicks.
type Counters struct {
	// Waiting clicks are in sealed batches.
	Delivered, Waiting, Dropped int64
	// Failures counts attempts to deliver a batch.
	Failures int64
}

// Start returns a running Recorder.
func Start(config Config) *Recorder {
	ctx, abort := context.WithCancel(context.Background())
	r := &Recorder{
		config: config, agents: NewAgents(), abort: abort, spare: make([]byte, 0, shardBytes), queue: make(chan Batch, queueBatches),
		filling: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	// Index the lists here, so that no redirect waits for them.
	botlist.Names()
	botlist.Words()
	if config.CountryHeader != "" {
		r.countryHeader = strings.ToLower(config.CountryHeader) + ":"
	}
	for i := range r.shards {
		r.shards[i].records = make([]byte, 0, shardBytes)
	}
	go r.gather()
	go r.send(ctx)
	return r
}

// Counters may be called at any time.
func (r *Recorder) Counters() Counters {
	return Counters{r.delivered.Load(), r.waiting.Load(), r.dropped.Load(), r.failures.Load()}
}

// Close delivers every recorded click, or gives up on the rest when ctx ends.
func (r *Recorder) Close(ctx context.Context) {
	defer r.abort()
	defer context.AfterFunc(ctx, r.abort)()
	before := r.dropped.Load()
	close(r.closing)
	<-r.done
	if lost := r.dropped.Load() - before; lost > 0 {
		r.config.Log.Error("stopping with clicks that could not be delivered", "clicks", lost)
	}
}

func (r *Recorder) gather() {
	defer close(r.queue)
	tick := time.NewTicker(collectEvery)
	defer tick.Stop()
	flush := time.NewTimer(r.config.Flush)
	defer flush.Stop()
	for overdue := false; ; {
		select {
		case <-r.closing:
			r.collect()
			r.seal()
			return
		case <-flush.C:
			// Nodes that started together should not keep flushing together.
			flush.Reset(r.config.Flush - rand.N(r.config.Flush/10+1))
			overdue = true
		case <-tick.C:
		case <-r.filling:
		}
		r.collect()
		// While a batch is stuck the sink keeps summing, which takes less room than more batches.
		if overdue && r.waiting.Load() == 0 {
			r.seal()
			overdue = false
		}
	}
}

func (r *Recorder) seal() {
	if r.unsealed == 0 {
		return
	}
	r.unsealed = 0
	batch := r.config.Sink.Seal(r.pause)
	if len(r.queue) == cap(r.queue) || r.queuedBytes.Load() >= queueBytes {
		r.dropped.Add(int64(batch.Clicks))
		return
	}
	r.queuedBytes.Add(int64(batch.Bytes))
	r.waiting.Add(int64(batch.Clicks))
	r.queue <- batch
}

// pause gives a busy core back to redirects, unless their clicks are piling up meanwhile.
func (r *Recorder) pause() {
	if len(r.filling) == 0 {
		Yield()
	}
}

func (r *Recorder) send(ctx context.Context) {
	defer close(r.done)
	for batch := range r.queue {
		if r.deliver(ctx, batch) {
			r.delivered.Add(int64(batch.Clicks))
		} else {
			r.dropped.Add(int64(batch.Clicks))
		}
		r.queuedBytes.Add(-int64(batch.Bytes))
		r.waiting.Add(-int64(batch.Clicks))
	}
}

func (r *Recorder) deliver(ctx context.Context, batch Batch) bool {
	return Retry(ctx, r.config.Log, "deliver clicks", deliverTimeout, func(ctx context.Context) error {
		err := batch.Deliver(ctx)
		if err != nil {
			r.failures.Add(1)
		}
		return err
	}) == nil
}
