package certs

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mholt/acmez/v3/acme"
)

// backoff follows each failure in a row. Let's Encrypt allows a name five failures at once, and then
// one in 12 minutes. The first is short, as the second order tries the other kind of challenge.
var backoff = []time.Duration{5 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour}

const (
	// A visitor is a sign that a name's DNS is right at last, and cuts its wait to a sixth, or to this.
	visitedBackoff = 15 * time.Minute
	// askEvery is often enough to hear that the CA will revoke a certificate, of which it gives a day's notice.
	askEvery = 12 * time.Hour
	// askAgain follows a question that the CA did not answer.
	askAgain = time.Hour
)

// orderAt is when a host's certificate should next be ordered. It is zero for at once.
func (e entry) orderAt(domainVersion int64) time.Time {
	f := e.Failure
	switch {
	case e.Order.URL != "" && f.Count == 0 || e.otherCA:
		return time.Time{}
	case f.Count == 0:
		return e.RenewAt
	}
	wait := backoff[min(f.Count, len(backoff))-1]
	switch {
	case domainVersion > f.DomainVersion:
		wait = backoff[0] // an edit of the domain is how an admin asks for another try
	case e.validAt(f.At):
		wait = min(wait, max(e.lifetime()/50, backoff[0])) // so a short-lived one gets many tries too
	case e.visited:
		wait = min(wait, max(wait/6, visitedBackoff))
	}
	return latest(f.At.Add(wait), f.NotBefore)
}

// dueAt is when a host next needs the lease's holder, to order or to ask the CA.
func (e entry) dueAt(domainVersion int64) time.Time {
	at := e.orderAt(domainVersion)
	if e.Failure.Count == 0 && !e.AskAt.IsZero() && e.AskAt.Before(at) {
		return e.AskAt
	}
	return at
}

// rank puts first what has been begun, then renewals, and last the names that keep failing. Those
// then cannot use up what the CA allows the account.
func (e entry) rank(now time.Time) int {
	switch {
	case e.Order.URL != "":
		return 0
	case e.Failure.Count > 0 && !e.validAt(now):
		return 3 + e.Failure.Count
	case e.pair == nil:
		return 2
	case e.Failure.Count == 0 && !e.otherCA && now.Before(e.RenewAt):
		return 3 // only a question
	}
	return 1
}

// plan sets when to renew: with a third of the lifetime left, unless the CA asks for another time.
// Advice may be nil.
func (r *record) plan(advice *acme.RenewalInfo, now time.Time) {
	life := r.lifetime()
	if r.RenewAt.IsZero() {
		r.RenewAt = r.NotAfter.Add(-life/3 - rand.N(life/100+1))
	}
	r.AskAt = now.Add(askEvery)
	if advice != nil && advice.HasWindow() {
		if window := advice.SuggestedWindow; r.RenewAt.Before(window.Start) || r.RenewAt.After(window.End) {
			r.RenewAt = advice.SelectedTime
		}
	}
	if last := r.NotAfter.Add(-life / 4); r.RenewAt.After(last) {
		r.RenewAt = last
	}
	// Neither a wrong clock nor the CA's advice may make a node order without a pause.
	r.RenewAt = latest(r.RenewAt, r.Got.Add(min(life/2, askEvery)), r.Got.Add(backoff[0]))
}

// overdue reports whether a certificate is well past the last time that plan would choose.
func (c issued) overdue(now time.Time) bool {
	return len(c.Chain) > 0 && c.NotAfter.Sub(now) < c.lifetime()/6
}

// challengeFor picks a kind of challenge, after so many have failed.
// Worked is the kind that last succeeded in the ring, if any has. The other is tried now and then, as
// either port may be closed.
func challengeFor(failures int, worked string) string {
	usual, other, every := acme.ChallengeTypeHTTP01, acme.ChallengeTypeTLSALPN01, 4
	switch worked {
	case "":
		every = 2
	case other:
		usual, other = other, usual
	}
	if failures%every == 1 {
		return other
	}
	return usual
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
