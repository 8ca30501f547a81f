package core

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"hopring/edge/internal/core/journal"
	"hopring/internal/retry"
	"hopring/store"
)

var errNoDocuments = fmt.Errorf("%w: it cannot keep domains, certificates or click limits", store.ErrRejected)

// withDocuments runs one bounded piece of work on the store's documents, in its client's turn.
func (c *Core) withDocuments(ctx context.Context, work func(context.Context) error) error {
	if c.documents == nil {
		return errNoDocuments
	}
	return c.atQuorum(ctx, work)
}

// atQuorum is withDocuments for any small rows that a majority of the regions must hold.
func (c *Core) atQuorum(ctx context.Context, work func(context.Context) error) error {
	switch {
	case c.identityAssumed.Load():
		return errUnchecked
	case c.CutOff():
		return ErrCutOff
	}
	return c.InLane(ctx, Documents, func() error {
		ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
		defer cancel()
		return work(ctx)
	})
}

// getDocument gives a document without a version where there is none.
func (c *Core) getDocument(ctx context.Context, kind, name string) (store.Document, error) {
	doc, err := c.documents.GetDocument(ctx, kind, name)
	if errors.Is(err, store.ErrNotFound) {
		return store.Document{Kind: kind, Name: name}, nil
	}
	return doc, err
}

// ReadDocument is a quorum read. The version is 0 if there is no such document.
func (c *Core) ReadDocument(ctx context.Context, kind, name string) (doc store.Document, err error) {
	if c.documents == nil {
		return store.Document{Kind: kind, Name: name}, nil
	}
	err = c.withDocuments(ctx, func(ctx context.Context) error {
		doc, err = c.getDocument(ctx, kind, name)
		return err
	})
	return doc, err
}

// ScanDocuments visits the documents of a kind, as store.Documents does.
func (c *Core) ScanDocuments(ctx context.Context, kind string, visit func(store.Document) error) error {
	switch {
	case c.documents == nil:
		return nil
	case c.identityAssumed.Load():
		return errUnchecked
	}
	return scan(ctx, c.lanes[Scans], func(ctx context.Context, visit func(store.Document) error) error {
		return c.documents.ScanDocuments(ctx, kind, visit)
	}, visit)
}

// ChangeDocument stores what change makes of a document, whose version is 0 if there is none. Change
// may run more than once. If it refuses, its error comes with the document that it saw. No node hears
// of the result until AnnounceDocument.
func (c *Core) ChangeDocument(ctx context.Context, kind, name string, change func(store.Document) ([]byte, error)) (doc store.Document, err error) {
	err = c.withDocuments(ctx, func(ctx context.Context) error {
		return c.untilFirst(ctx, func() error {
			prev, err := c.getDocument(ctx, kind, name)
			if err != nil {
				return err
			}
			doc = prev
			next := store.Document{Kind: kind, Name: name, Version: prev.Version + 1, Nonce: retry.NewNonce()}
			if next.Data, err = change(prev); err != nil {
				return err
			}
			if err = c.swapDocument(ctx, prev, next); err == nil {
				doc = next
			}
			return err
		})
	})
	return doc, err
}

func (c *Core) swapDocument(ctx context.Context, prev, next store.Document) error {
	return c.swap(ctx, next.Nonce, next.Version,
		func() (store.Outcome, error) { return c.documents.SwapDocument(ctx, prev, next) },
		func() error {
			return c.retry(ctx, func() error {
				doc, err := c.getDocument(ctx, next.Kind, next.Name)
				if err == nil && doc.Version < next.Version {
					return fmt.Errorf("version %d of the document has not reached a quorum", next.Version)
				}
				return err
			})
		})
}

// DeleteDocument removes a document whose name will not be used again.
func (c *Core) DeleteDocument(ctx context.Context, kind, name string) error {
	return c.withDocuments(ctx, func(ctx context.Context) error { return c.documents.DeleteDocument(ctx, kind, name) })
}

// AnnounceDocument journals a document that ChangeDocument or ReadDocument has returned (rule 9).
// The zero document makes every node read them all again.
func (c *Core) AnnounceDocument(ctx context.Context, doc store.Document) error {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	return c.journal(ctx, entryOfDocument(doc))
}

func entryOfDocument(doc store.Document) journal.Entry {
	entry := journal.Entry{Type: journal.Document, Number: uint64(doc.Version)}
	if doc.Kind != "" {
		entry.Text = doc.Kind + "\x00" + doc.Name
	}
	return entry
}

// documentOf returns what a journal entry says of a document, which is all but its data.
func documentOf(e journal.Entry) store.Document {
	kind, name, _ := strings.Cut(e.Text, "\x00")
	return store.Document{Kind: kind, Name: name, Version: int64(e.Number)}
}

// OnDocument adds what to call when the journal announces a document, once the directory of domains
// reflects it. It gets no data. The zero document means that any may have changed, as at the end of
// a replay, which reports nothing else. It must not wait.
func (c *Core) OnDocument(hear func(store.Document)) {
	c.documentHearers.Lock()
	defer c.documentHearers.Unlock()
	c.documentHearers.all = append(c.documentHearers.all, hear)
}

type hearers struct {
	sync.RWMutex
	all []func(store.Document)
}

func (c *Core) tellOfDocument(doc store.Document) {
	c.documentHearers.RLock()
	defer c.documentHearers.RUnlock()
	for _, hear := range c.documentHearers.all {
		hear(doc)
	}
}
