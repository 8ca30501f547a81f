package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/internal/feature"
	"hopring/internal/role"

	"hopring/edge/internal/cluster"
	"hopring/edge/internal/cluster/peer"
	"hopring/ring"
)

// The defaults of ClusterConfig.
const (
	DefaultHandoverRate    = 200_000
	DefaultHandoverTimeout = 30 * time.Second
)

const minSecretLength = 16

// ClusterConfig describes a node's place in a ring.
type ClusterConfig struct {
	// Name is by default the host's, and Weight 1.
	Name   string
	Weight int
	// Listen is HOST:PORT for gossip, and peers call on PORT+1. It is empty for a node that runs alone.
	Listen string
	// Advertise is HOST or HOST:PORT, where other nodes reach Listen under another address.
	Advertise string
	// Join lists gossip addresses or DNS names, which may include this node's.
	Join []string
	// Regions has NAME=HOST:PORT for gossip addresses or DNS names in every region, in the same order at
	// every node. It is empty unless the store is in the mode for several regions.
	Regions []string
	// Secret protects both ports. AcceptSecret is a second one to accept during a rotation.
	Secret, AcceptSecret string
	// HandoverRate bounds the cached links that the node sends, and those it receives, in a second.
	// If it is negative the node resizes cold.
	HandoverRate int
	// HandoverTimeout bounds a join, a drain or a change of weight.
	HandoverTimeout time.Duration
}

// Validate reports a mistake that shows without opening anything. Start calls it too.
func (c ClusterConfig) Validate() error {
	c = c.withDefaults()
	if err := (ring.Member{Name: c.Name, Weight: 1}).Validate(); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	if _, err := cluster.ParseRegions(c.Regions, c.Listen); err != nil {
		return err
	}
	switch {
	case c.Listen == "" && len(c.Regions) > 0:
		return errors.New("--regions needs --cluster-listen")
	case c.Weight < 1 || c.Weight > ring.MaxWeight:
		return fmt.Errorf("--weight must be from 1 to %d", ring.MaxWeight)
	case c.HandoverTimeout < 0:
		return errors.New("--handover-timeout must be positive")
	case c.Listen == "" && (len(c.Join) > 0 || c.Advertise != ""):
		return errors.New("--join and --advertise need --cluster-listen")
	case c.Listen != "" && utf8.RuneCountInString(c.Secret) < minSecretLength:
		return fmt.Errorf("a ring needs a --cluster-secret of at least %d characters, the same on every node", minSecretLength)
	case c.AcceptSecret != "" && utf8.RuneCountInString(c.AcceptSecret) < minSecretLength:
		return fmt.Errorf("--cluster-secret-accept must have at least %d characters", minSecretLength)
	}
	return nil
}

func (c ClusterConfig) withDefaults() ClusterConfig {
	host, _ := os.Hostname()
	c.Name = cmp.Or(c.Name, host, "hopring")
	c.Weight = cmp.Or(c.Weight, 1)
	c.HandoverRate = cmp.Or(c.HandoverRate, DefaultHandoverRate)
	c.HandoverTimeout = cmp.Or(c.HandoverTimeout, DefaultHandoverTimeout)
	return c
}

type nodeCluster struct {
	*cluster.Cluster
	// region is the node's own, and one of regions. Both are empty without --regions.
	region  string
	regions []cluster.Region
}

// ClusterAddr is the address at which other nodes join this one, or empty if it runs alone.
func (n *Node) ClusterAddr() string { return n.cluster.Addr() }

// startCluster runs before requests are served.
func (n *Node) startCluster(context.Context) (err error) {
	cfg := n.cfg.Cluster.withDefaults()
	if err := cfg.Validate(); err != nil {
		return err
	}
	var keys []peer.Keys
	for _, secret := range []string{cfg.Secret, cfg.AcceptSecret} {
		if secret != "" && cfg.Listen != "" {
			k, err := peer.DeriveKeys(secret)
			if err != nil {
				return err
			}
			keys = append(keys, k)
		}
	}
	c, err := cluster.New(cluster.Config{
		Name: cfg.Name, Weight: cfg.Weight, Version: n.cfg.Version, Features: feature.Known.Names(), StoreID: n.ringStoreID(),
		Settings: n.sharedSettings, URL: n.listenerURL(),
		Listen: cfg.Listen, Advertise: cfg.Advertise, Join: cfg.Join, Keys: keys,
		Region: n.cluster.region, Regions: n.cluster.regions,
		HandoverRate: max(cfg.HandoverRate, 0), HandoverTimeout: cfg.HandoverTimeout,
		Cache: cluster.CacheOf(n.core), Drain: n.askToDrain, Changed: n.ringChanged, Log: n.log,
	})
	if err != nil {
		return err
	}
	n.cluster.Cluster = c
	n.onStop(func() error {
		c.Close()
		return nil
	})
	if cfg.Listen != "" {
		n.core.SetOwners(c)
		n.policy.limiter.SetOwners(c)
	}
	if n.cluster.region != "" {
		n.core.SetEarlierRegions(c.EarlierRegions())
		n.registry.MustRegister(prometheus.CollectorFunc(n.collectRegions))
	}
	n.api.MountRing(c)
	c.Start(n.handlers)
	return n.registry.Register(c)
}

func (n *Node) ringChanged(c *cluster.Cluster) {
	if len(c.Lacking(feature.Search.Name)) > 0 {
		n.core.DistrustIndex()
	}
}

func (n *Node) listenerURL() url.URL {
	return url.URL{Scheme: n.managing.scheme(), Host: n.managing.addr().String()}
}

// ringStoreID keeps copies of one embedded store, which no two processes share, out of one ring.
func (n *Node) ringStoreID() string {
	if _, exclusive := role.Of[role.Exclusive](n.cfg.Store); exclusive {
		host, _ := os.Hostname()
		return fmt.Sprintf("embedded in process %d on %.64s, %s", os.Getpid(), host, n.core.StoreID())
	}
	return n.core.StoreID()
}

// joinRing returns when the node is active.
func (n *Node) joinRing(ctx context.Context) error { return n.cluster.Join(ctx) }

// leaveRing returns when the node's slots have been handed over.
func (n *Node) leaveRing(ctx context.Context) { n.cluster.Leave(ctx) }
