package safebrowsing

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	mock "hopring/internal/testkit/testsafebrowsing"
)

func TestListsFollowTheServer(t *testing.T) {
	prefixes := rapid.SliceOfN(rapid.OneOf(rapid.Uint32Range(0, 20), rapid.Uint32()), 0, 12)
	rapid.Check(t, func(rt *rapid.T) {
		r := &rig{google: mock.New(t, mock.Settings{JSON: rapid.Bool().Draw(rt, "json")})}
		c := New(Config{Key: mock.Key, URL: "http://service.invalid", UserAgent: "hopring/test", Log: slog.New(slog.DiscardHandler), transport: r})
		listed := map[uint32]bool{}
		for range 6 {
			add, remove, grown := prefixes.Draw(rt, "add"), prefixes.Draw(rt, "remove"), false
			for _, p := range add {
				grown = grown || !listed[p]
			}
			for _, p := range slices.Concat(remove, add) {
				listed[p] = slices.Contains(add, p)
			}
			r.google.Edit("uws-4b", add, remove)
			before := c.lists.Load()
			if err := c.download(t.Context()); err != nil || grown != (c.lists.Load().Growth != before.Growth) {
				rt.Fatalf("grown is %v, and the update gave %v", grown, err)
			}
			for p, want := range listed {
				if c.lists.Load().Lists[2].has(p) != want {
					rt.Fatalf("%d is listed: %v", p, !want)
				}
			}
		}
	})
}

func gaps(requests []mock.Request) (all []time.Duration) {
	for i := 1; i < len(requests); i++ {
		all = append(all, requests[i].At.Sub(requests[i-1].At))
	}
	return all
}

func TestARestartKeepsTheListsAndTheirWait(t *testing.T) {
	withRig(t, usual, func(r *rig) {
		r.google.List("bad.example/")
		dir := r.TempDir()
		r.start(dir, nil).stop()
		n := r.start(dir, nil)
		if link := n.create("https://bad.example/"); !r.flagged(link.LongURL) {
			r.Error("the saved lists were not used")
		}
		time.Sleep(usual.Wait)
		if got := r.google.Requests(false); !slices.Equal(gaps(got), []time.Duration{usual.Wait}) || got[1].Versions != len(listNames) {
			r.Errorf("the requests for lists are %+v", got)
		}
		n.stop()

		file := filepath.Join(dir, listsFile)
		data, _ := os.ReadFile(file)
		data[len(data)-1]++
		if err := os.WriteFile(file, data, 0o600); err != nil {
			r.Fatal(err)
		}
		r.start(dir, nil)
		if got := r.google.Requests(false); len(got) != 3 || got[2].Versions != 0 || !strings.Contains(r.logged(), "se-4b does not have its checksum") {
			r.Errorf("after damage the requests are %+v, and the log:\n%s", got, r.logged())
		}
	})
}

func TestACorruptUpdateIsFollowedByAWholeOne(t *testing.T) {
	withRig(t, mock.Settings{Wait: 10 * time.Second}, func(r *rig) {
		r.google.List("bad.example/")
		n := r.start("", nil)
		r.google.Change(func(s *mock.Settings) { s.Lists = mock.Corrupt })
		time.Sleep(11 * time.Second)
		if link := n.create("https://bad.example/"); !r.flagged(link.LongURL) {
			r.Error("the old lists were dropped")
		}
		r.google.Change(func(s *mock.Settings) { s.Lists = mock.None })
		time.Sleep(20 * time.Second)
		got := r.google.Requests(false)
		if len(got) != 4 || got[2].Versions != 0 || got[3].Versions != len(listNames) || slices.Min(gaps(got)) < 10*time.Second {
			r.Errorf("the requests for lists are %+v", got)
		}
	})
}

func TestRequestsAreSpaced(t *testing.T) {
	for name, c := range map[string]struct {
		settings mock.Settings
		// The gaps double from least, and may be up to twice as long.
		least, watch time.Duration
	}{
		"without a minimum wait": {mock.Settings{}, firstHaste, 20 * time.Second},
		"in an outage":           {mock.Settings{Lists: mock.Down, Search: mock.Down}, outageWait, time.Minute},
		"over the quota":         {mock.Settings{Lists: mock.OverQuota}, refusalWait, 4 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &rig{google: mock.New(t, c.settings)}
				ctx, cancel := context.WithTimeout(t.Context(), c.watch)
				defer cancel()
				New(Config{Key: mock.Key, URL: "http://service.invalid", UserAgent: "hopring/test", Log: slog.New(slog.DiscardHandler), transport: r}).keepLists(ctx, nil)
				all := gaps(r.google.Requests(false))
				for i, gap := range all {
					if least := c.least << i; gap < least || gap > 2*least+ownerPoll || len(all) < 3 {
						t.Fatalf("the gaps are %v", all)
					}
				}
				if len(all) == 0 {
					t.Error("it never asked again")
				}
			})
		})
	}
}

func TestBackoffHasBoundsAndHeedsTheService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backoff
		expect := func(err error, times int, least, most time.Duration) {
			t.Helper()
			for range times {
				b.record(err)
			}
			if wait := max(time.Until(b.until), 0); wait < least || wait > most {
				t.Errorf("%d times %v: waits %v", times, err, wait)
			}
		}
		expect(&statusError{status: http.StatusServiceUnavailable, retryAfter: time.Hour}, 1, time.Hour, time.Hour)
		expect(context.DeadlineExceeded, 100, 15*time.Minute, 30*time.Minute)
		expect(&statusError{status: http.StatusTooManyRequests}, 1, 15*time.Minute, 30*time.Minute) // an outage's failures do not count
		expect(&statusError{status: http.StatusForbidden}, 100, 24*time.Hour, 24*time.Hour)
		expect(nil, 1, 0, 0)
		expect(&statusError{status: http.StatusForbidden}, 1, 15*time.Minute, 30*time.Minute)
	})
}

func TestARingDownloadsOnce(t *testing.T) {
	withRig(t, mock.Settings{Wait: 20 * time.Second, Cache: time.Minute}, func(r *rig) {
		many := make([]uint32, 3*pieceBytes/prefixBytes+1)
		for i := range many {
			many[i] = uint32(i)
		}
		r.google.Edit("mw-4b", many, nil)
		owner := r.start("", nil)
		other := r.start("", owner)
		same := func() bool { return other.lists.Load().sum() == owner.lists.Load().sum() }
		if !same() {
			r.Fatal("the lists were not copied")
		}

		// The other node hears of a change only after the sweep for it, and meanwhile takes a link.
		r.google.List("bad.example/")
		owner.silent.Store(true)
		time.Sleep(25 * time.Second)
		link := other.create("https://bad.example/")
		owner.silent.Store(false)
		r.within(5*time.Second, "the link's sweep", func() bool { return same() && r.flagged(link.LongURL) })
		if got := r.google.Requests(false); len(got) != 2 {
			r.Errorf("the requests for lists are %+v", got)
		}

		owner.stop()
		owner.silent.Store(true)
		r.within(20*time.Second+ownerPatience, "the other's own update", func() bool { return len(r.google.Requests(false)) == 3 })
		if got := r.google.Requests(false)[2]; got.Versions != len(listNames) {
			r.Errorf("it did not go on from the copied versions: %+v", got)
		}
	})
}
