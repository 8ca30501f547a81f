package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/store"
)

// A jam holds every list of one owner at the store.
type jam struct {
	owner   string
	release chan struct{}
	held    atomic.Int64
}

func (s *breakableStore) List(ctx context.Context, q store.ListQuery) ([]store.Link, string, error) {
	if j := s.jam.Load(); j != nil && j.owner == q.Owner {
		j.held.Add(1)
		<-j.release
	}
	return s.Store.List(ctx, q)
}

func TestOneKeysFloodWaitsInItsOwnLine(t *testing.T) {
	h := newTransferHarness(t)
	ann, bob := h.As(h.NewKey(`{"owner":"ann"}`).Key), h.As(h.NewKey(`{"owner":"bob"}`).Key)
	j := &jam{owner: "ann", release: make(chan struct{})}
	h.store.jam.Store(j)
	const lists, exports = 40, 10
	refused := make(chan apitest.Answer, lists+exports)
	var flood sync.WaitGroup
	defer flood.Wait()
	defer close(j.release)
	for _, path := range slices.Concat(slices.Repeat([]string{urlsPath}, lists), slices.Repeat([]string{exportPath}, exports)) {
		flood.Go(func() {
			if answer := ann.Do(http.MethodGet, path, ""); answer.Status != http.StatusOK {
				refused <- answer
			}
		})
	}
	testenv.Eventually(t, time.Minute, "the flood to reach the store", func() bool { return j.held.Load() > 0 })

	for _, other := range []apitest.Caller{bob, h.Caller} {
		other.Do(http.MethodGet, urlsPath, "").Want(http.StatusOK)
		other.Do(http.MethodGet, exportPath, "").Want(http.StatusOK, `"end"`)
	}
	ann.Do(http.MethodPatch, wire.LinkPath(ann.Create(to("")).Code), `{"disabled":true}`).Want(http.StatusOK)
	// Four lists and two exports have a place.
	for range lists + exports - 4 - 2 {
		if answer := (<-refused).Want(http.StatusTooManyRequests, "too much under way"); answer.Header.Get("Retry-After") == "" {
			t.Fatal("a refusal does not say when to come back")
		}
	}
	if held := j.held.Load(); held != 1 {
		t.Errorf("%d of the key's requests reached the store", held)
	}
}

func TestEveryLargeBodyCountsAgainstItsSendersShare(t *testing.T) {
	var held atomic.Int64
	h := newHarness(t, func(s *Server) {
		s.cfg.ReadBody = func(*fasthttp.RequestCtx, int) (func(), error) {
			held.Store(int64(s.admission.uploads.Usage().Held))
			return func() {}, nil
		}
	})
	for _, c := range []struct {
		caller       apitest.Caller
		method, path string
		size, want   int
	}{
		{h.As(""), http.MethodGet, "/api/v1/openapi.json", 60_000, 60_000},
		{h.Caller, http.MethodPost, urlsPath, 100, 0},
		{h.Caller, http.MethodPost, "/api/v1/batch", 15 << 20, 15 << 20},
		{h.As(h.NewKey(`{}`).Key), http.MethodPost, "/api/v1/batch", 100, userUploads / 2},
	} {
		c.caller.Spec = nil
		if c.caller.Do(c.method, c.path, strings.Repeat(" ", c.size)); int(held.Load()) != c.want {
			t.Errorf("%d bytes for %s took a place of %d", c.size, c.path, held.Load())
		}
		testenv.Eventually(t, time.Minute, "the place to be given back", func() bool { return h.server.admission.uploads.Usage().Held == 0 })
	}
}
