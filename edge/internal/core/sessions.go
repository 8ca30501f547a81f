package core

import (
	"context"
	"time"

	"hopring/store"
)

// endedGroup starts the name of a group whose one item says when some sessions were ended.
const endedGroup = "ended:"

// EndSessions is RevokeAPIKey for the sessions with an id. A read-only node may not journal, so the
// others learn of it only when they next ask the store.
func (c *Core) EndSessions(ctx context.Context, id string, keep time.Duration) error {
	now := c.Now().UTC()
	at, err := now.MarshalText()
	if err == nil {
		err = c.PutItem(ctx, store.Item{Group: endedGroup + id, Key: "at", Data: at, Until: now.Add(keep)})
	}
	if err != nil {
		return err
	} else if c.readOnly {
		c.forgetAPIKey(id)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	return c.announceRevocation(ctx, id)
}

// SessionsEnded returns when EndSessions was last called for an id, or the zero time.
func (c *Core) SessionsEnded(ctx context.Context, id string) (at time.Time, _ error) {
	if c.archive == nil {
		return at, errNoArchive
	}
	err := c.InLane(ctx, Records, func() error {
		items, err := readRevocable(ctx, c, id, func(ctx context.Context) ([]store.Item, error) {
			return c.archive.Items(ctx, endedGroup+id, "", 1)
		})
		if err != nil || len(items) == 0 {
			return err
		}
		return at.UnmarshalText(items[0].Data)
	})
	return at, err
}
