package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/wire"
)

// AdminBatches is how many batches of edits are worth having under way. A user's would only contend for a rate limit.
const AdminBatches = 2

// EditBatch makes up to wire.MaxBatch edits, and returns a result for each.
func (c *Client) EditBatch(ctx context.Context, edits []wire.Edit) ([]wire.Result, error) {
	var out wire.BatchResults
	if err := c.Do(ctx, http.MethodPost, wire.BatchEditPath, wire.EditBatch{URLs: edits}, &out); err != nil {
		return nil, explainRoute(err)
	}
	malformed := func(r wire.Result) bool { return (r.Status/100 == 2) == (r.Error != nil) }
	if len(out.Results) != len(edits) || slices.ContainsFunc(out.Results, malformed) {
		return nil, fmt.Errorf("%s gave malformed results for a batch of edits", c.server)
	}
	return out.Results, nil
}

// explainRoute is for the routes that answer 404 only where they do not exist.
func explainRoute(err error) error {
	if wire.StatusOf(err) == http.StatusNotFound {
		return fmt.Errorf("the node may be of a release that cannot do this; upgrade it: %w", err)
	}
	return err
}

// EditAll makes any number of edits, and tells ended of each that is made or refused for good, one at a
// time. With so many batches under way, the node reads one while it stores another, but they may overtake.
func (c *Client) EditAll(ctx context.Context, atOnce int, edits iter.Seq2[wire.Edit, error], ended func(wire.Edit, wire.Result)) error {
	batches, ctx := errgroup.WithContext(ctx)
	batches.SetLimit(atOnce)
	var mu sync.Mutex
	var next []wire.Edit
	send := func() {
		batch := next
		next = nil
		batches.Go(func() error {
			return c.finishBatch(ctx, batch, func(edit wire.Edit, result wire.Result) {
				mu.Lock()
				defer mu.Unlock()
				ended(edit, result)
			})
		})
	}
	for edit, err := range edits {
		if err != nil || ctx.Err() != nil {
			return cmp.Or(batches.Wait(), err, ctx.Err())
		}
		if next = append(next, edit); len(next) == wire.MaxBatch {
			send()
		}
	}
	send()
	return batches.Wait()
}

// finishBatch splits a batch that is too large for the node or for a rate limit, and sends again the edits
// that may yet succeed, until they stop getting anywhere.
func (c *Client) finishBatch(ctx context.Context, queue []wire.Edit, ended func(wire.Edit, wire.Result)) (err error) {
	for size := len(queue); len(queue) > 0 && err == nil; {
		err = c.persist(ctx, func() error {
			sent := queue[:min(size, len(queue))]
			again, err := c.editOnce(ctx, sent, ended)
			if p, ok := errors.AsType[*wire.Problem](err); ok && len(sent) > 1 && (p.MaxBatch > 0 || p.Status == http.StatusRequestEntityTooLarge) {
				size, err = max(min(len(sent), cmp.Or(p.MaxBatch, len(sent)))/4, 1), nil
			}
			queue = append(again, queue[len(sent):]...)
			return err
		})
	}
	return err
}

// editOnce returns the edits to send again, and an error if that is all of them.
func (c *Client) editOnce(ctx context.Context, edits []wire.Edit, ended func(wire.Edit, wire.Result)) (again []wire.Edit, _ error) {
	results, err := c.EditBatch(ctx, edits)
	if err != nil {
		return slices.Clone(edits), err
	}
	var cause *wire.Problem
	for i, result := range results {
		if passing(result.Status) {
			again, cause = append(again, edits[i]), cmp.Or(cause, result.Error)
		} else {
			ended(edits[i], result)
		}
	}
	if len(again) == len(edits) {
		return again, cause
	} else if cause != nil {
		return again, c.wait(ctx, cause, time.Second)
	}
	return nil, nil
}

// passing reports whether a status, or no answer, may be different a moment later.
func passing(status int) bool {
	return status == 0 || status == http.StatusTooManyRequests || status >= http.StatusBadGateway
}

// persist repeats a call that is safe to repeat, for long enough that a balancer can pass over a dead node.
func (c *Client) persist(ctx context.Context, call func() error) error {
	for attempt := 1; ; attempt++ {
		err := call()
		if err == nil || ctx.Err() != nil || c.NoRetry || attempt == maxAttempts || !passing(wire.StatusOf(err)) {
			return err
		}
		cause, refused := errors.AsType[*wire.Problem](err)
		if !refused {
			cause = wire.Problemf(http.StatusServiceUnavailable, "%v", err)
		}
		if cause.RetryAfter > maxRetryAfter {
			return err
		} else if err := c.wait(ctx, cause, max(cause.RetryAfter, time.Second)); err != nil {
			return err
		}
	}
}
