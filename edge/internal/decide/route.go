package decide

import (
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/plan"
	"hopring/edge/internal/web/visit"
	"hopring/internal/wire"
)

// ByFallback stands beside plan's names for the fields that give a destination.
const ByFallback = "fallback_url"

// A Route is where a visitor goes, provided that no password or click limit is in the way.
type Route struct {
	// Outcome is one of those of wire.Preview.
	Outcome string
	// Choice is zero if the visitor goes nowhere.
	plan.Choice
	// Location is the choice's URL, with whatever the link forwards.
	Location []byte
	// Stopped is the destination that the visitor would have got, had it not been blocked.
	Stopped []byte
}

// Route takes a link that is live or has expired, and the rest of the path that was asked for.
func (v *Visitor) Route(t core.Target, p *plan.Plan, rest []byte, now time.Time) Route {
	switch {
	case t.State(now) != core.Live:
		return v.Closed(p, wire.OutcomeExpired)
	case !p.Started(now):
		return v.Closed(p, wire.OutcomeNotStarted)
	}
	choice := p.Choose(v, now)
	if len(choice.URL) == 0 || v.senses.Blocked(choice.URL) {
		return Route{Outcome: wire.OutcomeBlocked, Stopped: choice.URL}
	}
	location, ok := visit.ForwardPath(choice.URL, rest)
	if !ok {
		return Route{Outcome: wire.OutcomeBadPath}
	}
	if t.ForwardQuery() {
		location = visit.Forward(location, v.ctx.URI().QueryString())
	}
	return Route{Outcome: wire.OutcomeRedirect, Choice: choice, Location: location}
}

// Closed is the route to a link's fallback, if it has one that is not blocked.
func (v *Visitor) Closed(p *plan.Plan, outcome string) Route {
	if len(p.Fallback) == 0 || v.senses.Blocked(p.Fallback) {
		return Route{Outcome: outcome}
	}
	return Route{Outcome: outcome, Choice: plan.Choice{URL: p.Fallback, By: ByFallback}, Location: p.Fallback}
}
