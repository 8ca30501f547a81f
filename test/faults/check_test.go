package faults

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// at is a time in seconds.
func at(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// when places an operation at node a, and has it take 10 ms.
func when(start float64, op Op) Op {
	if op.Node == "" {
		op.Node = "a"
	}
	op.Start, op.End = at(start), at(start+0.01)
	return op
}

func visited(start float64, code string, status int, url string) Op {
	return when(start, Op{Kind: Visit, Code: code, Status: status, URL: url})
}

// sound is a history that exercises every claim and breaks none. Its nodes sync but for the outage.
func sound() History {
	h := History{
		Ops: []Op{
			when(1, Op{Kind: Generate, Code: "poster", Status: 201, URL: "p", Version: 1}),
			when(1, Op{Kind: Generate, Code: "cold", Status: 201, URL: "c", Version: 1}),
			when(2, Op{Kind: Alias, Code: "sale", Status: 201, URL: "v1", Version: 1}),
			when(2, Op{Kind: Alias, Code: "sale", Status: 409, URL: "loser"}),
			visited(3, "poster", 302, "p"),
			when(4, Op{Kind: Edit, Code: "sale", Status: 200, URL: "v2", IfVersion: 1, Version: 2}),
			visited(4.5, "sale", 302, "v1"),
			visited(6, "sale", 302, "v2"),
			visited(21, "poster", 302, "p"),
			visited(21, "cold", 503, ""),
			visited(41, "poster", 302, "p"),
			visited(53, "poster", 302, "p"),
			visited(57, "poster", 302, "p"),
		},
		Faults: []Fault{
			{Kind: Outage, Start: at(19), From: at(20), Until: at(25), End: at(26)},
			{Kind: Kill, Node: "b", Start: at(40), From: at(40), Until: at(45), End: at(46)},
			{Kind: Outage, Start: at(54), From: at(54), Until: at(59), End: at(59)},
			{Kind: Restart, Node: "a", Start: at(55), From: at(56), Until: at(59), End: at(59)},
		},
	}
	h.Ops = append(h.Ops, soundLimits("a", "b", 39)...)
	for t := 0.0; t < 200; t += 0.25 {
		if t < 20 || t > 25 {
			h.Syncs = append(h.Syncs, Sync{"a", at(t - 0.2), at(t)}, Sync{"b", at(t - 0.2), at(t)})
		}
	}
	return h
}

// planted is added to a sound history, and must break exactly these claims.
type planted struct {
	ops    []Op
	faults []Fault
	broken []Claim
}

func plantedInOneRegion() map[string]planted {
	lostEdit := when(8, Op{Kind: Edit, Code: "sale", Status: 503, URL: "v3"})
	readV3 := when(12, Op{Kind: Get, Code: "sale", Status: 200, URL: "v3", Version: 3})
	inDoubt := when(42, Op{Kind: Edit, Code: "cold", URL: "doubt", Status: 503, Cause: "another edit of the link came at the same time"})
	rival := Op{Kind: Edit, Code: "cold", URL: "c2", Status: 200, Version: 2}
	deleted := when(8, Op{Kind: Delete, Code: "sale", Status: 204})
	return map[string]planted{
		"nothing": {},

		"lost edit":   {ops: []Op{when(8, Op{Kind: Get, Code: "sale", Status: 200, URL: "v1", Version: 1})}, broken: []Claim{Linearizable}},
		"lost create": {ops: []Op{when(8, Op{Kind: Get, Code: "cold", Status: 404})}, broken: []Claim{Linearizable}},
		"two edits of one version": {
			ops:    []Op{when(4, Op{Kind: Edit, Code: "sale", Status: 200, URL: "rival", IfVersion: 1, Version: 2})},
			broken: []Claim{Linearizable},
		},
		"unknown edit that lands late":  {ops: []Op{lostEdit, when(10, Op{Kind: Get, Code: "sale", Status: 200, URL: "v2", Version: 2}), readV3}},
		"unknown edit that never lands": {ops: []Op{lostEdit, visited(15, "sale", 302, "v2")}},
		"unknown edit that lands twice": {
			ops:    []Op{lostEdit, when(12, Op{Kind: Get, Code: "sale", Status: 200, URL: "v3", Version: 4})},
			broken: []Claim{Linearizable},
		},

		"false 404":             {ops: []Op{visited(1.02, "cold", 404, "")}, broken: []Claim{P1}},
		"404 during the create": {ops: []Op{visited(1.005, "cold", 404, "")}},
		"404 after a 409": {
			ops: []Op{
				when(7, Op{Kind: Alias, Code: "x", URL: "x1"}), when(8, Op{Kind: Alias, Code: "x", Status: 409, URL: "x2"}),
				visited(9, "x", 404, ""),
			},
			broken: []Claim{P1},
		},

		"duplicate code": {ops: []Op{when(8, Op{Kind: Generate, Code: "cold", Status: 201, URL: "c2", Version: 1})}, broken: []Claim{P2, Linearizable}},
		"alias reused after its deletion": {
			ops:    []Op{deleted, when(9, Op{Kind: Alias, Code: "sale", Status: 201, URL: "again", Version: 1})},
			broken: []Claim{P2, Linearizable},
		},
		"the loser's destination": {ops: []Op{visited(3, "sale", 302, "loser")}, broken: []Claim{Faithful}},
		"410 without a cause":     {ops: []Op{visited(8, "cold", 410, "")}, broken: []Claim{Faithful}},

		"stale redirect":              {ops: []Op{visited(5.02, "sale", 302, "v1")}, broken: []Claim{P3}},
		"redirect after a delete":     {ops: []Op{deleted, visited(10, "sale", 302, "v2")}, broken: []Claim{P3}},
		"stale after a read":          {ops: []Op{lostEdit, readV3, visited(14, "sale", 302, "v2")}, broken: []Claim{P3}},
		"stale where syncs must fail": {ops: []Op{visited(23, "sale", 302, "v1")}},
		"stale 410": {
			ops: []Op{
				when(8, Op{Kind: Edit, Code: "sale", Status: 200, URL: "off", Disabled: true, Version: 3}),
				when(9, Op{Kind: Edit, Code: "sale", Status: 200, URL: "on", Version: 4}),
				visited(11, "sale", 410, ""),
			},
			broken: []Claim{P3},
		},
		"a node that hides behind its lag": {
			ops:    []Op{visitedAt("c", 8, "sale", 302, "v1"), visitedAt("c", 9, "sale", 302, "v1")},
			broken: []Claim{Syncing},
		},

		"cached link refused in an outage": {ops: []Op{visited(22, "poster", 503, "")}, broken: []Claim{P4Cached}},
		"cached link refused at a node that is cut off": {
			ops: []Op{visited(31, "poster", 503, "")}, faults: []Fault{{Kind: CutOff, Node: "a", Start: at(30), From: at(30), Until: at(35), End: at(35)}},
			broken: []Claim{P4Cached},
		},
		"cached link lost with its owner":       {ops: []Op{visited(24, "poster", 503, "")}, faults: []Fault{{Kind: Kill, Node: "b", Start: at(23), From: at(23), Until: at(25), End: at(25)}}},
		"saved link refused after a restart":    {ops: []Op{visited(58, "poster", 503, "")}, broken: []Claim{P4Saved}},
		"saved link refused during the restart": {ops: []Op{visited(55.5, "poster", 503, "")}},
		"404 in an outage":                      {ops: []Op{visited(22, "junk", 404, "")}, broken: []Claim{P4Rest}},
		"silence in an outage":                  {ops: []Op{visited(22, "cold", 0, "")}, broken: []Claim{P4Rest}},

		"failure beside a killed node":         {ops: []Op{visited(42, "cold", 503, "")}, broken: []Claim{P5}},
		"rival edits beside a killed node":     {ops: []Op{inDoubt, when(42.005, rival)}},
		"a rival that only the node speaks of": {ops: []Op{inDoubt}, broken: []Claim{P5}},
		"a rival that came earlier":            {ops: []Op{when(41.9, rival), inDoubt}, broken: []Claim{P5}},
		"a rival that came later":              {ops: []Op{inDoubt, when(42.1, rival)}, broken: []Claim{P5}},
		"a rival that was refused": {
			ops: []Op{inDoubt, when(42, Op{Kind: Edit, Code: "cold", URL: "c2", IfVersion: 7, Status: 412})}, broken: []Claim{P5},
		},
		"a rival of another link": {
			ops: []Op{inDoubt, when(42, Op{Kind: Edit, Code: "sale", URL: "v3", Status: 200, Version: 3})}, broken: []Claim{P5},
		},
		"an edit that fails for another cause beside a rival": {
			ops: []Op{when(42, Op{Kind: Edit, Code: "cold", URL: "lost", Status: 503}), when(42, rival)}, broken: []Claim{P5},
		},
		"failure at the killed node": {ops: []Op{when(42, Op{Kind: Visit, Node: "b", Code: "cold"})}},
		"failure while the store is hurt too": {
			ops: []Op{visited(44, "cold", 503, "")}, faults: []Fault{{Kind: KillReplica, Start: at(43), End: at(45)}},
		},
	}
}

func TestCheckerCatchesWhatIsPlanted(t *testing.T) {
	judge := func(t *testing.T, sound func() History, cases map[string]planted) {
		for name, tc := range cases {
			t.Run(name, func(t *testing.T) {
				h := sound()
				h.Ops, h.Faults = append(h.Ops, tc.ops...), append(h.Faults, tc.faults...)
				report := Check(h)
				broken := slices.DeleteFunc(slices.Clone(report.Claims), func(c Claim) bool { return report.Verdicts[c].Broken == 0 })
				if !slices.Equal(broken, tc.broken) || (report.Err() == nil) != (len(tc.broken) == 0) {
					t.Errorf("broken: %q, want %q\n%v", broken, tc.broken, report.Err())
				}
			})
		}
	}
	judge(t, sound, plantedInOneRegion())
	t.Run("limits", func(t *testing.T) { judge(t, sound, plantedInLimits()) })
	t.Run("regions", func(t *testing.T) { judge(t, soundRegions, plantedInRegions()) })
}

func TestAClaimThatIsNeverExercisedFailsTheRun(t *testing.T) {
	h := sound()
	h.Faults = h.Faults[:1]
	if err := Check(h).Err(); err == nil || !strings.Contains(err.Error(), string(P5)+": never exercised") {
		t.Errorf("without a kill: %v", err)
	}
	h = soundRegions()
	h.Faults = h.Faults[1:]
	if err := Check(h).Err(); err == nil || strings.Count(err.Error(), "never exercised") != 4 {
		t.Errorf("regions without a cut: %v", err)
	}
	if err := Check(History{}).Err(); err == nil || strings.Count(err.Error(), "never exercised") != len(claims) {
		t.Errorf("an empty history: %v", err)
	}
}
