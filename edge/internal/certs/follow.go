package certs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"hopring/edge/internal/core/domains"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// Beyond maxUnread announcements, a scan is cheaper.
	maxUnread   = 1024
	scanTimeout = 2 * time.Minute
	// storeTimeout includes the wait for a turn at the store.
	storeTimeout = 5 * time.Second
	// writesPerRound keeps a rotation from holding up new certificates.
	writesPerRound = 64
	storePause     = time.Second
)

var errUnchanged = errors.New("the record needs no change")

// A backlog is where the shelf and the store may differ.
type backlog struct {
	mu sync.Mutex
	// all stands for every record being unread.
	all    bool
	unread map[string]bool
	// unwritten are those that the store lacks, has an earlier form of, or has under an old key.
	unwritten map[string]bool
	grown     chan struct{}
	// scanned is set by the first whole scan.
	scanned atomic.Bool
}

func (b *backlog) with(use func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use()
}

// toRead adds a name, or all for an empty one.
func (b *backlog) toRead(name string) {
	b.with(func() {
		if b.all = b.all || name == "" || len(b.unread) >= maxUnread; !b.all {
			b.unread[name] = true
		}
	})
	retry.Wake(b.grown)
}

func (b *backlog) toWrite(name string) {
	b.with(func() { b.unwritten[name] = true })
	retry.Wake(b.grown)
}

func (m *Manager) hear(doc store.Document) {
	switch doc.Kind {
	case "", recordKind:
		m.backlog.toRead(doc.Name)
	case domains.Kind:
		retry.Wake(m.stir)
	}
}

func (m *Manager) follow() {
	complain := rate.Sometimes{Interval: time.Minute}
	for {
		err := m.readBacklog(m.life)
		if err == nil {
			err = m.writeBacklog(m.life)
		}
		if err != nil && retry.Sleep(m.life, storePause) {
			complain.Do(func() { m.cfg.Log.Warn("could not bring the certificates up to date with the store", "error", err) })
			retry.Wake(m.backlog.grown)
		}
		select {
		case <-m.backlog.grown:
		case <-m.life.Done():
			return
		}
	}
}

// readBacklog puts back what it could not read.
func (m *Manager) readBacklog(ctx context.Context) (err error) {
	var all bool
	var names []string
	b := &m.backlog
	b.with(func() {
		all, names, b.all = b.all, slices.Collect(maps.Keys(b.unread)), false
		clear(b.unread)
	})
	if all {
		if err = m.scan(ctx); err != nil {
			b.toRead("")
		}
		return err
	}
	for _, name := range names {
		if err == nil {
			err = m.read(ctx, name)
		}
		if err != nil {
			b.toRead(name)
		}
	}
	return err
}

func (m *Manager) scan(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	stored, foreign := map[string]bool{}, 0
	err := m.core.ScanDocuments(ctx, recordKind, func(doc store.Document) error {
		// Only a scan changes a record's key, so nodes in mid-rotation do not pass it to and fro.
		if m.take(doc) {
			m.backlog.toWrite(doc.Name)
		}
		if stored[doc.Name] = true; m.shelf.get(doc.Name) == noEntry {
			foreign++
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range m.shelf.names() {
		if !stored[name] {
			m.backlog.toWrite(name)
		}
		if !m.backlog.scanned.Load() {
			m.shelf.mark(name, func(e *entry) { e.otherCA = e.Directory != m.cfg.Directory })
		}
	}
	if foreign > 0 {
		m.cfg.Log.Warn("the store has certificates under another secret, so this node will order its own; to keep them, give that secret as --cluster-secret-accept", "records", foreign)
	}
	m.backlog.scanned.Store(true)
	retry.Wake(m.stir)
	return nil
}

func (m *Manager) read(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	doc, err := m.core.ReadDocument(ctx, recordKind, name)
	if err == nil {
		m.take(doc)
	}
	return err
}

// take shelves a document's record, and reports whether that is under an old key.
func (m *Manager) take(doc store.Document) bool {
	stored, oldKey := m.keys.open(doc.Name, doc.Data)
	if stored == nil {
		stored = noEntry.record
	}
	switch held := m.shelf.get(doc.Name); {
	case stored.Changed > held.Changed:
		m.shelf.put(doc.Name, stored)
		retry.Wake(m.stir)
	case stored.Changed < held.Changed:
		m.backlog.toWrite(doc.Name) // as after a restore
	}
	return oldKey
}

// writeBacklog announces nothing. A node that lacks one of these finds it due, and so reads it.
func (m *Manager) writeBacklog(ctx context.Context) error {
	for range writesPerRound {
		name, b := "", &m.backlog
		b.with(func() {
			for name = range b.unwritten {
				break
			}
		})
		if name == "" {
			return nil
		}
		_, err := m.write(ctx, name, func(latest *record, stored bool) (*record, error) {
			if stored {
				return nil, errUnchanged
			}
			return latest, nil
		})
		if err != nil && !errors.Is(err, errUnchanged) {
			return err
		}
		b.with(func() { delete(b.unwritten, name) })
	}
	retry.Wake(m.backlog.grown)
	return nil
}

// write stores and shelves what next makes of the latest record, of which it is told whether the store
// has that under the first key.
func (m *Manager) write(ctx context.Context, name string, next func(latest *record, stored bool) (*record, error)) (store.Document, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var written *record
	doc, err := m.core.ChangeDocument(ctx, recordKind, name, func(prev store.Document) (_ []byte, err error) {
		stored, oldKey := m.keys.open(name, prev.Data)
		latest := later(stored, m.shelf.get(name).record)
		m.shelf.put(name, latest)
		if written, err = next(latest, latest == stored && !oldKey); err != nil {
			return nil, err
		}
		return m.keys.seal(name, prev.Data, written)
	})
	if err == nil {
		m.shelf.put(name, written)
	}
	return doc, err
}

// update edits a record, and announces that if edit says so. An announcement that fails costs only
// time, as every node reads a record again when it finds that due.
func (m *Manager) update(ctx context.Context, name string, edit func(*record) (announce bool, _ error)) error {
	announce := false
	doc, err := m.write(ctx, name, func(latest *record, _ bool) (_ *record, err error) {
		next := *latest
		announce, err = edit(&next)
		next.Changed = max(time.Now().UnixNano(), latest.Changed+1)
		return &next, err
	})
	if err == nil && announce {
		err = m.core.AnnounceDocument(ctx, doc)
	}
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}
