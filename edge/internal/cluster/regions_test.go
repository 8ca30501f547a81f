package cluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestParseRegions(t *testing.T) {
	regions, err := ParseRegions([]string{"us=a:1", " eu = b.example ", "us=[::1]:2", "ap=::1"}, ":7946")
	if got := fmt.Sprint(regions, err); got != "[{us [{a 1} {::1 2}]} {eu [{b.example 7946}]} {ap [{::1 7946}]}] <nil>" {
		t.Error(got)
	}
	for _, entry := range []string{"", "eu", "eu=", "=a:1", "eu=:1", "eu=a:0", "eu=a:65535", "eu=http://a:1", "eu=us=a:1", "eu=a,b", "eu=a:1 us=b:1"} {
		if _, err := ParseRegions([]string{entry}, ":7946"); err == nil || !strings.Contains(err.Error(), "--regions") {
			t.Errorf("%q gives %v", entry, err)
		}
	}
}

func FuzzParseRegions(f *testing.F) {
	f.Add("eu=a:1", "eu=[::1]")
	f.Fuzz(func(t *testing.T, first, second string) {
		regions, err := ParseRegions([]string{first, second}, ":7946")
		if err != nil {
			return
		}
		var spelled []string
		for _, r := range regions {
			for _, s := range r.seeds {
				spelled = append(spelled, r.Name+"="+net.JoinHostPort(s.host, fmt.Sprint(s.port)))
			}
		}
		if again, err := ParseRegions(spelled, ""); len(spelled) != 2 || err == nil && !slices.Equal(Names(again), Names(regions)) {
			t.Errorf("%v became %v", regions, again)
		}
	})
}

// An atlas gives nodes their addresses beforehand. A node's region is its name without the digit.
type atlas struct {
	addrs   map[string]string
	entries []string
}

func newAtlas(t *testing.T, names ...string) *atlas {
	a := &atlas{addrs: map[string]string{}}
	for _, name := range names {
		a.addrs[name] = testnode.FreeAddr(t)
		a.entries = append(a.entries, name[:2]+"="+a.addrs[name])
	}
	return a
}

func (a *atlas) place(c *Config) {
	c.Listen, c.Region = a.addrs[c.Name], c.Name[:2]
	c.Regions, _ = ParseRegions(a.entries, c.Listen)
}

func awaitRegions(t *testing.T, n *node, want string) {
	t.Helper()
	testenv.Eventually(t, patience, want, func() bool {
		var seen []string
		for _, r := range n.Regions() {
			seen = append(seen, fmt.Sprint(r.Name, " ", r.State, " ", r.Active, " ", r.Appender != "", r.DifferingSettings))
		}
		return strings.Join(seen, ", ") == want
	})
}

func TestRegionsKeepTheirRingsApartAndKnowOfEachOther(t *testing.T) {
	r, a := newRig(t), newAtlas(t, "eu1", "eu2", "eu3", "us1")
	settings := func(value string) option {
		return func(c *Config) {
			c.Settings = func() Settings {
				return Settings{Values: map[string]string{"base-url": value, "limits": value}, ByRegion: []string{"limits"}}
			}
		}
	}
	var relayed atomic.Int64
	var eu []*node
	for i := range 3 {
		n := r.open(fmt.Sprint("eu", i+1), a.place, settings("one"), having("notes"))
		n.Start(peer.Handlers{peer.Relay: {Serve: func(context.Context, []byte, []byte) ([]byte, error) { relayed.Add(1); return nil, nil }}})
		eu = append(eu, n)
	}
	us := r.start("us1", a.place, settings("another"), having("notes", "pins"))
	r.settle(eu...)
	r.settle(us)
	awaitRegions(t, us, "eu up 3 true [base-url], us up 1 false []")
	if lacking := us.Lacking("pins"); !slices.Equal(lacking, []string{"eu1", "eu2", "eu3"}) || us.Lacking("notes") != nil || len(eu[0].EarlierRegions()) > 0 {
		t.Errorf("%q lack a feature, and the first region has %d before it", lacking, len(eu[0].EarlierRegions()))
	}
	if err := us.Drain("eu1", false); err == nil || !strings.Contains(err.Error(), "ring of us") {
		t.Errorf("draining another region's node: %v", err)
	}

	// Whichever two it has been talking to, one of them is gone.
	eu[0].kill()
	eu[1].kill()
	awaitRegions(t, us, "eu up 1 true [base-url], us up 1 false []")
	testenv.Eventually(t, patience, "a relay", func() bool {
		_, err := us.EarlierRegions()[0].Call(peer.Relay, nil, nil, time.Second)
		return err == nil && relayed.Load() > 0
	})

	r.down.Store(true)
	awaitRegions(t, us, "eu lagging 1 false [base-url], us lagging 1 false []")
	if _, err := us.EarlierRegions()[0].Call(peer.Relay, nil, nil, time.Second); err == nil {
		t.Error("a region that has lost the store was given entries")
	}
	r.down.Store(false)
	eu[2].kill()
	awaitRegions(t, us, "eu unreachable 0 false [], us up 1 true []")
	testenv.Eventually(t, patience, "the cause", func() bool { return strings.Contains(us.Regions()[0].Error, "connection refused") })
	if !slices.Equal(us.Away(), []string{"eu"}) || len(us.Lacking("pins")) != 3 {
		t.Errorf("%q are away, and %q lack a feature", us.Away(), us.Lacking("pins"))
	}
}

func TestAnAddressInTheWrongRegionIsNamed(t *testing.T) {
	r, a := newRig(t), newAtlas(t, "eu1", "us1")
	a.entries = append(a.entries, "ap="+a.addrs["eu1"])
	r.start("eu1", a.place)
	us := r.start("us1", a.place)
	testenv.Eventually(t, patience, "the mistake", func() bool {
		ap := us.Regions()[2]
		return ap.State == wire.RegionUnreachable && strings.Contains(ap.Error, "is in region eu")
	})
}
