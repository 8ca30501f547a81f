package membership

import (
	"fmt"
	"math"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/feature"

	"github.com/hashicorp/memberlist"

	"hopring/ring"
)

func TestNewsIsNeverUndoneByOlderGossip(t *testing.T) {
	l := New(Member{Name: "self"})
	joining := Member{Name: "a", Boot: 7, Target: 1}
	active := Member{Name: "a", Boot: 7, Rev: 1, Weight: 1, Target: 1}
	restarted := Member{Name: "a", Boot: 3, Target: 1}
	for i, step := range []struct {
		deliver func(Member)
		news    Member
		want    Member
	}{
		{l.Hear, active, l.Self()},
		{l.arrive, joining, joining},
		{l.Hear, active, active},
		{l.arrive, joining, active},
		{l.Hear, restarted, active},
		{l.arrive, restarted, restarted},
	} {
		if step.deliver(step.news); l.Alive()[0] != step.want {
			t.Fatalf("after step %d: %+v", i, l.Alive())
		}
	}
}

func TestTheDeadAreRememberedWithinBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Member{Name: "self"})
		for i := range maxDead + 10 {
			l.arrive(Member{Name: fmt.Sprint("n", i), Weight: 1, Target: 1})
			l.depart(fmt.Sprint("n", i))
		}
		l.arrive(Member{Name: "drained"})
		l.depart("drained")
		if dead := l.Dead(); len(dead) != maxDead || dead[0].Name != "n10" {
			t.Errorf("%d are dead, from %s on", len(dead), dead[0].Name)
		}
		if time.Sleep(mourning); len(l.Dead()) != 0 {
			t.Errorf("a day later %d are still listed", len(l.Dead()))
		}
	})
}

// Memberlist panics on metadata over its limit.
func TestTheLargestDescriptionFitsInGossip(t *testing.T) {
	for _, features := range []string{strings.Join(feature.Known.Names(), " "), strings.Repeat("f", 300)} {
		l := New(Member{
			Name: strings.Repeat("n", 128), Version: strings.Repeat("<", 1000), Features: features,
			Boot: math.MaxUint64, Rev: math.MaxUint64, Since: math.MinInt64, Weight: ring.MaxWeight, Target: ring.MaxWeight,
			Handed: "999999999999/999999999999",
		})
		if meta := (delegate{l}).NodeMeta(0); len(meta) > memberlist.MetaMaxSize || !strings.Contains(string(meta), features) {
			t.Errorf("%d bytes: %s", len(meta), meta)
		}
	}
}

// Whatever is let into the list must be fit to be placed.
func FuzzDecode(f *testing.F) {
	f.Add("edge-1", []byte(`{"boot":1,"weight":2,"target":3}`))
	f.Add("edge-1", []byte(`{"weight":-1}`))
	f.Add("a b", []byte(`{"weight":1000000}`))
	f.Fuzz(func(t *testing.T, name string, meta []byte) {
		m, err := decode(&memberlist.Node{Name: name, Addr: net.IPv4(10, 0, 0, 1), Meta: meta})
		for _, weight := range []int{m.Weight, m.Target} {
			if err == nil && weight != 0 && (m.Name != name || ring.Member{Name: m.Name, Weight: weight}.Validate() != nil) {
				t.Errorf("accepted %+v", m)
			}
		}
	})
}
