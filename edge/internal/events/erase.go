package events

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"hopring/store"
)

const (
	erasuresGroup = "events/erased"
	erasuresRead  = 1000
)

// erasures has when each owner was last erased, in Unix milliseconds, by its ownerMark.
type erasures map[string]int64

// ownerMark keeps an erased owner's name out of the list.
func ownerMark(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return string(sum[:16])
}

func (e erasures) hide(told *entry) bool { return len(e) > 0 && told.At <= e[ownerMark(told.Owner)] }

// EraseOwner keeps an owner's events so far from every reader, until the store has forgotten them too.
func (f *Feed) EraseOwner(ctx context.Context, owner string) error {
	// Events that are off now may have left rows in an outbox, for a later feed.
	if k, err := f.current(ctx); err != nil || k.Epoch == 0 && !f.On() {
		return err
	}
	now := time.Now()
	if err := f.core.PutItem(ctx, store.Item{
		Group: erasuresGroup, Key: ownerMark(owner), Data: strconv.AppendInt(nil, f.core.Now().UnixMilli(), 10),
		Until: now.Add(f.outboxLife() + 2*f.cfg.Retention),
	}); err != nil {
		return err
	}
	_, err := f.change(ctx, func(s *settings) { s.Erasures++ })
	return err
}

func (f *Feed) readErasures(ctx context.Context) (erasures, error) {
	erased := erasures{}
	for before := ""; ; {
		items, err := f.core.Items(ctx, erasuresGroup, before, erasuresRead)
		for _, item := range items {
			if erased[item.Key], err = strconv.ParseInt(string(item.Data), 10, 64); err != nil {
				return nil, fmt.Errorf("an erasure of events is damaged: %w", err)
			}
			before = item.Key
		}
		if len(items) < erasuresRead {
			return erased, err
		}
	}
}
