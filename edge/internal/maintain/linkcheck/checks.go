package linkcheck

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hopring/store"
)

const (
	// maxWait is the longest that a check stays in its host's queue.
	maxWait = 4 * horizon
	// Links beyond maxSharers wait for a check only for crowdWait, so that one URL cannot take all of memory.
	maxSharers = 64
	crowdWait  = 2 * time.Second
)

// A check is one visit to a URL, for all the links that have it.
type check struct {
	page    page
	group   string
	rank    rank
	queued  time.Time
	sharers int

	// Once done is closed, the check has a new verdict, a time to which it is put off, or an error.
	done    chan struct{}
	verdict verdict
	putOff  time.Time
	err     error
}

// checks sees that a URL is asked for once.
type checks struct {
	visitor *visitor
	workers sync.WaitGroup

	mu sync.Mutex
	// These are by verdictGroup. Recent covers the time between a read of the store and its use.
	running map[string]*check
	recent  *simplelru.LRU[string, verdict]
	planned *simplelru.LRU[string, time.Time]
}

// A ticket is a link's claim on a verdict: one that is fresh, or that of a check.
type ticket struct {
	verdict verdict
	check   *check
	crowded bool
}

// book returns a ticket for each page, or else when to come back. It takes all or none, as a link needs all
// of its verdicts at once. Stored has those that the store had.
func (cs *checks) book(ctx context.Context, pages []page, stored map[string]store.Item, r rank) (_ []ticket, putOff time.Time) {
	hosts := cs.visitor.hosts
	tickets, groups := make([]ticket, len(pages)), make([]string, len(pages))
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for i, p := range pages {
		groups[i] = verdictGroup(p)
		v, ok := cs.recent.Get(groups[i])
		if !ok {
			v = decode[verdict](stored[groups[i]])
		}
		if tickets[i].verdict = v; !cs.visitor.fresh(v) && cs.running[groups[i]] == nil && !hosts.hasRoom(p.host, r) {
			at, _ := cs.planned.Get(groups[i])
			if r == urgent || at.Before(time.Now()) {
				at = hosts.plan(p.host, r)
				cs.planned.Add(groups[i], at)
			}
			putOff = latest(putOff, at)
		}
	}
	if !putOff.IsZero() {
		return nil, putOff
	}
	for i, p := range pages {
		if cs.visitor.fresh(tickets[i].verdict) {
			continue
		}
		c := cs.running[groups[i]]
		if c == nil {
			c = &check{page: p, group: groups[i], rank: r, queued: time.Now(), verdict: tickets[i].verdict, done: make(chan struct{})}
			cs.running[c.group] = c
			if h := hosts.enqueue(c); h != nil {
				cs.workers.Go(func() { hosts.drain(h, func(c *check) bool { return cs.run(ctx, c) }) })
			}
		}
		c.sharers++
		tickets[i].check, tickets[i].crowded = c, c.sharers > maxSharers
	}
	return tickets, time.Time{}
}

// run reports whether the URL was visited.
func (cs *checks) run(ctx context.Context, c *check) (visited bool) {
	v := cs.visitor
	f, err := finding{}, error(busyError{c.page.host})
	if time.Since(c.queued) < maxWait {
		f, err = v.visit(ctx, c.page)
	}
	if busy, ok := errors.AsType[busyError](err); ok {
		c.putOff = v.hosts.plan(busy.host, c.rank)
	} else if c.err = errors.Join(err, ctx.Err()); c.err == nil {
		v.metrics.results.WithLabelValues(string(f.result)).Inc()
		c.verdict, visited = v.after(c.verdict, f, time.Now()), true
		c.err = v.hosts.archive.putSole(ctx, c.group, c.verdict, time.Now().Add(v.keep()))
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if delete(cs.running, c.group); visited {
		cs.recent.Add(c.group, c.verdict)
	}
	close(c.done)
	return visited
}

// redeem waits for the tickets' verdicts, or else returns when to come back.
func redeem(tickets []ticket) (verdicts []verdict, putOff time.Time, err error) {
	patient, cancel := context.WithTimeout(context.Background(), crowdWait)
	defer cancel()
	for _, t := range tickets {
		if t.check != nil {
			var giveUp <-chan struct{}
			if t.crowded {
				giveUp = patient.Done()
			}
			select {
			case <-t.check.done:
				t.verdict, putOff, err = t.check.verdict, latest(putOff, t.check.putOff), errors.Join(err, t.check.err)
			case <-giveUp:
				putOff = latest(putOff, time.Now().Add(horizon))
			}
		}
		verdicts = append(verdicts, t.verdict)
	}
	return verdicts, putOff, err
}
