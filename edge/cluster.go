package edge

import "context"

// ClusterConfig describes a node's place in a ring.
type ClusterConfig struct {
	// Listen is empty for a node that runs alone.
	Listen string
}

type nodeCluster struct{}

// startCluster runs before requests are served.
func (n *Node) startCluster(context.Context) error { return nil }

// joinRing returns when the node is active.
func (n *Node) joinRing(context.Context) error { return nil }

// leaveRing returns when the node's slots have been handed over.
func (n *Node) leaveRing(context.Context) {}
