package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"hopring/internal/wire"
)

// CreateBatch makes up to wire.MaxBatch links, and returns a result for each. It sends no
// Idempotency-Key, and never repeats a request whose outcome is unknown.
func (c *Client) CreateBatch(ctx context.Context, in []wire.NewLink) ([]wire.Result, error) {
	return c.newBatch(in).results(ctx)
}

// A batch is a creation of several links.
type batch struct {
	creation
	links []wire.NewLink
}

func (c *Client) newBatch(in []wire.NewLink) *batch {
	in = slices.Clone(in)
	for i := range in {
		in[i].Domain = cmp.Or(in[i].Domain, c.addedDomain())
	}
	return &batch{creation{Client: c, path: "/api/v1/batch", body: wire.Batch{URLs: in}}, in}
}

func (b *batch) results(ctx context.Context) ([]wire.Result, error) {
	var out wire.BatchResults
	if err := b.settle(ctx, &out); err != nil {
		return nil, err
	}
	if len(out.Results) != len(b.links) {
		return nil, fmt.Errorf("%s gave %d results for %d links", b.server, len(out.Results), len(b.links))
	}
	for i, r := range out.Results {
		if (r.Link == nil) == (r.Error == nil) {
			return nil, fmt.Errorf("%s gave a malformed result for link %d of a batch", b.server, i+1)
		}
		explainDomain(r.Error)
	}
	return out.Results, nil
}

// CreateAll is CreateBatch for a caller that can wait. It splits a batch that is too large for the
// node or for a rate limit, and tries again for links that the store did not confirm. Only at the first
// release, or in a region that is cut off, may that leave an unused twin behind. With an error, it
// returns the results of the links before it.
func (c *Client) CreateAll(ctx context.Context, in []wire.NewLink) ([]wire.Result, error) {
	results, _, err := c.CreateOnce(ctx, rand.Text(), in)
	return results, err
}

// CreateOnce is CreateAll for a job that may be run again. For 24 hours the same name and links get the
// same results. It also counts those that an earlier run had asked for.
func (c *Client) CreateOnce(ctx context.Context, name string, in []wire.NewLink) (results []wire.Result, replayed int, _ error) {
	results = make([]wire.Result, 0, len(in))
	for size := len(in); len(results) < len(in); {
		next := in[len(results):]
		next = next[:min(size, len(next))]
		b := c.newBatch(next)
		body, err := json.Marshal(b.body)
		if err != nil {
			return results, replayed, err
		}
		b.body, b.key = body, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %s", name, len(results), body)))
		part, err := b.results(ctx)
		if p, ok := errors.AsType[*wire.Problem](err); ok && len(next) > 1 && !b.unsure && (p.MaxBatch > 0 || p.Status == http.StatusRequestEntityTooLarge) {
			// A batch of the whole limit would have to wait until the limit is entirely unused.
			size = max(min(len(next), cmp.Or(p.MaxBatch, len(next)))/4, 1)
			continue
		}
		if err != nil {
			return results, replayed, err
		}
		b.complete(ctx, part)
		if results = append(results, part...); b.replayed {
			replayed += len(part)
		}
	}
	return results, replayed, nil
}

func unconfirmed(r wire.Result) bool { return r.Status == http.StatusServiceUnavailable }

// complete replaces what it can of the results that are 503s, and leaves the rest.
func (b *batch) complete(ctx context.Context, results []wire.Result) {
	if !slices.ContainsFunc(results, unconfirmed) {
		return
	}
	if b.unsure = true; !b.mayRepeat(ctx) {
		b.repeatUnconfirmed(ctx, results)
		return
	}
	for range maxAttempts - 1 {
		first := slices.IndexFunc(results, unconfirmed)
		if first < 0 || b.wait(ctx, results[first].Error, time.Second) != nil {
			return
		}
		repeated, err := b.results(ctx)
		if err != nil {
			return
		}
		for i := range results {
			if unconfirmed(results[i]) {
				results[i] = repeated[i]
			}
		}
	}
}

// repeatUnconfirmed is complete where no key is honoured. It asks for those links anew.
func (b *batch) repeatUnconfirmed(ctx context.Context, results []wire.Result) {
	for range maxAttempts - 1 {
		var again []wire.NewLink
		var places []int
		for i, result := range results {
			// An alias that was stored after all would come back as a misleading 409.
			if unconfirmed(result) && b.links[i].CustomAlias == nil {
				again, places = append(again, b.links[i]), append(places, i)
			}
		}
		if len(again) == 0 || b.wait(ctx, results[places[0]].Error, time.Second) != nil {
			return
		}
		repeated, err := b.CreateBatch(ctx, again)
		if err != nil {
			return
		}
		for i, place := range places {
			results[place] = repeated[i]
		}
	}
}
