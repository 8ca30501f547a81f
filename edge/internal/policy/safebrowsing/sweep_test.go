package safebrowsing

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/edge/internal/core/stops"
	mock "hopring/internal/testkit/testsafebrowsing"
	"hopring/store"
)

func TestACourseSeesEveryLinkOnceMoreAfterTheLastReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ages := rapid.SliceOfN(rapid.IntRange(0, 30), 1, 25).Draw(t, "ages")
		slices.Sort(ages)
		var c course
		var unseen []int
		lists, pages, wasDetour := emptySnapshot(""), 0, false
		step := func() {
			cursor, isDetour := c.turn()
			if !isDetour {
				pages++
			} else if wasDetour {
				t.Fatal("a detour has taken the lap's turn")
			}
			wasDetour = isDetour
			from, _ := strconv.Atoi(cursor)
			to := min(from+rapid.IntRange(1, 4).Draw(t, "page"), len(ages))
			var page []store.Link
			for _, age := range ages[from:to] {
				page = append(page, store.Link{CreatedAt: time.Unix(int64(100-age), 0)})
			}
			unseen = slices.DeleteFunc(unseen, func(i int) bool { return from <= i && i < to })
			next := strconv.Itoa(to)
			if to == len(ages) {
				next = ""
			}
			c.advance(page, next)
		}
		for asked := range int64(4) {
			for range rapid.IntRange(0, 12).Draw(t, "steps") {
				if c.Running {
					step()
				}
			}
			c.hear(lists, asked+1)
			unseen = nil
			for i := range ages {
				unseen = append(unseen, i)
			}
		}
		for pages = 0; c.Running && pages <= 2*len(ages); {
			step()
		}
		if c.Running || len(unseen) > 0 {
			t.Fatalf("after %d pages it is at %+v, and has not seen %v", pages, c, unseen)
		}
	})
}

func TestLinksAreSweptOnlyWhenAListGrows(t *testing.T) {
	withRig(t, mock.Settings{Wait: 5 * time.Second, Cache: time.Hour}, func(r *rig) {
		r.google.List("other.example/")
		dir := r.TempDir()
		n := r.start(dir, nil)
		time.Sleep(2 * time.Second)
		oldest := n.create("https://old.example/")
		time.Sleep(time.Second)
		n.createMany("https://good.example/", 4*pageLinks)
		time.Sleep(time.Second)
		twin := n.create("https://old.example/")

		r.google.Unlist("other.example/")
		time.Sleep(6 * time.Second)
		n.stop()
		n = r.start(dir, nil)
		if time.Sleep(6 * time.Second); r.listed.Load() != 0 {
			r.Fatalf("a removal and a restart made it read %d links", r.listed.Load())
		}

		r.google.List("old.example/")
		r.within(10*time.Second, "two pages", func() bool { return r.listed.Load() == 2*pageLinks })
		if n.stop(); r.timesTold(twin) != 1 || r.timesTold(oldest) != 0 {
			r.Errorf("half way, it has told of %v", r.told)
		}
		r.start(dir, nil)
		if time.Sleep(10 * time.Second); r.listed.Load() != 4*pageLinks+2 || r.timesTold(oldest) != 1 {
			r.Fatalf("over a restart it read %d links, and told of %v", r.listed.Load(), r.told)
		}

		r.google.List("other.example/")
		if time.Sleep(10 * time.Second); r.listed.Load() != 2*(4*pageLinks+2) || r.timesTold(twin) != 1 || r.timesTold(oldest) != 1 {
			r.Errorf("after another lap it has read %d links, and told of %v", r.listed.Load(), r.told)
		}
	})
}

func TestListsThatAlwaysGrowCostOnlyTheRateAndReachTheOldestLink(t *testing.T) {
	withRig(t, mock.Settings{Wait: 5 * time.Second, Cache: time.Hour}, func(r *rig) {
		const links, lap = 3 * pageLinks, 30 * time.Second
		r.rate = 100
		n := r.start("", nil)
		oldest := n.create("https://old.example/")
		time.Sleep(time.Second)
		n.createMany("https://good.example/", links-1)
		began, before := time.Now(), r.listed.Load()
		grow := func(span time.Duration) {
			for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(5 * time.Second) {
				r.google.List(fmt.Sprintf("new%d.example/", time.Now().Unix()))
			}
		}
		grow(lap)
		r.google.List("old.example/")
		if grow(2*lap + 10*time.Second); !r.flagged(oldest.LongURL) {
			r.Error("the oldest link is not flagged")
		}
		if read, most := r.listed.Load()-before, int64(time.Since(began).Seconds())*100+pageLinks; read > most {
			r.Errorf("it read %d links, and may read %d", read, most)
		}
	})
}

func TestTheNewestLinksDoNotWaitForALapThatHasPassedThem(t *testing.T) {
	withRig(t, mock.Settings{Wait: time.Hour, Cache: time.Hour}, func(r *rig) {
		r.google.List("bad.example/")
		n := r.start("", nil)
		n.createMany("https://good.example/", 5*pageLinks)
		time.Sleep(10 * time.Second)
		n.stop()
		go n.searcher.run(r.Context())
		s := &sweeper{Checker: n.Checker}
		ask := func() {
			if err := askForSweep(r.Context(), r); err != nil {
				r.Fatal(err)
			}
		}
		ask()
		if _, err := s.step(r.Context()); err != nil {
			r.Fatal(err)
		}

		// The link is not on the first page, and the service is still down when the sweep first comes to it.
		r.google.Change(func(s *mock.Settings) { s.Search = mock.Down })
		link := n.create("https://bad.example/unchecked")
		time.Sleep(time.Second)
		n.createMany("https://newer.example/", pageLinks)
		ask()
		var err error
		for i := 0; i < 3 && err == nil; i++ {
			_, err = s.step(r.Context())
		}
		if err == nil {
			r.Fatal("it has not come to the link")
		}
		r.google.Change(func(s *mock.Settings) { s.Search = mock.None })
		time.Sleep(time.Until(n.searcher.resumes()))
		if _, err := s.step(r.Context()); !r.flagged(link.LongURL) {
			r.Errorf("it is not flagged, and the step gave %v", err)
		}
	})
}

func TestVerdictsOfDifferentAgesAreConfirmedTogether(t *testing.T) {
	withRig(t, mock.Settings{Wait: time.Hour, Cache: time.Minute}, func(r *rig) {
		const verdicts, minutes = 20, 3
		for i := range verdicts {
			r.google.List(fmt.Sprintf("bad%d.example/", i))
		}
		n := r.start("", nil)
		for i := range verdicts {
			n.create(fmt.Sprintf("https://bad%d.example/", i))
			time.Sleep(2 * time.Second)
		}
		time.Sleep(minutes * time.Minute)
		if searches := len(r.google.Requests(true)) - verdicts; searches < minutes-1 || searches > minutes {
			r.Errorf("%d minutes took %d searches", minutes, searches)
		}
	})
}

func TestAVerdictFollowsGoogles(t *testing.T) {
	withRig(t, usual, func(r *rig) {
		r.google.List("bad.example/page")
		r.google.List("dropped.example/")
		n := r.start("", nil)
		link, dropped := n.create("https://www.bad.example/page"), n.create("https://dropped.example/")
		threats := func() stops.Threats { return r.Stops().Threats([]byte(link.LongURL)) }

		r.google.Describe("bad.example/page", mock.Detail{Threat: "MALWARE"})
		if time.Sleep(usual.Cache - time.Second); threats() != stops.SocialEngineering || len(r.google.Requests(true)) != 2 {
			r.Errorf("within the cache's time: %v after %v", threats().Names(), r.google.Requests(true))
		}
		r.within(3*time.Second, "the new threat", func() bool { return threats() == stops.Malware })

		// The page's entry makes way for the site's, and another leaves the list although a search finds it.
		r.google.List("bad.example/")
		r.google.Edit("se-4b", nil, []uint32{mock.Prefix("bad.example/page"), mock.Prefix("dropped.example/")})
		const unswept = "https://www.bad.example/page?of-no-link"
		if _, err := n.Screen(r.Context(), store.Link{LongURL: unswept}); err != nil {
			r.Fatal(err)
		}
		r.within(usual.Wait, "the lists' change", func() bool { return !r.flagged(dropped.LongURL) })
		if !r.flagged(unswept) {
			r.Error("the verdict did not pass to the site's entry")
		}

		r.google.Describe("bad.example/")
		r.within(2*usual.Cache, "the lifting", func() bool { return threats() == 0 })
		time.Sleep(time.Second)
		if err := r.ScanDocuments(r.Context(), toldKind(stops.DigestOf([]byte(link.LongURL))), func(store.Document) error { return errors.New("a document is left") }); err != nil {
			r.Error(err)
		}
	})
}

func TestOlderListsLiftNoVerdict(t *testing.T) {
	withRig(t, mock.Settings{Wait: time.Hour, Cache: time.Second}, func(r *rig) {
		r.start("", nil)
		time.Sleep(time.Second)
		r.google.List("bad.example/")
		link := r.start("", nil).create("https://bad.example/")
		if time.Sleep(5 * time.Second); !r.flagged(link.LongURL) {
			r.Error("the lease's holder has lifted it")
		}
	})
}

func TestAWriteThatASweepOvertakesIsSweptAfterAll(t *testing.T) {
	withRig(t, mock.Settings{Wait: 2 * time.Second, Cache: time.Hour}, func(r *rig) {
		link := store.Link{Owner: "owner", LongURL: "https://bad.example/"}
		written, err := r.start("", nil).Screen(r.Context(), link)
		r.google.List("bad.example/")
		if time.Sleep(5 * time.Second); err == nil {
			link, err = r.Generate(r.Context(), link)
		}
		if err != nil {
			r.Fatal(err)
		}
		written(link)
		r.within(5*time.Second, "another sweep", func() bool { return r.flagged(link.LongURL) })
	})
}

func TestVerdictsOutlastAnOutageOnlyAsLongAsGoogleAllows(t *testing.T) {
	withRig(t, mock.Settings{Wait: 24 * time.Hour, Cache: 24 * time.Hour}, func(r *rig) {
		r.google.List("bad.example/")
		n := r.start("", nil)
		link, again := n.create("https://bad.example/"), n.create("https://bad.example/again")
		time.Sleep(2 * time.Second)
		n.stop() // so that the fake hours cost no heartbeats
		n.searcher.backoff.until, n.searcher.failure = time.Now().Add(time.Hour), errors.New("down")
		confirm := &confirmer{Checker: n.Checker}

		time.Sleep(maxVerdictAge - time.Minute)
		if _, err := confirm.step(r.Context()); err == nil || !r.flagged(link.LongURL) {
			r.Errorf("after 29 minutes: %v, flagged %v", err, r.flagged(link.LongURL))
		}
		time.Sleep(time.Minute)
		if _, err := confirm.step(r.Context()); err == nil || r.flagged(link.LongURL) {
			r.Errorf("after 30 minutes: %v, flagged %v", err, r.flagged(link.LongURL))
		}

		// A node that does reach the service ends a suspension for a link that it takes, and that lasts.
		other := New(n.cfg)
		go other.searcher.run(r.Context())
		other.lists.Store(n.lists.Load())
		if _, err := other.Screen(r.Context(), again); err != nil {
			r.Fatal(err)
		}
		if _, err := confirm.step(r.Context()); !r.flagged(again.LongURL) || n.suspended() != 1 {
			r.Errorf("%v are suspended, after %v", n.suspended(), err)
		}

		n.debt.pay(r.Context())
		read := r.listed.Load()
		n = r.start("", nil)
		r.within(10*time.Second, "its return", func() bool { return r.flagged(link.LongURL) })
		if r.listed.Load() != read {
			r.Error("it had to wait for a sweep")
		}

		// Then the key is taken away.
		n.stop()
		began := time.Now()
		if Retire(r.Context(), r, n.log); r.flagged(link.LongURL) || time.Since(began).Round(5*time.Minute) != maxVerdictAge {
			r.Errorf("it was retired after %v", time.Since(began))
		}
	})
}
