package embedded

import (
	"bytes"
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

// expireLoop drops the destinations of expired links. What fails, on a full disk say, is still due
// at the next tick.
func (s *Store) expireLoop() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing.Done():
			return
		case <-ticker.C:
		}
		for {
			// Looking first spares an idle store a sync every second.
			due, err := view(s.closing, s, dueLinks)
			if err != nil || len(due) == 0 || s.update(s.closing, dropDestinations) != nil {
				break
			}
		}
	}
}

func dueLinks(tx *bolt.Tx) (keys [][]byte, _ error) {
	end := appendNumber(nil, millis(time.Now().Add(-expiryGrace)))
	for r, err := range expiryBucket.from(tx, nil) {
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

func dropDestinations(tx *bolt.Tx) error {
	keys, err := dueLinks(tx)
	if err != nil {
		return err
	}
	for _, key := range keys {
		held, err := getLink(tx, key)
		if err != nil {
			return err
		}
		next := held.Link
		choices.Erase(&next)
		if err := putLink(tx, held, next); err != nil {
			return err
		}
	}
	return nil
}
