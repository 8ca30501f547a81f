package allowance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	// Name is that of every counter. Each has a kind of its own, so that no two share a partition.
	Name = "clicks"

	// maxWriters is more than the nodes of a ring.
	maxWriters = 128
)

// Kind is that of a link's counter.
func Kind(key store.Key) string { return "limit " + key.Namespace + "/" + key.Code }

// A counter is a link's document. A link that has none has spent nothing.
type counter struct {
	// Spent counts the clicks that nodes have claimed and not given back.
	Spent int64 `json:"spent"`
	// Writers are the nodes that wrote lately, the latest last.
	Writers []writer `json:"writers"`
}

type writer struct {
	Node store.Nonce `json:"node"`
	// Version is that of its last write. A node whose answer was lost looks here.
	Version int64 `json:"version"`
	// Holds is set if it may give some clicks back.
	Holds bool `json:"holds,omitempty"`
}

func (c counter) writer(node store.Nonce) writer {
	if i := slices.IndexFunc(c.Writers, func(w writer) bool { return w.Node == node }); i >= 0 {
		return c.Writers[i]
	}
	return writer{}
}

func (c counter) holdersBeside(node store.Nonce) (n int) {
	for _, w := range c.Writers {
		if w.Holds && w.Node != node {
			n++
		}
	}
	return n
}

func decode(doc store.Document) (c counter, _ error) {
	if doc.Version == 0 {
		return c, nil
	}
	if err := json.Unmarshal(doc.Data, &c); err != nil {
		return c, fmt.Errorf("%w: the count of %s is damaged: %w", store.ErrRejected, doc.Kind, err)
	}
	return c, nil
}

// Spent reads a counter.
func Spent(doc store.Document) (int64, error) {
	c, err := decode(doc)
	return c.Spent, err
}

// writtenBy returns a node's write of the counter, as the version that follows prev.
func (c counter) writtenBy(node store.Nonce, holds bool, prev store.Document) write {
	next := store.Document{Kind: prev.Kind, Name: prev.Name, Version: prev.Version + 1, Nonce: retry.NewNonce()}
	c.Writers = append(slices.DeleteFunc(c.Writers, func(w writer) bool { return w.Node == node }), writer{node, next.Version, holds})
	c.Writers = c.Writers[max(len(c.Writers)-maxWriters, 0):]
	next.Data, _ = json.Marshal(c) // numbers always encode
	return write{node: node, prev: prev, next: next}
}

// A write is a conditional one, until its fate is known.
type write struct {
	node       store.Nonce
	prev, next store.Document
	// doubtful is set once a try has ended without an answer.
	doubtful bool
}

type fate int

const (
	applied fate = iota
	refused
	// forgotten means that too many other nodes have written since to tell.
	forgotten
)

// try sends the write once more. After an error it must be tried again, as it may yet take effect (rule 12).
func (w *write) try(ctx context.Context, s Store) (fate, error) {
	outcome, err := s.Swap(ctx, w.prev, w.next)
	switch {
	case err != nil:
		w.doubtful = true
		return 0, err
	case outcome.Applied || outcome.Nonce == w.next.Nonce:
		return applied, nil
	case !w.doubtful || outcome.Version <= w.next.Version:
		return refused, nil
	}
	doc, err := s.Get(ctx, w.next.Kind)
	if err != nil {
		return 0, err
	}
	c, err := decode(doc)
	switch {
	case err != nil:
		return 0, err
	case doc.Version < w.next.Version:
		return 0, fmt.Errorf("version %d of the count has not reached a quorum", w.next.Version)
	case c.writer(w.node).Version == w.next.Version:
		return applied, nil
	case len(c.Writers) < maxWriters || c.Writers[0].Version <= w.next.Version:
		return refused, nil
	}
	return forgotten, nil
}
