package store

import "context"

// Exclusive is the optional role of a store that only one process can have open. Its nodes can form
// a ring only with others in that process.
type Exclusive interface {
	// Exclusive marks the role, and does nothing.
	Exclusive()
}

// LocalJournal is the optional role of a store that sees every append to its journal. It spares a
// 404 the wait for a sync.
type LocalJournal interface {
	// JournalEndsAt is true only if no row from seq on exists or is being written. It does not wait.
	JournalEndsAt(seq int64) bool
}

// Batcher is the optional role of a store whose writes get cheaper the more of them wait together.
type Batcher interface {
	// WritesInFlight is how many writes a node should let wait at once.
	WritesInFlight() int
}

// ListRepairer is the optional role of a store whose lists can come to disagree with its links, as
// after a restore from snapshots.
type ListRepairer interface {
	// RepairLists lists the links that are missing, and takes out what no link bears out. Nodes may
	// be running.
	RepairLists(ctx context.Context) error
}
