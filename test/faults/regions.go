package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"
)

const (
	// LossSettles is how long after a region is lost the others may still fail. Cassandra takes about
	// 20 s to notice, and until then may wait for the replica that is gone.
	LossSettles = 30 * time.Second
	// CutSettles is how long a region may take to find that it is cut off.
	CutSettles = 5 * time.Second
	// replicates is how long a write takes to reach every region, while nothing is wrong with any.
	replicates = 3 * time.Second
	// stalled is longer than a node lets any request take. One that was still waiting after so long has
	// failed, even if the end of the fault then saved it.
	stalled = 14 * time.Second
	// showsWork is long enough for every region to be asked for aliases, and to answer.
	showsWork = 6 * time.Second
)

var sevenBase62, smallLetters = regexp.MustCompile(`^[0-9A-Za-z]{7}$`), regexp.MustCompile(`^[a-z]+$`)

func generatedShape(code string) bool {
	return sevenBase62.MatchString(code) && !smallLetters.MatchString(code)
}

// settled reports whether an operation began so long into a fault, and met its fate before that was lifted.
func (f Fault) settled(after time.Duration, op *Op) bool {
	return f.From+after <= op.Start && min(op.End, op.Start+stalled) <= f.Until
}

func (c *checker) inside(f Fault, op *Op) bool { return slices.Contains(f.Regions, c.regions[op.Node]) }

// spares reports whether a fault of regions should by now leave an operation a majority.
func (c *checker) spares(f Fault, op *Op) bool {
	return f.settled(LossSettles, op) && (f.Kind == CutPair || !c.inside(f, op))
}

// checkRegions judges an operation by each region that was lost at the time.
func (c *checker) checkRegions(op *Op, l *link) {
	for _, f := range c.faults {
		switch {
		case !f.losesRegion():
		case c.spares(f, op) && !c.victim(op):
			c.check(OthersGoOn, op.End <= f.Until && !c.letDown(f, op, l), op.String)
		case f.is(Isolate, Outlast) && c.inside(f, op) && f.settled(CutSettles, op) && !c.victim(op):
			c.checkAlone(f, op, l)
		}
	}
}

// letDown reports whether an operation failed that did not need the regions of a fault.
func (c *checker) letDown(f Fault, op *Op, l *link) bool {
	if op.Status != http.StatusServiceUnavailable {
		return op.Failed()
	}
	madeThere := l.created != nil && l.created.Kind == Generate && c.inside(f, l.created)
	// A link that was generated here or in the third region is known from its 201, like any other.
	unknown := generatedShape(op.Code) && (l.proof == nil || op.Start < l.proof.End)
	return !madeThere && !unknown && !raced(op, l.calls)
}

// checkAlone judges an operation in a region that is cut off.
func (c *checker) checkAlone(f Fault, op *Op, l *link) {
	answered, shown := op.End <= f.Until, op.shown()
	// A node that started during the cut could claim no blocks.
	newcomer := c.during(f.Start, op.End, func(g Fault) bool { return g.Kind == Join && g.Node == op.Node })
	switch {
	case op.Kind == Generate && newcomer:
	case op.Kind == Generate:
		c.check(AloneGenerates, answered && op.Status == http.StatusCreated, op.String)
	case op.Kind == Visit && l.limit == 0 && c.holds(f, l, op.Start):
		c.check(AloneRedirects, answered && shown, func() string { return fmt.Sprint(op, " after ", l.created) })
	case !shown:
		c.check(AloneRefuses, answered && op.Status == http.StatusServiceUnavailable, op.String)
	}
}

// holds reports whether a region that is cut off surely has a link by some time, and in the latest
// version that it can have heard of.
func (c *checker) holds(cut Fault, l *link, by time.Duration) bool {
	reached := func(write *Op) bool {
		return write.Kind == Generate && c.inside(cut, write) || !c.during(write.Start, write.End+replicates, Fault.hitsRegions)
	}
	if l.created == nil || by < l.created.End || !reached(l.created) {
		return false
	}
	return !slices.ContainsFunc(l.calls, func(op *Op) bool {
		return op.writes() && op.Start < cut.From && (op.Failed() || op.succeeded() && !reached(op))
	})
}

// A Resumption says how the regions that kept a majority fared in a fault. Times count from its landing.
type Resumption struct {
	Fault
	// Aliases and Edits are when one first worked that began after the last of its kind to fail.
	Aliases, Edits time.Duration
	// LastFailure is when the last request of any kind to fail began, or 0.
	LastFailure time.Duration
	// FailedMending counts the requests that failed there once the fault had been lifted.
	FailedMending int
}

// resumption also makes sure that the others did some work, as requests that never return break nothing.
func (c *checker) resumption(f Fault, ops []Op, links map[string]*link) Resumption {
	r := Resumption{Fault: f}
	var others []*Op
	worked := map[string]bool{}
	for i := range ops {
		op := &ops[i]
		if op.Start < f.From || op.Start > f.End || f.losesRegion() && c.inside(f, op) || c.victim(op) {
			continue
		}
		others = append(others, op)
		if failed := c.letDown(f, op, links[op.Code]); failed && op.Start < f.Until {
			r.LastFailure = max(r.LastFailure, op.Start-f.From)
		} else if failed {
			r.FailedMending++
		} else if op.Kind == Alias && !op.Failed() && c.spares(f, op) {
			worked[c.regions[op.Node]] = true
		}
	}
	again := func(kinds ...Kind) time.Duration {
		lastFailed, first := f.From, f.End
		for _, op := range others {
			if slices.Contains(kinds, op.Kind) && op.Start < f.Until && c.letDown(f, op, links[op.Code]) {
				lastFailed = max(lastFailed, op.Start)
			}
		}
		for _, op := range others {
			if slices.Contains(kinds, op.Kind) && op.Start >= lastFailed && op.succeeded() {
				first = min(first, op.End)
			}
		}
		return first - f.From
	}
	r.Aliases, r.Edits = again(Alias), again(Edit, Delete)
	if f.losesRegion() && f.From+LossSettles+showsWork <= f.Until && len(worked) < 2 {
		c.breach(OthersGoOn, func() string { return fmt.Sprintf("during %+v, aliases were answered only in %v", f, worked) })
	}
	return r
}
