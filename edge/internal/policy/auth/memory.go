package auth

import (
	"sync"
	"time"
)

const (
	// promise is how long a revoked key may go on working, less a margin for the request itself.
	promise = 900 * time.Millisecond
	// maxAge catches a revocation that reached the store, but failed before it was journalled.
	maxAge    = 10 * time.Second
	maxCached = 10_000
)

// A memory holds what the store said of each id, until the journal shows a revocation.
type memory[Row any] struct {
	node Node

	mu          sync.Mutex
	cache       map[string]entry[Row]
	revocations uint64
}

type entry[Row any] struct {
	row    Row
	readAt time.Time // when the read began
}

func newMemory[Row any](node Node) *memory[Row] {
	return &memory[Row]{node: node, cache: map[string]entry[Row]{}}
}

// recall returns what is known of an id, and whether that still counts.
func (m *memory[Row]) recall(id string) (_ Row, known, fresh bool) {
	// The lag is taken first: the sync that it describes has then already called Forget. A node
	// that is behind may have missed a revocation, so it asks the store, or fails.
	synced := m.node.Lag() < promise
	m.mu.Lock()
	e, known := m.cache[id]
	m.mu.Unlock()
	age := time.Since(e.readAt)
	return e.row, known, known && (age < promise || synced && age < maxAge)
}

// learn keeps what a read of the store returns.
func (m *memory[Row]) learn(id string, read func() (Row, error)) (Row, error) {
	m.mu.Lock()
	began, revocations := time.Now(), m.revocations
	m.mu.Unlock()

	row, err := read()
	if err != nil {
		return row, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	// As in rule 5, a read that overlaps a revocation is served but not kept.
	if revocations == m.revocations {
		for other := range m.cache {
			if len(m.cache) < maxCached {
				break
			}
			delete(m.cache, other)
		}
		m.cache[id] = entry[Row]{row, began}
	}
	return row, nil
}

// Forget drops what was revoked, or everything if id is empty.
func (m *memory[Row]) Forget(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.revocations++
	if id == "" {
		clear(m.cache)
	}
	delete(m.cache, id)
}
