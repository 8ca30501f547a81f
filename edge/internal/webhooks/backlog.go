package webhooks

import (
	"slices"
	"time"

	"hopring/edge/internal/events"
)

const (
	// maxAge bounds a backlog. Older events are dropped once they, or their receiver, have failed giveUpAfter
	// times, which takes over an hour.
	maxAge, giveUpAfter = 72 * time.Hour, 24
	// maxPending keeps a webhook's progress within one document.
	maxPending = 256
	maxWindow  = 16
	// An event's pauses double from one to the other, and so do its receiver's rests.
	firstRetryPause, maxRetryPause = 2 * time.Second, time.Hour
	firstRest, maxRest             = 250 * time.Millisecond, 5 * time.Minute
	// After deadAfter failures in a row the fault is taken for the receiver's, not an event's.
	deadAfter = 3
)

// A backlog decides what a webhook is sent, and when. Every event that it wants lies after Cursor or is
// Pending, until it is delivered or counted as dropped. So any saved copy is safe to go on from.
type backlog struct {
	Cursor  events.Cursor `json:"cursor"`
	Pending []*pending    `json:"pending,omitempty"`
	// Failures counts first attempts that failed, one after another, and each is followed by a rest.
	// Repeats do not count, or one bad event would hold up the others.
	Failures  int       `json:"failures,omitzero"`
	RestUntil time.Time `json:"rest_until,omitzero"`
	// AskedUntil is the receiver's own Retry-After.
	AskedUntil time.Time `json:"asked_until,omitzero"`

	Delivered int64     `json:"delivered,omitzero"`
	Dropped   int64     `json:"dropped,omitzero"`
	LostAt    time.Time `json:"lost_at,omitzero"`

	flying int
	// spare is how many may fly beside the first. It grows with successes and halves with failures.
	spare    int
	failedAt time.Time
}

// A pending event is in flight, or is to be sent again. It is then read from the feed anew, so that no
// link is kept here, and an erasure holds.
type pending struct {
	ID    string        `json:"id"`
	After events.Cursor `json:"after"`
	At    time.Time     `json:"at"`
	Tries int           `json:"tries,omitzero"`
	Due   time.Time     `json:"due,omitzero"`

	// sentAt is zero unless it is in flight.
	sentAt time.Time
}

func doubled(first, most time.Duration, times int) time.Duration {
	return min(first<<min(times-1, 20), most)
}

func (b *backlog) quietUntil() time.Time {
	return slices.MaxFunc([]time.Time{b.RestUntil, b.AskedUntil}, time.Time.Compare)
}

// choose returns what to send now, if anything: fresh, which is the next in the feed or nil, or a repeat.
// A failing receiver gets the fresh one, which may show that only some events fail.
func (b *backlog) choose(fresh *pending, now time.Time) *pending {
	if b.flying > b.spare || now.Before(b.quietUntil()) {
		return nil
	}
	if len(b.Pending) >= maxPending {
		fresh = nil
	}
	due := slices.IndexFunc(b.Pending, func(p *pending) bool { return p.sentAt.IsZero() && !now.Before(p.Due) })
	if due < 0 || fresh != nil && b.Failures > 0 {
		return fresh
	}
	return b.Pending[due]
}

func (b *backlog) launch(p *pending, now time.Time) {
	if p.sentAt = now; !slices.Contains(b.Pending, p) {
		b.Pending = append(b.Pending, p)
	}
	b.flying++
}

// land leaves an event pending, until due.
func (b *backlog) land(p *pending, due time.Time) {
	p.sentAt, p.Due = time.Time{}, due
	b.flying--
}

// finish forgets an event that was in flight.
func (b *backlog) finish(p *pending) {
	b.land(p, time.Time{})
	b.Pending = slices.DeleteFunc(b.Pending, func(other *pending) bool { return other == p })
}

func (b *backlog) succeed(p *pending) {
	if b.finish(p); b.Failures >= deadAfter {
		b.hurry()
	}
	b.Delivered, b.spare = b.Delivered+1, min(b.spare+1, maxWindow-1)
	b.Failures, b.RestUntil = 0, time.Time{}
}

func (b *backlog) fail(p *pending, retryAfter time.Duration, now time.Time) {
	// Those that were in flight together count once.
	if p.Tries++; p.Tries == 1 && !p.sentAt.Before(b.failedAt) {
		b.Failures, b.spare, b.failedAt = b.Failures+1, b.spare/2, now
		b.RestUntil = now.Add(doubled(firstRest, maxRest, b.Failures))
	}
	if until := now.Add(retryAfter); retryAfter > 0 && until.After(b.AskedUntil) {
		b.AskedUntil = until
	}
	b.land(p, now.Add(doubled(firstRetryPause, maxRetryPause, p.Tries)))
}

// hurry makes every repeat due.
func (b *backlog) hurry() {
	for _, p := range b.Pending {
		p.Due = time.Time{}
	}
}

// forgive is for after an edit, which may have mended the fault.
func (b *backlog) forgive() {
	b.Failures, b.RestUntil, b.AskedUntil = 0, time.Time{}, time.Time{}
	b.hurry()
}

// tooOld gives its chances to an event that is late through no fault of the receiver's, as after a pause or
// from a region that was cut off. One that was hurried gets one more.
func (b *backlog) tooOld(p *pending, now time.Time) bool {
	hopeless := p.Tries >= giveUpAfter && !p.Due.IsZero() || b.Failures >= giveUpAfter
	return p.sentAt.IsZero() && now.Sub(p.At) > maxAge && hopeless
}

// dropOld returns how many of the pending it has dropped.
func (b *backlog) dropOld(now time.Time) int {
	had := len(b.Pending)
	b.Pending = slices.DeleteFunc(b.Pending, func(p *pending) bool { return b.tooOld(p, now) })
	return had - len(b.Pending)
}

// nextChange is the earliest that choose or dropOld may decide otherwise by time alone, or else latest.
func (b *backlog) nextChange(now, latest time.Time) time.Time {
	consider := func(t time.Time) {
		if t.After(now) && t.Before(latest) {
			latest = t
		}
	}
	consider(b.quietUntil())
	for _, p := range b.Pending {
		consider(p.Due)
	}
	return latest
}

func (b *backlog) failing() bool {
	return slices.ContainsFunc(b.Pending, func(p *pending) bool { return p.Tries > 0 })
}

func (b *backlog) waitingSince() time.Time {
	if len(b.Pending) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(b.Pending, func(p, q *pending) int { return p.At.Compare(q.At) }).At
}
