package stops

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/store"
)

// changed takes a set through a change as the store would.
func changed(s *Set, c Change) (*Set, error) {
	var parts []*Part
	for id, share := range c.ByPart() {
		data, _, err := s.Part(id).Apply(share)
		if err != nil {
			return nil, err
		}
		part, err := Decode(store.Document{Kind: Kind, Name: id.Name(), Version: s.Part(id).Version + 1, Data: data})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return s.With(parts...), nil
}

func TestASetAgreesWithAModel(t *testing.T) {
	host := rapid.StringMatching(`([ab]{1,2}\.){0,2}example`)
	rapid.Check(t, func(t *rapid.T) {
		set, notes, threats, overruled := Empty, map[string]string{}, map[string]Threats{}, map[string]bool{}
		apply := func(c Change) {
			var err error
			if set, err = changed(set, c); err != nil {
				t.Fatal(err)
			}
		}
		url := func() string { return "https://" + host.Draw(t, "host") + "/" }
		t.Repeat(map[string]func(*rapid.T){
			"block": func(t *rapid.T) {
				name, note := host.Draw(t, "host"), rapid.String().Draw(t, "note")
				if _, had := notes[name]; !had {
					notes[name] = note
				}
				apply(Change{Table: Hosts, Add: []Entry{{name, Origin{Note: note}}}})
			},
			"unblock": func(t *rapid.T) {
				names := rapid.SliceOf(host).Draw(t, "hosts")
				maps.DeleteFunc(notes, func(name, _ string) bool { return slices.Contains(names, name) })
				apply(Change{Table: Hosts, Remove: names})
			},
			"flag": func(t *rapid.T) {
				to, memo := url(), string(rapid.SliceOfN(rapid.Byte(), 0, MaxMemo).Draw(t, "memo"))
				threats[to] = Threats(rapid.IntRange(1, 15).Draw(t, "threats"))
				apply(Change{Table: Verdicts, Add: []Entry{Verdict{Destination: DigestOf([]byte(to)), Threats: threats[to], Memo: memo}.Entry()}})
				if v, _ := set.Verdict(DigestOf([]byte(to))); v.Memo != memo {
					t.Fatalf("the memo is %q", v.Memo)
				}
			},
			"overrule": func(*rapid.T) {
				to := url()
				overruled[to] = true
				apply(Change{Table: Overrules, Add: []Entry{{Name: to}}})
			},
			"": func(t *rapid.T) {
				name := host.Draw(t, "visited")
				to := "https://" + name + "/"
				blocked := slices.ContainsFunc(slices.Collect(maps.Keys(notes)), func(entry string) bool { return strings.HasSuffix("."+name, "."+entry) })
				if by, found := set.Blocker([]byte(to)); set.Blocks([]byte(to)) != blocked || found != blocked || by.Note != notes[by.Name] {
					t.Fatalf("%s is blocked by %+v, with %v listed", name, by, notes)
				}
				want := threats[to]
				if overruled[to] {
					want = 0
				}
				if set.Threats([]byte(to)) != want || set.Threats([]byte(to+"x")) != 0 || set.Len(Hosts) != len(notes) || set.Len(Verdicts) != len(threats) {
					t.Fatalf("%s has %v, among %d hosts and %d verdicts", to, set.Threats([]byte(to)), set.Len(Hosts), set.Len(Verdicts))
				}
			},
		})
	})
}

func TestTheSetHoldsWhatItPromisesAndNoMore(t *testing.T) {
	hosts := func(n int) Change {
		c := Change{Table: Hosts}
		for i := range n {
			c.Add = append(c.Add, Entry{Name: fmt.Sprintf("host-%07d.example", i)})
		}
		return c
	}
	if _, err := Empty.Try(hosts(300_000)); err != nil {
		t.Error(err)
	}
	if _, err := Empty.Try(hosts(400_000)); !errors.Is(err, ErrFull) {
		t.Errorf("400,000 hosts: %v", err)
	}
	verdicts := Change{Table: Verdicts}
	for i := range 150_000 {
		memo := fmt.Sprintf("%0*d", MaxMemo, i)
		verdicts.Add = append(verdicts.Add, Verdict{DigestOf([]byte(memo)), Malware, memo, time.Now()}.Entry())
	}
	if _, err := Empty.Try(verdicts); err != nil {
		t.Error(err)
	}
}

func TestTheStoredFormStaysReadable(t *testing.T) {
	part, err := Decode(store.Document{Kind: Kind, Name: Hosts.PartOf([]byte("lure.example")).Name(), Version: 3,
		Data: []byte(`[{"names":["lure.example"],"note":"why","by":"k1","at":1700000000000,"v":2,"later":true}]`)})
	if e, _ := Empty.With(part).Blocker([]byte("http://www.lure.example")); err != nil || e.Note != "why" || e.By != "k1" || e.Version != 2 {
		t.Errorf("got %+v (%v)", e, err)
	}
	if got := fmt.Sprintf("%d %x", Hosts.PartOf([]byte("")), DigestOf([]byte("abc"))); got != "26 ba7816bf8f01cfea414140de5dae2223" {
		t.Errorf("entries are placed or named in another way: %s", got)
	}
}
