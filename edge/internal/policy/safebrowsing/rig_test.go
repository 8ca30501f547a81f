package safebrowsing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core"
	"hopring/edge/internal/core/stops"
	mock "hopring/internal/testkit/testsafebrowsing"
	"hopring/store"
	"hopring/store/embedded"
)

var errNoQuorum = errors.New("no quorum")

// A rig is a real core on the embedded store, and the test server, on a fake clock.
type rig struct {
	*testing.T
	*core.Core
	google *mock.Server
	// rate is that of the nodes that start from now on.
	rate int
	// noQuorum fails every change of a document.
	noQuorum atomic.Bool
	// listed counts the links that sweeps have read.
	listed atomic.Int64

	mu   sync.Mutex
	log  bytes.Buffer
	told []string
}

func withRig(t *testing.T, settings mock.Settings, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, err := embedded.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		r := &rig{T: t, google: mock.New(t, settings), rate: 2000}
		if r.Core, err = core.New(core.Config{Store: s, CacheSize: 1 << 20}); err == nil {
			t.Cleanup(r.Close)
			err = r.Start(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		test(r)
		if log := r.logged(); strings.Contains(log, mock.Key) {
			t.Errorf("the key is in the log:\n%s", log)
		}
	})
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	if r.google.ServeHTTP(answer, request); request.Context().Err() != nil {
		return nil, request.Context().Err()
	}
	return answer.Result(), nil
}

func (r *rig) ChangeDocument(ctx context.Context, kind, name string, change func(store.Document) ([]byte, error)) (store.Document, error) {
	if r.noQuorum.Load() {
		return store.Document{}, errNoQuorum
	}
	return r.Core.ChangeDocument(ctx, kind, name, change)
}

func (r *rig) Flag(ctx context.Context, verdicts ...stops.Verdict) error {
	if r.noQuorum.Load() {
		return errNoQuorum
	}
	return r.Core.Flag(ctx, verdicts...)
}

func (r *rig) List(ctx context.Context, q store.ListQuery) ([]store.Link, string, error) {
	links, next, err := r.Core.List(ctx, q)
	r.listed.Add(int64(len(links)))
	return links, next, err
}

func (r *rig) On() bool { return true }

func (r *rig) Blocked(_ context.Context, _ string, link store.Link) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.told = append(r.told, link.Code)
	return nil
}

func (r *rig) timesTold(link store.Link) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(strings.Join(r.told, " "), link.Code)
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) flagged(url string) bool { return r.Stops().Threats([]byte(url)) != 0 }

// within fails the test unless something comes about in that time, by the fake clock.
func (r *rig) within(limit time.Duration, what string, done func() bool) {
	r.Helper()
	for end := time.Now().Add(limit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			r.Fatalf("waited %v for %s; the log is:\n%s", limit, what, r.logged())
		}
	}
}

type node struct {
	*Checker
	rig  *rig
	stop func()
	// silent fails the calls of other nodes.
	silent atomic.Bool
}

// start gives the node a moment to get its lists.
func (r *rig) start(dir string, owners peer.Owners) *node {
	n := &node{rig: r, Checker: New(Config{
		Key: mock.Key, URL: "http://service.invalid", UserAgent: "hopring/test", Dir: dir, Rate: r.rate, Core: r, Events: r, transport: r,
		Log: slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})}
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx, owners) })
	n.stop = func() { cancel(); running.Wait() }
	r.Cleanup(n.stop)
	time.Sleep(time.Millisecond)
	return n
}

func (n *node) Owner(uint64) peer.Peer { return n }

func (n *node) Call(_ peer.Kind, request, reply []byte, _ time.Duration) ([]byte, error) {
	if n.silent.Load() {
		return nil, peer.ErrSilent
	}
	answer, err := n.Handler().Serve(context.Background(), request, nil)
	if len(answer) > peer.MaxPayload {
		n.rig.Errorf("an answer of %d bytes", len(answer))
	}
	return append(reply, answer...), err
}

// create does as the API does.
func (n *node) create(url string) store.Link {
	link := store.Link{Owner: "owner", LongURL: url, RedirectStatus: http.StatusFound}
	written, err := n.Screen(n.rig.Context(), link)
	if err == nil {
		link, err = n.rig.Generate(n.rig.Context(), link)
		written(link)
	}
	if err != nil {
		n.rig.Errorf("creating a link to %s: %v", url, err)
	}
	return link
}

// createMany makes the links to URLs that end in 0, 1 and so on, all at once.
func (n *node) createMany(start string, count int) {
	var all errgroup.Group
	all.SetLimit(250)
	for i := range count {
		all.Go(func() error {
			n.create(fmt.Sprint(start, i))
			return nil
		})
	}
	_ = all.Wait()
}
