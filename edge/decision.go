package edge

import (
	"context"
	"errors"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core/allowance"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/core/plan"
	"hopring/edge/internal/decide"
	"hopring/edge/internal/policy/password"
	"hopring/edge/internal/web/clientip"
	"hopring/internal/clicks"
	"hopring/internal/fair"
	"hopring/internal/wire"
)

const (
	// maxForm holds the longest password many times over.
	maxForm      = 4 << 10
	guessTimeout = 10 * time.Second
)

var privateNoStore = []byte("private, no-store")

// A decision is one visit to a link that decides.
type decision struct {
	*Node
	match
	ctx     *fasthttp.RequestCtx
	domain  *domains.Domain
	plan    plan.Plan
	visitor decide.Visitor
	route   decide.Route
	now     time.Time
	mayWait bool
}

// answer reports false, and leaves no trace, if it would have to wait and may not.
func (v *decision) answer(n *Node, ctx *fasthttp.RequestCtx, d *domains.Domain, m match, now time.Time, mayWait bool) bool {
	v.Node, v.ctx, v.domain, v.match, v.now, v.mayWait = n, ctx, d, m, now, mayWait
	if !m.target.ReadPlan(&v.plan) {
		pageUnavailable.write(ctx)
		return true
	}
	v.visitor.Reset(n.senses, ctx, m.key)
	v.route = v.visitor.Route(m.target, &v.plan, m.rest, now)
	// A form may be sent just after the link has closed.
	switch closed := v.route.Outcome != wire.OutcomeRedirect; {
	case !takesMethod(ctx, m.target) && (!ctx.IsPost() || !closed && !v.plan.Guarded()):
		refuseMethod(ctx)
	case closed:
		return v.turnAway()
	case len(v.plan.PasswordHash) > 0:
		return v.askPassword()
	case v.plan.Limited:
		return v.askWho()
	default:
		v.send(false)
	}
	return true
}

func (v *decision) askPassword() bool {
	if !v.ctx.IsPost() {
		return v.show(pagePassword)
	}
	if v.readForm() && v.checkPassword() {
		return v.admit(true)
	}
	return true
}

// askWho keeps a limited link's clicks for people. Whoever is taken for a bot gets a button.
func (v *decision) askWho() bool {
	switch ctx := v.ctx; {
	case ctx.IsPost():
		pressed := ctx.Request.Header.ContentLength() == len(openForm)
		if pressed && !v.readForm() {
			return true
		}
		return v.admit(pressed && string(ctx.PostBody()) == openForm || !takesMethod(ctx, v.target))
	case clicks.Prefetch(ctx.Request.Header.RawHeaders()):
		return v.show(pageOpenLater) // a browser would show a 200 in place of the visit
	case ctx.IsHead() || v.visitor.Bot():
		return v.show(pageOpen)
	}
	return v.admit(false)
}

// readForm reports false if it has answered.
func (v *decision) readForm() bool {
	done, err := v.public.server.ReadBody(v.ctx, maxForm)
	if done(); err != nil { // so small a body holds nothing of the budget
		writeText(v.ctx, fasthttp.StatusBadRequest, err.Error()+"\n")
	}
	return err == nil
}

// checkPassword reports false if it has answered.
func (v *decision) checkPassword() bool {
	address := v.visitor.Address()
	subscriber := clientip.Subscriber(address)
	ctx, cancel := context.WithTimeout(fair.As(v.life, fair.Client{ID: string(subscriber[:])}), guessTimeout)
	defer cancel()
	right, err := v.policy.passwords.Check(ctx, string(v.plan.PasswordHash), string(v.ctx.PostArgs().Peek("password")), func(free bool) bool {
		return v.policy.limiter.AllowPassword(v.ctx, address, string(v.key), free)
	})
	switch {
	case errors.Is(err, password.ErrLimited):
		pageTooManyGuesses.write(v.ctx)
	case err != nil:
		pagePasswordBusy.write(v.ctx)
	case !right:
		pageWrongPassword.write(v.ctx)
	}
	return right
}

// click asks a limited link for one. Unknown stands for an answer that cannot be had, or not at once.
func (v *decision) click(spend bool) allowance.Answer {
	if !v.plan.Limited {
		return allowance.Open
	}
	answer := v.core.TryClick(v.key, v.target, &v.plan, spend)
	if answer == allowance.Unknown && v.mayWait {
		answer, _ = v.core.Click(v.key, v.target, &v.plan, spend)
	}
	return answer
}

// show gives a page that spends nothing, unless the link is known to be used up.
func (v *decision) show(p page) bool {
	switch answer := v.click(false); {
	case answer == allowance.UsedUp:
		return v.usedUp()
	case answer == allowance.Unknown && !v.mayWait:
		return false
	}
	p.write(v.ctx)
	return true
}

func (v *decision) admit(fromForm bool) bool {
	switch v.click(true) {
	case allowance.UsedUp:
		return v.usedUp()
	case allowance.Open:
		v.send(fromForm)
	case allowance.Unknown:
		if !v.mayWait {
			return false
		}
		pageUnavailable.write(v.ctx)
	}
	return true
}

func (v *decision) send(fromForm bool) {
	status := v.target.Status()
	if fromForm {
		status = fasthttp.StatusSeeOther // a 307 would pass the password on
	}
	if out := &v.ctx.Response.Header; v.plan.Chooses() || v.plan.Guarded() {
		out.SetCanonical(headerLocation, v.route.Location)
		out.SetCanonical(headerCacheControl, privateNoStore)
		out.SetStatusCode(status)
	} else {
		writeLocation(v.ctx, v.route.Location, v.target, v.now)
	}
	decided := v.visitor.Found()
	if v.plan.Chooses() {
		decided.Destination = clicks.DestinationOf(v.route.URL)
	}
	v.recordClick(v.ctx, v.key, decided)
}

func (v *decision) usedUp() bool {
	v.route = v.visitor.Closed(&v.plan, wire.OutcomeUsedUp)
	return v.turnAway()
}

// turnAway answers a visitor who gets none of the link's destinations. That is no click.
func (v *decision) turnAway() bool {
	switch {
	case v.route.Location != nil:
		writeFound(v.ctx, string(v.route.Location))
	case v.route.Outcome == wire.OutcomeNotStarted:
		pageNotStarted.write(v.ctx)
	case v.route.Outcome == wire.OutcomeBadPath:
		pageBadPath.write(v.ctx)
	case len(v.route.Stopped) > 0 && v.writeStop(v.ctx, v.route.Stopped):
	case !v.mayWait && !v.pageReady(v.ctx, v.domain, gone(v.domain)):
		return false
	default:
		v.writeMiss(v.ctx, v.domain, gone(v.domain))
	}
	v.ctx.Response.Header.SetCanonical(headerCacheControl, privateNoStore)
	return true
}
