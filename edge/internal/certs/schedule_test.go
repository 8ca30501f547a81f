package certs

import (
	"slices"
	"testing"
	"time"

	"github.com/mholt/acmez/v3/acme"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestANameThatAlwaysFailsStaysWithinLetsEncryptsLimits(t *testing.T) {
	for name, e := range map[string]entry{
		"unvisited": {record: new(record)},
		"visited":   {record: new(record), visited: true},
		"renewal":   {record: sample(t, epoch.Add(-60*day), quarter)},
	} {
		// The CA allows five failures, and gives one back every 12 minutes.
		now, allowance, longest := epoch, 5.0, time.Duration(0)
		for now.Before(epoch.Add(20 * day)) {
			if allowance--; allowance < 0 {
				t.Fatalf("%s: failure %d is beyond the limit", name, e.Failure.Count+1)
			}
			e.Failure = failure{Count: e.Failure.Count + 1, At: now}
			wait := e.orderAt(0).Sub(now)
			now, allowance, longest = now.Add(wait), min(allowance+wait.Minutes()/12, 5), max(longest, wait)
		}
		if want := map[bool]time.Duration{false: 6 * time.Hour, true: time.Hour}[e.visited]; longest != want {
			t.Errorf("%s: the longest wait is %s, want %s", name, longest, want)
		}
	}
}

func TestAnEditBringsAnOrderForwardButNotPastRetryAfter(t *testing.T) {
	e := entry{record: &record{Failure: failure{Count: 20, At: epoch, DomainVersion: 2}}, visited: true}
	if wait := e.orderAt(3).Sub(epoch); wait != backoff[0] {
		t.Errorf("after an edit it waits %s", wait)
	}
	e.Failure.NotBefore = epoch.Add(day)
	if wait := e.orderAt(3).Sub(epoch); wait != day {
		t.Errorf("after Retry-After it waits %s", wait)
	}
}

func TestAVisitorBringsAnOrderForward(t *testing.T) {
	m := newWorld(host).join(t, Config{})
	m.edit(t, host, func(r *record) { r.Failure = failure{Count: 20, At: time.Now().Add(-2 * time.Hour), DomainVersion: 1} })
	if m.isDue(host) || m.Certificate(host) != nil || !m.isDue(host) {
		t.Error("it must be due after a handshake, and not before")
	}
}

func TestRenewalFollowsTheLifetimeAndTheAdviceWithinBounds(t *testing.T) {
	for name, c := range map[string]struct{ life, start, end, from, to time.Duration }{
		"no advice":          {quarter, 0, 0, 59 * day, 60 * day},
		"short-lived":        {6 * day, 0, 0, 94 * time.Hour, 96 * time.Hour},
		"a window around it": {quarter, day, 89 * day, 59 * day, 60 * day},
		"an earlier window":  {quarter, 10 * day, 11 * day, 10 * day, 11 * day},
		"a window too late":  {quarter, 88 * day, 89 * day, 67 * day, 68 * day},
		"a window gone by":   {quarter, -2 * day, -day, askEvery, askEvery},
	} {
		r, advice := sample(t, epoch, c.life), new(acme.RenewalInfo)
		if c.end != 0 {
			advice.SuggestedWindow.Start, advice.SuggestedWindow.End = epoch.Add(c.start), epoch.Add(c.end)
			advice.SelectedTime = epoch.Add(c.start)
		}
		r.plan(advice, epoch)
		if at := r.RenewAt.Sub(epoch); at < c.from || at > c.to || r.overdue(r.RenewAt) || !r.overdue(r.NotAfter.Add(-c.life/7)) {
			t.Errorf("%s: it is renewed after %s, or overdue at the wrong time", name, at)
		}
	}
}

func TestRenewalsComeBeforeNewNamesAndFailingOnesLast(t *testing.T) {
	want := []string{"open.test", "renewal.test", "new.test", "question.test", "failing.test"}
	m, now := newWorld(append(want, "valid.test")...).join(t, Config{}), time.Now()
	m.give(t, "valid.test")
	m.edit(t, "open.test", func(r *record) { r.Order.URL = "an order" })
	m.edit(t, "renewal.test", func(r *record) { *r = *sample(t, now.Add(-70*day), quarter) })
	m.edit(t, "question.test", func(r *record) { *r = *sample(t, now.Add(-day), quarter) })
	m.edit(t, "failing.test", func(r *record) { r.Failure = failure{Count: 1, At: now.Add(-100 * day)} })
	if got, _ := m.due(); !slices.Equal(got, want) {
		t.Errorf("due are %q", got)
	}
}
