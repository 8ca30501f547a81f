package edge

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/api"
	"hopring/edge/internal/console"
	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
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

// handleManagement answers at an address that has only the API and the console.
func (n *Node) handleManagement(ctx *fasthttp.RequestCtx) {
	path := ctx.URI().PathOriginal()
	if n.prefixed(path) {
		path = n.trimPrefix(ctx, path)
	}
	route, status := routeOther, 0
	switch {
	case n.serveHealth(ctx, path):
	case isManagement(path):
		route, status = n.manage(ctx, path)
	case len(path) <= 1:
		writeFound(ctx, n.prefix+"/console/")
	default:
		writeText(ctx, fasthttp.StatusNotFound, "this address has the API and the console; short links are at --listen\n")
	}
	n.account(ctx, route, cmp.Or(status, ctx.Response.StatusCode()))
}

// isLink reports whether a path is left to short links.
func isLink(path []byte) bool {
	switch string(path) {
	case "", "/", "/healthz", "/readyz", "/robots.txt", "/favicon.ico":
		return false
	}
	return !isManagement(path) && !under(path, "/.well-known")
}

func isManagement(path []byte) bool { return under(path, "/api") || under(path, "/console") }

func (n *Node) route(ctx *fasthttp.RequestCtx, whole []byte) (_ route, status int) {
	path := n.unprefix(ctx, whole)
	switch {
	case n.serveHealth(ctx, path):
	case isManagement(path) && n.managing == n.public:
		return n.manage(ctx, path)
	case isManagement(path):
		n.refuse(ctx, fasthttp.StatusNotFound, "this address has only short links")
	case ctx.IsConnect() || ctx.IsTrace() || ctx.IsOptions() && len(n.cfg.AllowOrigins) == 0:
		refuseMethod(ctx)
	case len(path) > 1 && isLink(path):
		n.redirect(ctx, path, whole)
		return routeRedirect, ctx.Response.StatusCode()
	case !ctx.IsGet() && !ctx.IsHead():
		refuseMethod(ctx)
	default:
		n.serveSite(ctx, path)
	}
	return routeOther, ctx.Response.StatusCode()
}

// serveHealth reports whether it has answered: a health check, or any request to a node that is starting.
func (n *Node) serveHealth(ctx *fasthttp.RequestCtx, path []byte) bool {
	switch {
	case string(path) == "/healthz":
		writeText(ctx, fasthttp.StatusOK, "ok\n")
	case string(path) == "/readyz":
		// The store has no say, or an outage would take every node and its cache out of service.
		if stage := n.stage.Load(); stage == ready {
			writeText(ctx, fasthttp.StatusOK, "ready\n")
			ctx.Response.Header.Set("Journal-Lag", strconv.FormatFloat(n.core.Lag().Seconds(), 'f', 3, 64))
		} else {
			writeText(ctx, fasthttp.StatusServiceUnavailable, [...]string{starting: "starting\nwaiting for the store\n", joining: "joining\n", draining: "draining\n"}[stage])
		}
	case !n.serving.Load():
		n.refuse(ctx, fasthttp.StatusServiceUnavailable, "the node is starting")
	default:
		return false
	}
	return true
}

func (n *Node) manage(ctx *fasthttp.RequestCtx, path []byte) (_ route, status int) {
	switch {
	case under(path, "/api"):
		return routeAPI, n.api.Handle(ctx)
	case ctx.IsGet() || ctx.IsHead():
		console.Serve(ctx)
	default:
		refuseMethod(ctx)
	}
	return routeOther, ctx.Response.StatusCode()
}

// unprefix takes the base URL's path off a request that a proxy has left it on. Where the proxy takes
// it off, what remains may be a code that starts the same way, and that link wins.
func (n *Node) unprefix(ctx *fasthttp.RequestCtx, path []byte) []byte {
	if !n.prefixed(path) {
		return path
	}
	if now := n.now(ctx); n.serving.Load() {
		if d, _ := n.knownDomain(ctx); d.Namespace != "" {
			return path // only the default domain has one
		}
		for _, code := range n.candidates(path, now) {
			if target, err := n.core.Lookup(code, nil, now); err == nil && target.State(now) != core.Absent {
				return path
			}
		}
	}
	return n.trimPrefix(ctx, path)
}

func (n *Node) trimPrefix(ctx *fasthttp.RequestCtx, path []byte) []byte {
	if path = path[len(n.prefix):]; isManagement(path) {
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
		if n.core.MayHave(code, nil, now) {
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
