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
	ahead := l.ahead(func(v *Op) bool { return v.Start <= closed.End })
	return l.redirectsBy(closed.End) >= owed || l.redirectsBy(closed.End-holderPatience)+ahead >= owed
}

// ahead is the most that the nodes of some visits by people can have claimed ahead.
func (l *link) ahead(matches func(*Op) bool) int64 {
	nodes := map[string]bool{}
	for _, visit := range l.visits {
		if visit.By == Person && matches(visit) {
			nodes[visit.Node] = true
		}
	}
	return int64(len(nodes)) * (l.limit / aheadPart)
}

// mayHaveLost is the most clicks that can have been spent without a redirect that the history has: those
// of visits without an answer, and those that a node held when it crashed. No other fault may lose one.
func (c *checker) mayHaveLost(l *link) int64 {
	crashOf := func(v *Op, f Fault) bool { return f.overlaps(v.Start, v.End+clicksReturn) && c.crashes(f, v.Node) }
	lost := l.count(func(v *Op) bool {
		return v.Status == 0 || v.Failed() && slices.ContainsFunc(c.faults, func(f Fault) bool { return crashOf(v, f) })
	})
	for _, f := range c.faults {
		lost += l.ahead(func(v *Op) bool { return crashOf(v, f) })
	}
	return lost
}

// crashes reports whether a fault ends a node that cannot give its clicks back first.
func (c *checker) crashes(f Fault, node string) bool {
	if f.is(KillRegion) {
		return slices.Contains(f.Regions, c.regions[node])
	}
	return f.Node == node && (f.is(Kill) || f.is(Restart, Drain) && c.during(f.Start, f.End, Fault.hitsStore))
}
