package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hopring/internal/hostname"
	"hopring/internal/wire"
)

const oneDomain = "the node is of a release that has only one domain; upgrade it"

// ErrOneDomain is what the calls on domains return at a node of the first release.
var ErrOneDomain = errors.New(oneDomain)

// On returns a client whose links, lists and statistics are those of one domain, which may be
// "default". With "", a code is on the default domain and a list has every domain's links.
func (c *Client) On(domain string) *Client {
	on := *c
	on.domain = domain
	return &on
}

// addedDomain is empty for the default domain, since the first release refuses even that name.
func (c *Client) addedDomain() string {
	if strings.EqualFold(c.domain, hostname.Default) {
		return ""
	}
	return c.domain
}

// withQuery ends a path with the query and the domain, where there are any.
func withQuery(path string, query url.Values, domain string) string {
	parts := []string{query.Encode()}
	if domain != "" {
		parts = append(parts, "domain="+url.QueryEscape(domain))
	}
	return strings.TrimSuffix(path+"?"+strings.TrimPrefix(strings.Join(parts, "&"), "&"), "?")
}

// explainDomain says what the first release means when it has never heard of a domain member or parameter.
func explainDomain(p *wire.Problem) {
	if p != nil && p.Field == "domain" && (strings.HasPrefix(p.Detail, "domain: unknown field") || strings.HasPrefix(p.Detail, "domain: unknown parameter")) {
		p.Detail = "domain: " + oneDomain
	}
}

// CheckDomains returns ErrOneDomain unless the node can have several.
func (c *Client) CheckDomains(ctx context.Context) error {
	_, err := c.domainPage(ctx, url.Values{"limit": {"1"}})
	return err
}

func (c *Client) domainPage(ctx context.Context, query url.Values) (page wire.DomainList, err error) {
	err = c.Do(ctx, http.MethodGet, withQuery(wire.DomainsPath, query, ""), nil, &page)
	// Whatever is no node at all answers 404 here too.
	if wire.StatusOf(err) == http.StatusNotFound {
		if _, err = c.Me(ctx); err == nil {
			err = ErrOneDomain
		}
	}
	return page, err
}

// explainMissing tells a missing domain or file from a missing route.
func (c *Client) explainMissing(ctx context.Context, err error) error {
	if wire.StatusOf(err) == http.StatusNotFound && errors.Is(c.CheckDomains(ctx), ErrOneDomain) {
		return ErrOneDomain
	}
	return err
}

// Domains lists those that the key may use, the default one first. Only an admin gets removed ones.
func (c *Client) Domains(ctx context.Context, removed bool) (all []wire.Domain, err error) {
	const pageSize = "500" // so that the largest domains fit an answer
	for query := (url.Values{"limit": {pageSize}, "removed": {strconv.FormatBool(removed)}}); ; {
		page, err := c.domainPage(ctx, query)
		if all = append(all, page.Domains...); err != nil || page.NextCursor == "" {
			return all, err
		}
		query.Set("cursor", page.NextCursor)
	}
}

// Domain reads a domain, even a removed one.
func (c *Client) Domain(ctx context.Context, name string) (d wire.Domain, err error) {
	err = c.Do(ctx, http.MethodGet, wire.DomainPath(name), nil, &d)
	return d, c.explainMissing(ctx, err)
}

// AddDomain adds a domain, or brings a removed one back. It takes a second.
func (c *Client) AddDomain(ctx context.Context, in wire.NewDomain) (d wire.Domain, err error) {
	unsure, watched := false, *c
	watched.OnWait = func(cause *wire.Problem, wait time.Duration) {
		if unsure = unsure || cause.Status == http.StatusServiceUnavailable && !starting(cause); c.OnWait != nil {
			c.OnWait(cause, wait)
		}
	}
	err = watched.Call(ctx, Request{Method: http.MethodPost, Path: wire.DomainsPath, Body: in, Repeatable: true}, &d)
	// The attempt that got a 503 may have added it after all.
	if unsure && wire.StatusOf(err) == http.StatusConflict {
		if there, unread := c.Domain(ctx, in.Name); unread == nil && there.State == wire.DomainActive && there.Name != hostname.Default &&
			SameSettings(there.DomainSettings, in.DomainSettings) {
			return there, nil
		}
	}
	return d, c.explainMissing(ctx, err)
}

// SameSettings ignores the order of owners, as a node does.
func SameSettings(a, b wire.DomainSettings) bool {
	owners := func(s wire.DomainSettings) []string { return slices.Compact(slices.Sorted(slices.Values(s.Owners))) }
	return a.RootURL == b.RootURL && a.NotFoundURL == b.NotFoundURL && a.GoneURL == b.GoneURL && a.IgnoreCase == b.IgnoreCase &&
		slices.Equal(owners(a), owners(b))
}

// EditDomain applies a merge patch: a map of the settings to change, or wire.DomainSettings for all.
func (c *Client) EditDomain(ctx context.Context, name string, patch any) (d wire.Domain, err error) {
	err = c.Call(ctx, Request{Method: http.MethodPatch, Path: wire.DomainPath(name), Body: patch, Repeatable: true}, &d)
	return d, c.explainMissing(ctx, err)
}

// RemoveDomain makes a domain answer 410. Its links are kept.
func (c *Client) RemoveDomain(ctx context.Context, name string) error {
	return c.explainMissing(ctx, c.Call(ctx, Request{Method: http.MethodDelete, Path: wire.DomainPath(name), Repeatable: true}, nil))
}

// PutDomainFile uploads one of a domain's files.
func (c *Client) PutDomainFile(ctx context.Context, name, file string, data []byte) error {
	return c.explainMissing(ctx, c.Call(ctx, Request{
		Method: http.MethodPut, Path: wire.DomainFilePath(name, file), Body: data, Repeatable: true,
		Header: http.Header{"Content-Type": {"application/octet-stream"}},
	}, nil))
}

// DomainFile downloads it.
func (c *Client) DomainFile(ctx context.Context, name, file string) ([]byte, error) {
	body, err := c.Open(ctx, Request{Method: http.MethodGet, Path: wire.DomainFilePath(name, file)})
	if err != nil {
		return nil, c.explainMissing(ctx, err)
	}
	defer body.Close()
	return io.ReadAll(http.MaxBytesReader(nil, body, maxAnswer))
}

// DeleteDomainFile deletes it.
func (c *Client) DeleteDomainFile(ctx context.Context, name, file string) error {
	return c.explainMissing(ctx, c.Call(ctx, Request{Method: http.MethodDelete, Path: wire.DomainFilePath(name, file), Repeatable: true}, nil))
}
