package core

import (
	"context"
	"errors"
	"fmt"

	"hopring/internal/region"
	"hopring/store"
)

var errUnconfirmed = errors.New("the link may have been edited in another region")

// climb reads a link from as few regions as will do. A row that was never edited is the same wherever
// it is found (rule 21), but its absence from one region proves nothing (rule 23).
func (c *Core) climb(budget *gate, key []byte, edited bool) (Target, error) {
	if !edited {
		if target, err := c.readStore(budget, key); err != nil || !target.absent() || c.regions == nil {
			return target, err
		}
	}
	target, err := Target(nil), ErrCutOff
	if !c.CutOff() {
		c.regions.wideReads.Add(1)
		target, err = c.readThrough(c.regions.reads, key, c.readQuorum)
	}
	if err != nil && edited {
		return nil, fmt.Errorf("%w: %w", errUnconfirmed, err)
	}
	return target, err
}

// readEverywhere is the last step, for a link that a quorum lacks. Only a generated one can exist all
// the same, in the region that made it. The read's repair then puts it on a quorum, which no write here
// could do without the risk of undoing a delete.
func (c *Core) readEverywhere(ctx context.Context, key store.Key) (store.Link, error) {
	block, generated := c.view.blockOf(key.Code)
	if generated && c.Current() && !c.KnowsBlock(block) {
		// The filter may be behind, but a claim is on a quorum before its first link is made. So an
		// alias of seven letters is known to be free even while a region is lost.
		var err error
		if generated, err = c.regions.HasGenerator(ctx, block); err != nil {
			return store.Link{}, err
		}
	}
	if !generated {
		return store.Link{}, store.ErrNotFound
	}
	c.counts.linkReads.Add(1)
	return c.store.GetQuorum(region.Within(ctx, region.Everywhere), key)
}

// readOwnCopy gives a visitor what a region that is cut off has of an edited link, unless the node
// knows of a later version. It goes to no cache and no peer (rule 22).
func (c *Core) readOwnCopy(budget *gate, key, buf []byte) (Target, error) {
	if !c.CutOff() {
		return nil, errUnconfirmed
	}
	shared, err, _ := c.regions.ownCopies.Do(string(key), func() (any, error) { return c.readStore(budget, key) })
	if err != nil {
		return nil, err
	}
	target := shared.(Target)
	c.view.RLock()
	defer c.view.RUnlock()
	if target.absent() || c.view.outdates(key, target) {
		return nil, errUnconfirmed
	}
	c.regions.unconfirmed.Add(1)
	return append(buf, target...), nil
}
