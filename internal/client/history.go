package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"hopring/internal/wire"
)

// History reads one page of a link's versions.
func (c *Client) History(ctx context.Context, code, cursor string, limit int) (page wire.History, err error) {
	query := url.Values{"cursor": {cursor}, "limit": {strconv.Itoa(limit)}}
	err = c.Do(ctx, http.MethodGet, c.linkPath(code, "/history", query), nil, &page)
	return page, err
}

// Revert makes a link as it was in an old version. A version other than 0 must be the link's.
func (c *Client) Revert(ctx context.Context, code string, old, version int64) (wire.Link, error) {
	return c.change(ctx, Request{Method: http.MethodPost, Path: c.linkPath(code, "/revert", nil), Body: wire.Revert{Version: old}}, version)
}
