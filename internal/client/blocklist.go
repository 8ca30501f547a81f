package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"hopring/internal/wire"
)

// hostsRequest takes a wire.Hosts, or the bytes of a file of hosts.
func hostsRequest(method string, query url.Values, hosts any) Request {
	req := Request{Method: method, Path: wire.BlocklistPath + "?" + query.Encode(), Body: hosts, Repeatable: true, Timeout: 2 * time.Minute}
	if _, file := hosts.([]byte); file {
		req.Header = http.Header{"Content-Type": {"text/plain"}}
	}
	return req
}

// Block adds to the blocklist a wire.Hosts, or the bytes of a file of hosts.
func (c *Client) Block(ctx context.Context, hosts any, note string, dryRun bool) (done wire.Blocking, err error) {
	err = c.Call(ctx, hostsRequest(http.MethodPost, url.Values{"note": {note}, "dry_run": {strconv.FormatBool(dryRun)}}, hosts), &done)
	return done, err
}

// Unblock reverses Block.
func (c *Client) Unblock(ctx context.Context, hosts any) (done wire.Unblocking, err error) {
	err = c.Call(ctx, hostsRequest(http.MethodDelete, nil, hosts), &done)
	return done, err
}

// Blocklist returns a page of the list at wire.BlocklistPath or wire.OverrulesPath.
func (c *Client) Blocklist(ctx context.Context, path, like, cursor string) (page wire.BlocklistPage, err error) {
	query := url.Values{"q": {like}, "cursor": {cursor}, "limit": {"5000"}}
	err = c.Do(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page)
	return page, err
}

// Overrule lets visitors through to a URL, whatever Safe Browsing says of it.
func (c *Client) Overrule(ctx context.Context, in wire.Overrule) error {
	return c.Call(ctx, Request{Method: http.MethodPost, Path: wire.OverrulesPath, Body: in, Repeatable: true}, nil)
}

// WithdrawOverrule reverses Overrule.
func (c *Client) WithdrawOverrule(ctx context.Context, destination string) error {
	return c.Do(ctx, http.MethodDelete, wire.OverrulesPath+"?url="+url.QueryEscape(destination), nil, nil)
}
