package webhooks

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/client"
	"hopring/internal/retry"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testhooks"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// Writers make, edit and delete links at each node, whether or not it is up.
type writers struct {
	t    *testing.T
	stop func()

	mu           sync.Mutex
	acknowledged []string
}

func startWriters(t *testing.T, nodes ...*testnode.Node) *writers {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &writers{t: t, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(w.stop)
	for _, n := range nodes {
		c := n.Client()
		c.NoRetry = true
		running.Go(func() {
			defer c.Close()
			for retry.Sleep(ctx, 30*time.Millisecond) {
				w.write(ctx, c)
			}
		})
	}
	return w
}

func (w *writers) write(ctx context.Context, c *client.Client) {
	link, err := c.Create(ctx, wire.NewLink{LongURL: "https://example.com/"})
	if !w.note("link.created", link, err) {
		return
	}
	for _, title := range []string{"first", "second"} {
		if err := c.Do(ctx, http.MethodPatch, wire.LinkPath(link.Code), map[string]string{"title": title}, &link); !w.note("link.updated", link, err) {
			return
		}
	}
	link.Version++
	w.note("link.deleted", link, c.Delete(ctx, link.Code))
}

func (w *writers) note(eventType string, link wire.Link, err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.acknowledged = append(w.acknowledged, testhooks.Change(eventType, link))
	}
	return err == nil
}

func (w *writers) soFar() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.acknowledged)
}

// more waits for some further changes, and returns all.
func (w *writers) more() []string {
	w.t.Helper()
	had := len(w.soFar())
	testenv.Eventually(w.t, patience, "more changes", func() bool { return len(w.soFar()) >= had+40 })
	return w.soFar()
}

// killInFlight kills a node that has saved progress past events which the receiver has not taken: it
// refuses some, and leaves others unanswered.
func killInFlight(n *testnode.Node, r *testhooks.Receiver, api site, id string) {
	api.T.Helper()
	var hung sync.Once
	hanging := make(chan struct{})
	r.Answer(func(d testhooks.Delivery, _ http.Header) int {
		if d.Type == "link.deleted" {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	api.awaitState(id, wire.WebhookFailing)
	r.Answer(func(d testhooks.Delivery, _ http.Header) int {
		hung.Do(func() { close(hanging) })
		<-d.Request.Context().Done()
		return http.StatusInternalServerError
	})
	select {
	case <-hanging:
	case <-time.After(patience):
		api.T.Fatal("deliveries have stopped")
	}
	n.Kill()
	r.Answer(nil)
}

func TestEveryChangeArrivesThroughAKill(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, allowLoopback...)
	api := newSite(t, node)
	r, hook := api.receive("")
	first := api.change()
	r.Await(first)
	api.await(hook.ID, "a save", func(h wire.Webhook) bool { return h.Delivered == 1 })

	w := startWriters(t, node, node)
	r.Await(w.more()...)
	killInFlight(node, r, api, hook.ID)
	node.Start()
	w.more()
	w.stop()
	r.Await(w.soFar()...)
	if sent := slices.DeleteFunc(r.Deliveries(), func(d testhooks.Delivery) bool { return d.Change() != first }); len(sent) != 1 {
		t.Errorf("an event from before the last save was sent %d times", len(sent))
	}
}

func TestEveryChangeArrivesThroughAKillAndAResize(t *testing.T) {
	t.Parallel()
	args := append([]string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t)}, allowLoopback...)
	nodes := testnode.Ring(t, 3, args...)
	r, hook := newSite(t, nodes[1]).receive("")
	joiner := testnode.NewMember(t, "n4", nodes, args...)
	nodes = append(nodes, joiner)
	w := startWriters(t, nodes...)
	r.Await(w.more()...)

	holder := awaitHolder(t, nodes)
	killInFlight(holder, r, newSite(t, holder), hook.ID)
	joiner.Start()
	r.Await(w.more()...)

	awaitHolder(t, nodes).Stop()
	w.more()
	w.stop()
	r.Await(w.soFar()...)
	t.Logf("%d acknowledged changes, in %d deliveries", len(w.soFar()), len(r.Deliveries()))
}

func awaitHolder(t *testing.T, nodes []*testnode.Node) *testnode.Node {
	t.Helper()
	var holders []*testnode.Node
	testenv.Eventually(t, patience, "just one node to deliver", func() bool {
		holders = slices.DeleteFunc(slices.Clone(nodes), func(n *testnode.Node) bool { return !n.Running() || n.Metric("hopring_webhooks") == 0 })
		return len(holders) == 1
	})
	return holders[0]
}
