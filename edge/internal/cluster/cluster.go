// Package cluster makes a node part of a ring: it joins, follows the members, hands cached links
// over when slots move, and leaves. None of it bears on correctness, only on cache hits.
//
// A join, a drain and a new weight are one procedure. The node that changes tells its peers and waits
// for earlier changes. Those that gain slots pull the links from their owners, hottest first, and
// discard any that changed on the way. Only then does it take its new weight, and after some seconds
// of calm the old owners evict what moved.
//
// Each node also asks two nodes of every other region each second how their ring is. That tells it where to
// send journal entries, and which features the members there lack. A contact passes entries on as its own,
// so a region that cannot reach the first may still do so through the second.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/internal/wire"
	"hopring/ring"
)

// Cache is the node's store of links, which this package moves without looking inside.
type Cache interface {
	// Hottest lists the cached links whose hashes are wanted.
	Hottest(want func(hash uint64) bool) Export
	Import(batch []byte) (kept int, err error)
	Evict(want func(hash uint64) bool) int
	Stats() Stats
}

// An Export gives links in batches, hottest first, and at the end a batch of none.
type Export interface {
	Next(dst []byte, maxBytes int) (batch []byte, links int)
	Len() int
}

// Stats is a reading of the node.
type Stats struct {
	// Requests counts clients' lookups. Answered counts those of clients and peers that this node
	// answered itself, and Reads the store reads that they took.
	Requests, Answered, Reads int64
	Links, Bytes, Capacity    int64
	JournalLag                time.Duration
}

// Config describes a member.
type Config struct {
	Name    string
	Weight  int
	Version string
	// Features names what this node's release can do.
	Features []string
	StoreID  string
	// Settings is asked each time, since some are reloaded.
	Settings func() Settings
	// URL is that of the node's HTTP listener, whose host may be a wildcard.
	URL url.URL
	// Listen is empty for a node that runs alone, as a ring of one.
	Listen    string
	Advertise string
	Join      []string
	// Region is this node's, and one of Regions. Both are empty in an installation with one.
	Region  string
	Regions []Region
	// Keys has this node's keys first, then any others that it accepts.
	Keys []peer.Keys
	// HandoverRate bounds the links that this node sends, and those it receives, in a second. At 0
	// it resizes cold.
	HandoverRate int
	// HandoverTimeout bounds a change, from its announcement to the moving of the slots.
	HandoverTimeout time.Duration

	Cache Cache
	// Drain is called when an operator asks this node to leave. It must not wait.
	Drain func()
	// Changed, unless it is nil, is called when the members have. It must not wait.
	Changed func(*Cluster)
	Log     *slog.Logger
}

// Cluster is one node's part in a ring.
type Cluster struct {
	cfg       Config
	log       *slog.Logger
	seeds     []seed
	list      *membership.List
	transport *peer.Transport // nil for a node that runs alone
	listener  net.Listener
	handlers  peer.Handlers

	view       atomic.Pointer[view]
	refreshing sync.Mutex
	refreshes  atomic.Uint64
	progress   atomic.Pointer[wire.Handover] // of this node's own change
	giver      giver
	taker      taker
	meter      meter
	comparer   comparer
	seedFaults seedFaults
	// disagreeing counts the peers whose placement differed when they were last asked.
	disagreeing atomic.Int64
	// far has the other regions in order, and summary what they are told of this one.
	far     []*farRegion
	summary atomic.Pointer[summary]

	joined  chan struct{} // closed when every peer has heard that this node is active
	left    chan struct{} // closed when every peer has heard that it has no slots
	refused chan error

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// New opens the ports. The node takes no part in a ring until Start.
func New(cfg Config) (*Cluster, error) {
	if err := (ring.Member{Name: cfg.Name, Weight: cfg.Weight}).Validate(); err != nil {
		return nil, fmt.Errorf("--name, --weight: %w", err)
	}
	self := membership.Member{
		Name: cfg.Name, Version: cfg.Version, Features: strings.Join(cfg.Features, " "),
		Boot: newID(), Target: cfg.Weight, Since: time.Now().UnixMilli(),
	}
	if cfg.Listen == "" {
		// A ring of one has no news.
		self.Weight, cfg.Log = self.Target, slog.New(slog.DiscardHandler)
	}
	c := &Cluster{
		cfg: cfg, log: cfg.Log, list: membership.New(self),
		joined: make(chan struct{}), left: make(chan struct{}), refused: make(chan error, 1),
		comparer: comparer{heard: map[uint64]digests{}}, seedFaults: seedFaults{byAddr: map[netip.AddrPort]error{}},
	}
	c.meter.add(cfg.Cache.Stats())
	c.initRegions()
	c.giver.init(cfg)
	c.taker.init(cfg)
	c.view.Store(&view{placement: place(nil), replaced: make(chan struct{})})
	if cfg.Listen != "" {
		if err := c.listen(); err != nil {
			return nil, err
		}
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.refresh()
	return c, nil
}

// Start answers peers, with the node's own handlers too, and joins in the background.
func (c *Cluster) Start(handlers peer.Handlers) {
	c.handlers = peer.Handlers{
		peer.Pull:    {Serve: c.giver.serve},
		peer.Prepare: jsonHandler(c.servePrepare),
		peer.Status:  jsonHandler(c.serveStatus),
		peer.Control: jsonHandler(c.serveControl),
		peer.Survey:  jsonHandler(c.serveSurvey),
		peer.Meet:    jsonHandler(c.serveMeet),
	}
	maps.Copy(c.handlers, handlers)
	c.running.Go(c.follow)
	c.running.Go(func() { c.every(time.Second, func() { c.meter.add(c.cfg.Cache.Stats()) }) })
	c.running.Go(func() {
		defer close(c.left)
		if c.transport == nil || c.enter() {
			c.drive()
		}
	})
	if c.transport != nil {
		c.transport.Serve(c.listener, c.handlers)
		c.running.Go(c.heal)
		c.running.Go(c.catchUp)
		var calm calmness
		c.running.Go(func() { c.every(settleInterval, func() { c.tidy(&calm) }) })
		c.running.Go(c.compare)
	}
	if c.cfg.Region != "" {
		c.watchRegions()
	}
}

// Owner implements peer.Owners.
func (c *Cluster) Owner(hash uint64) peer.Peer {
	v := c.view.Load()
	if len(v.peers) == 0 {
		return nil
	}
	return v.peers[v.owners[hash%ring.Slots]]
}

// Join waits until the node has taken over its slots and every peer knows. It fails if the ring
// will never admit the node.
func (c *Cluster) Join(ctx context.Context) error {
	select {
	case <-c.joined:
		return nil
	case <-c.left: // drained before it had joined
		return nil
	case err := <-c.refused:
		return err
	case <-ctx.Done():
		// So that the others do not take it for dead, or wait for its turn.
		c.Leave(c.ctx)
		return ctx.Err()
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Addr returns the address at which other nodes join this one, or "" if it runs alone.
func (c *Cluster) Addr() string { return address(c.list.Self()) }

// Leave gives up the node's slots, and returns once every peer has stopped asking for them.
func (c *Cluster) Leave(ctx context.Context) {
	c.aim(0)
	select {
	case <-c.left:
	case <-ctx.Done():
	}
}

// aim sets the weight that this node goes to. Leaving is final.
func (c *Cluster) aim(target int) {
	c.list.Update(func(self *membership.Member) {
		if self.Target != 0 && self.Target != target {
			self.Target, self.Since = target, time.Now().UnixMilli()
		}
	})
	c.refresh()
}

// Close ends the node's part. Unless Leave came first, the others take it for dead.
func (c *Cluster) Close() {
	c.cancel()
	if c.list.Self().Target == 0 {
		c.list.Leave()
	}
	c.list.Close()
	if c.transport != nil {
		c.transport.Close()
		_ = c.listener.Close()
	}
	c.running.Wait()
}

func newID() uint64 { return rand.Uint64() }

// every calls do at each interval until the cluster closes.
func (c *Cluster) every(interval time.Duration, do func()) {
	for retry.Sleep(c.ctx, interval) {
		do()
	}
}

// each calls do for all items at once, and waits.
func each[T any](items []T, do func(i int, item T)) {
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { do(i, item) })
	}
	wg.Wait()
}
