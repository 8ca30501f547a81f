package api

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttputil"

	"hopring/edge/internal/core"
	"hopring/edge/internal/decide"
	"hopring/edge/internal/events"
	"hopring/edge/internal/policy/password"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/clicks"
	"hopring/internal/role"
	"hopring/internal/search"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

const (
	testAdminKey = "an-admin-key-for-tests"
	urlsPath     = "/api/v1/urls"
)

// harness is a server over a real embedded store. As a Caller, it is the admin.
type harness struct {
	apitest.Caller
	server   *Server
	endWaits func()
	store    *breakableStore
	skip     atomic.Int64 // how far the clock has been set ahead
}

type breakableStore struct {
	store.Store
	store.Features
	store.Documents
	store.Archive
	role.LinkPager
	search.Index
	broken atomic.Bool
	puts   atomic.Int64
	grace  atomic.Int64
	jam    atomic.Pointer[jam]
	// inserting counts conditional inserts in flight, and overlapped is set if there were two.
	inserting  atomic.Int64
	overlapped atomic.Bool
	// failedTitle is one that no edit can give a link.
	failedTitle atomic.Pointer[string]
}

func (s *breakableStore) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	if title := s.failedTitle.Load(); title != nil && *title == next.Title {
		return store.Outcome{}, store.ErrRejected
	}
	return s.Store.Update(ctx, prev, next)
}

func (s *breakableStore) ExpiredGrace() time.Duration { return time.Duration(s.grace.Load()) }

func (s *breakableStore) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	defer s.inserting.Add(-1)
	if s.inserting.Add(1) > 1 {
		s.overlapped.Store(true)
	}
	return s.Store.Insert(ctx, link)
}

func (s *breakableStore) Put(ctx context.Context, link store.Link) error {
	if s.puts.Add(1); s.broken.Load() {
		return errors.New("10.0.0.7 is down")
	}
	return s.Store.Put(ctx, link)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newHarness runs each setup before the first request.
func newHarness(t *testing.T, setups ...func(*Server)) *harness {
	t.Parallel()
	db := must(embedded.Open(t.TempDir()))
	h := &harness{store: &breakableStore{Store: db, Features: db, Documents: db, Archive: db, LinkPager: role.Must[role.LinkPager](db), Index: role.Must[search.Index](db)}}
	t.Cleanup(func() { h.store.Close() })
	node := must(core.New(core.Config{Store: h.store, CacheSize: 16 << 20, HistoryRetention: 1000 * time.Hour, Now: func() time.Time {
		return time.Now().Add(time.Duration(h.skip.Load()))
	}}))
	t.Cleanup(node.Close)
	if err := node.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	senses := &decide.Senses{Geo: func() *clicks.Geo { return nil }, Secret: node.Secret, Blocked: func([]byte) bool { return false }}
	h.server = must(New(Config{
		Senses: senses, Passwords: password.New(),
		Core: node, Log: slog.New(slog.DiscardHandler), BaseURL: "https://sho.rt", Host: "sho.rt", AdminKey: testAdminKey,
		Destinations: must(validate.NewDestinations([]string{"http", "https"}, "https://sho.rt")),
		ReadBody: func(ctx *fasthttp.RequestCtx, limit int) (done func(), err error) {
			if len(ctx.PostBody()) > limit {
				err = wire.Problemf(http.StatusRequestEntityTooLarge, "more than %d bytes", limit)
			}
			return func() {}, err
		},
	}))
	t.Cleanup(func() { h.server.Close() })
	feed := events.Start(t.Context(), events.Config{Core: node, Log: h.server.log, Alone: true, Allow: h.server.AllowEvents, Show: h.server.ShowEvent})
	t.Cleanup(feed.Close)
	h.endWaits = h.server.MountEvents(feed)
	t.Cleanup(h.endWaits)
	for _, setup := range setups {
		setup(h.server)
	}
	listener := fasthttputil.NewInmemoryListener()
	server := &fasthttp.Server{Handler: func(ctx *fasthttp.RequestCtx) { h.server.Handle(ctx) }, MaxRequestBodySize: 16 << 20}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return listener.Dial() }}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		listener.Close()
	})
	h.Caller = apitest.New(t, transport, "http://node.test", testAdminKey)
	return h
}

// in returns a time, as JSON, that lies d ahead of the server's clock.
func (h *harness) in(d time.Duration) string {
	return `"` + h.server.cfg.Core.Now().Add(d).Format(time.RFC3339) + `"`
}

func (h *harness) rows() (n int) {
	if err := h.store.ScanLinks(h.T.Context(), func(store.Link) error { n++; return nil }); err != nil {
		h.T.Fatal(err)
	}
	return n
}

// to returns the body of a create, with more members.
func to(more string) string {
	if more != "" {
		more = "," + more
	}
	return `{"long_url":"https://example.com/"` + more + `}`
}
