package core

import (
	"context"
	"errors"
	"time"

	"hopring/internal/fair"
	"hopring/internal/role"
	"hopring/store"
)

// Work on the store goes in this order:
//
//  1. Syncs and the journal, which wait for nothing.
//  2. Visitors' reads, which have gates of their own.
//  3. An admin's single requests, since that is how an abuse is ended.
//  4. Users' requests, and everyone's batches, lists and scans. They yield: together they keep
//     within the room that visitors leave.
//
// The last two take turns by key, which they find in their context (package fair).

const (
	// More statements in flight would time each other out on Cassandra.
	maxTurns      = 256
	turnQueueTime = 4 * time.Second
	// adminRoom is how many times a user's room an admin's bulk work gets.
	adminRoom = 4
	// A user gets at most one part in so many of the largest room. That is all that the first visitor
	// after a lull can find ahead at the store.
	userPart = 8
)

func turnsFor(s store.Store) int {
	if batcher, ok := role.Of[role.Batcher](s); ok {
		return batcher.WritesInFlight()
	}
	return maxTurns
}

// MaxBulk is the most steps of one key's bulk work that are ever in flight. They share disk syncs
// and journal rows, so fewer would be slower, and more would leave no room for single requests.
func (c *Core) MaxBulk() int { return int(c.room.most) }

func (c *Core) turnTerms(client fair.Client, clients int) fair.Terms {
	terms := fair.Terms{Share: 1.5 * c.room.most, Patience: turnQueueTime}
	if client.Bulk {
		terms.Patience = 0
	}
	if client.ID != "" && (client.Bulk || !client.Admin) {
		terms.Share = c.Room(client, clients)
	}
	if client.Urgent {
		terms.Share = max(terms.Share, c.urgentRoom())
	}
	return terms
}

// urgentRoom is the least that urgent work gets. Its edits make visitors read the store, so it would
// otherwise yield to the misses that it causes. A Batcher's writes do not hold up its reads.
func (c *Core) urgentRoom() float64 {
	if _, ok := role.Of[role.Batcher](c.roles); ok {
		return c.room.most
	}
	return c.room.most / 4
}

// Room is a client's part of the room that visitors leave, when so many clients want some.
func (c *Core) Room(client fair.Client, clients int) float64 {
	room := c.room.get(true)
	if client.Admin {
		return min(room*adminRoom, c.room.most)
	}
	// An equal part of a room that is already at its least would starve everyone alike.
	return min(max(room/float64(clients), leastRoom), c.room.most/userPart)
}

type inTurn struct{}

// Turn waits until the request of ctx may do one more item of its bulk work. The reads and writes
// of links that are made with the context returned belong to that turn, which ends at leave.
func (c *Core) Turn(ctx context.Context) (_ context.Context, leave func(), err error) {
	leave, err = fair.Step(fair.InBulk(ctx, c.turns))
	return context.WithValue(ctx, inTurn{}, true), leave, err
}

// write runs one read or write of a link for the API, in its turn. Among several regions it waits for
// others, so it must not hold up the writes that do not (rule 24).
func (c *Core) write(ctx context.Context, do func(context.Context) (store.Link, error)) (store.Link, error) {
	switch {
	case c.regions == nil:
		return c.writeIn(ctx, c.turns, do)
	case c.CutOff():
		return store.Link{}, ErrCutOff
	}
	return c.writeIn(ctx, c.regions.turns, do)
}

func (c *Core) writeIn(ctx context.Context, turns *fair.Queue, do func(context.Context) (store.Link, error)) (store.Link, error) {
	if c.identityAssumed.Load() {
		return store.Link{}, errUnchecked // the secret that shapes codes may have changed (rule 11)
	}
	if ctx.Value(inTurn{}) == nil {
		leave, err := turns.Enter(ctx, 1)
		if errors.Is(err, fair.ErrShare) && fair.ClientOf(ctx).Admin {
			err = fair.ErrFull // an admin's share is as much as the store is trusted with
		}
		if err != nil {
			return store.Link{}, err
		}
		defer leave()
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	link, err := do(ctx)
	if err != nil {
		return store.Link{}, err
	}
	return link, nil
}
