package core

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"hopring/edge/internal/core/domains"
	"hopring/store"
)

const (
	fileCacheBytes = 32 << 20
	fileCacheFiles = 1 << 16
	maxFileReads   = 8
)

// files holds the domains' files that were served lately. A file never changes, so none goes stale.
type files struct {
	reads   *gate
	flights singleflight.Group

	mu    sync.Mutex
	kept  *simplelru.LRU[string, []byte]
	bytes int
}

func newFiles() *files {
	f := &files{reads: newGate(maxFileReads, readQueueTime)}
	f.kept, _ = simplelru.NewLRU(fileCacheFiles, func(_ string, data []byte) { f.bytes -= len(data) }) // fails only for a size below 1
	return f
}

func (f *files) keep(id string, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.kept.Remove(id)
	f.kept.Add(id, data)
	for f.bytes += len(data); f.bytes > fileCacheBytes; {
		f.kept.RemoveOldest()
	}
}

// RecallFile is File as far as it goes without waiting.
func (c *Core) RecallFile(file domains.File) ([]byte, bool) {
	c.files.mu.Lock()
	defer c.files.mu.Unlock()
	return c.files.kept.Get(file.ID)
}

// File returns a file's bytes for a visitor, which must not be changed. It gives store.ErrNotFound if
// the file has been replaced since the last sync.
func (c *Core) File(file domains.File) ([]byte, error) {
	if data, ok := c.RecallFile(file); ok {
		return data, nil
	}
	if c.regions == nil && (c.syncs.Failing() || c.identityAssumed.Load()) || c.storeWithheld.Load() || c.documents == nil {
		return nil, ErrBusy
	}
	data, err, _ := c.files.flights.Do(file.ID, func() (any, error) {
		if err := c.files.reads.enter(); err != nil {
			return []byte(nil), err
		}
		defer c.files.reads.leave()
		ctx, cancel := context.WithTimeout(c.life, readTimeout)
		defer cancel()
		doc, err := localFirst(ctx, c, func(ctx context.Context) (store.Document, error) {
			return c.documents.GetDocument(ctx, domains.FileKind, file.ID)
		})
		if err == nil {
			c.files.keep(file.ID, doc.Data)
		}
		return doc.Data, err
	})
	return data.([]byte), err
}

// PutFile stores bytes for a domain to name.
func (c *Core) PutFile(ctx context.Context, data []byte) (domains.File, error) {
	doc, err := c.ChangeDocument(ctx, domains.FileKind, rand.Text(), func(store.Document) ([]byte, error) { return data, nil })
	return domains.File{ID: doc.Name, Bytes: len(data)}, err
}
