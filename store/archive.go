package store

import (
	"context"
	"time"
)

// Archive is the optional role that keeps rows which age out, such as the earlier versions of links,
// always at quorum. The store does not interpret them. Those of a group lie together, so a group should
// have no more than some tens of thousands. There may be any number of groups.
type Archive interface {
	// PutItem stores an item in place of any with its key.
	PutItem(ctx context.Context, item Item) error
	// AddItem stores an item if its key is free, and returns the one in force. It is a conditional
	// write, so a group takes either these or those of PutItem.
	AddItem(ctx context.Context, item Item) (held Item, err error)
	// Items returns up to limit of a group, the greatest key first. Unless before is empty, it leaves
	// out that key and all greater ones.
	Items(ctx context.Context, group, before string, limit int) ([]Item, error)
	// DeleteItems empties a group, and may be repeated.
	DeleteItems(ctx context.Context, group string) error
	// ScanItems visits every item, as ScanLinks does links.
	ScanItems(ctx context.Context, visit func(Item) error) error
}

// An Item is a row of the Archive, with at most 256 KiB of data. Neither its group, which is text, nor
// its key, which may be any bytes, is empty.
type Item struct {
	Group, Key string
	Data       []byte
	// Until is when the store forgets the item, or zero for never.
	Until time.Time
}

// Expired reports whether the item's time has passed at now.
func (i Item) Expired(now time.Time) bool { return !i.Until.IsZero() && !now.Before(i.Until) }
