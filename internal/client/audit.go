package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"hopring/internal/wire"
)

// Changes returns a page of the log of changes, newest first.
func (c *Client) Changes(ctx context.Context, cursor string, limit int) (page wire.ChangePage, err error) {
	query := url.Values{"cursor": {cursor}, "limit": {strconv.Itoa(limit)}}
	err = c.Do(ctx, http.MethodGet, wire.AuditPath+"?"+query.Encode(), nil, &page)
	return page, err
}
