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
