package api

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hopring/internal/wire"
)

// batchWrites bounds the writes in flight for all batches together. They share disk syncs and
// journal rows, so fewer would be slower, and more would leave no room for single requests.
func (s *Server) batchWrites() int { return s.cfg.Core.MaxWrites() / 2 }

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

// chargeBatch counts a batch by its size, or as one request if it is bad, and then refuses a bad one.
func (s *Server) chargeBatch(r *Request, class Class, field string, list items, bad error) error {
	if bad == nil && len(list) == 0 {
		bad = wire.Invalidf(field, "must hold 1 to %d links", wire.MaxBatch)
	}
	if bad != nil {
		return cmp.Or(s.charge(r, class, 1), bad)
	}
	return s.charge(r, class, len(list))
}

// A batch works on the items of one request side by side. Each succeeds or fails on its own.
type batch struct {
	*Server
	// refuse records an item's failure, in place of any result.
	refuse func(i int, p *wire.Problem)

	running     sync.WaitGroup
	unavailable atomic.Int32
}

// start runs an item's work once there is room for it, and reports whether it did.
func (b *batch) start(ctx context.Context, i int, work func() error) bool {
	// Once a whole wave has failed, the rest would only wait for their own timeouts.
	if int(b.unavailable.Load()) >= b.batchWrites() || b.batchSlots.Acquire(ctx, 1) != nil {
		b.fail(i, wire.Problemf(http.StatusServiceUnavailable, "not tried, as the store is slow or unreachable; send it again"))
		return false
	}
	b.running.Go(func() {
		defer b.batchSlots.Release(1)
		if err := work(); err != nil {
			b.fail(i, err)
		}
	})
	return true
}

func (b *batch) fail(i int, err error) {
	p := b.problem(err)
	if p.Status == http.StatusServiceUnavailable {
		b.unavailable.Add(1)
	}
	b.refuse(i, p)
}

// wait is for deferring, so that no work outlives its request, even one that panics.
func (b *batch) wait() { b.running.Wait() }
