package core

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/journal"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// forwardTimeout leaves a write time to append for itself.
	forwardTimeout = 2 * time.Second
	// forwardTrips allow for the commit that is under way and the entry's own, each with a rival.
	forwardTrips = 16
	// maxRelays ends a circle of regions that disagree about their order.
	maxRelays = 3
)

// AppenderHash is that of the key whose owner appends for its ring, because rival LWTs on one
// partition starve each other. Only speed rests on that.
var AppenderHash = xxhash.Sum64String("\x00journal")

// journal returns nil once every later sync, at any node, will see the entries.
func (c *Core) journal(ctx context.Context, entries ...journal.Entry) error {
	return c.submit(ctx, journal.Encode(nil, entries...), maxRelays)
}

// submit tries each region before its own, then its ring's appender, and then appends itself (rule 19).
// A relay's request is: relays left 1 | entries.
func (c *Core) submit(ctx context.Context, encoded []byte, relays byte) error {
	for _, earlier := range c.earlierRegions() {
		if relays > 0 {
			if final, err := c.forward(ctx, earlier, peer.Relay, append([]byte{relays - 1}, encoded...)); final {
				return err
			}
		}
	}
	if owner := c.owner(AppenderHash); owner != nil {
		if final, err := c.forward(ctx, owner, peer.Append, encoded); final {
			return err
		}
	}
	return c.appender.Append(ctx, encoded)
}

// forward reports whether there is no need, or no use, to try anyone else. Across regions a rival costs
// seconds, so a node that went round a slow appender would keep it slow for good. It waits instead.
func (c *Core) forward(ctx context.Context, to peer.Peer, kind peer.Kind, request []byte) (final bool, err error) {
	for range retry.Rivals(c.roundTrip()).Attempts(ctx) {
		if _, err = to.Call(kind, request, nil, c.forwardTimeout()); err == nil || c.regions == nil {
			return err == nil, err
		}
		// A peer's error arrives as its text.
		if !errors.Is(err, context.DeadlineExceeded) && !strings.HasPrefix(err.Error(), errSlow.Error()) {
			return ctx.Err() != nil, err
		}
	}
	return true, fmt.Errorf("waiting for the node that appends: %w", err)
}

var errSlow = errors.New("the journal is slow")

func (c *Core) forwardTimeout() time.Duration { return forwardTimeout + forwardTrips*c.roundTrip() }

func (c *Core) servePeerAppend(ctx context.Context, request, reply []byte) ([]byte, error) {
	return reply, c.takeEntries(ctx, request, c.appender.Append)
}

func (c *Core) servePeerRelay(ctx context.Context, request, reply []byte) ([]byte, error) {
	if len(request) == 0 {
		return nil, errors.New("malformed relay")
	}
	return reply, c.takeEntries(ctx, request[1:], func(ctx context.Context, encoded []byte) error {
		return c.submit(ctx, encoded, min(request[0], maxRelays))
	})
}

func (c *Core) takeEntries(ctx context.Context, encoded []byte, commit func(context.Context, []byte) error) error {
	// A malformed row would stop every node's syncs for good.
	if _, err := journal.Decode(encoded); err != nil {
		return err
	}
	if c.syncs.Failing() {
		return errors.New("this node cannot reach the store")
	}
	ctx, cancel := context.WithTimeout(ctx, c.forwardTimeout())
	defer cancel()
	err := commit(ctx, bytes.Clone(encoded))
	if err != nil && !errors.Is(err, store.ErrRejected) {
		return fmt.Errorf("%w: %w", errSlow, err)
	}
	return err
}
