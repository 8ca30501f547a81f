package core

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"hopring/internal/choices"
	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

// ErrUnchanged is for a change to return when the link is to stay as it is. The edit then succeeds
// without a write.
var ErrUnchanged = errors.New("the link is as it should be")

// Unseen marks a change's error as telling the client nothing about the link, so that it needs no
// journal entry. Otherwise anyone's refused edits would drop other people's links from every cache.
func Unseen(err error) error { return unseen{err} }

type unseen struct{ error }

// Edit applies change to a link, even if that changes nothing. Change may run more than once. Its
// error is returned as it is, and store.ErrNotFound if there is no such link.
func (c *Core) Edit(ctx context.Context, key store.Key, change func(*store.Link) error) (store.Link, error) {
	link, err := c.EditInBatch(ctx, key, change)
	if err == nil {
		// Whoever edits a link tries it next, most likely at this node. If the sync fails, P3 is
		// kept by a later one.
		_ = c.syncs.Wait()
	}
	return link, err
}

// EditInBatch is Edit for a caller that calls Sync itself, once, after its last edit.
func (c *Core) EditInBatch(ctx context.Context, key store.Key, change func(*store.Link) error) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (link store.Link, err error) {
		err = c.untilFirst(ctx, func() error {
			link, err = c.editOnce(ctx, key, change)
			return err
		})
		return link, err
	})
}

// decline journals a link that a change has left alone. The answer tells the client the link's state,
// which may come from a write that was never journalled (rule 9).
func (c *Core) decline(ctx context.Context, link store.Link, refusal error) error {
	if hidden, ok := errors.AsType[unseen](refusal); ok {
		return hidden.error
	}
	if !errors.Is(refusal, ErrUnchanged) {
		return cmp.Or(c.announce(ctx, link), refusal)
	}
	// A bulk edit that is resumed makes these by the million, so they are journalled only as reads are.
	if link.Deleted || c.mayBeUnannounced(link) {
		if err := c.announce(ctx, link); err != nil {
			return err
		}
	}
	return c.finishRepeat(ctx, link)
}

// finishRepeat is for an edit that changes nothing, as its first try may have failed after the write.
func (c *Core) finishRepeat(ctx context.Context, link store.Link) error {
	if link.Version == 1 || !link.Deleted && link.ExpiresAt.IsZero() {
		return nil
	}
	return c.fitHistory(ctx, link)
}

func (c *Core) editOnce(ctx context.Context, key store.Key, change func(*store.Link) error) (store.Link, error) {
	prev, err := c.readQuorum(ctx, key)
	if err != nil {
		return prev, err
	}
	next := prev
	next.Tags, next.UpdatedBy, next.UpdatedByName = slices.Clone(prev.Tags), "", ""
	if refusal := change(&next); refusal != nil {
		return prev, c.decline(ctx, prev, refusal)
	}
	next.Key, next.Version, next.EditNonce, next.UpdatedAt = key, prev.Version+1, retry.NewNonce(), c.timestamp()
	next.ExpiresAt = next.ExpiresAt.UTC().Truncate(time.Millisecond)
	if next.Deleted = next.Deleted || prev.Deleted; next.Deleted {
		choices.Erase(&next)
	}
	if prev.Deleted && next.Owner == prev.Owner { // a repeat must not hide who deleted it, and an erasure must
		next.UpdatedAt, next.UpdatedBy, next.UpdatedByName = prev.UpdatedAt, prev.UpdatedBy, prev.UpdatedByName
	}
	if err := c.replace(ctx, prev, next); err != nil {
		if !errors.Is(err, errOvertaken) {
			c.settleLater(key)
		}
		return prev, err
	}
	return next, nil
}

// replace writes and journals a version, and keeps the link's history in step.
func (c *Core) replace(ctx context.Context, prev, next store.Link) error {
	if err := c.intend(ctx, prev, next); err != nil {
		return err
	}
	archived, err := c.archiveVersion(ctx, prev, next)
	if err != nil {
		return err
	}
	if err = c.update(ctx, prev, next); errors.Is(err, errOvertaken) && archived {
		return cmp.Or(c.refitHistory(ctx, next), err)
	} else if err != nil {
		return err
	}
	switch err := c.announce(ctx, next); {
	case err != nil:
		return err
	case next.Deleted || prev.Version > 1 && !endsAlike(prev, next):
		return c.fitHistory(ctx, next)
	case repeats(prev, next):
		return c.finishRepeat(ctx, prev)
	}
	return nil
}

// repeats reports whether two versions differ only in what every write changes.
func repeats(prev, next store.Link) bool {
	next.Version, next.EditNonce, next.ExpiresAt = prev.Version, prev.EditNonce, prev.ExpiresAt
	next.UpdatedAt, next.UpdatedBy, next.UpdatedByName = prev.UpdatedAt, prev.UpdatedBy, prev.UpdatedByName
	return reflect.DeepEqual(prev, next)
}

func (c *Core) update(ctx context.Context, prev, next store.Link) error {
	return c.swap(ctx, next.EditNonce, next.Version,
		func() (store.Outcome, error) { return c.store.Update(ctx, prev, next) },
		func() error { _, err := c.confirm(ctx, next.Key, next.Version); return err })
}

// Read gets a link from the store, for the API. It counts among the writes, so that redirects which
// overload the store cannot keep an operator from a link.
func (c *Core) Read(ctx context.Context, key store.Key) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (store.Link, error) {
		link, err := c.readLatest(ctx, key)
		if err != nil || !c.mayBeUnannounced(link) {
			return link, err
		}
		return c.settle(ctx, key)
	})
}

// readLatest is a read at R, but a region's own replicas may lack the link or its last edit.
func (c *Core) readLatest(ctx context.Context, key store.Key) (store.Link, error) {
	if c.regions != nil {
		return c.readQuorum(ctx, key)
	}
	c.counts.linkReads.Add(1)
	return c.store.Get(ctx, key)
}

// Peek is a quorum read that, unlike Read, never writes to the journal. It is for dry runs.
func (c *Core) Peek(ctx context.Context, key store.Key) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (store.Link, error) { return c.readQuorum(ctx, key) })
}

// mayBeUnannounced reports whether redirects could contradict a row, because its writer died before
// journalling it (rule 9). Journalling every read would fill the journal, and an older edit reaches
// caches by revalidation.
func (c *Core) mayBeUnannounced(link store.Link) bool {
	if link.Version > 1 && c.now().Sub(link.UpdatedAt) < revalidateAfter {
		return !c.heardOf(link)
	}
	return c.filterLacks(link.Key) || !c.KnowsEdit(link)
}

func (c *Core) filterLacks(key store.Key) bool {
	flat := []byte(linkkey.Flatten(key))
	c.view.RLock()
	defer c.view.RUnlock()
	return !c.view.filter.Has(flat) && !c.view.mayHaveBlockOf(flat)
}
