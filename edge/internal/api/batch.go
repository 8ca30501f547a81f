package api

import (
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

func (s *Server) createBatch(r *Request) error {
	var in struct {
		URLs items `json:"urls"`
	}
	bad := r.decode(&in)
	if bad == nil && len(in.URLs) == 0 {
		bad = wire.Invalidf("urls", "must hold 1 to %d links", wire.MaxBatch)
	}
	if bad != nil {
		in.URLs = nil
	}
	if err := s.charge(r, ClassCreate, max(len(in.URLs), 1)); err != nil {
		return err
	}
	if bad != nil {
		return bad
	}
	b := batch{Server: s, results: make([]wire.Result, len(in.URLs)), aliases: map[string]chan struct{}{}}
	defer b.running.Wait() // also if validation panics
	for i, item := range in.URLs {
		if len(item) > defaultMaxBody {
			b.fail(i, wire.Problemf(http.StatusRequestEntityTooLarge, "one link may take at most %d bytes", defaultMaxBody))
		} else if d, err := s.draft(r.Caller, item); err != nil {
			b.fail(i, err)
		} else {
			b.start(r.Ctx, i, d)
		}
	}
	b.running.Wait()
	return r.reply(http.StatusOK, wire.BatchResults{Results: b.results})
}

type batch struct {
	*Server
	results []wire.Result
	running sync.WaitGroup
	// aliases holds the end of the latest attempt at each, so that the first to ask for one gets it.
	aliases     map[string]chan struct{}
	unavailable atomic.Int32
}

func (b *batch) start(ctx context.Context, i int, d draft) {
	// Once a whole wave has failed, the rest would only wait for their own timeouts.
	if int(b.unavailable.Load()) >= b.batchWrites() || b.batchSlots.Acquire(ctx, 1) != nil {
		b.fail(i, wire.Problemf(http.StatusServiceUnavailable, "not tried, as the store is slow or unreachable; send it again"))
		return
	}
	earlier, done := b.aliases[d.link.Code], make(chan struct{})
	if d.link.Alias {
		b.aliases[d.link.Code] = done
	}
	b.running.Go(func() {
		defer b.batchSlots.Release(1)
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		if link, err := b.create(ctx, d); err != nil {
			b.fail(i, err)
		} else {
			b.results[i] = wire.Result{Status: http.StatusCreated, Link: new(b.show(link))}
		}
	})
}

func (b *batch) fail(i int, err error) {
	p := b.problem(err)
	if p.Status == http.StatusServiceUnavailable {
		b.unavailable.Add(1)
	}
	b.results[i] = wire.Result{Status: p.Status, Error: p}
}
