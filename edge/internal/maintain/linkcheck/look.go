package linkcheck

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/linkkey"
	"hopring/store"
)

// maxOpen bounds the destinations of the links in memory.
const maxOpen = 8192

// A job is the work on one link.
type job struct {
	link store.Link
	rank rank
	old  record
	// pages are the destinations that may be requested, and places their numbers among all.
	pages  []page
	places []int
}

// look starts what is due of some links, in order, and waits only for room in memory. Open is done when
// their records are stored.
func (c *crawl) look(ctx context.Context, jobs []job, open *sync.WaitGroup) error {
	jobs = slices.DeleteFunc(jobs, func(j job) bool { return !c.claim(j.link.Key) })
	defer func() {
		for _, j := range jobs {
			c.release(j.link.Key)
		}
	}()
	groups := make([]string, len(jobs))
	for i, j := range jobs {
		groups[i] = recordGroup(j.link.Key)
	}
	records, err := c.archive.sole(ctx, groups)
	if err != nil {
		return err
	}
	groups = nil
	due := jobs[:0]
	for _, j := range jobs {
		if j.old = decode[record](records[recordGroup(j.link.Key)]); !c.prepare(&j) {
			c.release(j.link.Key)
			continue
		}
		for _, p := range j.pages {
			groups = append(groups, verdictGroup(p))
		}
		due = append(due, j)
	}
	jobs = due
	slices.Sort(groups)
	verdicts, err := c.archive.sole(ctx, slices.Compact(groups))
	if err != nil {
		return err
	}
	for ; len(jobs) > 0; jobs = jobs[1:] {
		j, weight := jobs[0], int64(min(max(len(jobs[0].pages), 1), maxOpen))
		if err := c.room.Acquire(ctx, weight); err != nil {
			return err
		}
		tickets, putOff := c.checks.book(ctx, j.pages, verdicts, j.rank)
		open.Add(1)
		c.running.Go(func() {
			defer open.Done()
			defer c.room.Release(weight)
			defer c.release(j.link.Key)
			if err := c.finish(ctx, j, tickets, putOff); err != nil && ctx.Err() == nil {
				c.metrics.errors.Inc()
				c.complain(err)
			}
		})
	}
	return nil
}

// prepare finds a job's pages, and reports whether there is anything to do.
func (c *crawl) prepare(j *job) bool {
	old, checked := j.old, c.Healths.checks(j.link)
	if old.Version > j.link.Version && time.Since(old.Written) < c.retryGap() {
		return false // the link was read before its last edit, unless a restore has taken that back
	}
	waits := c.fresh(old.Verdict) || j.rank == found && old.Planned.After(time.Now())
	misplaced := old.broken() && old.Shelf != shelfOf(j.link.Owner)
	if checked && waits && old.Of == fingerprint(j.link) && !misplaced && !old.owesEvent() {
		return false
	}
	if checked {
		for i, url := range destinations(j.link) {
			if p, web := parsePage(url); web && !c.Avoids(p.String()) {
				j.pages, j.places = append(j.pages, p), append(j.places, i)
			}
		}
	}
	return len(j.pages) > 0 || old.Of != "" || old.Told != "" && j.link.Deleted
}

func (c *crawl) finish(ctx context.Context, j job, tickets []ticket, putOff time.Time) (err error) {
	if len(j.pages) == 0 {
		if err := c.shelve(ctx, j.link, j.old, record{}); err != nil {
			return err
		}
		if j.old.Told != "" && !j.link.Deleted {
			// It may be enabled again, and then recover.
			return c.save(ctx, j.link.Key, record{Version: j.link.Version, Told: j.old.Told, Written: time.Now()})
		}
		return c.archive.step(ctx, func(ctx context.Context) error { return c.archive.core.DeleteItems(ctx, recordGroup(j.link.Key)) })
	}
	// An earlier leader may have died between the record and its event.
	if j.old, err = c.tell(ctx, j.link.Key, j.old); err != nil {
		return err
	}
	next := record{Of: fingerprint(j.link), Version: j.link.Version, Told: j.old.Told}
	var verdicts []verdict
	if putOff.IsZero() {
		if verdicts, putOff, err = redeem(tickets); err != nil {
			return err
		}
	}
	if putOff.IsZero() {
		next.Verdict, next.Which = worst(verdicts)
		if next.Which = j.places[next.Which]; next.Verdict.Again {
			putOff = next.Verdict.Next
		}
		if next.Verdict.Failures > 0 {
			j.rank = urgent
		}
	} else if c.metrics.putOff.Inc(); next.Of == j.old.Of {
		next.Verdict, next.Which = j.old.Verdict, j.old.Which
	}
	if !putOff.IsZero() {
		if next.Planned, err = c.plan(ctx, j.link.Key, putOff, max(j.rank, awaited)); err != nil {
			return err
		}
	}
	if next.Written = time.Now().UTC().Truncate(time.Millisecond); next.broken() {
		next.Shelf = shelfOf(j.link.Owner)
	}
	if err := c.shelve(ctx, j.link, j.old, next); err != nil {
		return err
	}
	if err := c.save(ctx, j.link.Key, next); err != nil {
		return err
	}
	_, err = c.tell(ctx, j.link.Key, next)
	return err
}

func (c *crawl) end(r record) time.Time { return latest(r.Written, r.Planned).Add(c.keep()) }

func (c *crawl) save(ctx context.Context, key store.Key, r record) error {
	return c.archive.putSole(ctx, recordGroup(key), r, c.end(r))
}

// shelve brings the index from one record to the next.
func (c *crawl) shelve(ctx context.Context, link store.Link, old, next record) error {
	ends := map[string]time.Time{}
	if old.broken() {
		ends[shelfOf("")], ends[old.Shelf] = old.Written, old.Written
	}
	if next.broken() {
		ends[shelfOf("")], ends[next.Shelf] = c.end(next), c.end(next)
	}
	for shelf, until := range ends {
		if err := c.archive.put(ctx, entry(shelf, link, until)); err != nil {
			return err
		}
	}
	return nil
}

// tell emits the event that a stored record owes, if the link still has those destinations, and notes that.
func (c *crawl) tell(ctx context.Context, key store.Key, r record) (record, error) {
	if !r.owesEvent() {
		return r, nil
	}
	links, err := c.read(ctx, []string{linkkey.Flatten(key)})
	if err != nil || !c.Healths.checks(links[0]) {
		return r, err
	}
	health := r.health(links[0])
	if health == nil {
		return r, nil
	}
	if err := patience.Do(ctx, func() error { return c.Tell(ctx, links[0], *health, r.Written) }); err != nil {
		return r, err
	}
	change := "recovered"
	if r.Told = ""; r.broken() {
		r.Told, change = r.Of, "broken"
	}
	c.metrics.changes.WithLabelValues(change).Inc()
	return r, c.save(ctx, key, r)
}

// read returns links by their flat keys. One that the store lacks counts as deleted.
func (c *crawl) read(ctx context.Context, keys []string) ([]store.Link, error) {
	links := make([]store.Link, len(keys))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(maxSteps)
	for i, flat := range keys {
		reads.Go(func() error {
			return c.archive.step(ctx, func(ctx context.Context) (err error) {
				key := linkkey.Unflatten(flat)
				if links[i], err = c.archive.core.PeekMajority(ctx, key); errors.Is(err, store.ErrNotFound) {
					links[i], err = store.Link{Key: key, Deleted: true}, nil
				}
				return err
			})
		})
	}
	return links, reads.Wait()
}

// claim keeps two jobs off one link. The one that is refused may know of an edit, so it is made up for.
func (c *crawl) claim(key store.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, taken := c.claimed[key]
	c.claimed[key] = taken
	return !taken
}

func (c *crawl) release(key store.Key) {
	c.mu.Lock()
	wanted := c.claimed[key]
	delete(c.claimed, key)
	c.mu.Unlock()
	if wanted {
		c.noteEdit(linkkey.Flatten(key))
	}
}
