package faults

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxBusy bounds the requests that wait for one node, so that a frozen one holds up no others.
	maxBusy = 128
	// contested is how many links the editors fight over.
	contested = 16
	// A link is left alone after this many writes, or this many failed ones, each of which doubles
	// the orders that porcupine may have to try.
	maxWrites, maxFailedWrites = 40, 6

	destinations = "https://example.com/"
)

// clients act at steady rates, whatever the tier answers.
type clients struct {
	*tier
	*pacer
	// outage is set while a node lacks the store.
	outage atomic.Bool
	turn   atomic.Int64
	rush   atomic.Pointer[rush]

	mu    sync.Mutex
	rand  *mathrand.Rand
	codes []string
	// shelf has links that are next visited in an outage. Some are in no cache. Each node has served
	// the others once, which leaves them in their owner's cache alone.
	shelf   []string
	targets [contested]*target
}

// A target is a link that is being edited.
type target struct {
	code                    string
	version, writes, failed atomic.Int64
}

func newURL() string { return destinations + rand.Text()[:16] }

func newLinkOp(kind Kind) Op {
	op := Op{Kind: kind, URL: newURL()}
	if kind == Alias {
		op.Code = "a-" + rand.Text()[:12]
	}
	return op
}

func newClients(tr *tier, seed uint64) *clients {
	return &clients{tier: tr, rand: mathrand.New(mathrand.NewPCG(seed, 1))}
}

// A pace is in requests a second. The rest are sent in the proportion that so many visits would have.
type pace struct{ visits, rest float64 }

func steady(visits float64) pace { return pace{visits: visits, rest: visits} }

func (c *clients) start(p pace) {
	c.pacer = newPacer(c.t)
	c.every(p.visits, c.visit)
	c.every(p.rest/200, c.generate)
	c.every(p.rest/200, c.edit)
	c.every(p.rest/800, c.race)
	c.every(p.rest/400, func() { c.ask(c.anyNode(), Op{Kind: Visit, Code: rand.Text()[:7+c.roll(2)]}) })
	c.every(max(p.visits/900, 0.3), c.shareOut)
	c.every(max(p.visits/10, leastRush), c.joinRush)
	c.every(2.5, c.seekSpareClicks)
	c.watch(c.pacer)
}

// watch probes every node until the pacer stops.
func (c *clients) watch(p *pacer) {
	p.every(10, func() {
		for _, n := range c.members() {
			p.running.Go(func() { c.probe(n) })
		}
	})
}

func (c *clients) roll(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.rand.IntN(n)
}

func (c *clients) anyNode() *node {
	nodes := c.serving()
	return nodes[c.roll(len(nodes))]
}

// ask is send, unless the node has too many requests waiting.
func (c *clients) ask(n *node, op Op) Op { return c.askAmong(&n.busy, n, op) }

func (c *clients) askAmong(waiting *atomic.Int64, n *node, op Op) Op {
	defer waiting.Add(-1)
	if waiting.Add(1) > maxBusy {
		return op
	}
	return c.send(n, op)
}

func (c *clients) visitEverywhere(code string) {
	for _, n := range c.serving() {
		c.running.Go(func() { c.ask(n, Op{Kind: Visit, Code: code}) })
	}
}

func (c *clients) visit() {
	if code := c.pick(); code != "" {
		c.ask(c.anyNode(), Op{Kind: Visit, Code: code})
	}
}

// visitOldest takes the link that has been on the shelf for longest, which a region may have only on disk.
func (c *clients) visitOldest() {
	c.mu.Lock()
	oldest := c.shelf[:min(1, len(c.shelf))]
	c.shelf = c.shelf[len(oldest):]
	c.mu.Unlock()
	for _, code := range oldest {
		c.visitEverywhere(code)
	}
}

// aliasInTurn asks each node for an alias that nobody else wants, so that all regions are asked often.
func (c *clients) aliasInTurn() {
	nodes := c.serving()
	c.ask(nodes[int(c.turn.Add(1))%len(nodes)], newLinkOp(Alias))
}

func (c *clients) pick() (code string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch t, last := c.targets[c.rand.IntN(contested)], len(c.shelf)-1; {
	case c.outage.Load() && last >= 0 && c.rand.IntN(20) == 0:
		code, c.shelf = c.shelf[last], c.shelf[:last]
	case c.outage.Load() && c.rand.IntN(100) == 0:
		code = rand.Text()
	case t != nil && c.rand.IntN(2) == 0:
		code = t.code
	case len(c.codes) > 0:
		code = c.codes[c.rand.IntN(len(c.codes))]
	}
	return code
}

// publish lets a code be visited, and edited too if a place among the targets is free.
func (c *clients) publish(code string, editable bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.codes = append(c.codes, code)
	if place := &c.targets[c.rand.IntN(contested)]; editable && (*place == nil || (*place).spent()) {
		*place = &target{code: code}
	}
}

func (t *target) spent() bool {
	return t.writes.Load() >= maxWrites || t.failed.Load() >= maxFailedWrites
}

func (c *clients) generate() {
	op := c.ask(c.anyNode(), newLinkOp(Generate))
	if op.Status != http.StatusCreated {
		return
	}
	fate := c.roll(6)
	if fate > 0 {
		c.visitEverywhere(op.Code)
	}
	if fate > 2 {
		c.publish(op.Code, c.roll(2) == 0)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shelf = append(c.shelf, op.Code)
}

// race asks every node for one alias at once, among visits that try to leave its absence cached.
func (c *clients) race() {
	op := newLinkOp(Alias)
	switch c.roll(8) {
	case 0, 1: // shaped like a generated code
		op.Code = rand.Text()[:7]
	case 2:
		op.Expires = true
	case 3, 4: // generated, expired or deleted, perhaps
		if taken := c.pick(); taken != "" {
			op.Code = taken
			c.ask(c.anyNode(), op)
			return
		}
	}
	c.visitEverywhere(op.Code)
	published := sync.OnceFunc(func() { c.publish(op.Code, !op.Expires) })
	for _, n := range c.serving() {
		op := op
		op.URL = newURL()
		c.running.Go(func() {
			c.ask(n, op)
			c.visitEverywhere(op.Code)
			published()
		})
	}
}

// edit has one or two clients change a link at once.
func (c *clients) edit() {
	place := c.roll(contested)
	c.mu.Lock()
	t := c.targets[place]
	c.mu.Unlock()
	if t == nil || t.spent() {
		return
	}
	if c.roll(4) == 0 {
		c.running.Go(func() { c.change(t) })
	}
	c.change(t)
}

func (c *clients) change(t *target) {
	op := Op{Kind: Edit, Code: t.code, URL: newURL(), Disabled: c.roll(5) == 0}
	if kind := c.roll(20); kind == 0 {
		op = Op{Kind: Delete, Code: t.code}
	} else if kind < 5 {
		op = Op{Kind: Get, Code: t.code}
	}
	if op.writes() && c.roll(2) == 0 {
		op.IfVersion = t.version.Load()
	}
	if !op.writes() {
		op = c.ask(c.anyNode(), op)
	} else if t.writes.Add(1); t.failed.Add(1) <= maxFailedWrites { // failed until it is known not to be
		if op = c.ask(c.anyNode(), op); !op.Failed() {
			t.failed.Add(-1)
		}
	} else {
		t.failed.Add(-1)
	}
	if op.Status == http.StatusNoContent {
		t.writes.Store(maxWrites - 1) // one more, to see that it stays deleted
	} else if op.succeeded() {
		t.version.Store(op.Version)
	}
	if op.succeeded() && op.writes() {
		time.Sleep(Freshness)
		c.visitEverywhere(op.Code)
	}
}

// insist fails the run if a tier that has mended keeps failing a read, which could hide a loss.
func (c *clients) insist(n *node, op Op) {
	for try := 1; ; try++ {
		answer := c.send(n, op)
		if !answer.Failed() {
			return
		} else if try == 5 || c.t.Failed() {
			c.t.Errorf("the audit cannot read a link: %s", &answer)
			return
		}
		time.Sleep(time.Second)
	}
}

// audit reads every link that may exist, from the store and at every node, so that no loss goes
// unseen. The clients must have stopped.
func (c *clients) audit() {
	stopped, expires := time.Now(), map[string]bool{}
	var limited []string
	c.record(func(h *History) {
		for _, op := range h.Ops {
			if op.Limit > 0 && op.Code != "" {
				limited = append(limited, op.Code)
			} else if op.writes() && op.Code != "" {
				expires[op.Code] = expires[op.Code] || op.Expires
			}
		}
	})
	var group errgroup.Group
	group.SetLimit(max(8, 4*len(c.history.Regions))) // across regions, they mostly wait
	for _, n := range c.members() {
		c.probe(n) // nobody has since the clients began to stop
	}
	probes := newPacer(c.t)
	defer probes.stop()
	c.watch(probes)
	read := func(code string, expires bool) {
		group.Go(func() error {
			if !expires {
				c.insist(c.anyNode(), Op{Kind: Get, Code: code})
			}
			for _, n := range c.serving() {
				c.insist(n, Op{Kind: Visit, Code: code})
			}
			return nil
		})
	}
	for code, expires := range expires {
		read(code, expires)
	}
	c.awaitSpareClicks(stopped)
	for _, code := range limited {
		read(code, false)
	}
	_ = group.Wait() // what they find is in the history
}
