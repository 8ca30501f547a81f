package client

import (
	"context"
	"net/http"
	"net/url"

	"hopring/internal/wire"
)

// Stats reads a link's clicks. The query may have from, to, tz and interval.
func (c *Client) Stats(ctx context.Context, code string, query url.Values) (stats wire.Stats, err error) {
	err = c.Do(ctx, http.MethodGet, c.linkPath(code, "/stats", query), nil, &stats)
	return stats, err
}

// Totals adds up many links' clicks. The query may also have tag and owner.
func (c *Client) Totals(ctx context.Context, query url.Values) (totals wire.Totals, err error) {
	err = c.Do(ctx, http.MethodGet, withQuery("/api/v1/stats", query, c.domain), nil, &totals)
	if wire.StatusOf(err) == http.StatusNotFound {
		if _, notNode := c.Me(ctx); notNode == nil {
			err = wire.Problemf(http.StatusNotFound, "this node's release has no totals over many links; upgrade it")
		}
	}
	return totals, err
}

// Top reads the most clicked links. The query may have from, to, tz and limit.
func (c *Client) Top(ctx context.Context, query url.Values) (top wire.TopLinks, err error) {
	err = c.Do(ctx, http.MethodGet, withQuery("/api/v1/stats/top", query, c.domain), nil, &top)
	return top, err
}
