package client

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"hopring/internal/wire"
	"hopring/store"
)

// linkPath is the path of a link on the client's domain, or of something below it.
func (c *Client) linkPath(code, below string, query url.Values) string {
	return withQuery(wire.LinkPath(code)+below, query, c.addedDomain())
}

// Get reads a link.
func (c *Client) Get(ctx context.Context, code string) (link wire.Link, err error) {
	err = c.Do(ctx, http.MethodGet, c.linkPath(code, "", nil), nil, &link)
	// Behind a proxy that decodes %2F, docs/stats is taken for the statistics of docs, unless a slash ends it.
	if link.ShortURL == "" && (strings.HasSuffix(code, "/qr") || strings.HasSuffix(code, "/stats") || strings.HasSuffix(code, "/history")) {
		err = c.Do(ctx, http.MethodGet, c.linkPath(code, "/", nil), nil, &link)
	}
	return link, err
}

// Preview says where a link would send the visitor whom the parameters describe.
func (c *Client) Preview(ctx context.Context, code string, visit url.Values) (preview wire.Preview, err error) {
	query := url.Values{"code": {code}}
	maps.Copy(query, visit)
	err = c.Do(ctx, http.MethodGet, withQuery("/api/v1/preview", query, c.addedDomain()), nil, &preview)
	return preview, err
}

// Edit applies a merge patch, in which nil clears a field. A version other than 0 must be the link's.
func (c *Client) Edit(ctx context.Context, code string, patch map[string]any, version int64) (link wire.Link, err error) {
	return c.change(ctx, Request{Method: http.MethodPatch, Path: c.linkPath(code, "", nil), Body: patch}, version)
}

func (c *Client) change(ctx context.Context, req Request, version int64) (link wire.Link, err error) {
	req.Repeatable = version == 0
	if version != 0 {
		req.Header = http.Header{"If-Match": {fmt.Sprintf(`"%d"`, version)}}
	}
	err = c.Call(ctx, req, &link)
	return link, err
}

// Delete deletes a link for good.
func (c *Client) Delete(ctx context.Context, code string) error {
	return c.Call(ctx, Request{Method: http.MethodDelete, Path: c.linkPath(code, "", nil), Repeatable: true}, nil)
}

// List reads one page of the links that match q and have any further tags too.
func (c *Client) List(ctx context.Context, q store.ListQuery, tags ...string) (wire.LinkPage, error) {
	return c.Find(ctx, Search{}, q, tags...)
}

// A Search narrows a list to the links that a search box's text finds, that lead to a host, or that have a health.
type Search struct{ Query, Host, Health string }

// Find is List for a search.
func (c *Client) Find(ctx context.Context, search Search, q store.ListQuery, tags ...string) (page wire.LinkPage, err error) {
	query := url.Values{"owner": {q.Owner}, "tag": append([]string{q.Tag}, tags...), "prefix": {q.Prefix}, "cursor": {q.Cursor}}
	// The first release refuses even empty ones.
	if search.Query+search.Host != "" {
		query["q"], query["host"] = []string{search.Query}, []string{search.Host}
	}
	if search.Health != "" {
		query.Set("health", search.Health)
	}
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	err = c.Do(ctx, http.MethodGet, withQuery("/api/v1/urls", query, c.domain), nil, &page)
	return page, err
}

// Suggest returns the aliases and tags that start with a text, the most clicked first.
func (c *Client) Suggest(ctx context.Context, typed string) ([]wire.Suggestion, error) {
	var out wire.Suggestions
	err := c.Do(ctx, http.MethodGet, withQuery(wire.SuggestionsPath, url.Values{"q": {typed}}, ""), nil, &out)
	return out.Suggestions, err
}
