package cluster

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

func TestTheRingsHitRatioWeighsMembersByWhatTheyAnswered(t *testing.T) {
	member := func(requests, answers, ratio float64) wire.RingMember {
		return wire.RingMember{Report: &wire.RingReport{RequestRate: requests, AnswerRate: answers, HitRatio: &ratio}}
	}
	members := []wire.RingMember{member(600, 400, 0.75), member(0, 100, 0), member(0, 100, 0), {}, {Report: &wire.RingReport{}}}
	if got := hitRatio(members); got == nil || *got != 0.5 {
		t.Errorf("300 hits in 600 lookups give %v", got)
	}
	if got := hitRatio(append(members, member(50, 0, 1))); got != nil {
		t.Errorf("with a member that does not say how much it answered, the ratio is %v", *got)
	}
}

func TestADrainsCountOutlivesItsNode(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(300, []string{"a", "b"})
	a, b := nodes[0], nodes[1]
	links := r.ownedBy(b)
	b.drain()
	r.settle(a)
	left := a.Status().Left
	if len(left) != 1 || left[0].State != wire.StateLeft || left[0].LastHandover == nil || *left[0].LastHandover != (wire.Handover{Links: links, Total: links}) {
		t.Fatalf("b had %d links, and left as %+v", links, left)
	}
	r.settle(a, r.start("b", via(a)))
	if s := a.Status(); len(s.Left) != 0 || s.Members[1].LastHandover.Links != links {
		t.Errorf("after its return b is %+v, and %+v have left", s.Members[1], s.Left)
	}
}

func TestTheDeadAreListedByAMemberThatCameLater(t *testing.T) {
	r := newRig(t)
	nodes := r.ringOf(0, []string{"a", "b"})
	a := nodes[0]
	nodes[1].kill()
	r.settle(a)
	c := r.start("c", via(a))
	r.settle(a, c)
	if dead := c.Status().Dead; len(dead) != 1 || dead[0].Name != "b" || dead[0].State != wire.StateDead {
		t.Errorf("the dead are %+v", dead)
	}
	must(t, c.Forget(t.Context(), "b"))
	if dead := c.Status().Dead; len(dead) != 0 {
		t.Errorf("%+v are not forgotten", dead)
	}
}

func TestAMemberSaysWhichSeedItCannotJoin(t *testing.T) {
	for name, founder := range map[string]bool{"while it waits": false, "after it has started a ring": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			doors := []*door{openDoor(t), openDoor(t)}
			a := r.open("a", doors[0].advertised)
			doors[0].leadTo(a)
			doors[0].shut.Store(true)
			a.Start(a.core.Handlers())
			b := r.open("b", doors[1].advertised, via(a), func(c *Config) {
				if founder {
					c.Join = append(c.Join, doors[1].addr)
				}
			})
			doors[1].leadTo(b)
			b.Start(b.core.Handlers())
			seeds := func() []wire.RingSeed {
				a, _ := b.serveStatus(t.Context(), struct{}{})
				return a.UnreachedSeeds
			}
			testenv.Eventually(t, patience, "b to name its seed", func() bool {
				s := seeds()
				return b.ready() == founder && len(s) == 1 && s[0].Address == a.Addr() && s[0].Error != ""
			})
			doors[0].shut.Store(false)
			r.settle(a, b)
			if s := seeds(); len(s) > 0 {
				t.Errorf("b has joined, and reports %+v", s)
			}
		})
	}
}

func TestAMembersURLIsNoWildcard(t *testing.T) {
	for listen, want := range map[string]string{"[::]:80": "10.0.0.1:80", "0.0.0.0:80": "10.0.0.1:80", "10.9.9.9:80": "10.9.9.9:80"} {
		if got := reachable(url.URL{Scheme: "http", Host: listen}, netip.MustParseAddr("10.0.0.1")); strings.TrimPrefix(got, "http://") != want {
			t.Errorf("%s is reached at %s", listen, got)
		}
	}
}
