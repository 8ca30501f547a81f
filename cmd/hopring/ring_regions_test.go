package main

import (
	"strings"
	"testing"

	"hopring/internal/wire"
)

// statusOf is what ring status prints at eu-1, whose lag is that of the first region.
func statusOf(t *testing.T, regions ...wire.RingRegion) string {
	t.Helper()
	ring := wire.Ring{Node: "eu-1", Region: "eu", Regions: regions, Checksum: "c0", Members: []wire.RingMember{{
		Name: "eu-1", State: wire.StateActive, Version: "v2", Weight: 1, Slots: 4096, Share: 1,
		Report: &wire.RingReport{Checksum: "c0", JournalLag: regions[0].JournalLag},
	}}}
	var out strings.Builder
	if err := printRing(&out, ring); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheStatusShowsEveryRegion(t *testing.T) {
	got := statusOf(t,
		wire.RingRegion{Name: "eu", State: wire.RegionUp, Nodes: 1, Active: 1, JournalLag: 0.15, Appender: "eu-1", URL: "http://10.0.0.1:8080"},
		wire.RingRegion{Name: "us", State: wire.RegionUp, Nodes: 3, Active: 2, RequestRate: 5857.6, JournalLag: 0.2504, RoundTrip: 0.081, URL: "http://\x1b[2J"},
		wire.RingRegion{Name: "ap", State: wire.RegionUnreachable, Error: "no route\tto host"})
	const want = `NAME  STATE   ADDRESS  VERSION  WEIGHT  SHARE   REQ/S  HITS  LINKS  CACHE       LAG
eu-1  active  -        v2       1       100.0%  0      -     0      0 B of 0 B  150ms

Active nodes: 1 of 1.
Every node that answers agrees on the ring (checksum c0).

REGION  STATE        ACTIVE  REQ/S  LAG    ROUND TRIP  APPENDER  URL
eu      up           1 of 1  0      150ms  here        eu-1      http://10.0.0.1:8080
us      up           2 of 3  5,858  250ms  81ms        -         http://�[2J
ap      unreachable  -       -      -      -           -         -

The nodes above are the ring of eu. To see or resize another region's ring, give its URL to --server.
ap is down, or cut off from eu-1: no route�to host.
The regions that are up carry on. While a region's Cassandra is out of their reach, generated links that never left it answer 503, and exports and backups fail.
eu-1 in eu appends to the journal for every region that reaches it.
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTheStatusSaysWhatARegionsTroubleMeans(t *testing.T) {
	eu, us := wire.RingRegion{Name: "eu", State: wire.RegionUp, Appender: "eu-1"}, wire.RingRegion{Name: "us", State: wire.RegionUp}
	behind := wire.RingRegion{Name: "eu", State: wire.RegionLagging, JournalLag: 40}
	for name, test := range map[string]struct {
		regions     []wire.RingRegion
		says, never []string
	}{
		"all is well": {
			[]wire.RingRegion{eu, us},
			[]string{"eu-1 in eu appends"}, []string{"503", "majority", "keeping up", "must be the same"},
		},
		"cut off": {
			[]wire.RingRegion{behind, {Name: "us", State: wire.RegionUnreachable}},
			[]string{"eu-1 cannot reach a majority", "eu is not keeping up", "us is down, or cut off from eu-1: no answer.", "before an edit", "none of them appends"},
			[]string{"cannot reach the store", "carry on"},
		},
		"its Cassandra is down": {
			[]wire.RingRegion{behind, {Name: "us", State: wire.RegionUp, Appender: "us-2"}},
			[]string{"eu is not keeping up", "get 503 there", "carry on", "us-2 in us appends"}, []string{"none of them appends"},
		},
		"a node lags in each": {
			[]wire.RingRegion{{Name: "eu", State: wire.RegionUp, JournalLag: 9}, {Name: "us", State: wire.RegionUp, JournalLag: 9}},
			[]string{"eu-1 cannot reach a majority", "A node in us is not keeping up"}, []string{"A node in eu", "503"},
		},
		"settings differ": {
			[]wire.RingRegion{eu, {Name: "us", State: wire.RegionUp, DifferingSettings: []string{"admin-key", "base-url"}}},
			[]string{"--admin-key, --base-url must be the same in every region, but us differs from eu-1."}, []string{"503"},
		},
	} {
		got := statusOf(t, test.regions...)
		for _, text := range test.says {
			if !strings.Contains(got, text) {
				t.Errorf("%s: %q is missing from\n%s", name, text, got)
			}
		}
		for _, text := range test.never {
			if strings.Contains(got, text) {
				t.Errorf("%s: %q is in\n%s", name, text, got)
			}
		}
	}
}

func TestWithoutRegionsTheStatusNamesNone(t *testing.T) {
	var out strings.Builder
	err := printRing(&out, wire.Ring{Members: []wire.RingMember{{Name: "a", Slots: 1, Report: &wire.RingReport{JournalLag: 9}}}})
	if err != nil || strings.Contains(strings.ToLower(out.String()), "region") || !strings.Contains(out.String(), "a cannot reach the store") {
		t.Errorf("got %v and\n%s", err, &out)
	}
}
