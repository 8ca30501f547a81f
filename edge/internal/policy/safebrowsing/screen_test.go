package safebrowsing

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/core/stops"
	mock "hopring/internal/testkit/testsafebrowsing"
	"hopring/internal/wire"
	"hopring/store"
)

var usual = mock.Settings{Wait: time.Minute, Cache: 20 * time.Second}

func TestOnlyWhatIsToBeEnforcedIsFlagged(t *testing.T) {
	details := []struct {
		all  []mock.Detail
		want stops.Threats
	}{
		{[]mock.Detail{{Threat: "MALWARE"}, {Threat: "SOCIAL_ENGINEERING"}}, stops.Malware | stops.SocialEngineering},
		{[]mock.Detail{{Threat: "UNWANTED_SOFTWARE"}}, stops.UnwantedSoftware},
		{[]mock.Detail{{Threat: 9}, {Threat: "POTENTIALLY_HARMFUL_APPLICATION"}}, stops.HarmfulApplication},
		{[]mock.Detail{{Threat: "MALWARE", Attributes: []any{"CANARY"}}, {Threat: "SOCIAL_ENGINEERING"}}, stops.SocialEngineering},
		{[]mock.Detail{{Threat: "MALWARE", Attributes: []any{"FRAME_ONLY"}}}, 0},
		{[]mock.Detail{{Threat: "MALWARE", Attributes: []any{7}}}, 0},
		{[]mock.Detail{{Threat: "MALWARE", Attributes: []any{"THREAT_ATTRIBUTE_UNSPECIFIED"}}}, 0},
		{[]mock.Detail{{Threat: "THREAT_TYPE_UNSPECIFIED"}}, 0},
	}
	for _, asJSON := range []bool{false, true} {
		t.Run(fmt.Sprint("JSON=", asJSON), func(t *testing.T) {
			withRig(t, mock.Settings{Wait: time.Minute, Cache: time.Minute, JSON: asJSON}, func(r *rig) {
				for i, d := range details {
					r.google.List(fmt.Sprintf("bad%d.example/", i), d.all...)
				}
				n := r.start("", nil)
				for i, d := range details {
					url := fmt.Sprintf("https://www.bad%d.example/a?b", i)
					if n.create(url); r.Stops().Threats([]byte(url)) != d.want {
						r.Errorf("%+v gives %v", d.all, r.Stops().Threats([]byte(url)).Names())
					}
				}
			})
		})
	}
}

// colliding finds two expressions whose hashes start alike.
func colliding() (a, b string) {
	seen := map[uint32]string{}
	for i := 0; ; i++ {
		b = fmt.Sprintf("site%d.example/", i)
		if a = seen[mock.Prefix(b)]; a != "" {
			return a, b
		}
		seen[mock.Prefix(b)] = b
	}
}

// The server refuses anything but prefixes of 4 bytes. This shows which ones it gets, and how often.
func TestOnlyListedPrefixesLeaveAndTheirAnswersAreCached(t *testing.T) {
	withRig(t, usual, func(r *rig) {
		listed, lookalike := colliding()
		r.google.List(listed)
		r.google.Edit("mw-4b", []uint32{mock.Prefix("cleared.example/")}, nil)
		n := r.start("", nil)
		asked := func(want ...string) {
			r.Helper()
			searches := r.google.Requests(true)
			if !slices.EqualFunc(searches, want, func(s mock.Request, e string) bool { return slices.Equal(s.Prefixes, []uint32{mock.Prefix(e)}) }) {
				r.Fatalf("the searches are %v, want those of %q", searches, want)
			}
		}
		n.create("https://good.example/private?token=1")
		asked()
		for range 3 {
			n.create("https://www." + lookalike + "private")
			n.create("https://cleared.example/private")
		}
		asked(listed, "cleared.example/")
		if r.Stops().Len(stops.Verdicts) != 0 {
			r.Error("a prefix alone has made a verdict")
		}
		time.Sleep(usual.Cache - time.Second)
		n.create("https://cleared.example/")
		asked(listed, "cleared.example/")
		time.Sleep(time.Second)
		n.create("https://cleared.example/")
		if n.create("https://" + listed); !r.flagged("https://" + listed) {
			r.Error("the listed one is not flagged")
		}
		asked(listed, "cleared.example/", "cleared.example/", listed)
	})
}

func TestAServiceThatHangsDelaysOnlyTheFirstCreate(t *testing.T) {
	withRig(t, mock.Settings{Wait: time.Hour, Cache: time.Hour, Search: mock.Slow}, func(r *rig) {
		r.google.List("bad.example/")
		n, began := r.start("", nil), time.Now()
		var links []store.Link
		for i := range 5 {
			links = append(links, n.create(fmt.Sprint("https://bad.example/", i)))
		}
		if took := time.Since(began); took > screenPatience+time.Second || r.Stops().Len(stops.Verdicts) > 0 {
			r.Errorf("the creates took %v, and made %d verdicts", took, r.Stops().Len(stops.Verdicts))
		}
		time.Sleep(15 * time.Second)
		r.google.Change(func(s *mock.Settings) { s.Search = mock.None })
		for _, link := range links {
			r.within(20*time.Second, "the later check", func() bool { return r.flagged(link.LongURL) && r.timesTold(link) == 1 })
		}
	})
}

func TestADeferredCheckOutlivesANodeThatCouldTellNobody(t *testing.T) {
	withRig(t, mock.Settings{Wait: time.Hour, Cache: time.Hour, Search: mock.Corrupt}, func(r *rig) {
		r.google.List("bad.example/")
		dir := r.TempDir()
		n := r.start(dir, nil)
		time.Sleep(5 * time.Second)
		r.noQuorum.Store(true)
		link := n.create("https://bad.example/")
		n.stop()
		r.noQuorum.Store(false)
		r.google.Change(func(s *mock.Settings) { s.Search = mock.None })
		r.start(dir, nil)
		r.within(20*time.Second, "the later check", func() bool { return r.flagged(link.LongURL) })
	})
}

func TestANodeWithoutListsLeavesItsLinksToAnother(t *testing.T) {
	withRig(t, mock.Settings{Wait: time.Hour, Cache: time.Hour}, func(r *rig) {
		r.google.List("bad.example/")
		r.start("", nil)
		time.Sleep(5 * time.Second)
		r.google.Change(func(s *mock.Settings) { s.Lists = mock.Down })
		link := r.start("", nil).create("https://bad.example/")
		r.within(5*time.Second, "the sweep", func() bool { return r.flagged(link.LongURL) })
	})
}

func TestOnlyAListedDestinationNeedsAQuorum(t *testing.T) {
	withRig(t, usual, func(r *rig) {
		r.google.List("bad.example/")
		n := r.start("", nil)
		n.create("https://bad.example/known")
		r.noQuorum.Store(true)
		n.create("https://good.example/")
		n.create("https://bad.example/known")
		_, err := n.Screen(r.Context(), store.Link{FallbackURL: "https://bad.example/new"})
		if p, ok := errors.AsType[*wire.Problem](err); !ok || p.Status != http.StatusServiceUnavailable {
			r.Errorf("one that cannot be flagged got %v", err)
		}
	})
}

func TestCreatesCannotTakeAllVerdicts(t *testing.T) {
	withRig(t, mock.Settings{Wait: 10 * time.Second, Cache: time.Hour}, func(r *rig) {
		r.google.List("bad.example/")
		n := r.start("", nil)
		kept, late := n.create("https://bad.example/kept"), n.create("https://late.example/")
		time.Sleep(3 * time.Second)
		model, _ := r.Stops().Verdict(stops.DigestOf([]byte(kept.LongURL)))
		orphans := make([]stops.Verdict, crowded)
		for i := range orphans {
			orphans[i] = stops.Verdict{Destination: stops.DigestOf(fmt.Append(nil, i)), Threats: model.Threats, Memo: model.Memo[:len(hash{})]}
		}
		if err := r.Flag(r.Context(), orphans...); err != nil {
			r.Fatal(err)
		}
		_, err := n.Screen(r.Context(), store.Link{LongURL: "https://bad.example/more"})
		if p, ok := errors.AsType[*wire.Problem](err); !ok || p.Status != http.StatusConflict || !strings.Contains(p.Detail, "SOCIAL_ENGINEERING") {
			r.Errorf("one more got %v", err)
		}
		r.google.List("late.example/")
		r.within(20*time.Second, "only the verdicts that links need", func() bool {
			return r.Stops().Len(stops.Verdicts) == 2 && r.flagged(kept.LongURL) && r.flagged(late.LongURL)
		})
	})
}

func TestErrorsHideTheKey(t *testing.T) {
	s := &service{key: "a/secret"}
	for _, err := range []error{
		&url.Error{Op: "Get", URL: "https://service.invalid/?key=a%2Fsecret", Err: errors.New("refused")},
		errors.New(`malformed HTTP response "GET /?key=a%2Fsecret a/secret"`),
	} {
		if got := s.withoutKey(err).Error(); strings.Contains(got, "secret") {
			t.Error(got)
		}
	}
	if _, err := BaseURL("https://service.invalid/v5?key=secret"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a URL with a key gives %v", err)
	}
}

// BenchmarkCheck is the usual create's cost: a destination that is in none of 2 million prefixes.
func BenchmarkCheck(b *testing.B) {
	c, random := New(Config{}), rand.New(rand.NewPCG(1, 2))
	for i := range listNames {
		prefixes := make([]uint32, 400_000)
		for j := range prefixes {
			prefixes[j] = random.Uint32()
		}
		slices.Sort(prefixes)
		l := &c.lists.Load().Lists[i]
		l.prefixes, _ = binary.Append(nil, binary.BigEndian, prefixes)
		l.Checked = time.Now()
	}
	var links []store.Link
	for i := range 50_000 {
		if url := fmt.Sprintf("https://www.shop%d.example.com/spring/shoes?utm_source=news", i); c.lists.Load().hits(hashesOf(url)) == nil {
			links = append(links, store.Link{LongURL: url})
		}
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := c.Screen(b.Context(), links[i%len(links)]); err != nil {
			b.Fatal(err)
		}
	}
}
