package main

import (
	"strings"
	"testing"

	"hopring/internal/wire"
)

func TestTheStatusNeverHidesWhatStopsARollback(t *testing.T) {
	for want, f := range map[string]wire.RingFeature{
		"Ask again before a rollback":  {Name: "pins", Final: true},
		"can no longer open the store": {Name: "pins", Final: true, InUse: new(true), HeldBackBy: []string{"n2"}},
		"so back up first":             {Name: "pins", Final: true, InUse: new(false), HeldBackBy: []string{"n2"}},
	} {
		if notes := featureNotes([]wire.RingFeature{f}); len(notes) != 1+len(f.HeldBackBy) || !strings.Contains(notes[len(notes)-1], want) {
			t.Errorf("got %q, want %q", notes, want)
		}
	}
}

func TestTheStatusSaysThatNodesAgreeOnlyIfTheyDo(t *testing.T) {
	member := func(name string) wire.RingMember {
		return wire.RingMember{Name: name, State: wire.StateActive, Slots: 1, Report: &wire.RingReport{}}
	}
	two, none := []wire.RingMember{member("a"), member("b")}, []wire.RingSetting{}
	lost := wire.RingMember{Name: "a", State: wire.StateJoining, Report: &wire.RingReport{
		UnreachedSeeds: []wire.RingSeed{{Address: "10.0.0.9:7946", Error: "no route to host"}},
	}}
	for want, test := range map[string]struct {
		ring   wire.Ring
		agrees bool
	}{
		"--base-url must be the same on every node, and is not: one value on a; another on b.": {
			wire.Ring{Members: two, DifferingSettings: []wire.RingSetting{{Name: "base-url", Groups: [][]string{{"a"}, {"b"}}}}}, false,
		},
		"a cannot join 10.0.0.9:7946, which its --join names: no route to host.": {wire.Ring{Members: []wire.RingMember{lost}}, false},
		"a cannot reach the store":                             {wire.Ring{Members: []wire.RingMember{{Name: "a", Slots: 1, Report: &wire.RingReport{JournalLag: 9}}}}, true},
		"The settings of b were not compared":                  {wire.Ring{Members: two, DifferingSettings: none, SettingsUnknown: []string{"b"}}, true},
		"Settings were not compared, because a runs a release": {wire.Ring{Node: "a", Members: two}, true},
	} {
		if notes := strings.Join(ringNotes(test.ring), "\n"); !strings.Contains(notes, want) || strings.Contains(notes, "agrees") != test.agrees {
			t.Errorf("want %q, got:\n%s", want, notes)
		}
	}
}
