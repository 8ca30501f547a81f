package proc

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Patience bounds the start or the drain of a node.
const Patience = 2 * time.Minute

// Node is one `hopring serve`, which keeps its name and ports through restarts.
type Node struct {
	// Process is nil until the node is started.
	*Process
	Name, Listen, Ops string

	dir          string
	env, command []string
}

// Nodes share an admin key.
type Nodes struct {
	All []*Node
	Key string
}

// NewNodes prepares n nodes, with their logs and data under dir. command is the binary, after
// any wrapper, and flags are for serve.
func NewNodes(dir string, n int, inRing bool, command []string, flags ...string) (*Nodes, error) {
	const portsEach = 4 // HTTP, ops, gossip and peer lookups
	addresses, err := FreeAddresses(n * portsEach)
	if err != nil {
		return nil, err
	}
	var seeds []string
	for own := range slices.Chunk(addresses, portsEach) {
		seeds = append(seeds, own[2])
	}
	nodes := &Nodes{Key: rand.Text()}
	env := []string{"HOPRING_ADMIN_KEY=" + nodes.Key}
	if inRing {
		env = append(env, "HOPRING_CLUSTER_SECRET="+rand.Text())
	}
	for i, seed := range seeds {
		node := &Node{Name: fmt.Sprintf("node%d", i+1), Listen: addresses[i*portsEach], Ops: addresses[i*portsEach+1], dir: dir, env: env}
		node.command = slices.Concat(command, []string{"serve", "--listen", node.Listen, "--ops-listen", node.Ops, "--data-dir", filepath.Join(dir, node.Name)})
		if inRing {
			node.command = append(node.command, "--name", node.Name, "--cluster-listen", seed, "--join", strings.Join(seeds, ","))
		}
		node.command = append(node.command, flags...)
		nodes.All = append(nodes.All, node)
	}
	return nodes, nil
}

// Setenv gives every node a NAME=VALUE from its next start.
func (ns *Nodes) Setenv(variable string) {
	for _, n := range ns.All {
		n.env = append(slices.Clip(n.env), variable)
	}
}

// Launch starts the node and does not wait for it.
func (n *Node) Launch() (err error) {
	n.Process, err = Start(filepath.Join(n.dir, n.Name+".log"), n.env, n.command...)
	return err
}

// Start starts the node and waits until it is ready.
func (n *Node) Start(ctx context.Context) (err error) {
	if err = n.Launch(); err == nil {
		err = n.AwaitReady(ctx, Patience, n.Listen)
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", n.Name, err)
	}
	return nil
}

// Start starts the first n nodes, one after the other.
func (ns *Nodes) Start(ctx context.Context, n int) error {
	for _, node := range ns.All[:n] {
		if err := node.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Addresses lists where the nodes serve redirects, and where metrics.
func (ns *Nodes) Addresses() (listen, ops []string) {
	for _, n := range ns.All {
		listen, ops = append(listen, n.Listen), append(ops, n.Ops)
	}
	return listen, ops
}

// Kill ends every node.
func (ns *Nodes) Kill() {
	for _, n := range ns.All {
		n.Kill()
	}
}
