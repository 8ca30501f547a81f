// Package stores tests, on the real binary, that what was acknowledged survives crashes, a full
// disk, and backup and restore.
package stores

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/client"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const patience = 2 * time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hopring runs a command, which must exit with status and print want.
func hopring(t *testing.T, status int, want string, args ...string) string {
	t.Helper()
	binary := testenv.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, args...)
	out, _ := cmd.CombinedOutput() // the status tells
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		t.Fatalf("hopring %q: want status %d and %q, got %v:\n%s", args, status, want, cmd.ProcessState, out)
	}
	return string(out)
}

// A ledger has the acknowledged destination of each code, which is empty for a link that is gone.
type ledger struct {
	mu    sync.Mutex
	links map[string]string
}

func newLedger() *ledger { return &ledger{links: map[string]string{}} }

func (l *ledger) snapshot() *ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &ledger{links: maps.Clone(l.links)}
}

func (l *ledger) len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.links)
}

// write makes the i-th kind of link. It enters a link only once its last write is acknowledged,
// since any other may or may not have taken effect.
func (l *ledger) write(ctx context.Context, c *client.Client, i int) error {
	in := wire.NewLink{LongURL: "https://example.com/" + rand.Text()}
	switch i % 7 {
	case 1:
		in.CustomAlias = new(rand.Text())
	case 2:
		in.CustomAlias = new(rand.Text()[:7]) // the shape of a generated code
	case 3:
		in.Strategy = "random"
	}
	// Create would send an Idempotency-Key, and wait for a killed node to come back.
	var link wire.Link
	err := c.Do(ctx, http.MethodPost, "/api/v1/urls", in, &link)
	if err != nil {
		return err
	}
	destination := in.LongURL
	switch i % 5 {
	case 1:
		destination += "/edited"
		_, err = c.Edit(ctx, link.Code, map[string]any{"long_url": destination}, 0)
	case 2:
		destination, err = "", c.Delete(ctx, link.Code)
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, taken := l.links[link.Code]; taken {
		panic(link.Code + " was given out twice")
	}
	l.links[link.Code] = destination
	return nil
}

func (l *ledger) add(t *testing.T, links int, nodes ...*testnode.Node) {
	t.Helper()
	var g errgroup.Group
	g.SetLimit(4)
	for i := range links {
		c := nodes[i%len(nodes)].Client()
		g.Go(func() error { return l.write(t.Context(), c, i) })
	}
	check(t, g.Wait())
	if len(nodes) == 1 {
		return
	}
	// A link's owner has had it since its create, and hears of an edit at its next sync (P3).
	written := time.Now()
	for _, node := range nodes {
		testenv.Eventually(t, patience, node.Name+" to sync", func() bool {
			since := time.Since(written).Seconds()
			return node.Metric("hopring_journal_lag_seconds") < since
		})
	}
}

// keepWriting writes until stop is called or the node fails, and returns once that is under way.
func (l *ledger) keepWriting(t *testing.T, node *testnode.Node, writers int) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	c, before := node.Client(), l.len()
	c.NoRetry = true
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			for i := writer; ctx.Err() == nil; i++ {
				if err := l.write(ctx, c, i); err != nil && wire.StatusOf(err) == 0 {
					return
				}
			}
		})
	}
	stop = func() { cancel(); wg.Wait() }
	t.Cleanup(stop)
	testenv.Eventually(t, patience, "writes to be acknowledged", func() bool { return l.len() >= before+5*writers })
	return stop
}

// wrong returns the first wrong answer that the nodes give.
func (l *ledger) wrong(nodes ...*testnode.Node) error {
	g, ctx := errgroup.WithContext(context.Background())
	g.SetLimit(16)
	for code, destination := range l.snapshot().links {
		for _, node := range nodes {
			g.Go(func() error {
				want := http.StatusFound
				if destination == "" {
					want = http.StatusGone
				}
				for deadline := time.Now().Add(patience); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
					status, location := node.Visit(code)
					if status == want && location == destination {
						break
					}
					// A busy store may be slow, but it may not be wrong.
					if status != http.StatusServiceUnavailable || time.Now().After(deadline) {
						return fmt.Errorf("%s answers /%s with %d %q, want %d %q", node.Name, code, status, location, want, destination)
					}
				}
				return nil
			})
		}
	}
	return g.Wait()
}
