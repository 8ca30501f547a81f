package client

import (
	"context"
	"net/http"
	"net/url"

	"hopring/internal/wire"
)

// Me says whose the client's key is.
func (c *Client) Me(ctx context.Context) (me wire.Me, err error) {
	err = c.Do(ctx, http.MethodGet, "/api/v1/me", nil, &me)
	return me, err
}

// CreateKey makes an API key. Only this answer holds its secret.
func (c *Client) CreateKey(ctx context.Context, in wire.NewKey) (key wire.Key, err error) {
	err = c.Do(ctx, http.MethodPost, "/api/v1/keys", in, &key)
	return key, err
}

// Keys lists the API keys, newest first.
func (c *Client) Keys(ctx context.Context) ([]wire.Key, error) {
	var list wire.KeyList
	err := c.Do(ctx, http.MethodGet, "/api/v1/keys", nil, &list)
	return list.Keys, err
}

// RevokeKey revokes an API key for good.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	return c.Call(ctx, Request{Method: http.MethodDelete, Path: "/api/v1/keys/" + url.PathEscape(id), Repeatable: true}, nil)
}

// EndSessions ends those that an owner has begun by signing in.
func (c *Client) EndSessions(ctx context.Context, owner string) error {
	return c.Call(ctx, Request{Method: http.MethodDelete, Path: wire.SessionsPath + "?owner=" + url.QueryEscape(owner), Repeatable: true}, nil)
}
