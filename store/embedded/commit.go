package embedded

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	bolt "go.etcd.io/bbolt"

	"hopring/store"
)

const (
	// queueLength bounds the writes that wait. Callers beyond it block until their deadline.
	queueLength = 4096
	// groupLength bounds a commit. A longer one shares its sync more widely, and keeps every write
	// in it waiting longer.
	groupLength = 1024
)

type write struct {
	ctx   context.Context
	apply func(*bolt.Tx) error
	done  chan error
}

// view runs read on a snapshot.
func view[T any](ctx context.Context, s *Store, read func(*bolt.Tx) (T, error)) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	tx, err := s.begin(false)
	if err != nil {
		return result, err
	}
	defer tx.Rollback() //nolint:errcheck // fails only for a finished transaction
	err = guard(func() (err error) {
		result, err = read(tx)
		return err
	})
	return result, err
}

func (s *Store) begin(writable bool) (tx *bolt.Tx, err error) {
	err = s.critical(func() (err error) {
		tx, err = s.db.Begin(writable)
		return err
	})
	return tx, err
}

// critical runs a step during which bbolt holds its locks or writes pages. After a panic in one,
// nothing touches bbolt again, as that could hang or spread the damage.
func (s *Store) critical(step func() error) error {
	if err := s.broken.Load(); err != nil {
		return *err
	}
	err := guard(step)
	if errors.Is(err, errDamaged) {
		s.broken.Store(new(err))
	}
	return err
}

// commit runs apply in a transaction that it shares with other writes, and returns once that is on
// disk. If apply fails, nothing of it is kept.
//
// Apply may run more than once, and after commit has returned, so it must change nothing but tx and
// read nothing that the caller may change.
func commit[T any](ctx context.Context, s *Store, apply func(*bolt.Tx) (T, error)) (T, error) {
	var result, none T
	err := s.update(ctx, func(tx *bolt.Tx) (err error) {
		result, err = apply(tx)
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// update is commit for a write without a result.
func (s *Store) update(ctx context.Context, apply func(*bolt.Tx) error) error {
	w := &write{ctx: ctx, apply: apply, done: make(chan error, 1)}
	for queue := s.writes; ; queue = nil {
		select {
		case queue <- w:
		case err := <-w.done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-s.stopped:
			if len(w.done) > 0 {
				return <-w.done
			}
			return errClosed
		}
	}
}

// commitLoop never waits for a group to fill: a group is what arrived during the last commit.
func (s *Store) commitLoop() {
	defer close(s.stopped)
	for s.closing.Err() == nil {
		select {
		case <-s.closing.Done():
		case first := <-s.writes:
			// On one core the first writer hands straight over to this loop, and would have a sync to itself.
			runtime.Gosched()
			group := []*write{first}
			for len(group) < groupLength && len(s.writes) > 0 {
				group = append(group, <-s.writes)
			}
			s.commitGroup(slices.DeleteFunc(group, func(w *write) bool { return w.ctx.Err() != nil }))
		}
	}
}

// commitGroup answers every write. bbolt cannot undo part of a transaction, so a write that fails
// splits the group: those before it are applied again and committed, and then those after it.
func (s *Store) commitGroup(group []*write) {
	for len(group) > 0 {
		failed, err := s.transact(group)
		if failed < 0 {
			for _, w := range group {
				w.done <- err
			}
			return
		}
		if failed == 0 {
			group[0].done <- err
			failed = 1
		} else {
			// It may have failed on what the others wrote, so it runs again once they are settled.
			s.commitGroup(group[:failed])
		}
		group = group[failed:]
	}
}

// transact returns the index of the write that failed, or -1 with the commit's own result.
func (s *Store) transact(group []*write) (failed int, err error) {
	tx, err := s.begin(true)
	if err != nil {
		return -1, err
	}
	if err := guard(func() error { return signCommit(tx) }); err != nil {
		return -1, errors.Join(err, tx.Rollback())
	}
	for i, w := range group {
		if err := guard(func() error { return w.apply(tx) }); err != nil {
			return i, errors.Join(err, tx.Rollback())
		}
	}
	id := tx.ID()
	if err = s.critical(tx.Commit); err != nil {
		// A full disk ends here. The outcome is unknown only if the commit became visible.
		visible, viewErr := view(context.Background(), s, func(tx *bolt.Tx) (int, error) { return tx.ID(), nil })
		if viewErr == nil && visible < id {
			err = fmt.Errorf("%w: cannot write to the --data-dir: %w", store.ErrRejected, err)
		}
	}
	return -1, err
}
