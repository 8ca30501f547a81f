package journal

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"
)

const (
	syncEvery = 200 * time.Millisecond
	// minGap caps what a flood of unknown codes can cost the store.
	minGap = 10 * time.Millisecond
	// maxWait covers a sync that is under way and the one after it.
	maxWait = 2*tailTimeout + minGap
)

// A Syncer runs syncs one at a time: on a timer, and sooner when a request waits for one.
type Syncer struct {
	// Gap is the least time from the start of one sync to the next. It may be changed before Run.
	Gap time.Duration

	sync   func(context.Context) error
	wanted chan struct{}
	born   time.Time
	// began is when the last completed sync began, as a time since born.
	began    atomic.Int64
	failures atomic.Int64 // in a row

	mu   sync.Mutex
	next *round
}

type round struct {
	done chan struct{}
	err  error
}

// NewSyncer returns a syncer, which needs Run.
func NewSyncer(sync func(context.Context) error) *Syncer {
	return &Syncer{Gap: minGap, sync: sync, wanted: make(chan struct{}, 1), born: time.Now(), next: &round{done: make(chan struct{})}}
}

var errBehind = errors.New("journal syncs are not completing")

// Wait returns nil after a sync that began later than the call (rule 1). While syncs keep
// failing it gives up at once, so that an outage does not pile up requests.
func (s *Syncer) Wait() error { return s.WaitFor(maxWait) }

// WaitFor is Wait with another bound.
func (s *Syncer) WaitFor(patience time.Duration) error {
	if s.Failing() {
		return errBehind
	}
	s.mu.Lock()
	r := s.next
	retry.Wake(s.wanted)
	s.mu.Unlock()
	select {
	case <-r.done:
		return r.err
	case <-time.After(patience):
		return errBehind
	}
}

// Failing reports whether the last two syncs failed. One may be a mere stall.
func (s *Syncer) Failing() bool { return s.failures.Load() >= 2 }

// Lag is the time since the last completed sync began.
func (s *Syncer) Lag() time.Duration { return s.LagAt(time.Now()) }

// LagAt is Lag for a caller that has just read the clock.
func (s *Syncer) LagAt(now time.Time) time.Duration {
	return now.Sub(s.born) - time.Duration(s.began.Load())
}

// Backdate adds to the lag of a syncer that has yet to run.
func (s *Syncer) Backdate(lag time.Duration) { s.began.Store(-int64(lag)) }

// Once runs a sync. Only one goroutine may be in Once or Run.
func (s *Syncer) Once(ctx context.Context) error {
	s.mu.Lock()
	r := s.next
	s.next = &round{done: make(chan struct{})}
	select {
	case <-s.wanted:
	default:
	}
	s.mu.Unlock()

	began := time.Since(s.born)
	if r.err = s.sync(ctx); r.err == nil {
		s.began.Store(int64(began))
		s.failures.Store(0)
	} else {
		s.failures.Add(1)
	}
	close(r.done)
	return r.err
}

// Run syncs until ctx ends, and passes report each result.
func (s *Syncer) Run(ctx context.Context, report func(error)) {
	for {
		earliest, latest := time.After(s.Gap), time.After(syncEvery)
		err := s.Once(ctx)
		if ctx.Err() != nil {
			return
		}
		report(err)
		select {
		case <-s.wanted:
			<-earliest
		case <-latest:
		case <-ctx.Done():
			return
		}
	}
}
