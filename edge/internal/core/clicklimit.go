package core

import (
	"context"
	"encoding/json"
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

func (c *Core) claimPace() (time.Duration, retry.Backoff) {
	return c.writeTimeout(), retry.Rivals(c.roundTrip())
}

// canClaim refuses at once what is sure to fail, so that visitors do not wait for their 503.
func (c *Core) canClaim() error {
	switch {
	case c.documents == nil:
		return errNoDocuments
	case c.readOnly || c.identityAssumed.Load() || c.syncs.Failing() && !c.Current():
		return allowance.ErrUnreachable
	}
	return nil
}

type bank struct{ core *Core }

func (b bank) Ready() error { return b.core.canClaim() }

func (b bank) Settle(ctx context.Context, claim allowance.Claim) (allowance.Receipt, error) {
	return b.core.routeClaim(ctx, routedClaim{claim, maxRelays})
}

// A routedClaim may be passed to so many more regions. Below 0 it has reached its counter's owner.
type routedClaim struct {
	allowance.Claim
	Relays int `json:"relays"`
}

// routeClaim goes the way of a journal entry, so that one teller serves a counter for all regions: to
// each region before the node's own, to the counter's owner in its ring, and then to its own teller.
func (c *Core) routeClaim(ctx context.Context, claim routedClaim) (receipt allowance.Receipt, _ error) {
	ask := func(to peer.Peer, relays int) bool {
		claim.Again = claim.Again || relays >= 0                     // a region is tried by one contact after another
		request, _ := json.Marshal(routedClaim{claim.Claim, relays}) // text and numbers always encode
		reply, err := to.Call(peer.Claim, request, nil, c.forwardTimeout())
		claim.Again = true
		return err == nil && json.Unmarshal(reply, &receipt) == nil
	}
	for _, earlier := range c.earlierRegions() {
		if claim.Relays > 0 && ask(earlier, claim.Relays-1) {
			return receipt, nil
		}
	}
	if owner := c.owner(xxhash.Sum64String(claim.Kind)); owner != nil && claim.Relays >= 0 && ask(owner, -1) {
		return receipt, nil
	}
	return c.teller.Settle(ctx, claim.Claim)
}

func (c *Core) servePeerClaim(ctx context.Context, request, reply []byte) ([]byte, error) {
	var claim routedClaim
	if json.Unmarshal(request, &claim) != nil || !claim.WellFormed() {
		return nil, errors.New("malformed claim")
	}
	if err := c.canClaim(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.forwardTimeout())
	defer cancel()
	claim.Relays = min(claim.Relays, maxRelays)
	receipt, err := c.routeClaim(ctx, claim)
	encoded, _ := json.Marshal(receipt)
	return append(reply, encoded...), err
}

// counters is the store as the teller sees it.
type counters struct {
	core *Core
	gate *gate
}

func (s counters) enter() error {
	if err := s.core.canClaim(); err != nil {
		return err
	} else if err := s.gate.enter(); err != nil {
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
