package cluster

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"

	"hopring/edge/internal/cluster/peer"
)

const (
	// A driver repeats its Prepare call until the pull is done, and each waits up to pollWait. If it
	// stops for as long as lease, it has died or changed its mind.
	pollWait = 200 * time.Millisecond
	lease    = 2 * shortSilence
)

// A taker fills this node's cache for slots that it gains.
type taker struct {
	pace     pacer
	received atomic.Int64
	untidy   atomic.Bool // the cache may hold links of other owners
	wake     chan struct{}

	mu       sync.Mutex
	jobs     map[string]*job // by driver
	prepared slotSet         // pulled ahead of a change that has yet to happen
	missed   sources         // gained without that
}

// preparation asks a member to pull the slots that a change will give it.
type preparation struct {
	Driver  string  `json:"driver"`
	Change  uint64  `json:"change"`
	Sources sources `json:"sources"`
}

type pullProgress struct {
	Links int64 `json:"links"`
	Total int64 `json:"total"`
	Done  bool  `json:"done"`
}

type job struct {
	change       uint64
	links, total atomic.Int64
	done         chan struct{}
	lease        *time.Timer
}

func (t *taker) init(cfg Config) {
	t.pace.rate, t.wake, t.jobs, t.missed = cfg.HandoverRate, make(chan struct{}, 1), map[string]*job{}, sources{}
}

func (c *Cluster) servePrepare(ctx context.Context, p preparation) (pullProgress, error) {
	if c.cfg.HandoverRate == 0 {
		return pullProgress{Done: true}, nil
	}
	j := c.jobFor(p)
	retry.SleepUnless(ctx, pollWait, j.done)
	select {
	case <-j.done:
		return pullProgress{Links: j.links.Load(), Total: j.total.Load(), Done: true}, nil
	default:
		return pullProgress{Links: j.links.Load(), Total: j.total.Load()}, ctx.Err()
	}
}

func (c *Cluster) jobFor(p preparation) *job {
	t := &c.taker
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.jobs[p.Driver]; j != nil && j.change == p.Change {
		j.lease.Reset(lease)
		return j
	} else if j != nil {
		j.lease.Reset(0)
	}

	ctx, cancel := context.WithCancel(c.ctx)
	j := &job{change: p.Change, done: make(chan struct{})}
	j.lease = time.AfterFunc(lease, func() {
		cancel()
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.jobs[p.Driver] == j {
			delete(t.jobs, p.Driver)
		}
	})
	t.jobs[p.Driver] = j
	for name := range p.Sources {
		p.Sources.of(name).removeAll(&t.prepared)
	}
	c.running.Go(func() {
		defer close(j.done)
		pulled := c.pullAll(ctx, p.Sources, j)
		t.mu.Lock()
		defer t.mu.Unlock()
		// Not those that this node has come to own meanwhile, or they would count for the next change.
		owned := c.view.Load().slotsOf(c.cfg.Name)
		pulled.removeAll(&owned)
		t.prepared.addAll(&pulled)
	})
	return j
}

// pullAll pulls from all sources at once, so that the hottest links of each come first. It
// returns the slots that arrived whole.
func (c *Cluster) pullAll(ctx context.Context, from sources, j *job) (pulled slotSet) {
	c.taker.untidy.Store(true)
	var mu sync.Mutex
	each(slices.Collect(maps.Keys(from)), func(_ int, name string) {
		if from[name].len() == 0 {
			return
		}
		err := c.pull(ctx, name, from[name], j)
		if err != nil && ctx.Err() == nil {
			c.log.Warn("could not pull cached links", "member", name, "error", err)
		} else if err == nil {
			mu.Lock()
			defer mu.Unlock()
			pulled.addAll(from[name])
		}
	})
	return pulled
}

func (c *Cluster) pull(ctx context.Context, name string, slots *slotSet, j *job) error {
	c.refresh() // the driver may have heard of the member first
	send := c.patiently(ctx, name)
	for request := (pullRequest{ID: newID(), MaxBytes: c.taker.pace.batchBytes(), Slots: slots}); c.taker.pace.wait(ctx); request.Batch++ {
		data, err := json.Marshal(request)
		if err != nil {
			return err
		}
		reply, err := send(peer.Pull, data)
		if err != nil {
			return err
		}
		if len(reply) < pullHeaderSize {
			return errors.New("malformed batch")
		}
		if request.Batch == 0 {
			j.total.Add(int64(binary.BigEndian.Uint32(reply)))
		}
		links := int(binary.BigEndian.Uint32(reply[4:]))
		if links == 0 {
			return nil
		}
		kept, err := c.cfg.Cache.Import(reply[pullHeaderSize:])
		if err != nil {
			return err
		}
		c.taker.pace.spend(links)
		c.taker.received.Add(int64(kept))
		j.links.Add(int64(links))
	}
	return ctx.Err()
}

// moved notes which of this node's slots have links cached elsewhere that nobody had it pull:
// after a death, a race between changes, or a healed split. While the store is down, those
// copies are the only ones to be had (P4).
func (t *taker) moved(old, v *view) {
	t.untidy.Store(true)
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, slots := range old.moves(v.placement)[v.self.Name] {
		slots.removeAll(&t.prepared)
		t.missed.of(name).addAll(slots)
	}
	owned := v.slotsOf(v.self.Name)
	t.prepared.removeAll(&owned)
	for _, m := range v.placed {
		if _, known := old.member(m.Name); !known && m.Name != v.self.Name {
			t.missed.of(m.Name).addAll(&owned)
		}
	}
	retry.Wake(t.wake)
}

func (c *Cluster) catchUp() {
	for t := &c.taker; retry.SleepUnless(c.ctx, time.Hour, t.wake); {
		t.mu.Lock()
		missed := t.missed
		t.missed = sources{}
		t.mu.Unlock()

		v := c.view.Load()
		maps.DeleteFunc(missed, func(name string, _ *slotSet) bool { return v.lost(name) })
		if c.cfg.HandoverRate > 0 {
			ctx, cancel := context.WithTimeout(c.ctx, c.cfg.HandoverTimeout)
			c.pullAll(ctx, missed, new(job))
			cancel()
		}
	}
}
