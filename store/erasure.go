package store

import "context"

// LinkPager is the optional role of a store whose scan of links can stop, and go on in another process.
type LinkPager interface {
	// LinksAfter returns some of the rows that follow a key, deleted ones too, in an order of the store's
	// own. The zero key is before them all. It returns none only at the end.
	LinksAfter(ctx context.Context, after Key) ([]Link, error)
}

// ListPurger is the optional role of a store whose lists keep traces of deleted links.
type ListPurger interface {
	// PurgeLists removes those of an owner whose links are all deleted: the owner's name, and the links'
	// tags. It works for a part of ctx's time, and returns the cursor to go on from, or "" at the end.
	PurgeLists(ctx context.Context, owner, cursor string) (next string, err error)
}
