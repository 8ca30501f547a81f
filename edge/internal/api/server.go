// Package api serves everything under /api/.
package api

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"hopring/edge/internal/policy/rollout"
	"hopring/internal/fair"
	"hopring/internal/feature"

	"hopring/edge/internal/maintain"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/strategy"
	"hopring/edge/internal/decide"
	"hopring/edge/internal/events"
	"hopring/edge/internal/maintain/linkcheck"
	"hopring/edge/internal/policy/audit"
	"hopring/edge/internal/policy/auth"
	"hopring/edge/internal/policy/password"
	"hopring/edge/internal/policy/signin"
	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/webhooks"
	"hopring/internal/clicks"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	smallBody      = 8 << 10 // what fasthttp has read before it calls a handler
	defaultMaxBody = 64 << 10
	defaultTimeout = 10 * time.Second
	// maxAdmissionTime leaves a batch its 45 s before the commands give up on it.
	maxAdmissionTime = 25 * time.Second
)

// Config is what a Server works with.
type Config struct {
	// Core is the only way to the store, so that all work on it is within the node's bounds.
	Core     *core.Core
	Features feature.Catalog
	Log      *slog.Logger
	// Metrics may be nil.
	Metrics      prometheus.Registerer
	Destinations *validate.Destinations
	// BaseURL has no slash at its end.
	BaseURL string
	// Host is its name in ASCII, without a port, and Prefix its path.
	Host, Prefix string
	// RootURL is the node's own setting for where the default domain's root leads.
	RootURL string
	// AdminKey is empty where only API keys work.
	AdminKey string
	OIDC     signin.Config
	// Anonymous lets callers without a key create links.
	Anonymous bool
	// ReadOnly refuses whatever would change the store.
	ReadOnly  bool
	Senses    *decide.Senses
	Passwords *password.Hasher
	// Loading is set for the node of a bulk load, whose senses say nothing of the nodes that will serve.
	Loading bool
	// ClickFlush is the longest that a node keeps a click in memory.
	ClickFlush time.Duration
	// ReadBody makes PostBody safe to call until done, or returns a *wire.Problem. It is called only
	// once a request is allowed, so that strangers cannot fill memory.
	ReadBody func(ctx *fasthttp.RequestCtx, limit int) (done func(), err error)
}

// Server answers API requests. Its Mount methods and hooks are for use before the first one.
type Server struct {
	Hooks
	// Healths may be nil.
	Healths *linkcheck.Healths

	cfg    Config
	log    *slog.Logger
	routes []route
	gate   rollout.Gate
	fields []field
	keys   *auth.Keys
	// sso is nil without a provider.
	sso       *sso
	changes   *audit.Log
	adopter   maintain.Adopter
	snowflake strategy.Snowflake
	inserts   singleflight.Group
	pledges   singleflight.Group
	admission admission
	metrics   metrics
	// events is set by MountEvents.
	events *events.Feed
	// webhooks is set by MountWebhooks.
	webhooks *webhooks.Manager
	// erasers are set by MountStats.
	erasers []clicks.Eraser
	// regionsAway is set by MountRing.
	regionsAway func() []string
	outages     rate.Sometimes // keeps an outage from flooding the log
}

// New returns a server with the routes for links, domains and keys.
func New(cfg Config) (*Server, error) {
	s := &Server{
		cfg: cfg, log: cfg.Log, keys: auth.New(cfg.Core, cfg.Core), adopter: maintain.Adopter{Node: cfg.Core},
		gate:      rollout.Gate{Store: cfg.Core, Log: cfg.Log},
		admission: newAdmission(), metrics: newMetrics(cfg.Metrics),
		outages: rate.Sometimes{Interval: time.Second},
	}
	s.fields = s.linkFields()
	cfg.Destinations.Added = func(name string) bool { return name != "" && cfg.Core.Domains().Get(name) != nil }
	if cfg.AdminKey != "" && len(cfg.AdminKey) < guessableKey {
		s.log.Warn("--admin-key is short enough to guess", "advised_length", guessableKey)
	}
	s.mountLinks()
	s.mountHistory()
	s.mountBatchEdit()
	s.mountPreview()
	s.mountDomains()
	s.mountKeys()
	s.mountOwners()
	s.mountAudit()
	s.mountBlocklist()
	s.mountSignIn()
	cfg.Core.OnKeyRevoked(s.forgetRevoked)
	return s, s.mountOpenAPI()
}

func (s *Server) add(routes ...route) {
	for _, rt := range routes {
		// Managing keys and the ring is how an admin ends an abuse, so it waits behind nothing.
		if rt.class == ClassAdmin && rt.load == heavy {
			rt.load = light
		}
		s.routes = append(s.routes, rt)
	}
}

// Handle answers a request whose path starts with /api/. It returns the status to count, which is 503
// also for a batch that holds one.
func (s *Server) Handle(ctx *fasthttp.RequestCtx) (status int) {
	ctx.Response.Header.Set("Cache-Control", "no-store")
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	r := &Request{HTTP: ctx}
	if err := s.serve(r); err != nil {
		WriteProblem(ctx, s.problem(r, err))
	}
	s.metrics.answered(r)
	// An unread body costs the client its connection, and so a handshake for every 429.
	if size := ctx.Request.Header.ContentLength(); ctx.Request.IsBodyStream() && size > 0 && size <= smallBody {
		done, _ := s.cfg.ReadBody(ctx, smallBody) // if it fails, the connection closes after all
		done()
	}
	if r.unavailable.Load() > 0 {
		return http.StatusServiceUnavailable
	}
	return ctx.Response.StatusCode()
}

func (s *Server) serve(r *Request) error {
	rt, err := s.find(r)
	if err != nil {
		return err
	}
	defer r.allow(defaultTimeout)()
	if err := s.authorize(r, rt); err != nil {
		return err
	}
	if err := r.checkQuery(rt); err != nil {
		return err
	}
	if s.cfg.ReadOnly && rt.writes() && !strings.HasPrefix(rt.path, "/api/v1/ring") {
		return wire.Problemf(http.StatusServiceUnavailable, "writes are paused, as this node runs with --read-only; nothing was changed")
	}
	// Neither the wait for a place nor a slow upload counts against the work's own time.
	timeout := cmp.Or(rt.timeout, defaultTimeout)
	defer r.allow(min(timeout, maxAdmissionTime))()
	if err := s.admission.admit(r, rt); err != nil {
		return err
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
	defer r.allow(timeout)()
	if rt.load == heavy {
		return s.admission.compute(r.Ctx, func() error { return rt.handle(r) })
	}
	return rt.handle(r)
}

// problem keeps the store's own words, which name hosts and files, for the log.
func (s *Server) problem(r *Request, err error) *wire.Problem {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return p
	}
	// In an outage a key's work piles up through no fault of its own.
	if errors.Is(err, fair.ErrShare) && s.cfg.Core.Current() {
		s.metrics.overShare.Inc()
		p := wire.Problemf(http.StatusTooManyRequests, "%v; send fewer requests at once", fair.ErrShare)
		p.RetryAfter = time.Second
		return p
	}
	if errors.Is(err, password.ErrBusy) {
		return wire.Problemf(http.StatusServiceUnavailable, "not tried, as %v; send it again", err)
	}
	if errors.Is(err, core.ErrRaced) {
		return wire.Problemf(http.StatusServiceUnavailable, "%v; read it again, or try again", core.ErrRaced)
	}
	// A write that was under way when the cut began may yet take effect, and must say so.
	if errors.Is(err, core.ErrCutOff) || r.HTTP.IsGet() && s.cfg.Core.CutOff() {
		return wire.Problemf(http.StatusServiceUnavailable, "%v, so it can only redirect and generate links; try another region, or again later", core.ErrCutOff)
	}
	s.outages.Do(func() { s.log.Warn("API requests are failing", "operation", r.operation, "error", err) })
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
