package cluster

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core"
	"hopring/internal/testkit/testenv"
	"hopring/ring"
	"hopring/store"
	"hopring/store/embedded"
)

const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	// These tests mostly wait for gossip, so more of them than there are cores may run at once.
	_ = flag.Set("test.parallel", "6")
	m.Run()
}

func keysOf(secret string) func() peer.Keys {
	return sync.OnceValue(func() peer.Keys {
		keys, err := peer.DeriveKeys(secret)
		if err != nil {
			panic(err)
		}
		return keys
	})
}

var oldKeys, newKeys = keysOf("the secret of last year"), keysOf("the secret of this year")

// A rig runs real cores and clusters in this process, on loopback, over one store.
type rig struct {
	store.Store
	t     *testing.T
	down  atomic.Bool
	links []store.Link
}

var errDown = errors.New("the store is down")

func (r *rig) Get(ctx context.Context, key store.Key) (store.Link, error) {
	if r.down.Load() {
		return store.Link{}, errDown
	}
	return r.Store.Get(ctx, key)
}

func (r *rig) ReadJournal(ctx context.Context, seq int64, limit int) ([]store.JournalRow, error) {
	if r.down.Load() {
		return nil, errDown
	}
	return r.Store.ReadJournal(ctx, seq, limit)
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return newSerialRig(t)
}

func newSerialRig(t *testing.T) *rig {
	s, err := embedded.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &rig{Store: s, t: t}
}

type node struct {
	*Cluster
	core *core.Core
	kill func()
	gone chan struct{}
}

func (n *node) name() string { return n.cfg.Name }

func (n *node) ready() bool { return closed(n.joined) }

// drain is what a node does on SIGTERM.
func (n *node) drain() {
	n.Leave(context.Background())
	n.kill()
}

type option func(*Config)

func via(seeds ...*node) option {
	return func(c *Config) {
		for _, n := range seeds {
			c.Join = append(c.Join, n.Addr())
		}
	}
}

func rateOf(links int) option { return func(c *Config) { c.HandoverRate = links } }

// open makes a node that holds its ports and has not started.
func (r *rig) open(name string, options ...option) *node {
	r.t.Helper()
	c, err := core.New(core.Config{Store: r, CacheSize: 4 << 20, InRing: true})
	if err == nil {
		err = c.Start(r.t.Context())
	}
	if err != nil {
		r.t.Fatal(err)
	}
	n := &node{core: c, gone: make(chan struct{})}
	cfg := Config{
		Name: name, Weight: 1, StoreID: c.StoreID(), Listen: "127.0.0.1:0", Keys: []peer.Keys{oldKeys()},
		HandoverRate: 1_000_000, HandoverTimeout: patience, Cache: CacheOf(c), Drain: func() { go n.drain() },
		Settings: func() Settings { return Settings{} },
		Log:      slog.New(slog.NewTextHandler(r.t.Output(), nil)).With("node", name),
	}
	for _, change := range options {
		change(&cfg)
	}
	if n.Cluster, err = New(cfg); err != nil {
		r.t.Fatal(err)
	}
	c.SetOwners(n.Cluster)
	n.kill = sync.OnceFunc(func() {
		n.Close()
		c.Close()
		close(n.gone)
	})
	r.t.Cleanup(n.kill)
	return n
}

func (r *rig) start(name string, options ...option) *node {
	r.t.Helper()
	n := r.open(name, options...)
	n.Start(n.core.Handlers())
	return n
}

// ringOf starts nodes together, and fills their caches with links.
func (r *rig) ringOf(links int, names []string, options ...option) []*node {
	r.t.Helper()
	var nodes []*node
	for _, name := range names {
		nodes = append(nodes, r.start(name, append(options, via(nodes[:min(len(nodes), 1)]...))...))
	}
	r.settle(nodes...)
	r.links = make([]store.Link, links)
	var creators errgroup.Group
	creators.SetLimit(100)
	for i := range r.links {
		creators.Go(func() (err error) {
			r.links[i], err = nodes[0].core.ImportNamed(r.t.Context(), store.Link{Key: store.Key{Code: fmt.Sprint("link-", i)}, LongURL: fmt.Sprint("https://example.com/", i), RedirectStatus: 302})
			return err
		})
	}
	if err := creators.Wait(); err != nil {
		r.t.Fatal(err)
	}
	if reads := r.coldReads(nodes...); reads != int64(links) {
		r.t.Fatalf("%d new links took %d reads", links, reads)
	}
	return nodes
}

// settle waits until the nodes are ready, and each sees exactly these members, all at rest.
func (r *rig) settle(nodes ...*node) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, "the ring to settle", func() bool {
		return !slices.ContainsFunc(nodes, func(n *node) bool {
			v := n.view.Load()
			return !n.ready() || len(v.members) != len(nodes) || v.checksum != nodes[0].view.Load().checksum ||
				slices.ContainsFunc(v.members, func(m membership.Member) bool { return m.Changing() || v.silent(m.Name) })
		})
	})
}

// coldReads asks for every link at its owner, and returns the store reads that this took. Going to
// the owner keeps both near caches and a starved machine's silences out of the count.
func (r *rig) coldReads(nodes ...*node) (reads int64) {
	r.t.Helper()
	for _, n := range nodes {
		before := n.core.Stats().LinkReads
		for _, link := range r.links {
			if nodes[0].Locate(link.Code).Owner == n.name() {
				r.visit(n, link)
			}
		}
		reads += n.core.Stats().LinkReads - before
	}
	return reads
}

func (r *rig) visit(n *node, link store.Link) {
	r.t.Helper()
	target, err := n.core.Lookup([]byte(link.Code), nil, time.Now())
	if err != nil || string(target.URL()) != link.LongURL {
		r.t.Fatalf("%s at %s: got %q, %v", link.Code, n.name(), target, err)
	}
}

func (r *rig) expectWarm(step string, nodes ...*node) {
	r.t.Helper()
	r.settle(nodes...)
	if reads := r.coldReads(nodes...); reads != 0 {
		r.t.Errorf("%s: %d of %d links were read from the store again", step, reads, len(r.links))
	}
}

// ownedBy counts the links in a node's slots.
func (r *rig) ownedBy(n *node) (links int64) {
	for _, link := range r.links {
		if n.view.Load().owner(ring.Slot(link.Code)) == n.name() {
			links++
		}
	}
	return links
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("waited %v for %s", patience, what)
	}
	return value
}

func expectRefusal(t *testing.T, err error, want Reason) {
	t.Helper()
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Reason != want {
		t.Errorf("got %v, want reason %d", err, want)
	}
}
