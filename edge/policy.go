package edge

import (
	"fmt"
	"net/http"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/api"
	"hopring/edge/internal/outgoing"
	"hopring/edge/internal/policy/blocklist"
	"hopring/edge/internal/policy/limits"
	"hopring/edge/internal/policy/password"
	"hopring/edge/internal/policy/reload"
	"hopring/edge/internal/web/clientip"
	"hopring/internal/wire"
)

// PolicyConfig describes who is limited and what is blocked.
type PolicyConfig struct {
	// TrustedProxies are the CIDRs whose X-Forwarded-For counts.
	TrustedProxies []string
	// Limits is a file of rate limit rules, and Blocklist a file of domains to which no link may
	// lead. Both are reloaded when they change.
	Limits, Blocklist string
	// AllowOutgoing are the CIDRs that webhooks and the link checker may reach although they are not public.
	AllowOutgoing []string
}

type nodePolicy struct {
	proxies   clientip.Proxies
	limiter   *limits.Limiter
	blocklist *reload.File[blocklist.List] // nil without a file
	passwords *password.Hasher
}

var pageTooMany = newPage(http.StatusTooManyRequests, "Too many requests", "Wait a moment, then try the link again.")

func (n *Node) readPolicy() (err error) {
	cfg, p := n.cfg.Policy, &n.policy
	if p.proxies, err = clientip.Parse(cfg.TrustedProxies); err != nil {
		return err
	}
	if n.outgoing, err = outgoing.New(cfg.AllowOutgoing); err != nil {
		return err
	}
	if p.limiter, err = limits.New(cfg.Limits, n.registry); err != nil {
		return fmt.Errorf("--limits: %w", err)
	}
	go p.limiter.Watch(n.life, n.log)
	p.passwords = password.New()
	if cfg.Blocklist != "" {
		if p.blocklist, err = reload.Open(cfg.Blocklist, blocklist.Parse); err != nil {
			return fmt.Errorf("--blocklist: %w", err)
		}
		go p.blocklist.Watch(n.life, n.log)
	}
	return nil
}

// limitRedirect reports whether it has refused the request.
func (n *Node) limitRedirect(ctx *fasthttp.RequestCtx) bool {
	p := &n.policy
	if !p.limiter.LimitsRedirects() || p.limiter.Allow(ctx, limits.Redirect, limits.Who{Addr: p.proxies.Client(ctx)}, 1).OK {
		return false
	}
	pageTooMany.write(ctx)
	return true
}

var limitClasses = map[api.Class]limits.Class{
	api.ClassCreate: limits.Create, api.ClassWrite: limits.Write, api.ClassRead: limits.Read, api.ClassLogin: limits.Login,
}

func (n *Node) limitAPI(r *api.Request, apiClass api.Class, cost int) error {
	// Managing keys and the ring is never limited, as that is how an admin ends an abuse.
	class, limited := limitClasses[apiClass]
	if !limited {
		return nil
	}
	who := limits.Who{KeyID: r.Caller.ID, Admin: r.Caller.Role == wire.RoleAdmin, Addr: n.policy.proxies.Client(r.HTTP)}
	verdict := n.policy.limiter.Allow(r.HTTP, class, who, cost)
	if verdict.OK {
		return nil
	}
	refusal := wire.Problemf(http.StatusTooManyRequests, "%s", verdict.Detail())
	refusal.MaxBatch = verdict.MaxBatch()
	return refusal
}
