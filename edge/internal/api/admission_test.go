package api

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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
