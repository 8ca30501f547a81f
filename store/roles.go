package store

// Exclusive is the optional role of a store that only one process can have open. Its nodes can form
// a ring only with others in that process.
type Exclusive interface {
	// Exclusive marks the role, and does nothing.
	Exclusive()
}

// Batcher is the optional role of a store whose writes get cheaper the more of them wait together.
type Batcher interface {
	// WritesInFlight is how many writes a node should let wait at once.
	WritesInFlight() int
}
