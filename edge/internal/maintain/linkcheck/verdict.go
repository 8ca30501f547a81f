package linkcheck

import (
	"cmp"
	"time"

	"hopring/internal/wire"
)

// failuresToBreak in a row make a destination broken.
const failuresToBreak = 3

// A result is what one visit says of a URL.
type result string

const (
	alive  result = "alive"
	failed result = "failed"
	// undecided is a refusal that a visitor may not get, such as a 403.
	undecided result = "undecided"
	// postponed says nothing, so the verdict stands. After a round of that, one that was ok is unknown.
	postponed result = "postponed"
	// doubted is a failure while no other host answers, and there are few to ask. It is postponed for a
	// round, which our own outage would hardly last.
	doubted result = "doubted"
)

type finding struct {
	result result
	cause  string
	status int
}

// A verdict is what is known of a URL. It is stored as JSON.
type verdict struct {
	State    string    `json:"state,omitzero"`
	Cause    string    `json:"cause,omitzero"`
	Status   int       `json:"status,omitzero"`
	Checked  time.Time `json:"checked,omitzero"`
	Failures int       `json:"failures,omitzero"`
	// Since is the time of the first of the Failures.
	Since time.Time `json:"since,omitzero"`
	// Stuck is since when every visit has been postponed or doubted.
	Stuck time.Time `json:"stuck,omitzero"`
	// The URL is not asked for again before Next. Again asks then, without waiting for a round.
	Next  time.Time `json:"next,omitzero"`
	Again bool      `json:"again,omitzero"`
}

// fresh distrusts a verdict that came from a clock which was far ahead.
func (c Config) fresh(v verdict) bool {
	left := time.Until(v.Next)
	return left > 0 && left <= c.Every
}

// after returns the verdict that a finding leads to.
func (c Config) after(old verdict, f finding, now time.Time) verdict {
	now = now.UTC().Truncate(time.Millisecond)
	// Half a round, so that the next one finds it due wherever the link falls.
	v := verdict{State: wire.HealthUnknown, Cause: f.cause, Status: f.status, Checked: now, Next: now.Add(c.Every / 2)}
	if f.result == postponed || f.result == doubted {
		v.Stuck = cmp.Or(old.Stuck, now)
	}
	overdue := !v.Stuck.IsZero() && now.Sub(v.Stuck) >= c.Every
	switch {
	case f.result == alive:
		v.State = wire.HealthOK
	case f.result == failed || f.result == doubted && overdue:
		if v.Failures, v.Since = old.Failures+1, old.Since; old.Failures == 0 {
			v.Since = now
		}
		if v.State = wire.HealthBroken; v.Failures < failuresToBreak {
			v.State, v.Again = wire.HealthFailing, true
		}
	case f.result != undecided:
		if old.Failures > 0 || old.State == wire.HealthOK && !overdue {
			old.Stuck = v.Stuck
			v = old
		}
		v.Again = true
	}
	if v.Again {
		v.Next = now.Add(c.retryGap())
	}
	return v
}

var gravity = map[string]int{wire.HealthOK: 1, wire.HealthUnknown: 2, wire.HealthFailing: 3, wire.HealthBroken: 4}

// worst is a link's verdict, and says which of its destinations' that is. It is due with the first of them.
func worst(verdicts []verdict) (v verdict, which int) {
	soonest, again := verdicts[0].Next, false
	for i, each := range verdicts {
		if gravity[each.State] > gravity[v.State] {
			v, which = each, i
		}
		if again = again || each.Again; each.Next.Before(soonest) {
			soonest = each.Next
		}
	}
	v.Next, v.Again = soonest, again
	return v, which
}
