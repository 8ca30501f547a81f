package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/valyala/fasthttp"

	"hopring/bench/internal/workload"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

// A turn must last some seconds, so that deliveries are under way for most of it. Cassandra is slow enough for
// more turns, and needs them: its CPU for the same work varies by a third from one minute to the next.
const embeddedWebhookTurns, cassandraWebhookTurns = 3, 10

// webhook sets batches at a node with one webhook against those at a node with none, on each store.
// Nodes, store and receiver share all cores.
func (s *suite) webhook() error {
	return errors.Join(
		s.webhookBatches("the embedded store", embeddedWebhookTurns, func() ([]string, error) { return nil, nil }),
		s.webhookBatches("Cassandra", cassandraWebhookTurns, s.newKeyspace),
	)
}

func (s *suite) webhookBatches(kind string, turns int, newStore func() (flags []string, _ error)) error {
	defer s.endRow()
	start := func() (*fixture, error) {
		flags, err := newStore()
		if err != nil {
			return nil, err
		}
		return s.startUnpinned(func() (*fixture, error) {
			return s.newNodes(1, false, append(flags, "--allow-outgoing", "127.0.0.1")...)
		})
	}
	with, err := start()
	if err != nil {
		return err
	}
	without, err := start()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	r := &receiver{codes: map[string]bool{}}
	server := &fasthttp.Server{Handler: r.take}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener
	defer listener.Close()
	c, err := with.client()
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.CreateWebhook(s.ctx, wire.NewWebhook{URL: "http://" + listener.Addr().String()}); err != nil {
		return err
	}

	batches := max(s.usualLinks()/wire.MaxBatch/turns, 1)
	links := make([]wire.NewLink, batches*wire.MaxBatch)
	for i := range links {
		links[i].LongURL = workload.Destination(uint64(i))
	}
	var events int
	var delivering time.Duration
	turn := func(f *fixture) (time.Duration, error) {
		began := time.Now()
		made, err := s.create(f, links...)
		took := time.Since(began)
		// A backlog that ran on into the other's turn would slow that, and flatter the ratio.
		if err == nil && f == with {
			err = s.awaitEvents(r, made)
			events, delivering = events+len(made), delivering+time.Since(began)
		}
		return took / time.Duration(batches), err
	}
	rates, err := inTurns(turns, [2]func() (time.Duration, error){
		func() (time.Duration, error) { return turn(with) },
		func() (time.Duration, error) { return turn(without) },
	})
	if err != nil {
		return err
	}
	s.add(fmt.Sprintf("Links a second in batches with one webhook on %s, against none", kind), atLeast(0.7), rates[0]/rates[1],
		"%.2f (%s against %s); all %s events arrived, at %s a second", rates[0]/rates[1], commas(rates[0]), commas(rates[1]),
		commas(float64(events)), commas(float64(events)/delivering.Seconds()))
	return nil
}

// A receiver notes the codes that it is told were made.
type receiver struct {
	mu    sync.Mutex
	codes map[string]bool
	err   error
}

func (r *receiver) take(ctx *fasthttp.RequestCtx) {
	var event struct {
		Data struct {
			Code string `json:"code"`
		} `json:"data"`
	}
	err := json.Unmarshal(ctx.PostBody(), &event)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.codes[event.Data.Code], r.err = true, cmp.Or(r.err, err)
	ctx.SetStatusCode(fasthttp.StatusNoContent)
}

// awaitEvents fails if the next that is missing takes a minute.
func (s *suite) awaitEvents(r *receiver, links []workload.Link) error {
	for last := time.Now(); retry.Sleep(s.ctx, 10*time.Millisecond); {
		r.mu.Lock()
		for len(links) > 0 && r.codes[links[0].Code] {
			links, last = links[1:], time.Now()
		}
		err := r.err
		if r.mu.Unlock(); err != nil || len(links) == 0 {
			return err
		} else if time.Since(last) > time.Minute {
			return fmt.Errorf("the event of %s never arrived", links[0].Code)
		}
	}
	return s.ctx.Err()
}
