package webhooks

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/go-json-experiment/json"

	"hopring/edge/internal/core"
	"hopring/edge/internal/events"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

// A node has a real core, feed and store, on a fake clock. It stands in for its own receivers.
type node struct {
	*Manager
	t     *testing.T
	store *slowStore

	mu sync.Mutex
	// answer, if it is set, may change a 200.
	answer func(*http.Response)
	taken  []string
	// read has a pointer into each event that was read from the feed.
	read []weak.Pointer[string]
}

// A slowStore takes a moment over the reads that deliveries cause, and counts them.
type slowStore struct {
	*embedded.Store
	itemReads, swaps atomic.Int64
}

func (s *slowStore) Items(ctx context.Context, group, before string, limit int) ([]store.Item, error) {
	s.itemReads.Add(1)
	time.Sleep(5 * time.Millisecond)
	return s.Store.Items(ctx, group, before, limit)
}

func (s *slowStore) SwapDocument(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	s.swaps.Add(1)
	return s.Store.SwapDocument(ctx, prev, next)
}

func onNode(t *testing.T, test func(*node)) {
	synctest.Test(t, func(t *testing.T) {
		n, log := &node{t: t}, slog.New(slog.DiscardHandler)
		db, err := embedded.Open(t.TempDir())
		n.must(err)
		defer db.Close()
		n.store = &slowStore{Store: db}
		c, err := core.New(core.Config{Store: n.store, CacheSize: 1 << 20})
		n.must(err)
		defer c.Close()
		n.must(c.Start(t.Context()))
		feed := events.Start(t.Context(), events.Config{
			Core: c, Log: log, Alone: true, Allow: func(context.Context) error { return nil },
			Show: n.show,
		})
		defer feed.Close()
		n.Manager = New(Config{
			Core: c, Feed: feed, Log: log, Alone: true, Secrets: []string{"a secret for tests"},
			Stands: func(context.Context, Grant) (bool, error) { return true, nil },
		})
		n.client = &http.Client{Transport: n}
		defer n.Deliver()()
		test(n)
	})
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) show(link store.Link) wire.Link {
	shown := wire.Link{Title: link.Title, Tags: []string{"shown"}}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read = append(n.read, weak.Make(&shown.Tags[0]))
	return shown
}

// held counts the events that are still in memory.
func (n *node) held() int {
	runtime.GC()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read = slices.DeleteFunc(n.read, func(p weak.Pointer[string]) bool { return p.Value() == nil })
	return len(n.read)
}

func (n *node) RoundTrip(r *http.Request) (*http.Response, error) {
	var e wire.Event
	if err := json.UnmarshalRead(r.Body, &e); err != nil {
		return nil, err
	}
	answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(new(bytes.Buffer))}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.answer != nil {
		n.answer(answer)
	}
	if answer.StatusCode == http.StatusOK {
		n.taken = append(n.taken, r.URL.Host+" "+e.Data.Title)
	}
	return answer, nil
}

func (n *node) answerWith(answer func(*http.Response)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answer = answer
}

func (n *node) took(host, title string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Contains(n.taken, host+" "+title)
}

func (n *node) hook(h Hook, types ...wire.EventType) Hook {
	n.t.Helper()
	h, _, err := n.Create(n.t.Context(), h, wire.NewWebhook{URL: "https://first.example/", Events: types})
	n.must(err)
	return h
}

func (n *node) link(owner, title string) {
	n.t.Helper()
	_, err := n.core.Generate(n.t.Context(), store.Link{LongURL: "https://example.com/", Owner: owner, Title: title})
	n.must(err)
}

// The worker hears of an edit only after its answer, and here after the next change too.
func TestAChangeJustAfterAnEditIsSentAsTheEditSays(t *testing.T) {
	for host, c := range map[string]struct {
		asksFor wire.EventType
		patch   wire.WebhookPatch
	}{
		"first.example":  {wire.LinkDeleted, wire.WebhookPatch{Events: &[]wire.EventType{wire.LinkCreated}}},
		"second.example": {wire.LinkCreated, wire.WebhookPatch{URL: new("https://second.example/")}},
	} {
		t.Run(host, func(t *testing.T) {
			onNode(t, func(n *node) {
				h := n.hook(Hook{Owner: "ann"}, c.asksFor)
				time.Sleep(3 * time.Second)
				_, _, err := n.Edit(n.t.Context(), h, c.patch, Grant{})
				n.must(err)
				n.link("ann", "next")
				if time.Sleep(5 * time.Second); !n.took(host, "next") {
					n.t.Errorf("the receivers took %q", n.taken)
				}
			})
		})
	}
}

func TestAnErasureHoldsForEventsThatWait(t *testing.T) {
	onNode(t, func(n *node) {
		n.hook(Hook{Owner: "admin", AllOwners: true})
		n.answerWith(func(r *http.Response) {
			r.StatusCode, r.Header["Retry-After"] = http.StatusTooManyRequests, []string{"30"}
		})
		for _, owner := range []string{"bob", "ann", "cara"} {
			n.link(owner, owner)
			time.Sleep(time.Second)
		}
		n.must(n.cfg.Feed.EraseOwner(n.t.Context(), "ann"))
		n.answerWith(nil)
		if time.Sleep(time.Minute); n.took("first.example", "ann") || !n.took("first.example", "bob") || !n.took("first.example", "cara") {
			n.t.Errorf("the receiver took %q", n.taken)
		}
	})
}

func TestManyWebhooksShareTheirReads(t *testing.T) {
	const owners, changes = 20, 5
	onNode(t, func(n *node) {
		for i := range owners * maxOfOwner {
			n.hook(Hook{Owner: fmt.Sprint(i % owners)})
		}
		time.Sleep(5 * time.Second)
		before := n.store.itemReads.Load()
		for range changes {
			n.link("0", "news")
			time.Sleep(time.Second)
		}
		if reads := n.store.itemReads.Load() - before; reads > changes*2*readsAtOnce || !n.took("first.example", "news") {
			n.t.Errorf("%d changes caused %d reads, and the deliveries %q", changes, reads, n.taken)
		}
	})
}

func TestStalledWebhooksHoldFewLargeEvents(t *testing.T) {
	// Two events fit a worker's own allowance, and it has one more in hand.
	const linkBytes, few = 50 << 10, 3
	onNode(t, func(n *node) {
		var hooks []Hook
		for range maxOfOwner {
			hooks = append(hooks, n.hook(Hook{Owner: "ann"}))
		}
		setPaused := func(paused bool) {
			for _, h := range hooks {
				_, _, err := n.Edit(n.t.Context(), h, wire.WebhookPatch{Paused: &paused}, Grant{})
				n.must(err)
			}
			time.Sleep(3 * time.Second)
		}
		setPaused(true)
		for i := range readAhead {
			_, err := n.core.Generate(n.t.Context(), store.Link{LongURL: "https://example.com/" + strings.Repeat("a", linkBytes), Owner: "ann", Title: fmt.Sprint(i)})
			n.must(err)
		}
		time.Sleep(3 * time.Second)
		n.answerWith(func(r *http.Response) {
			r.StatusCode, r.Header["Retry-After"] = http.StatusTooManyRequests, []string{"60"}
		})
		setPaused(false)
		if held := n.held(); held == 0 || held > largeSlotsOfOwner*readAhead+maxOfOwner*few {
			n.t.Errorf("one owner's webhooks hold %d events", held)
		}
		time.Sleep(3 * AttemptTime)
		if held := n.held(); held > maxOfOwner*few {
			n.t.Errorf("webhooks that have stalled hold %d events", held)
		}

		n.answerWith(nil)
		time.Sleep(2 * time.Minute)
		n.mu.Lock()
		defer n.mu.Unlock()
		times := map[string]int{}
		for _, taken := range n.taken {
			times[taken]++
		}
		for i := range readAhead {
			if got := times[fmt.Sprint("first.example ", i)]; got != maxOfOwner {
				n.t.Errorf("event %d reached %d of %d webhooks", i, got, maxOfOwner)
			}
		}
	})
}

func TestARefusedCreateWritesNothing(t *testing.T) {
	onNode(t, func(n *node) {
		for range maxOfOwner {
			n.hook(Hook{Owner: "ann"})
		}
		time.Sleep(1500 * time.Millisecond)
		before := n.store.swaps.Load()
		_, _, err := n.Create(n.t.Context(), Hook{Owner: "ann"}, wire.NewWebhook{URL: "https://first.example/"})
		if writes := n.store.swaps.Load() - before; wire.StatusOf(err) != http.StatusConflict || writes > 0 {
			n.t.Errorf("got %v, after %d writes", err, writes)
		}
	})
}

func TestATestThatOutlastsItsWebhookLeavesNoLog(t *testing.T) {
	onNode(t, func(n *node) {
		h := n.hook(Hook{Owner: "ann"})
		n.must(n.Delete(n.t.Context(), h.Owner, h))
		time.Sleep(5 * time.Second)
		_, err := n.Test(n.t.Context(), h)
		n.must(err)
		if attempts, err := n.Attempts(n.t.Context(), h); err != nil || len(attempts) > 0 {
			n.t.Errorf("got %v, %v", attempts, err)
		}
	})
}
