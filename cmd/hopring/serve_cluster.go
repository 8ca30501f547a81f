package main

import (
	"github.com/spf13/pflag"

	"hopring/edge"
	"hopring/ring"
)

func (f *serveFlags) addClusterFlags(flags *pflag.FlagSet) {
	c := &f.node.Cluster
	flags.StringVar(&c.Name, "name", "", "name in the ring (default: the host name)")
	flags.IntVar(&c.Weight, "weight", 1, "share of the ring, from 1 to 16")
	flags.StringVar(&c.Listen, "cluster-listen", "", "`HOST:PORT` for gossip, which puts the node in a ring; peer lookups use PORT+1")
	flags.StringVar(&c.Advertise, "advertise", "", "`HOST[:PORT]` at which peers reach --cluster-listen (default: its own, or a private address)")
	flags.StringSliceVar(&c.Join, "join", nil, "gossip `addresses` or DNS names of the ring, which may include this node's; retried for ever")
	flags.StringSliceVar(&c.Regions, "regions", nil, "`NAME=HOST:PORT` for every region's gossip, in the same order everywhere; names may repeat")
	flags.StringVar(&c.Secret, "cluster-secret", "", "16 or more characters that protect a ring and its certificates")
	flags.StringVar(&c.AcceptSecret, "cluster-secret-accept", "", "second secret to accept during a rotation")
	flags.IntVar(&c.HandoverRate, "handover-rate", edge.DefaultHandoverRate, "cached `links` moved a second in a resize; 0 resizes cold")
	flags.DurationVar(&c.HandoverTimeout, "handover-timeout", edge.DefaultHandoverTimeout, "longest that a resize warms caches")
}

// checkCluster also settles the zeros, which in a ClusterConfig stand for the defaults.
func (f *serveFlags) checkCluster() error {
	c := &f.node.Cluster
	switch {
	case c.Weight == 0:
		return usageErrorf("--weight must be from 1 to %d", ring.MaxWeight)
	case c.HandoverRate < 0:
		return usageErrorf("--handover-rate cannot be negative")
	case c.HandoverTimeout == 0:
		return usageErrorf("--handover-timeout must be positive; --handover-rate 0 resizes cold")
	case len(c.Regions) > 0 && !f.store.onCassandra():
		return usageErrorf("--regions needs --cassandra, with a datacenter for each region")
	case c.HandoverRate == 0:
		c.HandoverRate = -1
	}
	if err := c.Validate(); err != nil {
		return usageError{err}
	}
	return nil
}
