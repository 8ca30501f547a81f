package embedded

import (
	"bytes"
	"context"
	"time"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/choices"
)

// expiry time, link key; for the links that still have a destination
var expiryBucket = bucket{name: "expiry"}

const (
	// expiryGrace matches Cassandra, where a destination outlives its expiry by a few seconds.
	expiryGrace = 2 * time.Second
	// expiryStep bounds how long other writes wait when many links expire together.
	expiryStep = 256
)

// ExpiredGrace is how long an expired link keeps its destinations.
func (s inner) ExpiredGrace() time.Duration { return s.grace }

// expireLoop drops the destinations of expired links, and the archive's expired items. What fails, on
// a full disk say, is still due at the next tick.
func (s *Store) expireLoop() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing.Done():
			return
		case <-ticker.C:
		}
		_ = s.drain(s.closing, dropDestinations, dueIn(expiryBucket, s.grace))
		_ = s.drain(s.closing, deleteItem, dueIn(archiveExpiryBucket, 0))
	}
}

// drain applies remove to the keys that find returns, a commit at a time, until there are none.
func (s *Store) drain(ctx context.Context, remove func(*bolt.Tx, []byte) error, find func(*bolt.Tx) ([][]byte, error)) error {
	for {
		// Looking first spares an idle store a sync every second.
		if keys, err := view(ctx, s, find); err != nil || len(keys) == 0 {
			return err
		}
		err := s.update(ctx, func(tx *bolt.Tx) error {
			keys, err := find(tx)
			for i := 0; i < len(keys) && err == nil; i++ {
				err = remove(tx, keys[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// dueIn finds the keys whose time and grace are over, in a bucket of times and keys.
func dueIn(times bucket, grace time.Duration) func(*bolt.Tx) ([][]byte, error) {
	return func(tx *bolt.Tx) (keys [][]byte, _ error) {
		end := appendNumber(nil, millis(time.Now().Add(-grace-expiryGrace)))
		for r, err := range times.from(tx, nil) {
			if err != nil {
				return nil, err
			}
			if len(keys) == expiryStep || bytes.Compare(r.key, end) >= 0 {
				break
			}
			keys = append(keys, bytes.Clone(r.key[len(end):]))
		}
		return keys, nil
	}
}

func dropDestinations(tx *bolt.Tx, key []byte) error {
	held, err := getLink(tx, key)
	if err != nil {
		return err
	}
	next := held.Link
	choices.Erase(&next)
	return putLink(tx, held, next)
}
