package faults

import (
	"slices"
	"testing"
)

func visitedAt(node string, start float64, code string, status int, url string) Op {
	return when(start, Op{Kind: Visit, Node: node, Code: code, Status: status, URL: url})
}

func lasting(op Op, end float64) Op {
	op.End = at(end)
	return op
}

// soundRegions is sound for three regions. The first is cut off from 20 s to 70 s, and does not sync then.
func soundRegions() History {
	h := History{
		Regions: map[string]string{"eu1": "eu", "eu2": "eu", "us1": "us", "us2": "us", "ap1": "ap"},
		Ops: []Op{
			when(1, Op{Kind: Generate, Node: "eu1", Code: "MadeInE", Status: 201, URL: "e", Version: 1}),
			when(1, Op{Kind: Generate, Node: "us1", Code: "MadeInU", Status: 201, URL: "u", Version: 1}),
			when(2, Op{Kind: Alias, Node: "eu1", Code: "sale", Status: 201, URL: "v1", Version: 1}),
			when(2, Op{Kind: Alias, Node: "eu1", Code: "Shaped7", Status: 201, URL: "s", Version: 1}),
			when(4, Op{Kind: Edit, Node: "us1", Code: "sale", Status: 200, URL: "v2", Version: 2}),
			visitedAt("ap1", 6, "sale", 302, "v2"),
			when(19, Op{Kind: Alias, Node: "us1", Code: "late", Status: 201, URL: "l", Version: 1}),
			when(30, Op{Kind: Generate, Node: "eu1", Code: "InTheCt", Status: 201, URL: "c", Version: 1}),
			visitedAt("eu1", 31, "MadeInU", 302, "u"),
			visitedAt("eu1", 31, "MadeInE", 302, "e"),
			visitedAt("eu1", 31, "junk", 503, ""),
			when(51, Op{Kind: Alias, Node: "us1", Code: "from-us", Status: 201, URL: "fu", Version: 1}),
			when(51, Op{Kind: Alias, Node: "ap1", Code: "from-ap", Status: 201, URL: "fa", Version: 1}),
			visitedAt("us1", 81, "sale", 302, "v2"),
		},
		Faults: []Fault{
			{Kind: Isolate, Regions: []string{"eu"}, Start: at(20), From: at(20), Until: at(70), End: at(75)},
			{Kind: Kill, Node: "us2", Start: at(80), From: at(80), Until: at(82), End: at(83)},
		},
	}
	h.Ops = append(h.Ops, soundLimits("eu1", "us2", 79)...)
	for t := 0.0; t < 200; t += 0.25 {
		for node, region := range h.Regions {
			if region != "eu" || t < 20 || t > 70 {
				h.Syncs = append(h.Syncs, Sync{node, at(t - 0.2), at(t)})
			}
		}
	}
	return h
}

func plantedInRegions() map[string]planted {
	later := func(kind FaultKind, regions ...string) []Fault {
		return []Fault{{Kind: kind, Regions: regions, Start: at(100), From: at(100), Until: at(135), End: at(140)}}
	}
	onTop := func(kind FaultKind, node string) []Fault {
		return []Fault{{Kind: kind, Node: node, Start: at(40), From: at(40), Until: at(70), End: at(75)}}
	}
	one := func(op Op, broken ...Claim) planted { return planted{ops: []Op{op}, broken: broken} }
	inDoubt := when(55, Op{Kind: Edit, Node: "us1", Code: "MadeInU", URL: "doubt", Status: 503, Cause: "another edit of the link came at the same time"})
	editInUS := when(40, Op{Kind: Edit, Node: "us1", Code: "MadeInU", Status: 200, URL: "u2", Version: 2})
	return map[string]planted{
		"nothing": {},

		"an alias fails in another region":               one(when(55, Op{Kind: Alias, Node: "us1", Code: "new", URL: "n", Status: 503}), OthersGoOn),
		"a create fails in another region":               one(when(55, Op{Kind: Generate, Node: "ap1", URL: "n", Status: 503}), OthersGoOn),
		"a failure before the others have settled":       one(visitedAt("us1", 49, "sale", 503, "")),
		"a request that only the mending saves":          one(lasting(visitedAt("us1", 55, "sale", 302, "v2"), 71), OthersGoOn),
		"a request that the mending overtakes":           one(lasting(visitedAt("us1", 69, "sale", 503, ""), 71)),
		"503 for a link generated in the lost region":    one(visitedAt("us1", 55, "InTheCt", 503, "")),
		"404 for a link generated in the lost region":    one(visitedAt("us1", 55, "InTheCt", 404, ""), P1),
		"silence for a link of the lost region":          one(visitedAt("us1", 55, "InTheCt", 0, ""), OthersGoOn),
		"503 for an alias made in the lost region":       one(visitedAt("us1", 55, "Shaped7", 503, ""), OthersGoOn),
		"503 for a link generated in a living region":    one(visitedAt("ap1", 55, "MadeInU", 503, ""), OthersGoOn),
		"503 for an unknown code of the generated shape": one(visitedAt("us1", 55, "Unknown", 503, "")),
		"503 for an unknown code of another shape":       one(visitedAt("us1", 55, "unknown", 503, ""), OthersGoOn),
		"a doubt without a rival":                        one(inDoubt, OthersGoOn),
		"a doubt with a rival":                           {ops: []Op{inDoubt, when(55, Op{Kind: Edit, Node: "ap1", Code: "MadeInU", Status: 200, URL: "u2", Version: 2})}},
		"a failure beside a killed region":               {ops: []Op{visitedAt("eu1", 131, "sale", 503, "")}, faults: later(KillRegion, "ap"), broken: []Claim{OthersGoOn}},
		"a failure beside a frozen region":               {ops: []Op{visitedAt("eu1", 131, "sale", 503, "")}, faults: later(FreezeRegion, "ap"), broken: []Claim{OthersGoOn}},
		"a failure in a frozen region":                   {ops: []Op{visitedAt("ap1", 110, "sale", 0, "")}, faults: later(FreezeRegion, "ap")},
		"a failure at a node killed on top":              {ops: []Op{visitedAt("us2", 55, "sale", 0, "")}, faults: onTop(Kill, "us2")},
		"a failure beside a node killed on top":          {ops: []Op{visitedAt("us1", 55, "sale", 503, "")}, faults: onTop(Kill, "us2"), broken: []Claim{OthersGoOn}},
		"others that answer nothing": {
			faults: []Fault{{Kind: KillRegion, Regions: []string{"ap"}, Start: at(100), From: at(100), Until: at(140), End: at(150)}},
			broken: []Claim{OthersGoOn},
		},
		"a stale redirect beside a lost region": {ops: []Op{editInUS, visitedAt("ap1", 42, "MadeInU", 302, "u")}, broken: []Claim{P3}},
		"a stale redirect across a cut pair":    {ops: []Op{visitedAt("eu1", 105, "sale", 302, "v1")}, faults: later(CutPair, "eu", "us"), broken: []Claim{P3}},

		"a cut-off region refuses a replicated link":      one(visitedAt("eu2", 40, "MadeInU", 503, ""), AloneRedirects),
		"a cut-off region refuses an edited link":         one(visitedAt("eu2", 40, "sale", 503, ""), AloneRedirects),
		"a cut-off region refuses what it has just made":  one(visitedAt("eu2", 30.02, "InTheCt", 503, ""), AloneRedirects),
		"a cut-off region refuses what may not have come": one(visitedAt("eu2", 40, "late", 503, "")),
		"a cut-off region refuses before it has settled":  one(visitedAt("eu2", 24, "sale", 503, "")),
		"a cut-off region refuses a link whose edit may not have come": {
			ops: []Op{when(19, Op{Kind: Edit, Node: "us1", Code: "MadeInU", Status: 200, URL: "u2", Version: 2}), visitedAt("eu2", 40, "MadeInU", 503, "")},
		},
		"a cut-off region refuses a link that was edited since": {ops: []Op{editInUS, visitedAt("eu2", 45, "MadeInU", 503, "")}, broken: []Claim{AloneRedirects}},
		"a cut-off region misses an edit":                       {ops: []Op{editInUS, visitedAt("eu2", 45, "MadeInU", 302, "u")}},
		"a cut-off region does not generate":                    one(when(40, Op{Kind: Generate, Node: "eu2", URL: "n", Status: 503}), AloneGenerates),
		"a node that joins a cut-off region does not generate": {
			ops: []Op{when(45, Op{Kind: Generate, Node: "eu2", URL: "n", Status: 503})}, faults: onTop(Join, "eu2"),
		},
		"a cut-off region refuses a limited link":   one(visitedAt("eu2", 40, "twice", 503, "")),
		"a cut-off region hangs on a limited link":  one(visitedAt("eu2", 40, "twice", 0, ""), AloneRefuses),
		"a cut-off region counts clicks for itself": one(visitedAt("eu2", 40, "once", 302, "once"), LimitHolds),
		"a limited link fails in another region":    {ops: []Op{limitedTo(5, "us1", 1, "theirs"), visitedAt("ap1", 55, "theirs", 503, "")}, broken: []Claim{OthersGoOn}},
		"a click that goes with a killed region":    {ops: []Op{visitedAt("ap1", 99, "twice", 503, ""), leftAt("eu1", 170, "twice", 0)}, faults: later(KillRegion, "ap")},
		"a click that goes while another is killed": {ops: []Op{visitedAt("us1", 99, "twice", 503, ""), leftAt("eu1", 170, "twice", 0)}, faults: later(KillRegion, "ap"), broken: []Claim{LimitExact}},

		"404 in a cut-off region":      one(visitedAt("eu2", 40, "junk", 404, ""), AloneRefuses),
		"404 in a cut without hints":   {ops: []Op{visitedAt("ap1", 110, "junk", 404, "")}, faults: later(Outlast, "ap"), broken: []Claim{AloneRefuses}},
		"silence in a cut-off region":  one(visitedAt("eu2", 40, "junk", 0, ""), AloneRefuses),
		"an alias in a cut-off region": one(when(40, Op{Kind: Alias, Node: "eu2", Code: "new", Status: 201, URL: "n", Version: 1}), AloneRefuses),
	}
}

func TestResumptionCountsFromTheLastFailure(t *testing.T) {
	h := soundRegions()
	h.Ops = append(h.Ops,
		when(21, Op{Kind: Alias, Node: "us1", Code: "lucky", Status: 201, URL: "a", Version: 1}),
		when(28, Op{Kind: Alias, Node: "ap1", Code: "unlucky", Status: 503, URL: "b"}),
		lasting(when(29, Op{Kind: Alias, Node: "ap1", Code: "again", Status: 201, URL: "c", Version: 1}), 30),
		lasting(when(22, Op{Kind: Edit, Node: "us1", Code: "late", Status: 200, URL: "l2", Version: 2}), 23),
		when(45, Op{Kind: Alias, Node: "eu1", Code: "alone", Status: 503, URL: "d"}),
		visitedAt("us1", 32, "sale", 503, ""), visitedAt("us1", 45, "InTheCt", 503, ""), visitedAt("us1", 72, "sale", 503, ""),
	)
	got := Check(h).Resumptions
	if !slices.EqualFunc(got, []Resumption{{Aliases: at(10), Edits: at(3), LastFailure: at(12), FailedMending: 1}}, func(a, b Resumption) bool {
		return a.Aliases == b.Aliases && a.Edits == b.Edits && a.LastFailure == b.LastFailure && a.FailedMending == b.FailedMending
	}) {
		t.Errorf("%+v", got)
	}
}
