package cassandra

import (
	"context"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A list is a sorted set of keys, kept as a trie whose nodes are partitions. A key is written to
// the first node on its path that the writer does not know to be full, and never moves. So a small
// list is one partition, a burst deepens the trie only where it falls, and writers need not agree:
// a reader merges the nodes along its path, and drops a key that two of them hold.
const (
	// nodeRows is the size at which a node is full.
	nodeRows = 2048
	// countEvery is how many keys a process adds to a node between counts of it, and so the most
	// by which one process overfills it.
	countEvery = 512
	knownNodes = 1 << 14
	// relinkEvery is how long the pointer to a node in use is trusted, as a restore may take it away.
	relinkEvery = time.Second

	deleteKey = `DELETE FROM lists USING TIMESTAMP ? WHERE list = ? AND node = ? AND key = ?`
	insertKey = `INSERT INTO lists (list, node, key) VALUES (?, ?, ?)`
	whereNode = ` FROM lists WHERE list = ? AND node = ?`
)

// trieNodes is what this process knows of the nodes that it wrote to lately, by list and path.
type trieNodes = lru.Cache[entry, *trieNode]

func newTrieNodes() *trieNodes {
	nodes, _ := lru.New[entry, *trieNode](knownNodes) // fails only for a size below 1
	return nodes
}

type trieNode struct {
	list, path string
	*sharedWrites
	// counting lets one count run at a time.
	counting chan struct{}
	// linked, which counting guards, is set once the parent points here.
	linked bool

	mu     sync.Mutex
	full   bool
	credit int // keys that may be added before the next count
	// relinked is when the pointer was last written, and relinking is set while a timer waits to.
	relinked  time.Time
	relinking bool
}

// enlist starts to write entries at W. It returns where they go, and a function that waits for them.
func (s *Store) enlist(ctx context.Context, entries []entry) (written []slot, wait func() error, err error) {
	var groups []*writeGroup
	for _, e := range entries {
		path, err := s.place(ctx, e)
		if err != nil {
			return nil, nil, err
		}
		for i, node := range path[1:] {
			if group := s.relink(path[i], node); group != nil {
				groups = append(groups, group)
			}
		}
		node := path[len(path)-1]
		written, groups = append(written, slot{entry: e, node: node.path}), append(groups, s.add(node, e.key))
	}
	return written, func() error { return awaitGroups(ctx, groups...) }, nil
}

// place returns the nodes from the root to the one that takes an entry.
func (s *Store) place(ctx context.Context, e entry) (path []*trieNode, _ error) {
	for depth := 0; ; depth++ {
		name := entry{e.list, e.key[:depth]}
		node, ok := s.nodes.Get(name)
		if !ok {
			node = &trieNode{list: name.list, path: name.key, linked: depth == 0, counting: make(chan struct{}, 1), sharedWrites: newSharedWrites(s.writeLevel(e.list))}
			if rival, raced, _ := s.nodes.PeekOrAdd(name, node); raced {
				node = rival
			}
		}
		room, err := s.reserve(ctx, node)
		// One level further down, the key would be as short as a pointer.
		if path = append(path, node); err != nil || room || depth+2 >= len(e.key) {
			return path, err
		}
	}
}

// relink writes a node's pointer again, now if that is due and otherwise soon. So it costs a busy
// node two writes a second, and no key stays out of reach for longer than one.
func (s *Store) relink(parent, n *trieNode) *writeGroup {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.relinked) >= relinkEvery {
		n.relinked = time.Now()
		return s.add(parent, n.path)
	}
	if !n.relinking {
		n.relinking = true
		time.AfterFunc(relinkEvery, func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.relinking = false
			s.add(parent, n.path)
		})
	}
	return nil
}

// reserve takes room for one key, and counts the node first if that is due.
func (s *Store) reserve(ctx context.Context, n *trieNode) (room bool, err error) {
	if room, known := n.take(); known {
		return room, nil
	}
	select {
	case n.counting <- struct{}{}:
		defer func() { <-n.counting }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if room, known := n.take(); known {
		return room, nil
	}
	if !n.linked {
		if err := s.point(ctx, n.list, n.path); err != nil {
			return false, err
		}
		n.linked = true
	}
	rows, err := readAll(ctx, s, s.writeLevel(n.list), cql(`SELECT key`+whereNode+` LIMIT ?`, n.list, n.path, nodeRows), single[string])
	if err != nil {
		return false, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	// A node with a child stays full when it is swept, or its tombstones would have no bound.
	n.full = len(rows) >= nodeRows || slices.ContainsFunc(rows, func(key string) bool { return len(key) == len(n.path)+1 })
	n.credit = countEvery - 1
	return !n.full, nil
}

// point makes a node's parent point to it.
func (s *Store) point(ctx context.Context, list, path string) error {
	return s.writeNow(ctx, s.writeLevel(list), cql(insertKey, list, path[:len(path)-1], path))
}

func (n *trieNode) take() (room, known bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.full || n.credit == 0 {
		return false, n.full
	}
	n.credit--
	return true, true
}

// add puts a key in the node's next write.
func (s *Store) add(n *trieNode, key string) *writeGroup {
	return s.share(n.sharedWrites, cql(insertKey, n.list, n.path, key))
}
