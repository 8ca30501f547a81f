package cassandra

import (
	"context"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

// A bundle is one unlogged batch to several partitions, within the sizes at which Cassandra starts to
// warn. It about halves the cost of a row, and makes each wait longer, so only a load uses it.
const (
	bundlePartitions = 10
	bundleBytes      = 4 << 10
	// Few in flight let the next ones fill.
	bundlesInFlight = 16
)

type bundler struct {
	turns chan struct{}

	mu   sync.Mutex
	open *bundle
}

type bundle struct {
	statements        []statement
	partitions, bytes int
	done              chan struct{}
	err               error
}

func newBundler() *bundler { return &bundler{turns: make(chan struct{}, bundlesInFlight)} }

// writeBundled writes about so many bytes to one partition. The stamp is in the past, so a
// conditional write wins, whichever came first (rule 10).
func (s *Store) writeBundled(ctx context.Context, bytes int, statements ...statement) error {
	s.bundler.mu.Lock()
	b := s.bundler.open
	if b == nil || b.partitions == bundlePartitions || b.bytes+bytes > bundleBytes {
		b = &bundle{done: make(chan struct{})}
		s.bundler.open = b
		go s.send(b)
	}
	b.statements, b.partitions, b.bytes = append(b.statements, statements...), b.partitions+1, b.bytes+bytes
	s.bundler.mu.Unlock()
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) send(b *bundle) {
	defer close(b.done)
	ctx, cancel := context.WithTimeout(context.Background(), groupTimeout)
	defer cancel()
	defer takeTurn(ctx, s.bundler.turns)()
	s.bundler.mu.Lock()
	if s.bundler.open == b {
		s.bundler.open = nil
	}
	s.bundler.mu.Unlock()
	b.err = s.writeAt(ctx, s.bundleLevel(), time.Now().Add(-backdate), b.statements...)
}

// bundleLevel is W, but no less than the quorum that a conditional write would have reached (rule 9).
func (s *Store) bundleLevel() gocql.Consistency {
	if (inner{s}).WritesBelowQuorum() || s.regional.Load() {
		return gocql.Quorum
	}
	return s.w
}
