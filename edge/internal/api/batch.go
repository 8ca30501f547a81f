package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/password"
	"hopring/internal/wire"
)

// lastItem is the time that a batch keeps for the items that it has begun.
const lastItem = 5 * time.Second

// items is an array that stops decoding at its limit, as 16 MiB holds millions of tiny elements.
type items []jsontext.Value

func (list *items) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	field := fieldAt(dec.StackPointer())
	if token, err := dec.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '[' {
		return wire.Invalidf(field, "must be an array")
	}
	for dec.PeekKind() != ']' {
		var item jsontext.Value
		if err := strict.UnmarshalDecode(dec, &item); err != nil {
			return err
		}
		if *list = append(*list, item); len(*list) > wire.MaxBatch {
			return wire.Invalidf(field, "a batch holds at most %d links", wire.MaxBatch)
		}
	}
	_, err := dec.ReadToken()
	return err
}

// openBatch decodes a body into in, whose links are list. It counts the batch by its size, or as one
// request if it is bad, and then refuses a bad one.
func (s *Server) openBatch(r *Request, in any, field string, list *items, class func() Class) error {
	var bad error
	if err := s.admission.compute(r.Ctx, func() error { bad = r.decode(in); return nil }); err != nil {
		return err
	}
	if bad == nil && len(*list) == 0 {
		bad = wire.Invalidf(field, "must hold 1 to %d links", wire.MaxBatch)
	}
	if bad != nil {
		return cmp.Or(s.charge(r, class(), 1), bad)
	}
	return s.charge(r, class(), len(*list))
}

// A batch works on the items of one request side by side. Each succeeds or fails on its own.
type batch struct {
	*Server
	request *Request
	// refuse records an item's failure, in place of any result.
	refuse func(i int, p *wire.Problem)

	running sync.WaitGroup
}

// start runs an item's work in its turn, and reports whether it did.
func (b *batch) start(i int, work func(context.Context) error) bool {
	return b.step(i, func(ctx context.Context) error {
		err := work(ctx)
		if err == nil {
			b.metrics.item(http.StatusOK)
		}
		return err
	})
}

// step is start for work that ends its item only by failing.
func (b *batch) step(i int, work func(context.Context) error) bool {
	ctx, leave, err := b.turn()
	if err != nil && b.request.unavailable.Load() == 0 && b.cfg.Core.Current() {
		// Nothing has failed, so nobody should be alerted. But 503 is what clients send again.
		b.metrics.item(http.StatusTooManyRequests)
		b.refuse(i, wire.Problemf(http.StatusServiceUnavailable, "not tried, as this key's share of the store left no time for it; send it again"))
		return false
	} else if err != nil {
		b.fail(i, wire.Problemf(http.StatusServiceUnavailable, "not tried, as the store is slow or unreachable; send it again"))
		return false
	}
	b.running.Go(func() {
		defer leave()
		if err := work(ctx); err != nil {
			b.fail(i, err)
		}
	})
	return true
}

func (b *batch) turn() (_ context.Context, leave func(), _ error) {
	// In an outage, or once a whole wave has failed, the rest would only wait for their own timeouts.
	failed := int(b.request.unavailable.Load())
	if failed >= b.cfg.Core.MaxBulk() || failed > 0 && !b.cfg.Core.Current() || b.outOfTime() {
		return nil, nil, core.ErrBusy
	}
	return b.cfg.Core.Turn(b.request.Ctx)
}

// outOfTime keeps the deadline from cutting a write short, which would leave its outcome unknown.
func (b *batch) outOfTime() bool {
	deadline, _ := b.request.Ctx.Deadline()
	return time.Until(deadline) < lastItem
}

func (b *batch) fail(i int, err error) {
	p := b.problem(b.request, err)
	if errors.Is(err, password.ErrBusy) {
		// The store is well, and must still get the items that have their hashes.
		b.metrics.item(http.StatusTooManyRequests)
	} else if b.metrics.item(p.Status); p.Status == http.StatusServiceUnavailable {
		b.request.unavailable.Add(1)
	}
	b.refuse(i, p)
}

// wait is for deferring, so that no work outlives its request, even one that panics.
func (b *batch) wait() { b.running.Wait() }
