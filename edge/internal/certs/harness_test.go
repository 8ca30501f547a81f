package certs

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/edge/internal/core/domains"
	"hopring/internal/hostname"
	"hopring/internal/retry"
	"hopring/internal/testkit/testacme"
	"hopring/internal/testkit/testenv"
	"hopring/store"
)

const (
	patience = time.Minute
	day      = 24 * time.Hour
	quarter  = 90 * day
	host     = "go.example.test"
)

// A world is a store and its journal, for any number of managers.
type world struct {
	mu        sync.Mutex
	docs      map[[2]string]store.Document
	listeners []func(store.Document)
	directory *domains.Directory
	down      bool
	// latency is that of the answer to a read.
	latency time.Duration
	// These count calls, and writes only those of records.
	reads, writes, announcements int
}

func newWorld(names ...string) *world {
	var added []*domains.Domain
	for _, name := range names {
		added = append(added, &domains.Domain{Namespace: name, Version: 1})
	}
	return &world{docs: map[[2]string]store.Document{}, directory: domains.Empty.With(added...)}
}

func (w *world) with(use func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down {
		return errors.New("the store is down")
	}
	use()
	return nil
}

func (w *world) count(of *int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *of
}

func (w *world) ReadDocument(ctx context.Context, kind, name string) (doc store.Document, err error) {
	err = w.with(func() { doc, w.reads = w.docs[[2]string{kind, name}], w.reads+1 })
	doc.Kind, doc.Name = kind, name
	retry.Sleep(ctx, w.latency)
	return doc, err
}

func (w *world) ScanDocuments(_ context.Context, kind string, visit func(store.Document) error) error {
	var docs map[[2]string]store.Document
	err := w.with(func() { docs = maps.Clone(w.docs) })
	for _, doc := range docs {
		if err == nil && doc.Kind == kind {
			err = visit(doc)
		}
	}
	return err
}

func (w *world) ChangeDocument(ctx context.Context, kind, name string, change func(store.Document) ([]byte, error)) (doc store.Document, err error) {
	if err := ctx.Err(); err != nil {
		return doc, err
	}
	down := w.with(func() {
		prev := w.docs[[2]string{kind, name}]
		doc = store.Document{Kind: kind, Name: name, Version: prev.Version + 1, Nonce: retry.NewNonce()}
		if doc.Data, err = change(prev); err == nil {
			if w.docs[[2]string{kind, name}] = doc; kind == recordKind {
				w.writes++
			}
		}
	})
	return doc, errors.Join(down, err)
}

func (w *world) AnnounceDocument(_ context.Context, doc store.Document) error {
	return w.with(func() {
		w.announcements++
		for _, hear := range w.listeners {
			hear(doc)
		}
	})
}

func (w *world) OnDocument(hear func(store.Document)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listeners = append(w.listeners, hear)
}

func (w *world) Domains() *domains.Directory { return w.directory }

func (w *world) Current() bool { return w.with(func() {}) == nil }

// join returns a manager that follows the world, and orders nothing.
func (w *world) join(t testing.TB, cfg Config) *Manager {
	if cfg.Log = slog.New(slog.DiscardHandler); cfg.Secrets == nil {
		cfg.Secrets = []string{"secret"}
	}
	m, err := New(cfg)
	check(t, err)
	t.Cleanup(m.Close)
	m.Follow(t.Context(), w)
	return m
}

// orderAt adds a manager that orders at a CA, and answers the HTTP challenges of all.
func (w *world) orderAt(t *testing.T, ca *testacme.CA, secrets ...string) *Manager {
	m := w.join(t, Config{Directory: ca.Directory, Roots: ca.DirectoryRoots, Secrets: secrets})
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		answer, _ := m.AnswerHTTP(string(hostname.OfHeader([]byte(r.Host))), strings.TrimPrefix(r.URL.Path, ChallengePath))
		_, _ = io.WriteString(out, answer)
	}))
	t.Cleanup(server.Close)
	ca.HTTP.LeadTo(server.Listener.Addr().String())
	m.Order()
	return m
}

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (m *Manager) await(t *testing.T, host, state string) {
	t.Helper()
	testenv.Eventually(t, patience, host+" to be "+state, func() bool { return m.Status(host).State == state })
}

func (m *Manager) awaitWritten(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, patience, "the backlog", func() (done bool) {
		m.backlog.with(func() { done = len(m.backlog.unwritten) == 0 })
		return done
	})
}

// edit changes a record as the lease's holder would.
func (m *Manager) edit(t testing.TB, host string, change func(*record)) {
	t.Helper()
	check(t, m.update(t.Context(), host, func(r *record) (bool, error) {
		change(r)
		return true, nil
	}))
}

// sample is a valid record, but for its chain, which has only a real one's size.
func sample(t testing.TB, got time.Time, lifetime time.Duration) *record {
	key, err := newPrivateKey()
	check(t, err)
	r := &record{issued: issued{Chain: [][]byte{make([]byte, 950), make([]byte, 1150)}, Key: key, NotBefore: got, NotAfter: got.Add(lifetime), Got: got}}
	r.plan(nil, got)
	return r
}

func (m *Manager) give(t testing.TB, host string) {
	m.edit(t, host, func(r *record) { *r = *sample(t, time.Now(), quarter) })
}
