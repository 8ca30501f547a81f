package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	maxUnsettled = 4096
	// settleDelay lets a write whose outcome is unknown land, if it is going to.
	settleDelay = time.Second
)

// announce journals a link that an applied write or a plain quorum read has shown (rule 9).
func (c *Core) announce(ctx context.Context, link store.Link) error {
	if c.heardOf(link) {
		return nil
	}
	err := c.journal(ctx, c.EntryFor(link))
	if err != nil {
		c.settleLater(link.Key)
	}
	return err
}

// heardOf reports whether the journal has lately shown this version, so that a client who repeats
// a refused request cannot make it grow.
func (c *Core) heardOf(link store.Link) bool {
	c.view.RLock()
	defer c.view.RUnlock()
	return c.view.recent.Version([]byte(linkkey.Flatten(link.Key))) >= uint64(link.Version)
}

// confirm waits until a plain quorum read shows at least the version that a refusal reported.
func (c *Core) confirm(ctx context.Context, key store.Key, version int64) (link store.Link, err error) {
	err = c.retry(ctx, func() error {
		link, err = c.readQuorum(ctx, key)
		if errors.Is(err, store.ErrNotFound) || err == nil && link.Version < version {
			return fmt.Errorf("version %d of the link has not reached a quorum", version)
		}
		return err
	})
	return link, err
}

func (c *Core) readQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	c.counts.linkReads.Add(1)
	link, err := c.store.GetQuorum(ctx, key)
	if c.regions != nil && errors.Is(err, store.ErrNotFound) {
		return c.readEverywhere(ctx, key)
	}
	return link, err
}

// settle journals a link as a quorum has it now.
func (c *Core) settle(ctx context.Context, key store.Key) (store.Link, error) {
	link, err := c.readQuorum(ctx, key)
	if err != nil {
		return store.Link{}, err
	}
	return link, c.announce(ctx, link)
}

// settleLater is for a write that failed half way. No promise needs it, since the client was told
// nothing, but without it caches and the store could disagree for an hour.
func (c *Core) settleLater(key store.Key) {
	select {
	case c.unsettled <- key:
	default:
	}
}

func (c *Core) settleInBackground() {
	for scanned := time.Now(); retry.Sleep(c.life, settleDelay); {
		due := time.Since(scanned) > revalidateAfter && c.Current()
		if c.settleStops(due); due {
			c.settleDomains()
			scanned = time.Now()
		}
		for n := len(c.unsettled); n > 0 && c.Current() && c.life.Err() == nil; n-- {
			key := <-c.unsettled
			ctx, cancel := context.WithTimeout(c.life, c.writeTimeout())
			link, err := c.readQuorum(ctx, key)
			if err == nil && c.announce(ctx, link) == nil { // which queues the key again if it fails
				err = c.fitHistory(ctx, link)
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				c.settleLater(key)
			}
			cancel()
		}
	}
}
