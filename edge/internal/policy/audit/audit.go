// Package audit keeps the log of admins' changes.
package audit

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// patience is the longest that an answer waits for its entry.
	patience = 2 * time.Second
	// maxBacklog bounds the entries that wait for the store. Attempts that it failed may take half, so
	// that a client who keeps trying cannot crowd out what did happen.
	maxBacklog = 1000
)

// Node is what a Log needs of the node that it serves.
type Node interface {
	HasArchive() bool
	PutItem(ctx context.Context, item store.Item) error
	Items(ctx context.Context, group, before string, limit int) ([]store.Item, error)
	// Current is false while the store is known to be out of reach.
	Current() bool
	Now() time.Time
}

// A Log never stands in the way of a change, as that may be what ends an outage.
type Log struct {
	node     Node
	logger   *slog.Logger
	life     context.Context
	stop     func()
	retrying sync.WaitGroup

	mu      sync.Mutex
	backlog []wire.Change
}

// New returns a log, which runs nothing until the store fails it.
func New(node Node, logger *slog.Logger) *Log {
	life, stop := context.WithCancel(context.Background())
	return &Log{node: node, logger: logger, life: life, stop: stop}
}

// Record gives a change its time and id, and writes it to the node's log and to the store. If the
// store does not take it, it is tried again until Close.
func (l *Log) Record(ctx context.Context, c wire.Change) {
	c.At = l.node.Now().UTC()
	c.ID = c.At.Format(idTime) + "-" + rand.Text()[:8]
	l.logger.Info("change", "action", c.Action, "target", c.Target, "detail", c.Detail, "unsure", c.Unsure, "by", c.By.ID, "by_name", c.By.Name, "id", c.ID)
	if l.node.HasArchive() && (c.Unsure || !l.node.Current() || l.put(ctx, c) != nil) {
		l.postpone(c)
	}
}

func (l *Log) postpone(c wire.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.backlog) >= maxBacklog || c.Unsure && len(l.backlog) >= maxBacklog/2 || l.life.Err() != nil {
		l.logger.Warn("a change is only in this log, as the store has not taken those before it", "id", c.ID)
		return
	}
	if l.backlog = append(l.backlog, c); len(l.backlog) == 1 {
		l.retrying.Go(func() {
			for range (retry.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second, Jitter: 0.5}).Attempts(l.life) {
				if l.flush(l.life) {
					return
				}
			}
		})
	}
}

// flush reports whether it has emptied the backlog. Only one runs at a time.
func (l *Log) flush(ctx context.Context) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.backlog) > 0 {
		c := l.backlog[0]
		l.mu.Unlock()
		err := l.put(ctx, c)
		l.mu.Lock()
		if err != nil {
			return false
		}
		l.backlog = l.backlog[1:]
	}
	return true
}

// Close makes a last attempt at what the store has yet to take.
func (l *Log) Close() {
	l.mu.Lock()
	l.stop()
	l.mu.Unlock()
	l.retrying.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if !l.flush(ctx) {
		l.logger.Warn("some changes are only in this log, as the store did not take them", "count", len(l.backlog), "first", l.backlog[0].ID)
	}
}
