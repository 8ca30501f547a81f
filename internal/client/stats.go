package client

import (
	"context"
	"net/http"
	"net/url"

	"hopring/internal/wire"
)

// Stats reads a link's clicks. The query may have from, to and interval.
func (c *Client) Stats(ctx context.Context, code string, query url.Values) (stats wire.Stats, err error) {
	err = c.Do(ctx, http.MethodGet, c.linkPath(code, "/stats", query), nil, &stats)
	return stats, err
}

// Top reads the most clicked links. The query may have from, to and limit.
func (c *Client) Top(ctx context.Context, query url.Values) (top wire.TopLinks, err error) {
	err = c.Do(ctx, http.MethodGet, withQuery("/api/v1/stats/top", query, c.domain), nil, &top)
	return top, err
}
