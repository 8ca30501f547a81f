package core

import (
	"context"
	"fmt"
	"time"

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
