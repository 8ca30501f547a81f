// Package client calls hopring's HTTP API from Go. A node's /api/v1/openapi.json describes the fields and
// their limits.
package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"time"

	api "hopring/internal/client"
	"hopring/internal/wire"
	"hopring/store"
)

// The API's documents. Later releases may add fields, so name those that you set.
type (
	// Link is a link as the API shows it.
	Link = wire.Link
	// NewLink asks for a link. Only LongURL is required.
	NewLink = wire.NewLink
	// Preview says where a visitor would go, and why.
	Preview = wire.Preview
	// Stats are a link's clicks.
	Stats = wire.Stats
)

// Error is a refusal by the node. Any other error means that no answer came, and then, as after a
// 503, a write may have taken effect.
type Error struct {
	// Status is the HTTP status.
	Status int
	// Field names the field at fault, if there is one.
	Field  string
	Detail string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%d)", e.Detail, e.Status) }

func public(err error) error {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return &Error{Status: p.Status, Field: p.Field, Detail: p.Detail}
	}
	return err
}

// A Client is safe for concurrent use. It waits and tries again, a few times, after a 429, and after
// a 503 where that is safe. It follows no redirect.
type Client struct{ api *api.Client }

// New returns a client of the node or load balancer at server, such as https://go.example.com.
func New(server, key string) (*Client, error) {
	c, err := api.New(server, key)
	if err != nil {
		return nil, err
	}
	return &Client{c}, nil
}

// On returns a client for the links of one short domain, named in any script or as "default". It
// shares c's connections. Without it, a code is on the default domain, and List has every domain's
// links. A NewLink that names a Domain goes there in either case.
func (c *Client) On(domain string) *Client { return &Client{c.api.On(domain)} }

// Close drops idle connections.
func (c *Client) Close() { c.api.Close() }

// Create makes one link. It sends an Idempotency-Key, and so can try again when the outcome is unknown.
func (c *Client) Create(ctx context.Context, in NewLink) (Link, error) {
	link, err := c.api.Create(ctx, in)
	return link, public(err)
}

// A Result is a link that was made, or the *Error that refused it.
type Result struct {
	Link Link
	Err  error
}

// CreateAll makes any number of links in batches, and returns their results in order. It tries again
// as Create does. While a node of the first release is in the ring, or a region is cut off, it repeats
// a link without an alias that got a 503, which may leave an unused twin. With an error, it returns
// the results of the links before it.
func (c *Client) CreateAll(ctx context.Context, in []NewLink) ([]Result, error) {
	results := make([]Result, 0, len(in))
	for batch := range slices.Chunk(in, wire.MaxBatch) {
		answers, err := c.api.CreateAll(ctx, batch)
		for _, answer := range answers {
			if answer.Error != nil {
				results = append(results, Result{Err: public(answer.Error)})
			} else {
				results = append(results, Result{Link: *answer.Link})
			}
		}
		if err != nil {
			return results, public(err)
		}
	}
	return results, nil
}

// Get reads a link.
func (c *Client) Get(ctx context.Context, code string) (Link, error) {
	link, err := c.api.Get(ctx, code)
	return link, public(err)
}

// A Visit describes one for Preview. What it leaves out is found from Address and UserAgent, or else is unknown.
type Visit struct {
	Country, Language, System, Device string
	// Lat and Lon are in degrees, and go together.
	Lat, Lon *float64
	// Query is the visit's own, as in utm_source=mail&id=7, and Path is what follows the code.
	Query, Path string
	// At is now, if it is zero.
	At time.Time
	// Address is an IP address. With UserAgent, it decides a split.
	Address, UserAgent string
}

// Preview says where a link would send a visitor. It spends no click.
func (c *Client) Preview(ctx context.Context, code string, v Visit) (Preview, error) {
	query := url.Values{
		"country": {v.Country}, "language": {v.Language}, "system": {v.System}, "device": {v.Device},
		"query": {v.Query}, "path": {v.Path}, "address": {v.Address}, "user_agent": {v.UserAgent},
	}
	for name, degrees := range map[string]*float64{"lat": v.Lat, "lon": v.Lon} {
		if degrees != nil {
			query.Set(name, fmt.Sprint(*degrees))
		}
	}
	if !v.At.IsZero() {
		query.Set("at", v.At.Format(time.RFC3339Nano))
	}
	preview, err := c.api.Preview(ctx, code, query)
	return preview, public(err)
}

// A Patch has the fields to change, by their names in JSON. A nil value restores the default.
type Patch map[string]any

// Edit changes a link. Unless ifVersion is 0, a link with another Version is refused with 412.
func (c *Client) Edit(ctx context.Context, code string, patch Patch, ifVersion int64) (Link, error) {
	link, err := c.api.Edit(ctx, code, patch, ifVersion)
	return link, public(err)
}

// Delete deletes a link for good. Its code is never used again.
func (c *Client) Delete(ctx context.Context, code string) error {
	return public(c.api.Delete(ctx, code))
}

// A Filter narrows a list. The zero Filter keeps every link that the key may see.
type Filter struct {
	Owner, Tag string
	// Prefix keeps the aliases that start with it, in order of code.
	Prefix string
}

// List yields links, newest first, and fetches pages as they are needed. An error ends it.
func (c *Client) List(ctx context.Context, f Filter) iter.Seq2[Link, error] {
	const pageSize = 200
	return func(yield func(Link, error) bool) {
		for q := (store.ListQuery{Owner: f.Owner, Tag: f.Tag, Prefix: f.Prefix, Limit: pageSize}); ; {
			page, err := c.api.List(ctx, q)
			if err != nil {
				yield(Link{}, public(err))
				return
			}
			for _, link := range page.URLs {
				if !yield(link, nil) {
					return
				}
			}
			if q.Cursor = page.NextCursor; q.Cursor == "" {
				return
			}
		}
	}
}

// A Period is the range of some statistics. The zero Period is the last 30 days, by the day.
type Period struct {
	From, To time.Time
	Hourly   bool
}

// Stats reads a link's clicks.
func (c *Client) Stats(ctx context.Context, code string, p Period) (Stats, error) {
	query := url.Values{}
	for name, at := range map[string]time.Time{"from": p.From, "to": p.To} {
		if !at.IsZero() {
			query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	if p.Hourly {
		query.Set("interval", "hour")
	}
	stats, err := c.api.Stats(ctx, code, query)
	return stats, public(err)
}
