package peer

import (
	"context"
	"crypto/tls"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// Config describes this end of every connection.
type Config struct {
	Name     string
	StoreID  string
	Features []string
	// Keys has this node's keys first, then any others that it accepts.
	Keys []Keys
	Log  *slog.Logger
}

// Transport calls other nodes and answers them, over one TLS connection in each direction.
type Transport struct {
	hello hello
	tls   *tls.Config
	log   *slog.Logger
	// connect is a net.Dialer's, except in tests.
	connect func(ctx context.Context, network, addr string) (net.Conn, error)

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	clients map[*Client]struct{}
}

// NewTransport returns a transport that answers nothing until Serve is called.
func NewTransport(cfg Config) (*Transport, error) {
	secured, err := tlsConfig(cfg.Keys)
	if err != nil {
		return nil, err
	}
	t := &Transport{
		hello:   hello{Protocol: protocolVersion, Store: cfg.StoreID, Name: cfg.Name, Features: cfg.Features},
		tls:     secured,
		log:     cfg.Log,
		connect: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		clients: map[*Client]struct{}{},
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.running.Go(t.keepTime)
	return t, nil
}

// Serve answers calls on the listener until Close, which closes it.
func (t *Transport) Serve(listener net.Listener, handlers Handlers) {
	s := &server{Transport: t}
	for kind, h := range handlers {
		s.handlers[kind] = h
	}
	t.running.Go(func() {
		<-t.ctx.Done()
		_ = listener.Close()
	})
	t.running.Go(func() { s.accept(listener) })
}

// Connect returns a client for the node with this name at addr. It does not wait.
func (t *Transport) Connect(name, addr string) *Client {
	return t.start(&Client{name: name, addr: addr, patience: silentTicks})
}

// ConnectAfar is Connect for whichever node of another region is at addr.
func (t *Transport) ConnectAfar(addr string) *Client {
	return t.start(&Client{addr: addr, patience: farSilentTicks})
}

func (t *Transport) start(c *Client) *Client {
	ctx, cancel := context.WithCancel(t.ctx)
	c.cancel, c.wake = cancel, make(chan struct{}, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() != nil {
		c.fallSilent()
		return c
	}
	t.clients[c] = struct{}{}
	t.running.Go(func() {
		c.run(ctx, t)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.clients, c)
	})
	return c
}

// Close fails the calls in flight, cancels the handlers and waits for them.
func (t *Transport) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
}

// keepTime is the only clock of all clients. They count its ticks instead of reading the time, so
// a pause of this process, which drops ticks, is not held against its peers.
func (t *Transport) keepTime() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var clients []*Client
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-ticker.C:
		}
		t.mu.Lock()
		clients = slices.AppendSeq(clients[:0], maps.Keys(t.clients))
		t.mu.Unlock()
		for _, c := range clients {
			c.tick()
		}
	}
}
