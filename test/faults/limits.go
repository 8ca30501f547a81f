package faults

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// These follow "Click limits" in docs/rules.md.
const (
	// A node holds at most one part in so many of a limit.
	aheadPart = 100
	// holderPatience is how long the last clicks are waited for, while another node has them.
	holderPatience = 3 * time.Second
	// A counter remembers so many writes. A node that hears nothing of its own for longer gives its clicks up.
	rememberedWrites = 32
	// lostAnswer is the least that a visit waits for such a write.
	lostAnswer = time.Second
	// clicksReturn is how long a node may take to give back what it does not use, and the others to see that.
	clicksReturn = 20 * time.Second
)

func (c *checker) checkLimit(l *link) {
	var redirects int64
	for _, visit := range l.visits {
		if visit.Status == http.StatusFound {
			redirects++
			c.check(LimitHolds, redirects <= l.limit, func() string { return fmt.Sprintf("redirect %d: %s after %s", redirects, visit, l.created) })
		}
		if visit.By != Person && !visit.Failed() {
			c.check(LimitHides, visit.URL == "", visit.String)
		}
	}

	lost, claim := c.mayHaveLost(l), LimitExact
	if lost > 0 {
		claim = LimitLoss
	}
	story := func(op *Op) func() string {
		return func() string {
			return fmt.Sprintf("%s after %d redirects, with up to %d clicks lost, of %s", op, l.redirectsBy(op.End), lost, l.created)
		}
	}
	for _, visit := range l.visits {
		if visit.Status == http.StatusGone {
			c.check(claim, c.mayClose(l, visit, l.limit-lost), story(visit))
		}
	}
	for _, read := range l.calls {
		if read.Kind == Get && read.succeeded() {
			known := l.redirectsBy(read.End) + read.Left
			// Clicks that are left beyond the limit would be spent.
			c.check(LimitHolds, known <= l.limit, story(read))
			c.check(claim, known >= l.limit-lost, story(read))
		}
	}
}

// count is of the visits by people.
func (l *link) count(matches func(*Op) bool) (n int64) {
	for _, visit := range l.visits {
		if visit.By == Person && matches(visit) {
			n++
		}
	}
	return n
}

// redirectsBy includes those that were still on their way.
func (l *link) redirectsBy(t time.Duration) int64 {
	return l.count(func(v *Op) bool { return v.Status == http.StatusFound && v.Start <= t })
}

// mayClose judges a 410 from a link that owes so many redirects. It may come early only for clicks that
// are yet to be given back.
func (c *checker) mayClose(l *link, closed *Op, owed int64) bool {
	if l.redirectsBy(closed.End) >= owed {
		return true
	}
	since := closed.Start - clicksReturn
	if !c.during(since, closed.End, func(f Fault) bool { return f.hitsStore() || f.is(Freeze) }) &&
		l.count(func(v *Op) bool { return v.Status != http.StatusGone && v.Start <= closed.End && since <= v.End }) == 0 {
		return false
	}
	// A click may have been claimed for a visitor who then got 503.
	owed -= l.count(func(v *Op) bool { return v.Status == http.StatusServiceUnavailable && v.Start <= closed.End })
	ahead := int64(len(l.spenders())) * (l.limit / aheadPart)
	return l.redirectsBy(closed.End) >= owed || l.redirectsBy(closed.End-holderPatience)+ahead >= owed
}

// spenders are the nodes at which people visited.
func (l *link) spenders() (nodes []string) {
	for _, visit := range l.visits {
		if visit.By == Person && !slices.Contains(nodes, visit.Node) {
			nodes = append(nodes, visit.Node)
		}
	}
	return nodes
}

// mayHaveLost is the most clicks that can have been spent without a redirect that the history has.
func (c *checker) mayHaveLost(l *link) int64 {
	lost := l.count(func(v *Op) bool { return v.Status == 0 })
	stranded := map[*Op]bool{}
	for _, node := range l.spenders() {
		for _, f := range c.faults {
			crashes, doubts := c.crashes(f, node), l.limit > rememberedWrites && c.silences(f, node)
			if !crashes && !doubts {
				continue
			}
			holds := false
			for _, v := range l.visits {
				if v.By != Person || v.Node != node || !f.overlaps(v.Start, v.End+clicksReturn) {
					continue
				}
				holds = true
				if v.Status == http.StatusServiceUnavailable || doubts && v.Status != 0 && v.End-v.Start >= lostAnswer && f.overlaps(v.Start, v.End) {
					stranded[v] = true
				}
			}
			if holds {
				lost += l.limit / aheadPart
			}
		}
	}
	return lost + int64(len(stranded))
}

// crashes reports whether a fault ends a node that cannot give its clicks back first.
func (c *checker) crashes(f Fault, node string) bool {
	if f.is(KillRegion) {
		return slices.Contains(f.Regions, c.regions[node])
	}
	return f.Node == node && (f.is(Kill) || f.is(Restart, Drain) && c.during(f.Start, f.End, Fault.hitsStore))
}

// silences reports whether a fault can keep the answer to a write from a node.
func (c *checker) silences(f Fault, node string) bool {
	if f.is(Freeze, CutOff) {
		return f.Node == node
	}
	return f.hitsStore()
}
