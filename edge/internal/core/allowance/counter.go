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

	maxWrites  = 32
	maxHolders = 256
)

// Kind is that of a link's counter.
func Kind(key store.Key) string { return "limit " + key.Namespace + "/" + key.Code }

// A counter is a link's document. A link that has none has spent nothing.
type counter struct {
	// Spent counts the clicks that nodes have claimed and not given back.
	Spent int64 `json:"spent"`
	// Holders are the nodes that may give some back.
	Holders []store.Nonce `json:"holders,omitempty"`
	// Writes are the nonces of the latest versions. A writer whose answer was lost looks for its own.
	Writes []store.Nonce `json:"writes"`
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

// after returns the counter as the version that follows prev.
func (c counter) after(prev store.Document) store.Document {
	next := store.Document{Kind: prev.Kind, Name: prev.Name, Version: prev.Version + 1, Nonce: retry.NewNonce()}
	c.Holders, c.Writes = last(c.Holders, maxHolders), last(append(c.Writes, next.Nonce), maxWrites)
	next.Data, _ = json.Marshal(c) // numbers always encode
	return next
}

func last(nonces []store.Nonce, n int) []store.Nonce { return nonces[max(len(nonces)-n, 0):] }

// A write is a conditional one, until its fate is known.
type write struct {
	prev, next store.Document
	// doubtful is set once a try has ended without an answer.
	doubtful bool
}

type fate int

const (
	applied fate = iota
	refused
	// forgotten means that too many writes have followed to tell.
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
	case slices.Contains(c.Writes, w.next.Nonce):
		return applied, nil
	case doc.Version-w.next.Version < int64(len(c.Writes)):
		return refused, nil
	}
	return forgotten, nil
}
