package safebrowsing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/retry"
)

const (
	// A node whose lists are due asks the ring's downloader every ownerPoll, and after ownerPatience
	// the service itself.
	ownerPoll     = time.Second
	ownerPatience = 30 * time.Second
	// An answer without a minimum wait asks for another request at once. These space such answers
	// while they bring nothing.
	firstHaste, lastHaste = 10 * time.Millisecond, 30 * time.Second
)

// keepLists updates each list as soon as its minimum wait allows. A ring downloads once: at the owner of
// a fixed key, from which the others copy.
func (c *Checker) keepLists(ctx context.Context, owners peer.Owners) {
	var (
		failing  backoff
		dueSince time.Time
		haste    time.Duration
	)
	for pause := time.Duration(0); retry.Sleep(ctx, max(pause, time.Until(c.lists.Load().next()))); {
		if pause = ownerPoll; owners != nil {
			if owner := owners.Owner(downloaderKey); owner != nil {
				if dueSince = cmp.Or(dueSince, time.Now()); c.copyLists(owner) {
					dueSince = time.Time{}
					continue
				} else if time.Since(dueSince) < ownerPatience {
					continue
				}
			}
		}
		if time.Now().Before(failing.until) {
			continue
		}
		before := c.lists.Load().sum()
		err := c.download(ctx)
		if ctx.Err() != nil {
			return
		}
		if failing.record(err); err != nil {
			c.log.Warn("could not update the Safe Browsing lists", "error", err, "next_try", failing.until)
			continue
		}
		if lists := c.lists.Load(); lists.sum() != before || time.Now().Before(lists.next()) {
			haste = 0
		}
		haste = min(max(2*haste, firstHaste), lastHaste)
		pause, dueSince = haste, time.Time{}
	}
}

// download updates the lists that are due. A faulty one holds up no other.
func (c *Checker) download(ctx context.Context) (err error) {
	old, began := c.lists.Load(), time.Now()
	notDue := func(l list) bool { return l.Next.After(began) }
	due := slices.DeleteFunc(slices.Clone(old.Lists), notDue)
	if len(due) == 0 {
		return nil // the clock was set back
	}
	defer func() { c.metrics.downloads.count(err) }()
	answer, err := c.service.updates(ctx, due)
	if err != nil {
		return err
	}
	next, now := *old, time.Now()
	next.Lists = slices.Clone(old.Lists)
	for i, l := range old.Lists {
		switch at := slices.IndexFunc(answer.Lists, func(u listUpdate) bool { return u.Name == l.Name }); {
		case notDue(l):
		case at < 0:
			err = errors.Join(err, fmt.Errorf("the answer lacks %s", l.Name))
		default:
			var faulty error
			next.Lists[i], faulty = l.updated(answer.Lists[at], now)
			if err = errors.Join(err, faulty); next.Lists[i].exceeds(&l) {
				next.Growth = now.UnixNano()
			}
		}
	}
	c.adopt(&next)
	return err
}

func (c *Checker) adopt(next *snapshot) {
	old := c.lists.Swap(next)
	// The sweep for these lists may have begun elsewhere while this node still judged by the old ones.
	if next.Growth != old.Growth && c.screened.Swap(false) {
		c.debt.incur()
	}
	if !old.loaded() && next.loaded() {
		c.log.Info("the Safe Browsing lists are loaded")
	}
	c.saveLists(next)
}
