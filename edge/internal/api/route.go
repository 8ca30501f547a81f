package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"hopring/internal/wire"
)

// access says who may call a route.
type access int

const (
	adminOnly access = iota // the zero value, so that a forgotten field closes a route
	anyKey
	creators // any key, or none where anonymous creation is on
	public
)

// A route is one operation of the OpenAPI document.
type route struct {
	method string
	// path is spelled as in the document: /api/v1/urls/{code}/qr.
	path   string
	access access
	// harmless marks a route that changes no link, key or setting, although it is no GET. Any other
	// such route is closed to viewers, and on a read-only node.
	harmless bool
	// class is the rate limit that a request counts against, once, before handle runs. A route
	// whose requests differ in cost has none, and calls charge itself.
	class Class
	load  load
	// query lists the parameters that the route takes. Others are refused.
	query []string
	// repeats is the one that may have several values.
	repeats string
	maxBody int           // defaultMaxBody if zero
	timeout time.Duration // defaultTimeout if zero
	// handle answers, or returns a *wire.Problem. Any other error is the store's, and gives 503.
	handle func(*Request) error
}

func (rt route) writes() bool { return rt.method != http.MethodGet && !rt.harmless }

// operation names the route in metrics and in the log.
func (rt route) operation() string { return rt.method + " " + strings.TrimPrefix(rt.path, "/api/v1") }

// find works on the path as it was sent, since a code may hold an escaped slash. Some proxies decode
// that, so a code may also take several segments. The route that leaves it the fewest wins.
func (s *Server) find(r *Request) (found route, _ error) {
	path, method := string(r.HTTP.URI().PathOriginal()), string(r.HTTP.Method())
	if method == http.MethodHead {
		method = http.MethodGet
	}
	var allowed []string
	for _, rt := range s.routes {
		switch params, ok := match(rt.path, path); {
		case !ok:
		case rt.method != method:
			if !slices.Contains(allowed, rt.method) {
				allowed = append(allowed, rt.method)
			}
		case found.handle == nil || len(rt.path) > len(found.path):
			found, r.params, r.operation = rt, params, rt.operation()
		}
	}
	if found.handle != nil {
		return found, nil
	}
	if allowed == nil {
		return found, wire.Problemf(http.StatusNotFound, "no such route; /api/v1/openapi.json lists them")
	}
	allow := strings.Join(allowed, ", ")
	r.HTTP.Response.Header.Set("Allow", allow)
	return found, wire.Problemf(http.StatusMethodNotAllowed, "this route takes %s", allow)
}

// match returns the parameters of a path that fits a pattern. Only the last of them may be a code.
func match(pattern, path string) (params map[string]string, ok bool) {
	before, rest, hasParam := strings.Cut(pattern, "{")
	if !hasParam {
		return nil, pattern == path
	}
	name, after, _ := strings.Cut(rest, "}")
	escaped, ok := strings.CutPrefix(path, before)
	if !ok {
		return nil, false
	}
	if name == "code" {
		// No code ends in a slash, so one can mark where a code such as docs/stats ends.
		escaped, ok = strings.CutSuffix(escaped, after)
		escaped = strings.TrimSuffix(escaped, "/")
	} else {
		segment, _, _ := strings.Cut(escaped, "/")
		params, ok = match(after, escaped[len(segment):])
		escaped = segment
	}
	value, err := url.PathUnescape(escaped)
	if !ok || err != nil || value == "" {
		return nil, false
	}
	if params == nil {
		params = map[string]string{}
	}
	params[name] = value
	return params, true
}
