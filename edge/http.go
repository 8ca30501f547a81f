package edge

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/api"
	"hopring/edge/internal/console"
	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/web/quick"
	"hopring/edge/internal/web/visit"
	"hopring/internal/wire"
)

func (n *Node) handle(ctx *fasthttp.RequestCtx) {
	// Path would resolve dots and slashes, which a code may hold.
	route, status := n.route(ctx, ctx.URI().PathOriginal())
	n.account(ctx, route, status)
}

func (n *Node) account(ctx *fasthttp.RequestCtx, r route, status int) {
	if n.responses.count(r, status); n.access != nil {
		n.logAccess(ctx, ctx.URI().PathOriginal())
	}
}

// try is handle for a GET or HEAD, as far as it goes without waiting.
func (n *Node) try(ctx *fasthttp.RequestCtx) quick.Verdict {
	whole, now := ctx.URI().PathOriginal(), n.now(ctx)
	path, prefixed := whole, n.prefixed(whole)
	if prefixed {
		path = whole[len(n.prefix):]
	}
	if !n.serving.Load() || !isLink(path) {
		return quick.Pass
	}
	codes := visit.Codes(make([][]byte, 0, visit.MaxCodes), path[1:])
	if len(codes) != 1 || n.policy.limiter.LimitsRedirects() || prefixed && len(n.candidates(whole, now)) > 0 {
		return quick.Waits
	}
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	target, ok := n.core.Recall(codes[0], buf[:0], now)
	if !ok || prefixed && target.State(now) == core.Absent {
		return quick.Waits
	}
	n.allowOrigin(ctx)
	n.answer(ctx, codes[0], target, nil, now)
	n.account(ctx, routeRedirect, ctx.Response.StatusCode())
	return quick.Answered
}

// isLink reports whether a path is left to short links.
func isLink(path []byte) bool {
	switch string(path) {
	case "", "/", "/healthz", "/readyz", "/robots.txt", "/favicon.ico":
		return false
	}
	return !under(path, "/api") && !under(path, "/console")
}

func (n *Node) route(ctx *fasthttp.RequestCtx, whole []byte) (_ route, status int) {
	path := n.unprefix(ctx, whole)
	switch {
	case string(path) == "/healthz":
		writeText(ctx, fasthttp.StatusOK, "ok\n")
	case string(path) == "/readyz":
		// The store has no say, or an outage would take every node and its cache out of service.
		if stage := n.stage.Load(); stage == ready {
			writeText(ctx, fasthttp.StatusOK, "ready\n")
		} else {
			writeText(ctx, fasthttp.StatusServiceUnavailable, [...]string{starting: "starting\nwaiting for the store\n", joining: "joining\n", draining: "draining\n"}[stage])
		}
	case !n.serving.Load():
		n.refuse(ctx, fasthttp.StatusServiceUnavailable, "the node is starting")
	case under(path, "/api"):
		return routeAPI, n.api.Handle(ctx)
	case ctx.IsConnect() || ctx.IsTrace() || ctx.IsOptions() && len(n.cfg.AllowOrigins) == 0:
		refuseMethod(ctx)
	case len(path) > 1 && isLink(path):
		n.redirect(ctx, path, whole)
		return routeRedirect, ctx.Response.StatusCode()
	default:
		n.serveOwn(ctx, path)
	}
	return routeOther, ctx.Response.StatusCode()
}

// serveOwn answers the node's own pages and files.
func (n *Node) serveOwn(ctx *fasthttp.RequestCtx, path []byte) {
	switch {
	case !ctx.IsGet() && !ctx.IsHead():
		refuseMethod(ctx)
	case len(path) <= 1:
		ctx.Response.Header.Set("Location", cmp.Or(n.cfg.RootURL, n.prefix+"/console/"))
		ctx.Response.Header.SetCanonical(headerCacheControl, noStore)
		ctx.SetStatusCode(fasthttp.StatusFound)
	case string(path) == "/robots.txt":
		// Crawlers may follow short links, so that previews and search results show the destination.
		writeText(ctx, fasthttp.StatusOK, fmt.Sprintf("User-agent: *\nDisallow: %[1]s/api/\nDisallow: %[1]s/console/\n", n.prefix))
	case string(path) == "/favicon.ico":
		ctx.Response.Header.Set("Cache-Control", "max-age=86400")
		ctx.SetStatusCode(fasthttp.StatusNoContent)
	default:
		console.Serve(ctx)
	}
}

// unprefix takes the base URL's path off a request that a proxy has left it on. Where the proxy takes
// it off, what remains may be a code that starts the same way, and that link wins.
func (n *Node) unprefix(ctx *fasthttp.RequestCtx, path []byte) []byte {
	if !n.prefixed(path) {
		return path
	}
	if now := n.now(ctx); n.serving.Load() {
		for _, code := range n.candidates(path, now) {
			if target, err := n.core.Lookup(code, nil, now); err == nil && target.State(now) != core.Absent {
				return path
			}
		}
	}
	if path = path[len(n.prefix):]; under(path, "/api") || under(path, "/console") {
		ctx.URI().SetPathBytes(path) // these read the path for themselves
		return ctx.URI().PathOriginal()
	}
	return path
}

func (n *Node) prefixed(path []byte) bool {
	return n.prefix != "" && under(path, n.prefix) && !validate.Routed(n.prefix[1:])
}

// candidates lists the readings of a path that could have a link, as of the last sync.
func (n *Node) candidates(path []byte, now time.Time) (codes [][]byte) {
	for _, code := range visit.Codes(make([][]byte, 0, visit.MaxCodes), path[1:]) {
		if n.core.MayHave(code, now) {
			codes = append(codes, code)
		}
	}
	return codes
}

func refuseMethod(ctx *fasthttp.RequestCtx) {
	ctx.Response.Header.Set("Allow", "GET, HEAD")
	writeText(ctx, fasthttp.StatusMethodNotAllowed, "a short link takes GET or HEAD, unless its status is 307 or 308\n")
}

func under(path []byte, top string) bool {
	rest, ok := bytes.CutPrefix(path, []byte(top))
	return ok && (len(rest) == 0 || rest[0] == '/')
}

// refuse answers in the form that the client expects of the path.
func (n *Node) refuse(ctx *fasthttp.RequestCtx, status int, cause string) {
	switch uri := string(ctx.Request.Header.RequestURI()); {
	case strings.HasPrefix(uri, "/api/") || strings.HasPrefix(uri, n.prefix+"/api/"):
		api.WriteProblem(ctx, wire.Problemf(status, "%s", cause))
	case status == fasthttp.StatusServiceUnavailable:
		pageUnavailable.write(ctx)
	default:
		writeText(ctx, status, cause+"\n")
	}
}
