// Package api serves everything under /api/.
package api

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hopring/edge/internal/policy/rollout"
	"hopring/internal/feature"

	"hopring/edge/internal/maintain"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/strategy"
	"hopring/edge/internal/policy/auth"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	smallBody      = 8 << 10 // what fasthttp has read before it calls a handler
	defaultMaxBody = 64 << 10
	defaultTimeout = 10 * time.Second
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
	// class is the rate limit that a request counts against, once, before handle runs. A route
	// whose requests differ in cost has none, and calls charge itself.
	class Class
	// query lists the parameters that the route takes. Others are refused.
	query   []string
	maxBody int           // defaultMaxBody if zero
	timeout time.Duration // defaultTimeout if zero
	// handle answers, or returns a *wire.Problem. Any other error is the store's, and gives 503.
	handle func(*Request) error
}

// Config is what a Server works with.
type Config struct {
	// Core is the only way to the store, so that all work on it is within the node's bounds.
	Core         *core.Core
	Features     feature.Catalog
	Log          *slog.Logger
	Destinations *validate.Destinations
	// BaseURL has no slash at its end.
	BaseURL string
	// AdminKey is empty where only API keys work.
	AdminKey string
	// Anonymous lets callers without a key create links.
	Anonymous bool
	// ReadBody makes PostBody safe to call until done, or returns a *wire.Problem. It is called only
	// once a request is allowed, so that strangers cannot fill memory.
	ReadBody func(ctx *fasthttp.RequestCtx, limit int) (done func(), err error)
}

// Server answers API requests. Its Mount methods and hooks are for use before the first one.
type Server struct {
	Hooks
	cfg        Config
	log        *slog.Logger
	routes     []route
	gate       rollout.Gate
	fields     []field
	keys       *auth.Keys
	adopter    maintain.Adopter
	snowflake  strategy.Snowflake
	inserts    singleflight.Group
	batchSlots *semaphore.Weighted
	outages    rate.Sometimes // keeps an outage from flooding the log
}

// New returns a server with the routes for links and keys.
func New(cfg Config) (*Server, error) {
	s := &Server{
		cfg: cfg, log: cfg.Log, keys: auth.New(cfg.Core, cfg.Core), adopter: maintain.Adopter{Node: cfg.Core},
		gate:    rollout.Gate{Store: cfg.Core, Log: cfg.Log},
		outages: rate.Sometimes{Interval: time.Second},
	}
	s.fields = s.linkFields()
	s.batchSlots = semaphore.NewWeighted(int64(s.batchWrites()))
	cfg.Core.OnKeyRevoked(s.keys.Forget)
	if cfg.AdminKey != "" && len(cfg.AdminKey) < guessableKey {
		s.log.Warn("--admin-key is short enough to guess", "advised_length", guessableKey)
	}
	s.mountLinks()
	s.mountKeys()
	return s, s.mountOpenAPI()
}

func (s *Server) add(routes ...route) { s.routes = append(s.routes, routes...) }

// Handle answers a request whose path starts with /api/.
func (s *Server) Handle(ctx *fasthttp.RequestCtx) {
	ctx.Response.Header.Set("Cache-Control", "no-store")
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	if err := s.serve(&Request{HTTP: ctx}); err != nil {
		WriteProblem(ctx, s.problem(err))
	}
	// An unread body costs the client its connection, and so a handshake for every 429.
	if size := ctx.Request.Header.ContentLength(); ctx.Request.IsBodyStream() && size > 0 && size <= smallBody {
		done, _ := s.cfg.ReadBody(ctx, smallBody) // if it fails, the connection closes after all
		done()
	}
}

func (s *Server) serve(r *Request) error {
	rt, err := s.find(r)
	if err != nil {
		return err
	}
	defer r.allow(defaultTimeout)()
	if err := s.authorize(r, rt.access); err != nil {
		return err
	}
	for name := range r.HTTP.QueryArgs().All() {
		if !slices.Contains(rt.query, string(name)) {
			return wire.Invalidf(clip(string(name)), "unknown parameter; this route takes %s", cmp.Or(strings.Join(rt.query, ", "), "none"))
		}
	}
	if rt.class != "" {
		if err := s.charge(r, rt.class, 1); err != nil {
			return err
		}
	}
	done, err := s.cfg.ReadBody(r.HTTP, cmp.Or(rt.maxBody, defaultMaxBody))
	defer done()
	if err != nil {
		return err
	}
	defer r.allow(cmp.Or(rt.timeout, defaultTimeout))() // a slow upload does not count against the store
	return rt.handle(r)
}

// find works on the path as it was sent, since a code may hold an escaped slash.
func (s *Server) find(r *Request) (route, error) {
	path, method := string(r.HTTP.URI().PathOriginal()), string(r.HTTP.Method())
	if method == http.MethodHead {
		method = http.MethodGet
	}
	var allowed []string
	for _, rt := range s.routes {
		if params, ok := match(rt.path, path); ok && rt.method == method {
			r.params = params
			return rt, nil
		} else if ok {
			allowed = append(allowed, rt.method)
		}
	}
	if allowed == nil {
		return route{}, wire.Problemf(http.StatusNotFound, "no such route; /api/v1/openapi.json lists them, and a / in a code is written %%2F")
	}
	allow := strings.Join(allowed, ", ")
	r.HTTP.Response.Header.Set("Allow", allow)
	return route{}, wire.Problemf(http.StatusMethodNotAllowed, "this route takes %s", allow)
}

func match(pattern, path string) (params map[string]string, ok bool) {
	if strings.Count(pattern, "/") != strings.Count(path, "/") {
		return nil, false
	}
	for want := range strings.SplitSeq(pattern, "/") {
		var got string
		got, path, _ = strings.Cut(path, "/")
		if want == got && !strings.HasPrefix(want, "{") {
			continue
		}
		if !strings.HasPrefix(want, "{") {
			return nil, false
		}
		value, err := url.PathUnescape(got)
		if err != nil || value == "" {
			return nil, false
		}
		if params == nil {
			params = map[string]string{}
		}
		params[strings.Trim(want, "{}")] = value
	}
	return params, true
}

// problem keeps the store's own words, which name hosts and files, for the log.
func (s *Server) problem(err error) *wire.Problem {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return p
	}
	if errors.Is(err, core.ErrRaced) {
		return wire.Problemf(http.StatusServiceUnavailable, "%v; read the link, or try again", core.ErrRaced)
	}
	s.outages.Do(func() { s.log.Warn("API requests are failing", "error", err) })
	p := wire.Problemf(http.StatusServiceUnavailable, "the store did not answer; a write may or may not have taken effect; try again")
	if errors.Is(err, store.ErrRejected) {
		p.Detail = "the store refused the request, as it does when its disk is full; the node's log has the cause"
	}
	return p
}

// WriteProblem answers with p.
func WriteProblem(ctx *fasthttp.RequestCtx, p *wire.Problem) {
	if p.RetryAfter > 0 || p.Status == http.StatusServiceUnavailable {
		ctx.Response.Header.Set("Retry-After", strconv.Itoa(max(1, int((p.RetryAfter+time.Second-1)/time.Second))))
	}
	if p.Status == http.StatusUnauthorized {
		ctx.Response.Header.Set("WWW-Authenticate", "Bearer")
	}
	_ = writeJSON(ctx, p.Status, wire.ProblemType, p) // strings and a number always encode
}
