package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"hopring/internal/wire"
)

// An EventQuery asks for a page of the feed.
type EventQuery struct {
	Cursor      string
	Types       []string
	Limit       int
	NewestFirst bool
	// Wait is how long the node may wait for an event, in whole seconds.
	Wait time.Duration
}

// Events returns a page of the feed.
func (c *Client) Events(ctx context.Context, q EventQuery) (page wire.EventPage, err error) {
	query := url.Values{"cursor": {q.Cursor}, "type": q.Types, "limit": {strconv.Itoa(q.Limit)}, "wait": {strconv.Itoa(int(q.Wait / time.Second))}}
	if q.NewestFirst {
		query.Set("order", wire.NewestFirst)
	}
	err = c.Do(ctx, http.MethodGet, wire.EventsPath+"?"+query.Encode(), nil, &page)
	return page, err
}
