package faults

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/testkit/testenv"
)

const (
	spareClicks = "hopring_spare_clicks"
	// rushLimit lets a node hold ten clicks, and leastRush is the visits a second that make two nodes do so.
	rushLimit, leastRush = 1000, 35
	// A rush ends after so many visits have found its link closed.
	rushRefusals = 20
	// givingBack is longer than a node keeps the clicks of a link that nobody visits.
	givingBack = 3 * time.Second
)

// A rush is the visitors of a link with a large limit. Most of them come to two nodes.
type rush struct {
	// code is empty while the link is being made.
	code       string
	favourites [2]int
	refusals   atomic.Int64
}

// makeLimited gives "" if it fails.
func (c *clients) makeLimited(limit int) string {
	n, op := c.anyNode(), newLinkOp(Generate)
	op.Limit = int64(limit)
	if op = c.askAmong(&n.claiming, n, op); !op.Failed() && op.Status != http.StatusCreated {
		c.t.Errorf("a limited link was refused: %s", &op)
	}
	return op.Code
}

func (c *clients) visitLimited(n *node, code string, by Visitor) Op {
	return c.askAmong(&n.claiming, n, Op{Kind: Visit, Code: code, By: by})
}

func (c *clients) anyBot() Visitor { return []Visitor{Bot, Head}[c.roll(2)] }

// shareOut makes a one-time link or another small one. Previews come first, and then waves of people
// at every node at once. Some links keep clicks for the audit.
func (c *clients) shareOut() {
	code := c.makeLimited([]int{1, 2 + c.roll(7)}[c.roll(2)])
	if code == "" {
		return
	}
	for wave := range 1 + c.roll(4) {
		var visiting sync.WaitGroup
		for _, n := range c.serving() {
			by := Person
			if wave == 0 || c.roll(5) == 0 {
				by = c.anyBot()
			}
			visiting.Go(func() { c.visitLimited(n, code, by) })
		}
		if visiting.Wait(); c.ctx.Err() != nil {
			return
		}
	}
}

// joinRush is one visit to the busy link, or makes the next such link.
func (c *clients) joinRush() {
	r := c.rush.Load()
	if r == nil || r.refusals.Load() >= rushRefusals {
		if c.rush.CompareAndSwap(r, new(rush)) {
			var next *rush
			if code, first := c.makeLimited(rushLimit), c.roll(100); code != "" {
				next = &rush{code: code, favourites: [2]int{first, first + 1}}
			}
			c.rush.Store(next)
		}
		return
	} else if r.code == "" {
		return
	}
	nodes, by := c.serving(), Person
	n := nodes[r.favourites[c.roll(2)]%len(nodes)]
	if c.roll(8) == 0 {
		n = c.anyNode()
	}
	if c.roll(10) == 0 {
		by = c.anyBot()
	}
	if c.visitLimited(n, r.code, by).Status == http.StatusGone {
		r.refusals.Add(1)
	}
}

// seekSpareClicks looks for a node that has claimed ahead, until one has been seen.
func (c *clients) seekSpareClicks() {
	if !c.claimedAhead.Load() && slices.ContainsFunc(c.members(), func(n *node) bool { return n.metrics()[spareClicks] > 0 }) {
		c.claimedAhead.Store(true)
	}
}

// awaitSpareClicks waits until the nodes have given back all that the clients left them with.
func (c *clients) awaitSpareClicks(stopped time.Time) {
	testenv.Eventually(c.t, patience, "the nodes to give back their spare clicks", func() bool {
		return time.Since(stopped) > givingBack && !slices.ContainsFunc(c.members(), func(n *node) bool { return n.Metric(spareClicks) > 0 })
	})
}
