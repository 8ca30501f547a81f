package faults

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sort"
	"strings"
	"time"
)

const (
	// Freshness is what P3 allows.
	Freshness = time.Second
	// RingSettles is how long after a change to the ring nodes still drop the links that moved.
	RingSettles = 6 * time.Second
)

type checker struct {
	*Report
	faults []Fault
	// syncs are each node's, in order.
	syncs   map[string][]Sync
	regions map[string]string
}

// Check judges a history. It needs no order among the operations.
func Check(h History) *Report {
	c := checker{
		Report: &Report{Claims: claims, Verdicts: map[Claim]*Verdict{}, Ops: map[Kind]int{}, Failed: map[Kind]int{}},
		faults: h.Faults, syncs: map[string][]Sync{}, regions: h.Regions,
	}
	if len(h.Regions) > 0 {
		c.Claims = regionClaims
	}
	for _, claim := range c.Claims {
		c.Verdicts[claim] = new(Verdict)
	}
	for _, s := range slices.SortedFunc(slices.Values(h.Syncs), func(a, b Sync) int { return cmp.Compare(a.At, b.At) }) {
		c.syncs[s.Node] = append(c.syncs[s.Node], s)
	}

	byCode := map[string][]*Op{}
	for i := range h.Ops {
		op := &h.Ops[i]
		if c.Ops[op.Kind]++; op.Failed() {
			c.Failed[op.Kind]++
		}
		if op.Code != "" {
			byCode[op.Code] = append(byCode[op.Code], op)
		}
	}
	for i := range h.Ops {
		c.checkBystander(&h.Ops[i], byCode[h.Ops[i].Code])
	}
	links := map[string]*link{"": newLink(nil)}
	for code, ops := range byCode {
		slices.SortFunc(ops, func(a, b *Op) int { return cmp.Compare(a.Start, b.Start) })
		links[code] = newLink(ops)
		c.checkLink(links[code])
	}
	for i := range h.Ops {
		c.checkRegions(&h.Ops[i], links[h.Ops[i].Code])
	}
	for _, f := range h.Faults {
		if f.hitsRegions() {
			c.Resumptions = append(c.Resumptions, c.resumption(f, h.Ops, links))
		}
	}

	// A busy machine may hold syncs up now and then, but not for much of the time.
	if visits := c.Verdicts[Syncing].Checked; c.Lagging > visits/10 {
		c.breach(Syncing, func() string { return fmt.Sprintf("%d of %d visits found their node lagging", c.Lagging, visits) })
	}
	return c.Report
}

func (c *checker) checkLink(l *link) {
	if c.checkLinearizable(l.calls); l.limit > 0 {
		c.checkLimit(l)
	}
	for _, op := range l.calls {
		if op.Status == http.StatusCreated || op.Kind == Alias && op.Status == http.StatusConflict {
			c.check(P2, op.Status != http.StatusCreated || op == l.created, func() string { return fmt.Sprint(op, " after ", l.created) })
		}
	}
	served := map[string]*Op{} // each node's latest redirect
	for _, visit := range l.visits {
		c.checkOutage(l, visit, served[visit.Node])
		if visit.Failed() {
			continue
		}
		if last := served[visit.Node]; visit.Status == http.StatusFound && (last == nil || last.End < visit.Start) {
			served[visit.Node] = visit
		}
		if l.proof != nil && l.proof.End <= visit.Start {
			c.check(P1, visit.Status != http.StatusNotFound, func() string { return fmt.Sprint(visit, " after ", l.proof) })
		}
		if visit.Status != http.StatusNotFound {
			version, explained := l.newestSource(visit)
			if c.check(Faithful, explained, visit.String); explained {
				c.checkFreshness(l, visit, version)
			}
		}
	}
}

// checkFreshness takes a node's word for its lag, which is the only one there is. A node that
// understates it is held to P3 all the more, and one that overstates it breaks Syncing.
func (c *checker) checkFreshness(l *link, visit *Op, version int64) {
	syncs := c.syncs[visit.Node]
	known := sort.Search(len(syncs), func(i int) bool { return syncs[i].At > visit.Start })
	current := known > 0 && visit.Start-syncs[known-1].Began <= Freshness

	hindered := c.during(visit.Start, visit.End, func(f Fault) bool {
		return f.is(Outage) || f.hitsRegions() && !c.spares(f, visit) ||
			f.Node == visit.Node && f.is(CutOff, Freeze, Kill, Restart, Join, Drain)
	})
	if !hindered {
		if c.Verdicts[Syncing].Checked++; !current {
			c.Lagging++
		}
	}
	if !current {
		return
	}

	var missed *Op
	due := false
	for _, change := range l.changes {
		due = due || change.End+Freshness <= visit.Start
		if versionShown(change) > version && (missed == nil || change.End < missed.End) {
			missed = change
		}
	}
	if missed != nil {
		c.Stalest = max(c.Stalest, visit.Start-missed.End)
	}
	if due {
		c.check(P3, missed == nil || visit.Start < missed.End+Freshness, func() string { return fmt.Sprint(visit, " after ", missed) })
	}
}

// checkOutage is P4. A link counts as cached if this node has served it since the ring last
// changed, and nothing that is journalled could have dropped it. A limited link is the one exception.
func (c *checker) checkOutage(l *link, visit, served *Op) {
	inForce := func(f Fault) bool { return f.From <= visit.Start && visit.End <= f.Until }
	total := c.during(visit.Start, visit.End, func(f Fault) bool { return f.Kind == Outage && inForce(f) })
	// A node that is cut off alone still has its peers, which may rightly say 404.
	if !total && !c.during(visit.Start, visit.End, func(f Fault) bool { return f.Kind == CutOff && f.Node == visit.Node && inForce(f) }) {
		return
	}
	cachedSince := func(moved func(Fault) bool) bool {
		return l.limit == 0 && served != nil && served.End <= visit.Start && l.untouchedUntil(visit.End) && !c.during(served.Start-RingSettles, visit.End, moved)
	}
	restartedSince := func(f Fault) bool { return f.Kind == Restart && f.Node == visit.Node && inForce(f) }
	story := func() string { return fmt.Sprint(visit, " after ", served) }
	switch {
	case cachedSince(Fault.hitsRing):
		c.check(P4Cached, visit.Status == http.StatusFound, story)
	case cachedSince(func(f Fault) bool { return f.hitsRing() && !restartedSince(f) }):
		c.check(P4Saved, visit.Status == http.StatusFound, story)
	case total && !visit.shown() && !c.victim(visit):
		c.check(P4Rest, visit.Status == http.StatusServiceUnavailable, visit.String)
	}
}

// checkBystander is P5, for freezes, cuts and changes of weight as well as what it names.
func (c *checker) checkBystander(op *Op, sameLink []*Op) {
	if c.during(op.Start, op.End, Fault.hitsRing) && !c.victim(op) && !c.during(op.Start, op.End, Fault.hitsStore) {
		c.check(P5, !op.Failed() || raced(op, sameLink), op.String)
	}
}

// raced reports whether a change was left in doubt by a rival, which needs no fault at all (rule 12).
// The node's word is not enough: the history must have a rival that overlapped and was not refused.
func raced(op *Op, sameLink []*Op) bool {
	return op.changes() && op.Status == http.StatusServiceUnavailable && strings.Contains(op.Cause, "another edit of the link") &&
		slices.ContainsFunc(sameLink, func(rival *Op) bool {
			return rival != op && rival.changes() && (rival.succeeded() || rival.Failed()) && rival.Start <= op.End && op.Start <= rival.End
		})
}

// victim reports whether the node itself may have been unable to answer.
func (c *checker) victim(op *Op) bool {
	return c.during(op.Start, op.End, func(f Fault) bool { return f.Node == op.Node && f.is(Kill, Restart, Freeze, Drain) })
}

func (c *checker) during(start, end time.Duration, matches func(Fault) bool) bool {
	return slices.ContainsFunc(c.faults, func(f Fault) bool { return f.overlaps(start, end) && matches(f) })
}
