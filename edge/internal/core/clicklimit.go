package core

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/allowance"
	"hopring/edge/internal/core/plan"
	"hopring/internal/retry"
	"hopring/store"
)

// maxClaims bounds the statements on links' counters that are in flight for visitors.
const (
	maxClaims      = 128
	claimQueueTime = time.Second
	// A turn's request is: takes it 1 | ticket 8 | the counter's kind.
	turnHeader = 9
	// turnPatience leaves a claim time to go ahead without its turn.
	turnPatience = 2 * time.Second
	// A turn lasts for turnLease and the round trips of a read and a conditional write.
	turnLease, turnTrips = 500 * time.Millisecond, 8
)

// TryClick is Click as far as it goes without waiting.
func (c *Core) TryClick(key []byte, t Target, p *plan.Plan, spend bool) allowance.Answer {
	return c.allowances.Try(key, allowance.Terms{Clicks: p.Clicks, Version: t.version()}, spend)
}

// Click says whether a limited link has a click left, and with spend takes it.
func (c *Core) Click(key []byte, t Target, p *plan.Plan, spend bool) (allowance.Answer, error) {
	return c.allowances.Ask(key, allowance.Terms{Clicks: p.Clicks, Version: t.version()}, spend)
}

// SpentClicks counts all that a link has used of its limit, with those that nodes have in hand.
func (c *Core) SpentClicks(ctx context.Context, link store.Link) (int64, error) {
	doc, err := c.ReadDocument(ctx, allowance.Kind(link.Key), allowance.Name)
	if err != nil {
		return 0, err
	}
	spent, err := allowance.Spent(doc)
	return link.SpentClicks + spent, err
}

// counters is the store as the allowances see it.
type counters struct {
	core     *Core
	gate     *gate
	readOnly bool
}

// enter refuses at once what is sure to fail, so that visitors do not wait for their 503.
func (s counters) enter() error {
	switch c := s.core; {
	case c.documents == nil:
		return errNoDocuments
	case s.readOnly || c.identityAssumed.Load() || c.syncs.Failing() && !c.Current():
		return allowance.ErrUnreachable
	}
	if err := s.gate.enter(); err != nil {
		return fmt.Errorf("%w: %w", allowance.ErrUnreachable, err)
	}
	return nil
}

func (s counters) Get(ctx context.Context, kind string) (store.Document, error) {
	if err := s.enter(); err != nil {
		return store.Document{}, err
	}
	defer s.gate.leave()
	return s.core.getDocument(ctx, kind, allowance.Name)
}

func (s counters) Swap(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	if err := s.enter(); err != nil {
		return store.Outcome{}, err
	}
	defer s.gate.leave()
	return s.core.documents.SwapDocument(ctx, prev, next)
}

func (s counters) Pace() (time.Duration, retry.Backoff) {
	return s.core.writeTimeout(), retry.Rivals(s.core.roundTrip())
}

func (s counters) Turn(ctx context.Context, kind string) (leave func()) {
	c := s.core
	if c.owners.Load() == nil {
		return func() {}
	}
	request := append(binary.LittleEndian.AppendUint64([]byte{1}, uint64(retry.NewNonce())), kind...)
	owner := c.owner(xxhash.Sum64String(kind))
	send := func() {
		if owner == nil {
			_, _ = c.servePeerTurn(ctx, request, nil)
		} else {
			_, _ = owner.Call(peer.Turn, request, nil, c.turnPatience())
		}
	}
	send()
	request[0] = 0
	return func() { go send() }
}

func (c *Core) turnPatience() time.Duration { return turnPatience + turnTrips*c.roundTrip() }

func (c *Core) servePeerTurn(ctx context.Context, request, reply []byte) ([]byte, error) {
	if len(request) <= turnHeader || len(request) > turnHeader+MaxKey {
		return nil, errors.New("malformed turn")
	}
	ticket, kind := binary.LittleEndian.Uint64(request[1:]), string(request[turnHeader:])
	if request[0] == 0 {
		c.claimTurns.Leave(kind, ticket)
		return reply, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.turnPatience())
	defer cancel()
	return reply, c.claimTurns.Take(ctx, kind, max(ticket, 1), turnLease+turnTrips*c.roundTrip())
}
