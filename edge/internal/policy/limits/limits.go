// Package limits enforces rate limits across a ring. The ring's owner of a client counts its
// requests, wherever they arrive.
package limits

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/policy/reload"
	"hopring/edge/internal/web/clientip"
)

// Class is a group of routes that share a limit.
type Class uint8

// The classes.
const (
	Create   Class = iota // new links, each one of a batch or an import
	Write                 // the API's other changes
	Read                  // the API's reads
	Login                 // requests with a wrong key
	Redirect              // visits to short links
	Password              // wrong passwords for links
)

var classNames = [...]string{"create", "write", "read", "login", "redirect", "password"}

func (c Class) String() string { return classNames[c] }

// Who is the sender of a request. KeyID is empty if it has no valid key.
type Who struct {
	KeyID string
	Admin bool
	Addr  netip.Addr
	// Link, if it is set, is the flat key of a link that stands for all its visitors.
	Link string
}

// Limiter decides requests by the rules in force.
type Limiter struct {
	file     *reload.File[rules] // nil without a rules file
	defaults *rules
	owners   atomic.Pointer[peer.Owners]
	began    time.Time
	refusals [len(classNames)]prometheus.Counter
	alone    prometheus.Counter
}

// New returns a limiter with the rules in the file at path, if that is set, and the defaults.
func New(path string, metrics prometheus.Registerer) (*Limiter, error) {
	l := &Limiter{began: time.Now()}
	var err error
	l.defaults, err = parse(nil, new(rules))
	if path != "" {
		l.file, err = reload.Open(path, func(data []byte) (*rules, error) { return parse(data, l.rules()) })
	}
	if err != nil {
		return nil, err
	}
	refusals := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "hopring_rate_limited_total", Help: "Requests refused by a rate limit.",
	}, []string{"class"})
	for class, name := range classNames {
		l.refusals[class] = refusals.WithLabelValues(name)
	}
	l.alone = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "hopring_rate_limit_fallbacks_total",
		Help: "Requests counted locally because the responsible peer could not.",
	})
	metrics.MustRegister(refusals, l.alone)
	return l, nil
}

// Watch follows the rules file, if there is one, until ctx ends.
func (l *Limiter) Watch(ctx context.Context, log *slog.Logger) {
	if l.file != nil {
		l.file.Watch(ctx, log)
	}
}

// SetOwners makes the limiter count across a ring.
func (l *Limiter) SetOwners(owners peer.Owners) { l.owners.Store(&owners) }

// LimitsRedirects lets the redirect path skip all other work. Without a file it is one nil check.
func (l *Limiter) LimitsRedirects() bool {
	rs := l.file.Load()
	return rs != nil && len(rs[Redirect]) > 0
}

func (l *Limiter) rules() *rules {
	if rs := l.file.Load(); rs != nil {
		return rs
	}
	return l.defaults
}

// now follows the wall clock at start-up, but not its later steps.
func (l *Limiter) now() int64 { return l.began.UnixNano() + int64(time.Since(l.began)) }

// Allow charges a request its cost and sets the response's rate limit headers. If the verdict is
// not OK the caller answers 429. Under a leaky bucket, Allow waits for the request's turn. A cost
// of zero only asks whether a request would pass.
func (l *Limiter) Allow(ctx *fasthttp.RequestCtx, class Class, who Who, cost int) Verdict {
	r := l.ruleFor(class, who)
	if r == nil || r.limit == 0 {
		return Verdict{OK: true}
	}
	out := l.count(r, r.identify(who), int64(cost))
	header := &ctx.Response.Header
	setNumber(header, "X-Ratelimit-Limit", r.capacity())
	setNumber(header, "X-Ratelimit-Remaining", out.remaining)
	if out.ok {
		time.Sleep(out.wait)
		return Verdict{OK: true}
	}
	l.refusals[class].Inc()
	seconds := int64((out.wait + time.Second - 1) / time.Second)
	setNumber(header, fasthttp.HeaderRetryAfter, seconds)
	setNumber(header, "X-Ratelimit-Retry-After", seconds)
	return Verdict{rule: r, class: class, cost: int64(cost), seconds: seconds}
}

func (l *Limiter) ruleFor(class Class, who Who) *rule {
	for _, r := range l.rules()[class] {
		if r.cover(who) {
			return r
		}
	}
	return nil
}

// identify hashes what the rule counts by.
func (r *rule) identify(who Who) uint64 {
	switch {
	case r.byKey():
		return xxhash.Sum64String(who.KeyID)
	case r.kind == links:
		return xxhash.Sum64String(who.Link)
	}
	addr := clientip.Subscriber(who.Addr)
	return xxhash.Sum64(addr[:])
}

// AllowPassword is Allow for a guess at a link's password, under the rules for its address and its link.
// An address that is refused costs the link nothing, and the other way round.
func (l *Limiter) AllowPassword(ctx *fasthttp.RequestCtx, addr netip.Addr, link string, free bool) bool {
	cost := 1
	if free {
		cost = 0
	}
	return l.Allow(ctx, Password, Who{Link: link}, 0).OK && l.Allow(ctx, Password, Who{Addr: addr}, cost).OK && l.Allow(ctx, Password, Who{Link: link}, cost).OK
}

func setNumber(header *fasthttp.ResponseHeader, name string, n int64) {
	var buf [20]byte
	header.SetBytesV(name, strconv.AppendInt(buf[:0], n, 10))
}

// Verdict is the answer to one request.
type Verdict struct {
	OK            bool
	rule          *rule
	class         Class
	cost, seconds int64
}

// MaxBatch is the largest cost that can pass, if a refused request's was larger, and otherwise 0.
func (v Verdict) MaxBatch() int {
	if most := v.rule.capacity(); v.cost > most {
		return int(most)
	}
	return 0
}

// Detail explains a refusal to the client.
func (v Verdict) Detail() string {
	limit := fmt.Sprintf("the %s limit is %d in %d s", v.class, v.rule.limit, v.rule.window/time.Second)
	if most := v.MaxBatch(); most > 0 {
		return fmt.Sprintf("%s, which a batch of %d can never pass; send at most %d at a time", limit, v.cost, most)
	}
	return fmt.Sprintf("%s; try again in %d s", limit, v.seconds)
}
