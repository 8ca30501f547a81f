package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"hopring/internal/wire"
	"hopring/store"
)

// linkPath is the path of a link on the client's domain, or of something below it.
func (c *Client) linkPath(code, below string, query url.Values) string {
	return withQuery(wire.LinkPath(code)+below, query, c.addedDomain())
}

// Create makes one link, on the client's domain unless it names its own.
func (c *Client) Create(ctx context.Context, in wire.NewLink) (link wire.Link, err error) {
	in.Domain = cmp.Or(in.Domain, c.addedDomain())
	err = c.Do(ctx, http.MethodPost, "/api/v1/urls", in, &link)
	return link, err
}

// CreateBatch makes up to wire.MaxBatch links, and returns a result for each.
func (c *Client) CreateBatch(ctx context.Context, in []wire.NewLink) ([]wire.Result, error) {
	in = slices.Clone(in)
	for i := range in {
		in[i].Domain = cmp.Or(in[i].Domain, c.addedDomain())
	}
	var out wire.BatchResults
	if err := c.Do(ctx, http.MethodPost, "/api/v1/batch", wire.Batch{URLs: in}, &out); err != nil {
		return nil, err
	}
	if len(out.Results) != len(in) {
		return nil, fmt.Errorf("%s gave %d results for %d links", c.server, len(out.Results), len(in))
	}
	for i, r := range out.Results {
		if (r.Link == nil) == (r.Error == nil) {
			return nil, fmt.Errorf("%s gave a malformed result for link %d of a batch", c.server, i+1)
		}
		explainDomain(r.Error)
	}
	return out.Results, nil
}

// Get reads a link.
func (c *Client) Get(ctx context.Context, code string) (link wire.Link, err error) {
	err = c.Do(ctx, http.MethodGet, c.linkPath(code, "", nil), nil, &link)
	// Behind a proxy that decodes %2F, docs/stats is taken for the statistics of docs, unless a slash ends it.
	if link.ShortURL == "" && (strings.HasSuffix(code, "/qr") || strings.HasSuffix(code, "/stats")) {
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
	req := Request{Method: http.MethodPatch, Path: c.linkPath(code, "", nil), Body: patch, Repeatable: version == 0}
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
func (c *Client) List(ctx context.Context, q store.ListQuery, tags ...string) (page wire.LinkPage, err error) {
	query := url.Values{"owner": {q.Owner}, "tag": append([]string{q.Tag}, tags...), "prefix": {q.Prefix}, "cursor": {q.Cursor}}
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	err = c.Do(ctx, http.MethodGet, withQuery("/api/v1/urls", query, c.domain), nil, &page)
	return page, err
}
