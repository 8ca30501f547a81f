package testclicks

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hopring/internal/clicks"
	"hopring/internal/linkkey"
)

// Codes are flat keys. They include prefixes of one another, one code on three domains, a code that is
// a domain's name, and text that means something in SQL or JSON.
var Codes = []string{
	"a", "a/b", "ab", "A", "go.example\x00a", "go.example", "茶", "spring-sale-1", "spring-sale-2", `'); --\"%s`,
	"go.example.org\x00a", "go.example\x00茶",
}

// A Model is every click that a reader should know of.
type Model []clicks.Click

// RandomClick is on one of Codes.
func RandomClick(r *rand.Rand, at time.Time) clicks.Click {
	return clicks.Click{
		Time: at, Key: []byte(Codes[r.IntN(len(Codes))]),
		Agent: clicks.Agent{
			Browser: uint8(r.IntN(len(clicks.Browsers))), System: uint8(r.IntN(len(clicks.Systems))),
			Device: uint8(r.IntN(len(clicks.Devices))), Bot: r.IntN(5) == 0,
		},
		Country:     [][2]byte{{}, {'A', 'A'}, {'G', 'B'}, {'Z', 'W'}}[r.IntN(4)],
		Referrer:    []byte([]string{"", "t.co", "news.example", clicks.Other, clicks.Direct}[r.IntN(5)]),
		Destination: []clicks.Destination{0, 0, 1, 1 << 63}[r.IntN(4)],
	}
}

// Stats counts one click at a time.
func (m Model) Stats(code string, from, to time.Time) *clicks.Stats {
	return m.count([]string{code}, from, to)
}

// Total is Stats for several links, without their destinations.
func (m Model) Total(codes []string, from, to time.Time) *clicks.Stats {
	s := m.count(codes, from, to)
	s.Destinations = nil
	return s
}

func (m Model) count(codes []string, from, to time.Time) *clicks.Stats {
	s := clicks.NewStats()
	for _, c := range m {
		if !slices.Contains(codes, string(c.Key)) || c.Time.Before(from) || !c.Time.Before(to) {
			continue
		}
		if c.Bot {
			s.Bots++
			continue
		}
		if s.People++; c.Destination != 0 {
			s.AddDestination(fmt.Sprintf("%016x", uint64(c.Destination)), 1)
		}
		s.Hours[c.Time.Truncate(time.Hour).Unix()]++
		var country string
		if c.Country[0] != 0 {
			country = string(c.Country[:])
		}
		s.By[clicks.Country][cmp.Or(country, "unknown")]++
		s.By[clicks.Browser][cmp.Or(clicks.Browsers[c.Browser].Name, "unknown")]++
		s.By[clicks.System][cmp.Or(clicks.Systems[c.System].Name, "unknown")]++
		s.By[clicks.Device][cmp.Or(clicks.Devices[c.Device].Name, "unknown")]++
		s.By[clicks.Referrer][cmp.Or(string(c.Referrer), "direct")]++
	}
	return s
}

// Without returns what is left once the clicks of some links are erased.
func (m Model) Without(keys ...string) Model {
	return slices.DeleteFunc(slices.Clone(m), func(c clicks.Click) bool { return slices.Contains(keys, string(c.Key)) })
}

// A Tester is a *testing.T or a *rapid.T.
type Tester interface {
	Helper()
	Context() context.Context
	Fatalf(string, ...any)
}

// Check compares every answer of the reader with the model's.
func (m Model) Check(t Tester, reader clicks.Reader, from, to time.Time) {
	t.Helper()
	same := func(what string, got, want any, err error) {
		t.Helper()
		if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Fatalf("%s from %v to %v: error %v (-want +got):\n%s", what, from, to, err, diff)
		}
	}
	people := map[string]int64{}
	for _, code := range Codes {
		want := m.Stats(code, from, to)
		got, err := reader.Stats(t.Context(), code, from, to)
		same("stats of "+code, got, want, err)
		if want.People > 0 {
			people[code] = want.People
		}
	}
	for _, codes := range [][]string{nil, Codes, Codes[1:5], {Codes[9], Codes[11], Codes[9], "nothing"}} {
		got, err := reader.Total(t.Context(), clicks.KeysOf(codes...), from, to)
		same(fmt.Sprintf("the total of %q", codes), got, m.Total(codes, from, to), err)
	}
	ranking := clicks.Ranked(people)
	got, err := reader.Top(t.Context(), from, to, clicks.Among{}, 3)
	same("the top three", got, ranking[:min(len(ranking), 3)], err)
	for _, namespace := range []string{"", "go.example"} {
		got, err = reader.Top(t.Context(), from, to, clicks.Among{Namespace: &namespace}, 100)
		elsewhere := func(c clicks.Count) bool { return linkkey.Unflatten(c.Name).Namespace != namespace }
		same("the top of namespace "+namespace, got, slices.DeleteFunc(slices.Clone(ranking), elsewhere), err)
	}
	some := Codes[len(Codes)/2:]
	got, err = reader.Top(t.Context(), from, to, clicks.Among{Keys: some}, 100)
	same("the top of some", got, slices.DeleteFunc(ranking, func(c clicks.Count) bool { return !slices.Contains(some, c.Name) }), err)
}
