package role

import (
	"context"

	"hopring/store"
)

// Exclusive is the role of a store that only one process can have open. Its nodes can form
// a ring only with others in that process.
type Exclusive interface {
	// Exclusive marks the role, and does nothing.
	Exclusive()
}

// LocalJournal is the role of a store that sees every append to its journal. It spares a
// 404 the wait for a sync.
type LocalJournal interface {
	// JournalEndsAt is true only if no row from seq on exists or is being written. It does not wait.
	JournalEndsAt(seq int64) bool
}

// Batcher is the role of a store whose writes get cheaper the more of them wait together.
type Batcher interface {
	// WritesInFlight is how many writes a node should let wait at once.
	WritesInFlight() int
}

// ListRepairer is the role of a store whose lists can come to disagree with its links, as
// after a restore from snapshots.
type ListRepairer interface {
	// RepairLists lists the links that are missing, and takes out what no link bears out. Nodes may
	// be running.
	RepairLists(ctx context.Context) error
}

// LinkPager is the role of a store whose scan of links can stop, and go on in another process.
type LinkPager interface {
	// LinksAfter returns some of the rows that follow a key, deleted ones too, in an order of the store's
	// own. The zero key is before them all. It returns none only at the end.
	LinksAfter(ctx context.Context, after store.Key) ([]store.Link, error)
}

// ListPurger is the role of a store whose lists keep traces of deleted links.
type ListPurger interface {
	// PurgeLists removes those of an owner whose links are all deleted: the owner's name, and the links'
	// tags. It works for a part of ctx's time, and returns the cursor to go on from, or "" at the end.
	PurgeLists(ctx context.Context, owner, cursor string) (next string, err error)
}

// Loader is the role of a store that remembers an unfinished load.
type Loader interface {
	Loading(ctx context.Context) (bool, error)
	SetLoading(ctx context.Context, loading bool) error
}

// ItemPicker is the role of an archive that reads from many groups at once.
type ItemPicker interface {
	ItemsAt(ctx context.Context, groups []string, key string) ([]store.Item, error)
}
