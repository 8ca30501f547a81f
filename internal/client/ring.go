package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"hopring/internal/wire"
)

const (
	ringPath = "/api/v1/ring"
	// statusTimeout is well beyond what a node waits for its peers, so a node that takes it is frozen.
	statusTimeout = 15 * time.Second
)

func memberPath(name string) string { return ringPath + "/members/" + url.PathEscape(name) }

// Ring returns the ring as the node sees it.
func (c *Client) Ring(ctx context.Context) (ring wire.Ring, err error) {
	err = c.Call(ctx, Request{Method: http.MethodGet, Path: ringPath, Timeout: statusTimeout}, &ring)
	return ring, err
}

// RingOwner says where a code is cached.
func (c *Client) RingOwner(ctx context.Context, code string) (owner wire.RingOwner, err error) {
	err = c.Do(ctx, http.MethodGet, ringPath+"/owner/"+url.PathEscape(code), nil, &owner)
	return owner, err
}

// PlanRing says what a resize would do.
func (c *Client) PlanRing(ctx context.Context, change wire.RingChange) (plan wire.RingPlan, err error) {
	err = c.Do(ctx, http.MethodPost, ringPath+"/plan", change, &plan)
	return plan, err
}

// Drain starts a member's drain. Only with force may it be the last active one.
func (c *Client) Drain(ctx context.Context, name string, force bool) error {
	return c.Do(ctx, http.MethodPost, memberPath(name)+"/drain?force="+strconv.FormatBool(force), nil, nil)
}

// SetWeight starts a change of a member's weight.
func (c *Client) SetWeight(ctx context.Context, name string, weight int) error {
	return c.Do(ctx, http.MethodPut, memberPath(name)+"/weight", wire.RingWeight{Weight: weight}, nil)
}

// Forget removes a dead member.
func (c *Client) Forget(ctx context.Context, name string) error {
	return c.Do(ctx, http.MethodDelete, memberPath(name), nil, nil)
}
