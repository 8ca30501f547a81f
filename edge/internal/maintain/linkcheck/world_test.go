package linkcheck

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core"
	"hopring/internal/role"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

const (
	every   = 8 * time.Minute
	gap     = every / 8
	pause   = time.Second
	timeout = 15 * time.Second
	// toBreak is long enough for three failures.
	toBreak = 2*gap + 50*time.Second
)

// A world is a real core and store on a fake clock, with a web that is only handlers.
type world struct {
	*testing.T
	store   *countingStore
	core    *core.Core
	healths *Healths
	cfg     Config
	ring    peer.Owners
	stop    func()

	mu     sync.Mutex
	sites  map[string]http.HandlerFunc
	down   map[string]error
	asked  []asked
	inside map[string]bool
	left   map[string]time.Time
	events []string
	// refusing makes Tell fail.
	refusing bool
}

type asked struct {
	url string
	at  time.Time
}

type countingStore struct {
	*embedded.Store
	links, itemReads, pages atomic.Int64
}

func (s *countingStore) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	s.links.Add(1)
	return s.Store.GetQuorum(ctx, key)
}

func (s *countingStore) ItemsAt(ctx context.Context, groups []string, key string) ([]store.Item, error) {
	s.itemReads.Add(1)
	return role.Must[role.ItemPicker](s.Store).ItemsAt(ctx, groups, key)
}

func (s *countingStore) LinksAfter(ctx context.Context, after store.Key) ([]store.Link, error) {
	if after == (store.Key{}) {
		s.pages.Add(1)
	}
	return role.Must[role.LinkPager](s.Store).LinksAfter(ctx, after)
}

type ownerFunc func() peer.Peer

func (f ownerFunc) Owner(uint64) peer.Peer { return f() }

func inWorld(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			T: t, ring: ownerFunc(func() peer.Peer { return nil }), stop: func() {},
			sites: map[string]http.HandlerFunc{}, down: map[string]error{}, inside: map[string]bool{}, left: map[string]time.Time{},
		}
		s, err := embedded.Open(t.TempDir())
		w.ok(err)
		defer s.Close()
		w.store = &countingStore{Store: s}
		w.core, err = core.New(core.Config{Store: w.store, CacheSize: 1 << 20})
		w.ok(err)
		defer w.core.Close()
		w.ok(w.core.Start(t.Context()))
		blocked := func(url string) bool { return strings.HasPrefix(url, "http://blocked.test") }
		w.healths = NewHealths(w.core, true, func(link store.Link) bool { return blocked(link.LongURL) })
		w.cfg = Config{
			Healths: w.healths, Every: every, Pause: pause, Timeout: timeout, Transport: w, UserAgent: Agent,
			Avoids:      func(url string) bool { return blocked(url) || strings.HasPrefix(url, "http://short.test") },
			MostClicked: func(context.Context, int) ([]string, error) { return nil, nil },
			Tell:        w.tell, Log: slog.New(slog.DiscardHandler),
		}
		defer func() { w.stop() }()
		test(w)
	})
}

func (w *world) ok(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

// start runs a new checker in place of any other, which knows only what is in the store.
func (w *world) start() {
	w.stop()
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { New(w.cfg).Run(ctx, w.ring) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) tell(_ context.Context, link store.Link, health wire.Health, _ time.Time) (err error) {
	w.locked(func() {
		if w.refusing {
			err = errors.New("the outbox is down")
		} else {
			w.events = append(w.events, link.Code+" "+health.State)
		}
	})
	return err
}

// RoundTrip fails the test unless each host has one request at a time, with a pause between.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	host := r.URL.Hostname()
	w.mu.Lock()
	if since := time.Since(w.left[host]); w.inside[host] || since < w.cfg.Pause {
		w.Errorf("%s was asked for %s during a request, or %v after one", host, r.URL.Opaque, since)
	}
	w.inside[host], w.asked = true, append(w.asked, asked{r.URL.Host + r.URL.Opaque, time.Now()})
	site, down := w.sites[host], errors.Join(w.down[host], w.down[r.URL.Scheme+"://"+host], w.down["*"])
	w.mu.Unlock()
	defer w.locked(func() { w.inside[host], w.left[host] = false, time.Now() })
	if down != nil {
		return nil, down
	}
	answer := httptest.NewRecorder()
	if site == nil {
		site = plainSite
	}
	site(answer, r)
	return answer.Result(), r.Context().Err()
}

var errRefused = &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}

// plainSite has no robots.txt, answers /404 and the like with that status, and redirects /to/URL.
func plainSite(w http.ResponseWriter, r *http.Request) {
	status := http.StatusOK
	if to, ok := strings.CutPrefix(r.URL.Opaque, "/to/"); ok {
		w.Header().Set("Location", to)
		status = http.StatusFound
	} else if r.URL.Opaque == robotsPath {
		status = http.StatusNotFound
	}
	_, _ = fmt.Sscanf(r.URL.Opaque, "/%d", &status) // leaves it as it is for any other path
	w.WriteHeader(status)
}

// serve gives a host a robots.txt, unless that is empty, and a handler of its pages, unless that is nil.
func (w *world) serve(host, robots string, pages http.HandlerFunc) {
	w.locked(func() {
		w.sites[host] = func(out http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Opaque == robotsPath && robots != "":
				fmt.Fprint(out, robots)
			case r.URL.Opaque == robotsPath || pages == nil:
				plainSite(out, r)
			default:
				pages(out, r)
			}
		}
	})
}

func answering(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (w *world) add(code, url string, changes ...func(*store.Link)) {
	link := store.Link{Key: store.Key{Code: code}, Owner: "ann", LongURL: "http://" + url, Alias: true, RedirectStatus: http.StatusFound}
	for _, change := range changes {
		change(&link)
	}
	if _, err := w.core.CreateNamed(w.Context(), link); err != nil {
		w.Error(err)
	}
}

// addMany names the links and their URLs by formats that take a number.
func (w *world) addMany(count int, code, url string, changes ...func(*store.Link)) {
	var adding sync.WaitGroup
	for i := range count {
		adding.Go(func() { w.add(fmt.Sprintf(code, i), strings.ReplaceAll(url, "%d", fmt.Sprint(i)), changes...) })
		if i%100 == 99 {
			adding.Wait()
		}
	}
	adding.Wait()
}

func (w *world) edit(code string, change func(*store.Link)) {
	_, err := w.core.Edit(w.Context(), store.Key{Code: code}, func(link *store.Link) error { change(link); return nil })
	w.ok(err)
}

func (w *world) health(code string) (health wire.Health) {
	link, err := w.core.Peek(w.Context(), store.Key{Code: code})
	w.ok(err)
	healths, err := w.healths.Of(w.Context(), link)
	if w.ok(err); healths[0] != nil {
		health = *healths[0]
	}
	return health
}

func (w *world) wantState(state string, codes ...string) {
	w.Helper()
	for _, code := range codes {
		if got := w.health(code); got.State != state {
			w.Errorf("%s is %+v, and should be %q", code, got, state)
		}
	}
}

// requests are those whose host and path start with prefix.
func (w *world) requests(prefix string) (some []asked) {
	w.locked(func() {
		some = slices.DeleteFunc(slices.Clone(w.asked), func(a asked) bool { return !strings.HasPrefix(a.url, prefix) })
	})
	return some
}

func (w *world) wantRequests(prefix string, want int) {
	if w.Helper(); len(w.requests(prefix)) != want {
		w.Errorf("%s had %d requests, and should have had %d", prefix, len(w.requests(prefix)), want)
	}
}

// wantEvents takes those since the last call, in any order.
func (w *world) wantEvents(want ...string) {
	w.Helper()
	var got []string
	w.locked(func() { got, w.events = w.events, nil })
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.Errorf("the events are %q, and should be %q", got, want)
	}
}

func (w *world) broken(owner string, limit int) (codes []string) {
	sieve := Sieve{Owner: owner, Key: func(store.Key) bool { return true }, Link: func(store.Link) bool { return true }}
	for from := ""; ; {
		page, err := w.healths.Broken(w.Context(), sieve, from, limit)
		if w.ok(err); len(page.Links) > limit {
			w.Errorf("a page of %d has %d links", limit, len(page.Links))
		}
		for _, link := range page.Links {
			codes = append(codes, link.Code)
		}
		if from = page.Next; from == "" {
			return codes
		}
	}
}

func (w *world) wantBroken(owner string, want ...string) {
	if w.Helper(); !slices.Equal(slices.Sorted(slices.Values(w.broken(owner, 50))), want) {
		w.Errorf("the broken links of %q are %q, and should be %q", owner, w.broken(owner, 50), want)
	}
}
