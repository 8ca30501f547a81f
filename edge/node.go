// Package edge runs a hopring node: redirects, the API and the console, alone or in a ring.
package edge

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/edge/internal/api"
	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core"
	"hopring/edge/internal/decide"
	"hopring/edge/internal/events"
	"hopring/edge/internal/maintain/linkcheck"
	"hopring/edge/internal/outgoing"
)

const (
	// finishTimeout is longer than any request takes, apart from an export.
	finishTimeout = 15 * time.Second
	// keepAliveLinger is how long a draining node waits for one more request on an open connection.
	keepAliveLinger = time.Second
)

// A node passes through these stages in order.
const (
	starting int32 = iota
	joining
	ready
	draining
)

// Node is a running node. A process may have many.
type Node struct {
	cfg      Config
	log      *slog.Logger
	registry *prometheus.Registry
	core     *core.Core
	api      *api.Server
	events   *events.Feed
	// endWaits answers the requests that wait for events.
	endWaits func()
	// handlers is what the node answers to peers. Features add to it before the cluster starts.
	handlers peer.Handlers

	// public and managing are among ports, and are one unless the API has an address of its own.
	ports            []*port
	public, managing *port
	opsAddr          string
	responses        *responseCounts
	access           *slog.Logger

	nodeSite
	https    nodeHTTPS
	policy   nodePolicy
	outgoing outgoing.Dialer
	senses   *decide.Senses
	clicks   nodeClicks
	cluster  nodeCluster
	checker  *linkcheck.Checker // or nil

	stage atomic.Int32
	// serving is set once every part that a request may need has started.
	serving atomic.Bool
	// life ends when the node has stopped serving.
	life     context.Context
	stops    []func() error
	shutdown sync.Once
	// drainAsked is closed by askToDrain.
	drainAsked chan struct{}
	askToDrain func()
}

// Start returns a node that is ready. Until then it waits for the store and the ring, as long as
// ctx lasts, and /healthz already answers. The node outlives ctx.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, log: cfg.Logger, registry: prometheus.NewRegistry(), drainAsked: make(chan struct{}), endWaits: func() {}}
	n.askToDrain = sync.OnceFunc(func() { close(n.drainAsked) })
	if err := n.start(ctx); err != nil {
		n.stage.Store(draining)
		return nil, errors.Join(err, n.stop(context.WithoutCancel(ctx), 0))
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) (err error) {
	life, end := context.WithCancel(context.Background())
	n.life = life
	n.onStop(func() error {
		if end(); n.core != nil {
			n.core.Close()
		}
		return nil
	})
	// Whatever a wrong setting can fail comes before the wait for the store.
	for _, step := range []func() error{n.listen, n.readBaseURL, n.readPolicy, n.readSenses, n.startHTTP, n.startOps} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{n.startCore, n.startAPI, n.startEvents, n.startWebhooks, n.startClicks, n.prepareLinkChecks, n.startSafeBrowsing, n.startCluster, n.startCertificates} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	n.serving.Store(true)
	n.stage.Store(joining)
	if err := n.joinRing(ctx); err != nil {
		return err
	}
	n.events.HeedFlag(ctx)
	n.api.TellOfBlocks(n.alone())
	n.stage.Store(ready)
	n.checkLinks()
	if n.https.certs != nil && !n.cfg.API.ReadOnly {
		n.https.certs.Order()
	}
	return nil
}

// onStop adds a step that runs after the last request, in reverse order of adding.
func (n *Node) onStop(stop func() error) { n.stops = append(n.stops, stop) }

// Addr is the address that the node listens on.
func (n *Node) Addr() string { return n.public.addr().String() }

// OpsAddr is the address of the metrics, or empty.
func (n *Node) OpsAddr() string { return n.opsAddr }

// DrainAsked is closed when an operator asks the node to leave. The program should then call Shutdown.
func (n *Node) DrainAsked() <-chan struct{} { return n.drainAsked }

// Shutdown drains the node: it fails its readiness check, hands its cache to the next owners,
// finishes its requests and stops. If ctx ends first, it stops at once.
func (n *Node) Shutdown(ctx context.Context) (err error) {
	n.shutdown.Do(func() {
		n.stage.Store(draining)
		wait := n.cfg.DrainDelay
		if least := n.public.server.ExpectShutdown(); wait > 0 {
			wait = max(wait, least)
		}
		delay := time.After(wait)
		n.leaveRing(ctx)
		select {
		case <-delay:
		case <-ctx.Done():
		}
		err = n.stop(ctx, min(n.cfg.DrainDelay, keepAliveLinger))
	})
	return err
}

func (n *Node) stop(ctx context.Context, linger time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	n.endWaits()
	n.closePorts(ctx, linger)
	for _, stop := range slices.Backward(n.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
