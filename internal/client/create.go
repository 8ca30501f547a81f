package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"hopring/internal/wire"
)

// A creation is a create with its Idempotency-Key, over all of its tries.
type creation struct {
	*Client
	path, key string
	body      any
	// unsure is set once a try may have made a link, and replayed if the node knew the key before that.
	unsure, replayed bool
}

// Create makes one link, on the client's domain unless it names its own.
func (c *Client) Create(ctx context.Context, in wire.NewLink) (link wire.Link, err error) {
	in.Domain = cmp.Or(in.Domain, c.addedDomain())
	err = (&creation{Client: c, path: "/api/v1/urls", key: rand.Text(), body: in}).settle(ctx, &link)
	return link, err
}

// settle tries again while the outcome is unknown, if the ring would know the request for a repeat.
func (c *creation) settle(ctx context.Context, out any) error {
	for attempt := 1; ; attempt++ {
		err := c.try(ctx, out)
		p, refused := errors.AsType[*wire.Problem](err)
		if refused && p.Status == http.StatusServiceUnavailable && p.Field == wire.IdempotencyKey && !c.unsure {
			// A region that is cut off can still generate links (rule 20), and so can a node with a low W.
			c.key = ""
			return c.try(ctx, out)
		}
		if !unknown(err) || !c.unsure && neverSent(err) || attempt == maxAttempts {
			return err
		}
		if c.unsure = true; !c.mayRepeat(ctx) {
			return err
		}
		if c.pause(ctx, err, attempt) != nil {
			return err
		}
	}
}

func (c *creation) try(ctx context.Context, out any) error {
	req := Request{Method: http.MethodPost, Path: c.path, Body: c.body}
	if c.key != "" {
		// If it saw its own spelling, net/http would repeat the request, also at a node that ignores the key.
		req.Header = http.Header{strings.ToLower(wire.IdempotencyKey): {c.key}}
		req.heard = func(answer http.Header) { c.replayed = c.replayed || !c.unsure && answer.Get(wire.Replayed) != "" }
	}
	return c.Call(ctx, req, out)
}

func (c *creation) pause(ctx context.Context, cause error, attempt int) error {
	p, refused := errors.AsType[*wire.Problem](cause)
	if !refused {
		p = &wire.Problem{Detail: cause.Error()}
	}
	return c.wait(ctx, p, time.Duration(attempt)*time.Second)
}

// unknown reports whether a write that ended in err may have taken effect. A proxy says so with 502 or 504.
func unknown(err error) bool {
	p, refused := errors.AsType[*wire.Problem](err)
	return err != nil && (!refused || p.Status >= http.StatusBadGateway && p.Status <= http.StatusGatewayTimeout && !starting(p))
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// mayRepeat asks whether every node honours the key, since the first release passes over it. It gives
// a node that has died a few seconds to come back.
func (c *creation) mayRepeat(ctx context.Context) bool {
	for attempt := 1; c.key != "" && !c.NoRetry && ctx.Err() == nil; attempt++ {
		var me wire.Me
		err := c.Call(ctx, Request{Method: http.MethodGet, Path: "/api/v1/me", Timeout: 10 * time.Second}, &me)
		if !unknown(err) || wire.StatusOf(err) == http.StatusServiceUnavailable || attempt == maxAttempts {
			return me.Idempotent && !me.ReadOnly
		}
		_ = c.pause(ctx, err, attempt) // the loop ends with ctx
	}
	return false
}
