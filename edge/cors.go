package edge

import (
	"fmt"
	"slices"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"github.com/valyala/fasthttp"
)

// checkOrigins returns the origins as browsers spell them.
func checkOrigins(origins []string) (spelled []string, _ error) {
	for _, origin := range origins {
		if origin = strings.TrimSpace(origin); origin != "*" {
			u, err := whatwg.Parse(origin)
			if err != nil || u.Host() == "" || strings.Contains(origin, "*") || strings.TrimSuffix(u.Href(false), "/") != u.Protocol()+"//"+u.Host() {
				return nil, fmt.Errorf("--allow-origin %q must be * or an origin, such as https://app.example.com", origin)
			}
			origin = u.Protocol() + "//" + u.Host()
		}
		spelled = append(spelled, origin)
	}
	return spelled, nil
}

// allowOrigin lets scripts on other sites follow a short link, never with credentials. It reports
// whether the request was a preflight, which it has answered.
func (n *Node) allowOrigin(ctx *fasthttp.RequestCtx) (answered bool) {
	origins, in, out := n.cfg.AllowOrigins, &ctx.Request.Header, &ctx.Response.Header
	if len(origins) == 0 {
		return false
	}
	if slices.Contains(origins, "*") {
		out.Set(fasthttp.HeaderAccessControlAllowOrigin, "*")
	} else {
		out.Set(fasthttp.HeaderVary, fasthttp.HeaderOrigin)
		if origin := string(in.Peek(fasthttp.HeaderOrigin)); slices.Contains(origins, origin) {
			out.Set(fasthttp.HeaderAccessControlAllowOrigin, origin)
		}
	}
	if !ctx.IsOptions() {
		return false
	}
	out.Set(fasthttp.HeaderAccessControlAllowMethods, "*")
	out.Set(fasthttp.HeaderAccessControlAllowHeaders, "*, Authorization") // the wildcard leaves that one out
	out.Set(fasthttp.HeaderAccessControlMaxAge, "600")
	ctx.SetStatusCode(fasthttp.StatusNoContent)
	return true
}

// withdrawOrigin undoes allowOrigin for a GET or a HEAD.
func withdrawOrigin(ctx *fasthttp.RequestCtx) {
	ctx.Response.Header.Del(fasthttp.HeaderAccessControlAllowOrigin)
	ctx.Response.Header.Del(fasthttp.HeaderVary)
}
