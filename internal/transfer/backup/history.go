package backup

import (
	"context"
	"errors"
	"time"

	"hopring/internal/linkhistory"
	"hopring/internal/role"
	"hopring/store"
)

// fitToLink keeps a restore from bringing back the history of a link that has since been deleted, has
// been given an earlier expiry, or has moved on so far that the version's slot is another's.
func fitToLink(ctx context.Context, to store.Store, item store.Item) (_ store.Item, wanted bool, _ error) {
	key, isVersion := linkhistory.LinkOf(item.Group)
	if !isVersion {
		return item, true, nil
	}
	entry, err := linkhistory.Read(item)
	if err != nil {
		return item, false, err
	}
	link, err := to.GetQuorum(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return item, false, nil // it was made during the backup
	} else if err != nil {
		return item, false, err
	}
	var grace time.Duration
	if s, ok := role.Of[interface{ ExpiredGrace() time.Duration }](to); ok {
		grace = s.ExpiredGrace()
	}
	if until := entry.Until(link, grace); until.Before(item.Until) {
		item.Until = until
	}
	return item, !link.Deleted && link.Version-entry.Link.Version <= linkhistory.MaxVersions, nil
}
