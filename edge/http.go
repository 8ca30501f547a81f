package edge

import (
	"bytes"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/api"
	"hopring/edge/internal/console"
	"hopring/internal/wire"
)

// Crawlers may follow short links, so that previews and search results show the destination.
const robots = "User-agent: *\nDisallow: /api/\nDisallow: /console/\n"

func (n *Node) handle(ctx *fasthttp.RequestCtx) {
	// Path would resolve dots and slashes, which a code may hold.
	path := ctx.URI().PathOriginal()
	n.responses.count(n.route(ctx, path), ctx.Response.StatusCode())
	if n.access != nil {
		n.logAccess(ctx, path)
	}
}

func (n *Node) route(ctx *fasthttp.RequestCtx, path []byte) route {
	stage := n.stage.Load()
	switch {
	case string(path) == "/healthz":
		writeText(ctx, fasthttp.StatusOK, "ok\n")
	case string(path) == "/readyz":
		// The store has no say, or an outage would take every node and its cache out of service.
		if stage == ready {
			writeText(ctx, fasthttp.StatusOK, "ready\n")
		} else {
			writeText(ctx, fasthttp.StatusServiceUnavailable, [...]string{starting: "starting\n", joining: "joining\n", draining: "draining\n"}[stage])
		}
	case !n.serving.Load():
		refuse(ctx, fasthttp.StatusServiceUnavailable, "the node is starting")
	case under(path, "/api"):
		n.api.Handle(ctx)
		return routeAPI
	case !ctx.IsGet() && !ctx.IsHead():
		ctx.Response.Header.Set("Allow", "GET, HEAD")
		refuse(ctx, fasthttp.StatusMethodNotAllowed, "a short link takes GET or HEAD")
	case len(path) <= 1:
		ctx.Response.Header.Set("Location", n.cfg.RootURL)
		ctx.SetStatusCode(fasthttp.StatusFound)
	case under(path, "/console"):
		console.Serve(ctx)
	case string(path) == "/robots.txt":
		writeText(ctx, fasthttp.StatusOK, robots)
	case string(path) == "/favicon.ico":
		ctx.Response.Header.Set("Cache-Control", "max-age=86400")
		ctx.SetStatusCode(fasthttp.StatusNoContent)
	default:
		n.redirect(ctx, path[1:])
		return routeRedirect
	}
	return routeOther
}

func under(path []byte, top string) bool {
	rest, ok := bytes.CutPrefix(path, []byte(top))
	return ok && (len(rest) == 0 || rest[0] == '/')
}

// refuse answers in the form that the client expects of the path.
func refuse(ctx *fasthttp.RequestCtx, status int, cause string) {
	switch {
	case bytes.HasPrefix(ctx.Request.Header.RequestURI(), []byte("/api/")):
		api.WriteProblem(ctx, wire.Problemf(status, "%s", cause))
	case status == fasthttp.StatusServiceUnavailable:
		pageUnavailable.write(ctx)
	default:
		writeText(ctx, status, cause+"\n")
	}
}
