package cassandra

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"hopring/internal/retry"
)

// leaseTTL is how long a process that dies with a lock holds up the others.
const leaseTTL = 30 * time.Second

// A lock is a cell that names its holder.
type lock struct {
	name, table, column, key string
	patience                 time.Duration
}

var (
	schemaLock = lock{"the schema lock", "schema_lock", "holder", component, 5 * time.Minute}
	// A keyspace that was made from schema.cql by hand has no table for locks.
	loadLock = lock{"another load of the keyspace to end", "identity", "id", "load", 2 * leaseTTL}
)

// lease waits for a lock, and calls waiting if it must. It keeps the lock until release, and the
// context ends if it is lost.
func (s *Store) lease(ctx context.Context, l lock, waiting func()) (held context.Context, release func(), err error) {
	me := rand.Text()
	take := func(ctx context.Context, from any) (mine bool, err error) {
		err = repeat(ctx, func() error {
			applied, found, err := s.cas(ctx, cql(fmt.Sprintf(`UPDATE %s USING TTL ? SET %s = ? WHERE component = ? IF %[2]s = ?`, l.table, l.column),
				int(leaseTTL.Seconds()), me, l.key, from))
			mine = applied || column[string](found, l.column) == me
			return err
		})
		return mine, err
	}

	wait, stop := context.WithTimeout(ctx, l.patience)
	defer stop()
	for {
		mine, err := take(wait, nil)
		if mine {
			break
		}
		if err == nil {
			waiting()
			retry.Sleep(wait, 100*time.Millisecond)
			err = wait.Err()
		}
		if err != nil {
			return nil, nil, fmt.Errorf("waiting for %s: %w", l.name, err)
		}
	}

	held, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for mine := true; mine && retry.Sleep(held, leaseTTL/6); {
			renewal, stop := context.WithTimeout(held, leaseTTL/2)
			mine, _ = take(renewal, me)
			stop()
		}
	}()
	return held, func() {
		cancel()
		patience := 2 * time.Second
		if ctx.Err() != nil {
			patience /= 4 // the caller is waiting to exit
		}
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer stop()
		_ = repeat(ctx, func() error { // or else it runs out
			_, _, err := s.cas(ctx, cql(fmt.Sprintf(`DELETE FROM %s WHERE component = ? IF %s = ?`, l.table, l.column), l.key, me))
			return err
		})
	}, nil
}
