package faults

import "slices"

// The destination of each limited link is its code.
func limitedTo(limit int64, node string, start float64, code string) Op {
	return when(start, Op{Kind: Generate, Node: node, Code: code, Status: 201, URL: code, Version: 1, Limit: limit})
}

func leftAt(node string, start float64, code string, left int64) Op {
	return when(start, Op{Kind: Get, Node: node, Code: code, Status: 200, URL: code, Version: 1, Left: left})
}

func by(visitor Visitor, op Op) Op {
	op.By = visitor
	return op
}

// soundLimits has a link that is used up, one with a click left, and one that loses two clicks with a
// node that is killed just after a time.
func soundLimits(node, victim string, before float64) []Op {
	return []Op{
		limitedTo(1, node, 1, "once"),
		by(Bot, visitedAt(node, 2, "once", 200, "")), by(Head, visitedAt(node, 2, "once", 200, "")),
		visitedAt(node, 3, "once", 302, "once"), visitedAt(node, 4, "once", 410, ""),
		limitedTo(2, node, 1, "twice"), visitedAt(node, 3, "twice", 302, "twice"),
		limitedTo(200, node, 1, "large"), visitedAt(victim, before, "large", 302, "large"), leftAt(node, 90, "large", 197),
	}
}

func plantedInLimits() map[string]planted {
	one := func(op Op, broken ...Claim) planted { return planted{ops: []Op{op}, broken: broken} }
	later := func(kind FaultKind, node string) []Fault {
		return []Fault{{Kind: kind, Node: node, Start: at(101), From: at(101), Until: at(103), End: at(104)}}
	}
	// Node b redirects so many visitors of a limit of 300, of which a node may hold three.
	rushed := func(redirects int, then ...Op) []Op {
		return slices.Concat([]Op{limitedTo(300, "a", 99, "rush")}, slices.Repeat([]Op{visitedAt("b", 100, "rush", 302, "rush")}, redirects), then)
	}
	short := func(by int64) []Op { return rushed(10, leftAt("a", 150, "rush", 290-by)) }
	refusedAtB := []Op{visitedAt("b", 100, "twice", 503, ""), leftAt("a", 150, "twice", 0)}
	return map[string]planted{
		"a one-time link opens twice":    one(visitedAt("b", 3, "once", 302, "once"), LimitHolds),
		"a spent click comes back":       one(leftAt("a", 10, "twice", 2), LimitHolds),
		"a limit exceeded after a crash": {ops: rushed(301), faults: later(Kill, "b"), broken: []Claim{LimitHolds}},
		"a limit that is just reached":   {ops: rushed(300, visited(100, "rush", 410, ""), leftAt("a", 150, "rush", 0))},

		"a bot is redirected":            one(by(Bot, visited(5, "twice", 302, "twice")), LimitHides),
		"HEAD is redirected":             one(by(Head, visited(5, "twice", 302, "twice")), LimitHides),
		"a page with the destination":    one(by(Head, visited(5, "twice", 200, "twice")), LimitHides),
		"a bot spends a click":           {ops: []Op{by(Bot, visited(5, "twice", 200, "")), leftAt("a", 10, "twice", 0)}, broken: []Claim{LimitExact}},
		"a person gets the button":       one(visited(5, "twice", 200, ""), Faithful),
		"a plain link shows the button":  one(by(Bot, visited(5, "poster", 200, "")), Faithful),
		"a limited link answers 404":     one(visited(5, "twice", 404, ""), P1),
		"a limited link leads elsewhere": one(visited(5, "twice", 302, "once"), Faithful),

		"410 with a click left":             one(visited(5, "twice", 410, ""), LimitExact),
		"410 before the last click":         {ops: []Op{visited(5, "twice", 410, ""), visited(6, "twice", 302, "twice")}, broken: []Claim{LimitExact}},
		"410 beside the last click":         {ops: []Op{visited(5, "twice", 410, ""), lasting(visitedAt("b", 5, "twice", 302, "twice"), 6)}},
		"a click whose answer was lost":     {ops: []Op{visited(5, "twice", 0, ""), visited(100, "twice", 410, "")}},
		"410 just after a 503":              {ops: []Op{visitedAt("b", 100, "twice", 503, ""), visited(101, "twice", 410, "")}},
		"410 long after a 503":              {ops: []Op{visitedAt("b", 100, "twice", 503, ""), visited(130, "twice", 410, "")}, broken: []Claim{LimitExact}},
		"410 after waiting for a holder":    {ops: rushed(297, lasting(visited(100, "rush", 410, ""), 103.1))},
		"410 without waiting for a holder":  {ops: rushed(297, visited(101, "rush", 410, "")), broken: []Claim{LimitExact}},
		"410 for more than nodes can hold":  {ops: rushed(293, lasting(visited(100, "rush", 410, ""), 103.1)), broken: []Claim{LimitExact}},
		"410 for clicks never given back":   {ops: rushed(297, visited(130, "rush", 410, "")), broken: []Claim{LimitExact}},
		"a 503 spends a click in an outage": {ops: refusedAtB, faults: later(Outage, ""), broken: []Claim{LimitExact}},
		"a 503 spends a click in a crash":   {ops: refusedAtB, faults: later(Kill, "b")},

		"a click lost without a fault":      {ops: short(1), broken: []Claim{LimitExact}},
		"a click lost in a drain":           {ops: short(1), faults: later(Drain, "b"), broken: []Claim{LimitExact}},
		"a click lost in a cut":             {ops: short(1), faults: later(Cut, "b"), broken: []Claim{LimitExact}},
		"a click lost with another node":    {ops: short(1), faults: later(Kill, "a"), broken: []Claim{LimitExact}},
		"a crash loses what it held":        {ops: short(3), faults: later(Kill, "b")},
		"a crash loses more than it held":   {ops: short(4), faults: later(Kill, "b"), broken: []Claim{LimitLoss}},
		"a click lost in a freeze":          {ops: short(1), faults: later(Freeze, "b"), broken: []Claim{LimitExact}},
		"a click lost in an outage":         {ops: short(1), faults: later(Outage, ""), broken: []Claim{LimitExact}},
		"a drain loses clicks in an outage": {ops: refusedAtB, faults: append(later(Outage, ""), later(Drain, "b")...)},

		"a limited link refused in an outage":       one(visited(22, "twice", 503, "")),
		"a limited link hangs in an outage":         one(visited(22, "twice", 0, ""), P4Rest),
		"a limited link fails beside a killed node": one(visited(42, "twice", 503, ""), P5),
	}
}
