package linkcheck

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/lease"
	"hopring/internal/linkkey"
	"hopring/internal/region"
	"hopring/internal/retry"
	"hopring/store"
)

const (
	// mostClicked links start a round.
	mostClicked = 10_000
	// feedStep links are read at a time, and a feed may be maxAhead such steps past one that is unfinished.
	feedStep, maxAhead = 200, 4096
	// maxEdits wait to be looked at. Any more wait for the next round.
	maxEdits = 1 << 16
	// lateCreate is how long after its time a new link may reach the list.
	lateCreate = 10 * time.Second
	// feedPause follows a feed's failure.
	feedPause = 5 * time.Second
)

// progress is the lease's state. All that lies before its places is done.
type progress struct {
	// QuietMillis is how long the holder's requests, and the pause after them, may outlast its lease.
	QuietMillis int64 `json:"quiet_millis,omitzero"`
	// The round that Began has Ranked the most clicked links, and then gone as far as After, until it Ended.
	Began  time.Time `json:"began,omitzero"`
	Ranked bool      `json:"ranked,omitzero"`
	After  string    `json:"after,omitzero"`
	Ended  time.Time `json:"ended,omitzero"`
	// Newest is up to when new links have been looked at.
	Newest time.Time `json:"newest,omitzero"`
	Agenda time.Time `json:"agenda,omitzero"`
	// Heard is as network.earlier.
	Heard map[string]time.Time `json:"heard,omitzero"`
}

// start gives a first holder its places, and mends those from a clock that was ahead.
func (p *progress) start(now time.Time) {
	first := p.Began.IsZero()
	for _, place := range []*time.Time{&p.Began, &p.Newest, &p.Agenda} {
		if first || place.After(now) {
			*place = now
		}
	}
	if first {
		p.Newest = now.Add(lateCreate) // the round has all earlier links, and takes them in its own order
	}
	p.Agenda = latest(p.Agenda, now.Add(-agendaLife))
}

// A crawl is one term of a leader.
type crawl struct {
	*Checker
	held    *lease.Lease[progress]
	archive archive
	checks  *checks
	room    *semaphore.Weighted
	running sync.WaitGroup
	warning rate.Sometimes

	mu sync.Mutex
	// claimed has the links that are being worked on, and is true for one that was wanted meanwhile.
	claimed map[store.Key]bool
	edits   map[string]struct{}
}

func newCrawl(c *Checker, held *lease.Lease[progress], ring peer.Owners) *crawl {
	a := archive{c.Healths.core, make(chan struct{}, maxSteps)}
	v := &visitor{
		Checker: c, sites: newLRU[string, site](remembered), network: network{asking: make(chan struct{}, 1)},
		hosts:   &hosts{Checker: c, archive: a, requests: make(chan struct{}, maxRequests), active: map[string]*host{}, idle: newLRU[string, *host](remembered)},
		helpers: &helpers{Checker: c, ring: ring, failed: map[peer.Peer]time.Time{}},
	}
	held.With(func(p *progress) { v.network.earlier = p.Heard })
	return &crawl{
		Checker: c, held: held, archive: a, room: semaphore.NewWeighted(maxOpen), warning: rate.Sometimes{Interval: time.Minute},
		checks:  &checks{visitor: v, running: map[string]*check{}, recent: newLRU[string, verdict](remembered), planned: newLRU[string, time.Time](remembered)},
		claimed: map[store.Key]bool{}, edits: map[string]struct{}{},
	}
}

// run returns when ctx has ended, and all of its requests with it.
func (c *crawl) run(ctx context.Context) {
	c.archive.core.OnLink(c.noteEdit)
	defer c.archive.core.OnLink(nil)
	for _, follow := range []func(context.Context, *feed) error{c.followRounds, c.followAgenda, c.followNewest, c.followEdits} {
		c.running.Go(func() {
			for range (retry.Backoff{First: feedPause, Max: feedPause}).Attempts(ctx) {
				if err := c.runFeed(ctx, follow); ctx.Err() == nil {
					c.complain(err)
				}
			}
		})
	}
	c.running.Wait()
	c.checks.workers.Wait()
}

func (c *crawl) complain(err error) {
	c.warning.Do(func() { c.Log.Warn("link checks are held up", "error", err) })
}

func (c *crawl) progress() (now progress) {
	c.held.With(func(p *progress) { now = *p })
	return now
}

// A feed takes links in steps, and moves its place in the lease past those that are done.
type feed struct {
	*crawl
	steps chan func()
}

func (c *crawl) runFeed(ctx context.Context, follow func(context.Context, *feed) error) error {
	f := &feed{c, make(chan func(), maxAhead)}
	var noting sync.WaitGroup
	noting.Go(func() {
		for note := range f.steps {
			note()
		}
	})
	defer noting.Wait()
	defer close(f.steps)
	return follow(ctx, f)
}

// add starts a step. Once it and all before it are done, advance is called, unless it is nil.
func (f *feed) add(ctx context.Context, jobs []job, advance func(*progress)) error {
	open := new(sync.WaitGroup)
	if err := f.look(ctx, jobs, open); err != nil {
		return err
	}
	f.steps <- func() {
		if open.Wait(); advance != nil && ctx.Err() == nil {
			f.held.With(advance)
		}
	}
	return nil
}

func (f *feed) addKeys(ctx context.Context, keys []string, r rank) error {
	for some := range slices.Chunk(keys, feedStep) {
		links, err := f.read(ctx, some)
		if err == nil {
			err = f.add(ctx, jobsFor(links, r), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func jobsFor(links []store.Link, r rank) []job {
	jobs := make([]job, len(links))
	for i, link := range links {
		jobs[i] = job{link: link, rank: r}
	}
	return jobs
}

func (c *crawl) followRounds(ctx context.Context, f *feed) error {
	for p := c.progress(); ; {
		if !p.Ended.IsZero() {
			c.metrics.roundEnded.Set(float64(p.Ended.Unix()))
			if !retry.Sleep(ctx, time.Until(p.Began.Add(c.Every))) {
				return ctx.Err()
			}
			p = progress{Began: time.Now()}
		}
		if err := c.round(ctx, f, p); err != nil {
			return err
		}
		p.Ended = time.Now()
	}
}

// round goes on from where p is.
func (c *crawl) round(ctx context.Context, f *feed, p progress) error {
	if !p.Ranked {
		keys, err := c.MostClicked(ctx, mostClicked)
		if err != nil && ctx.Err() == nil {
			c.Log.Warn("checking links without regard to their clicks", "error", err)
		}
		if err := f.addKeys(ctx, keys, urgent); err != nil {
			return err
		}
	}
	for after, ended := p.After, (time.Time{}); ended.IsZero(); {
		var links []store.Link
		if err := patience.Do(ctx, func() (err error) {
			// A region that is lost must not stop the checks. Its newest links are found once it is back.
			links, err = c.archive.core.LinksAfter(region.Within(ctx, region.Majority), linkkey.Unflatten(after))
			return err
		}); err != nil {
			return err
		}
		if len(links) == 0 {
			after, ended = "", time.Now()
		} else {
			after = linkkey.Flatten(links[len(links)-1].Key)
		}
		place := progress{After: after, Ended: ended}
		if err := f.add(ctx, jobsFor(links, found), func(saved *progress) {
			saved.Began, saved.Ranked, saved.After, saved.Ended = p.Began, true, place.After, place.Ended
		}); err != nil {
			return err
		}
	}
	return nil
}

// followNewest spares a generated link, of which the journal says nothing, the wait for a round.
func (c *crawl) followNewest(ctx context.Context, f *feed) error {
	for since := c.progress().Newest; retry.Sleep(ctx, min(time.Minute, c.retryGap())); {
		began := time.Now()
		for q := (store.ListQuery{AllNamespaces: true, Limit: feedStep / 10}); ; q.Limit = feedStep {
			links, next, err := c.archive.core.List(ctx, q)
			if err != nil {
				return err
			}
			listed := len(links)
			links = slices.DeleteFunc(links, func(link store.Link) bool { return link.CreatedAt.Before(since.Add(-lateCreate)) })
			if err := f.add(ctx, jobsFor(links, found), nil); err != nil {
				return err
			}
			if q.Cursor = next; next == "" || len(links) < listed {
				break
			}
		}
		began = latest(began, since)
		if err := f.add(ctx, nil, func(p *progress) { p.Newest, p.Heard = began, c.checks.visitor.network.heard() }); err != nil {
			return err
		}
		since = began
	}
	return ctx.Err()
}

func (c *crawl) noteEdit(flat string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.edits) < maxEdits {
		c.edits[flat] = struct{}{}
	}
}

// followEdits checks new destinations, moves a link to its new owner's shelf, and erases what a deleted one leaves.
func (c *crawl) followEdits(ctx context.Context, f *feed) error {
	for retry.Sleep(ctx, agendaPoll) {
		c.mu.Lock()
		edits := c.edits
		c.edits = map[string]struct{}{}
		c.mu.Unlock()
		if err := f.addKeys(ctx, slices.Sorted(maps.Keys(edits)), found); err != nil {
			return err
		}
	}
	return ctx.Err()
}
