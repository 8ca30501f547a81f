package cassandra

import (
	"context"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

const (
	// groupKeys bounds the statements of a write that several callers share.
	groupKeys = 128
	// groupTimeout bounds such a write, its wait for its turn included.
	groupTimeout = 5 * time.Second
)

// sharedWrites go to one partition, one at a time. Statements that arrive while a write is
// under way share the one after it, so under load they cost far less than a write each.
type sharedWrites struct {
	level   gocql.Consistency
	writing chan struct{}

	mu   sync.Mutex
	open *writeGroup
}

type writeGroup struct {
	statements []statement
	done       chan struct{}
	err        error
}

func newSharedWrites(level gocql.Consistency) *sharedWrites {
	return &sharedWrites{level: level, writing: make(chan struct{}, 1)}
}

// share puts statements in the next write.
func (s *Store) share(w *sharedWrites, statements ...statement) *writeGroup {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open == nil || len(w.open.statements) >= groupKeys {
		w.open = &writeGroup{done: make(chan struct{})}
		go s.flush(w, w.open)
	}
	w.open.statements = append(w.open.statements, statements...)
	return w.open
}

func (s *Store) flush(w *sharedWrites, group *writeGroup) {
	ctx, cancel := context.WithTimeout(context.Background(), groupTimeout)
	defer cancel()
	defer takeTurn(ctx, w.writing)()
	w.mu.Lock()
	if w.open == group {
		w.open = nil
	}
	w.mu.Unlock()
	group.err = s.writeNow(ctx, w.level, group.statements...)
	close(group.done)
}

func awaitGroups(ctx context.Context, groups ...*writeGroup) error {
	for _, group := range groups {
		select {
		case <-group.done:
			if group.err != nil {
				return group.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// takeTurn waits for room in turns. If ctx ends first, the write that follows fails by itself.
func takeTurn(ctx context.Context, turns chan struct{}) (leave func()) {
	select {
	case turns <- struct{}{}:
		return func() { <-turns }
	case <-ctx.Done():
		return func() {}
	}
}
