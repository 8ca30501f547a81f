package core

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/journal"
	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// forwardTimeout leaves a write time to append for itself.
	forwardTimeout = 2 * time.Second
	maxUnsettled   = 4096
	// settleDelay lets a write whose outcome is unknown land, if it is going to.
	settleDelay = time.Second
)

// The ring's owner of this key appends for all, because rival LWTs on one partition starve each
// other. Only speed rests on that.
var appenderHash = xxhash.Sum64String("\x00journal")

// journal returns nil once every later sync, at any node, will see the entries.
func (c *Core) journal(ctx context.Context, entries ...journal.Entry) error {
	encoded := journal.Encode(nil, entries...)
	if owner := c.owner(appenderHash); owner != nil {
		if _, err := owner.Call(peer.Append, encoded, nil, forwardTimeout); err == nil {
			return nil
		}
	}
	return c.appender.Append(ctx, encoded)
}

func (c *Core) servePeerAppend(ctx context.Context, request, reply []byte) ([]byte, error) {
	// A malformed row would stop every node's syncs for good.
	if _, err := journal.Decode(request); err != nil {
		return nil, err
	}
	if c.syncs.Failing() {
		return nil, errors.New("this node cannot reach the store")
	}
	ctx, cancel := context.WithTimeout(ctx, forwardTimeout)
	defer cancel()
	return reply, c.appender.Append(ctx, bytes.Clone(request))
}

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
	err = retry.Do(ctx, func() error {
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
	return c.store.GetQuorum(ctx, key)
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
		if time.Since(scanned) > revalidateAfter && c.Current() {
			c.settleDomains()
			scanned = time.Now()
		}
		for n := len(c.unsettled); n > 0 && c.Current() && c.life.Err() == nil; n-- {
			key := <-c.unsettled
			ctx, cancel := context.WithTimeout(c.life, writeTimeout)
			link, err := c.readQuorum(ctx, key)
			if err == nil {
				_ = c.announce(ctx, link) // queues the key again if it fails
			} else if !errors.Is(err, store.ErrNotFound) {
				c.settleLater(key)
			}
			cancel()
		}
	}
}
