package core

import (
	"context"
	"time"

	"hopring/internal/region"
	"hopring/store"
)

// majorityPatience is how long a write that can do without a majority waits for one, beyond its round trips.
const majorityPatience = time.Second

// A ChangeLog is told of writes to links before they are acknowledged, and fails them by failing (rule 31).
type ChangeLog interface {
	// On reports whether it wants to be told. It must not wait.
	On() bool
	// AskStore is On by a quorum read, for a node that may have missed the news.
	AskStore(ctx context.Context) (bool, error)
	// Intend comes before a conditional write, which may then be refused or lost. Prev is zero for an insert.
	Intend(ctx context.Context, prev, next store.Link) error
	// Generated comes after a plain write, which nothing can refuse.
	Generated(ctx context.Context, link store.Link) error
}

// LogChanges is for use before the first write.
func (c *Core) LogChanges(log ChangeLog) { c.changes = log }

// logsChanges lets a node that is behind catch up first, as the log may have been turned on meanwhile. If
// it cannot, as just after an outage, a write that needs a majority anyway asks one.
func (c *Core) logsChanges(ctx context.Context, needsMajority bool) (bool, error) {
	if c.changes == nil {
		return false, nil
	}
	if !c.changes.On() && !c.Current() && c.Sync() != nil && needsMajority {
		return c.changes.AskStore(ctx)
	}
	return c.changes.On(), nil
}

// generatesAtMajority is false where a generated link makes do with fewer replicas, or with one region's.
func (c *Core) generatesAtMajority() bool { return c.regions == nil && !c.GeneratesAlone() }

func (c *Core) intend(ctx context.Context, prev, next store.Link) error {
	if on, err := c.logsChanges(ctx, true); !on {
		return err
	}
	return c.changes.Intend(ctx, prev, next)
}

// LogGenerated is for a repeated create that finds its generated link, as the try that made it may have
// died before it told the log.
func (c *Core) LogGenerated(ctx context.Context, link store.Link) error {
	// The link is stored, and only a log that is known to be on may fail its create.
	if on, _ := c.logsChanges(ctx, c.generatesAtMajority()); !on {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	return c.changes.Generated(ctx, link)
}

// generate runs a plain write in its turn. The log comes after the turn, as it may wait for other regions (rule 24).
func (c *Core) generate(ctx context.Context, put func(context.Context) (store.Link, error)) (store.Link, error) {
	link, err := c.writeIn(ctx, c.turns, put)
	if err == nil {
		err = c.LogGenerated(ctx, link)
	}
	if err != nil {
		return store.Link{}, err
	}
	return link, nil
}

// PutItemAnyhow is PutItem for what goes with a generated link. Without a majority, it makes do with the
// replicas that such a link needs (rule 20).
func (c *Core) PutItemAnyhow(ctx context.Context, item store.Item) error {
	if c.archive == nil || c.generatesAtMajority() {
		return c.PutItem(ctx, item)
	}
	if c.Current() || !c.syncs.Failing() {
		patient, cancel := context.WithTimeout(ctx, majorityPatience+2*c.roundTrip())
		defer cancel()
		if c.PutItem(patient, item) == nil {
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	return c.archive.PutItem(region.Within(ctx, region.Local), item)
}

// PeekMajority is Peek without the ladder (rule 23). It shows every conditional write, also while a
// region is lost, and may miss a link that another region has generated.
func (c *Core) PeekMajority(ctx context.Context, key store.Key) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (store.Link, error) {
		c.counts.linkReads.Add(1)
		return c.store.GetQuorum(ctx, key)
	})
}
