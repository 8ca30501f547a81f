package embedded

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

// stall keeps the store inside a commit until release is called. It needs a synctest bubble.
func stall(t *testing.T, s *Store) (release func()) {
	gate := make(chan struct{})
	go s.update(t.Context(), func(*bolt.Tx) error { <-gate; return nil }) //nolint:errcheck // only its wait matters
	synctest.Wait()
	return func() { close(gate) }
}

func commits(t testing.TB, s *Store) int {
	id, err := view(t.Context(), s, func(tx *bolt.Tx) (int, error) { return tx.ID(), nil })
	check(t, err)
	return id
}

func TestLoneWriterDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := open(t, t.TempDir()), time.Now()
		check(t, s.Put(t.Context(), testLink(0)))
		if waited := time.Since(start); waited != 0 {
			t.Errorf("waited %v on a timer", waited)
		}
	})
}

func TestWaitingWritesShareOneCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		before, release := commits(t, s), stall(t, s)
		var wg sync.WaitGroup
		wg.Go(func() { fill(t, s, 0, 100, nil) })
		synctest.Wait()
		release()
		wg.Wait()
		if n := commits(t, s) - before; n != 2 {
			t.Errorf("%d commits, want the stalled one and one more", n)
		}
		wantLinks(t, s, 0, 100)
	})
}

func TestFailingWriteFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, errOwn := open(t, t.TempDir()), errors.New("its own error")
		outcomes := []error{errOwn, nil, nil, errDamaged, errOwn, nil, errOwn}
		release := stall(t, s)
		var wg sync.WaitGroup
		for i, want := range outcomes {
			wg.Go(func() {
				wantError(t, s.update(t.Context(), func(tx *bolt.Tx) error {
					err := putLink(tx, storedLink{}, testLink(i))
					if errors.Is(want, errDamaged) {
						panic("a bad page")
					}
					return errors.Join(err, want)
				}), want)
			})
			synctest.Wait()
		}
		release()
		wg.Wait()
		for i, outcome := range outcomes {
			if _, err := s.Get(t.Context(), testLink(i).Key); (err == nil) != (outcome == nil) {
				t.Errorf("write %d ended with %v, and reading it gives %v", i, outcome, err)
			}
		}
	})
}

func TestWritesBehindAStalledDiskEndAtTheirDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		release := stall(t, s)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var wg sync.WaitGroup
		for i := range queueLength + 10 {
			wg.Go(func() { wantError(t, s.Put(ctx, testLink(i)), context.DeadlineExceeded) })
		}
		wg.Wait()
		release()
		synctest.Wait()
		_, err := s.Get(t.Context(), testLink(0).Key)
		wantError(t, err, store.ErrNotFound)
		check(t, s.Put(t.Context(), testLink(0)))
	})
}

func TestCloseAnswersEveryWriteTruly(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	var results [200]error
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			if results[i] = s.Put(t.Context(), testLink(i)); i == 0 {
				s.Close()
			}
		})
	}
	wg.Wait()
	s = open(t, dir)
	for i, result := range results {
		if _, err := s.Get(t.Context(), testLink(i).Key); (err == nil) != (result == nil) {
			t.Errorf("write %d ended with %v, and reading it gives %v", i, result, err)
		}
	}
}

func TestACheckpointThatWasCutShortIsNotLoaded(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, s.SaveCheckpoint(t.Context(), make([]byte, 3*checkpointChunk)))
	check(t, s.update(t.Context(), func(tx *bolt.Tx) error { return checkpointBucket.delete(tx, appendNumber(nil, 0)) }))
	if data, err := s.LoadCheckpoint(t.Context()); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("loaded %d bytes, %v", len(data), err)
	}
}
