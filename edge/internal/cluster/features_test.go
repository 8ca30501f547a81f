package cluster

import (
	"slices"
	"testing"

	"hopring/edge/internal/cluster/membership"
	"hopring/internal/testkit/testenv"
)

func having(features ...string) option { return func(c *Config) { c.Features = features } }

func TestAMemberLacksAFeatureUntilItIsUpgradedOrForgotten(t *testing.T) {
	r := newRig(t)
	a := r.start("a", having("notes", "pins"))
	b, c := r.start("b", via(a), having("notes")), r.start("c", via(a))
	r.settle(a, b, c)
	expect := func(feature string, want ...string) {
		t.Helper()
		if got := a.Lacking(feature); !slices.Equal(got, want) {
			t.Errorf("%q lack %s, want %q", got, feature, want)
		}
	}
	expect("notes", "c")
	expect("pins", "b", "c")
	if got := c.Features(); !slices.Equal(got, []string{"notes", "pins"}) {
		t.Errorf("the oldest member has heard of %q", got)
	}

	b.drain()
	r.settle(a, c)
	b = r.start("b", via(a), having("notes", "pins"))
	r.settle(a, b, c)
	c.kill()
	r.settle(a, b)
	expect("pins", "c")
	if err := a.Forget(t.Context(), "c"); err != nil {
		t.Fatal(err)
	}
	expect("pins")
}

func TestAGreetingOverrulesGossip(t *testing.T) {
	r := newRig(t)
	a := r.start("a", having("notes"))
	b := r.open("b", via(a))
	b.list.Update(func(self *membership.Member) { self.Features = "notes" })
	b.Start(b.core.Handlers())
	r.settle(a, b)
	testenv.Eventually(t, patience, "b's greeting", func() bool { return slices.Equal(a.Lacking("notes"), []string{"b"}) })
}
