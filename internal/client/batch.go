package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"hopring/internal/wire"
)

// CreateAll is CreateBatch for a caller that can wait. It splits a batch that is too large for the
// node or for a rate limit, and tries again for links that the store did not confirm, which may
// leave an unused twin behind. With an error, it returns the results of the links before it.
func (c *Client) CreateAll(ctx context.Context, in []wire.NewLink) ([]wire.Result, error) {
	results := make([]wire.Result, 0, len(in))
	for size := len(in); len(results) < len(in); {
		next := in[len(results):]
		next = next[:min(size, len(next))]
		part, err := c.CreateBatch(ctx, next)
		if p, ok := errors.AsType[*wire.Problem](err); ok && len(next) > 1 && (p.MaxBatch > 0 || p.Status == http.StatusRequestEntityTooLarge) {
			// A batch of the whole limit would have to wait until the limit is entirely unused.
			size = max(min(len(next), cmp.Or(p.MaxBatch, len(next)))/4, 1)
			continue
		}
		if err != nil {
			return results, err
		}
		c.repeatUnconfirmed(ctx, next, part)
		results = append(results, part...)
	}
	return results, nil
}

// repeatUnconfirmed replaces what it can of the results that are 503s, and leaves the rest.
func (c *Client) repeatUnconfirmed(ctx context.Context, in []wire.NewLink, results []wire.Result) {
	for range maxAttempts - 1 {
		var again []wire.NewLink
		var places []int
		for i, result := range results {
			// An alias that was stored after all would come back as a misleading 409.
			if result.Status == http.StatusServiceUnavailable && in[i].CustomAlias == nil {
				again, places = append(again, in[i]), append(places, i)
			}
		}
		if len(again) == 0 || c.wait(ctx, results[places[0]].Error, time.Second) != nil {
			return
		}
		repeated, err := c.CreateBatch(ctx, again)
		if err != nil {
			return
		}
		for i, place := range places {
			results[place] = repeated[i]
		}
	}
}
