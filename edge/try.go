package edge

import (
	"bytes"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/quick"
	"hopring/edge/internal/web/visit"
	"hopring/internal/clicks"
	"hopring/internal/hostname"
)

// try is handle for a GET or HEAD, as far as it goes without waiting.
func (n *Node) try(ctx *fasthttp.RequestCtx) quick.Verdict {
	if !n.serving.Load() {
		return quick.Pass
	}
	host, whole := quick.Target(ctx)
	now := n.now(ctx)
	if n.tryOnAdded(ctx, host, whole, now) {
		return quick.Answered
	}
	d, sure := n.knownDomain(ctx)
	path, prefixed := whole, d.Namespace == "" && n.prefixed(whole)
	if prefixed {
		path = whole[len(n.prefix):]
	}
	if !isLink(path) {
		return quick.Pass
	}
	codes := visit.Codes(make([][]byte, 0, visit.MaxCodes), path[1:])
	if !sure || d.State == domains.Removed || len(codes) != 1 || n.policy.limiter.LimitsRedirects() || prefixed && len(n.candidates(whole, now)) > 0 {
		return quick.Waits
	}
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	key := flatKey(buf, d.Namespace, codes[0])
	target, ok := n.core.Recall(key, buf.lookup[:0], now)
	if !ok || !n.settled(ctx, d, target, prefixed, now) {
		return quick.Waits
	}
	if n.allowOrigin(ctx); !target.Decides() {
		n.answer(ctx, d, key, target, now)
	} else if !buf.visit.answer(n, ctx, d, match{key: key, target: target}, now, false) {
		withdrawOrigin(ctx)
		return quick.Waits
	}
	n.timeAnswer(ctx)
	n.account(ctx, routeRedirect, ctx.Response.StatusCode())
	return quick.Answered
}

// tryOnAdded redirects by a cached link of an added domain, without looking that domain up. Only a domain
// can have links under its name, and thousands of domains do not stay in the processor's cache.
func (n *Node) tryOnAdded(ctx *fasthttp.RequestCtx, host, path []byte, now time.Time) bool {
	known := n.core.Domains()
	if known.Added() == 0 || n.policy.limiter.LimitsRedirects() {
		return false
	}
	name := hostname.OfHeader(host)
	if len(name) == 0 || string(name) == n.host || known.IsRemoved(name) || !isLink(path) {
		return false
	}
	codes := visit.Codes(make([][]byte, 0, visit.MaxCodes), path[1:])
	if len(codes) != 1 {
		return false
	}
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	key := flatKey(buf, name, codes[0])
	target := n.core.RecallLive(key, buf.lookup[:0], now)
	if target == nil || n.blocked(target.URL()) {
		return false
	}
	n.allowOrigin(ctx)
	n.timeAnswer(ctx)
	writeRedirect(ctx, target, now)
	n.recordClick(ctx, key, clicks.Decided{})
	n.account(ctx, routeRedirect, ctx.Response.StatusCode())
	return true
}

// settled reports whether the target of a path's one reading is its answer, with nothing to wait for.
func (n *Node) settled(ctx *fasthttp.RequestCtx, d *domains.Domain, target core.Target, prefixed bool, now time.Time) bool {
	switch state := target.State(now); {
	case state == core.Absent:
		latest, _ := n.knownDomain(ctx)
		_, path := quick.Target(ctx)
		lowers := d.IgnoreCase && bytes.ContainsFunc(path, func(r rune) bool { return r == '%' || r >= utf8.RuneSelf || unicode.IsUpper(r) })
		return latest == d && !prefixed && !lowers && !n.mayHaveParent(d, path, now) && n.pageReady(ctx, d, notFound(d))
	case d.Files != nil && !target.Decides() && state == core.Gone:
		return n.pageReady(ctx, d, gone(d))
	}
	return true
}
