package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/client"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// events has each node tell of a change that another has made.
func (s apiSuite) events(t *testing.T) {
	for i := range s.nodes {
		var page wire.EventPage
		s.node(i).Do(http.MethodGet, wire.EventsPath+"?cursor=now", "").Want(http.StatusOK).Into(&page)
		link := s.node(i + 1).Create(`{"long_url":"https://example.com/told"}`)
		testenv.Eventually(t, time.Minute, "the link's event", func() bool {
			s.node(i).Do(http.MethodGet, wire.EventsPath+"?type=link.created&wait=5&cursor="+page.NextCursor, "").Want(http.StatusOK).Into(&page)
			return slices.ContainsFunc(page.Events, func(e wire.Event) bool { return e.Data.Code == link.Code })
		})
	}
}

// A follower is hopring events --follow.
type follower struct {
	mu     sync.Mutex
	events []wire.Event
}

func follow(t *testing.T, n *testnode.Node) *follower {
	f := new(follower)
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "events", "--follow", "--json", "--limit", "0", "--server", n.URL, "--key", testnode.AdminKey)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		for decoder := json.NewDecoder(bufio.NewReader(out)); ; {
			var e wire.Event
			if decoder.Decode(&e) != nil {
				if err := cmd.Wait(); t.Context().Err() == nil {
					t.Errorf("hopring events --follow has ended: %v\n%s", err, &stderr)
				}
				return
			}
			f.mu.Lock()
			f.events = append(f.events, e)
			f.mu.Unlock()
		}
	})
	t.Cleanup(reading.Wait)
	return f
}

func (f *follower) seen() []wire.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events)
}

func versionOf(link wire.Link) string {
	return fmt.Sprint(link.Code, " ", link.Version, " ", link.Title)
}

// churn makes and edits links at a node until ctx ends, and reports each change that is acknowledged.
func churn(ctx context.Context, c *client.Client, name string, acked func(wire.Link)) {
	c.NoRetry = true
	for i := 0; ctx.Err() == nil; i++ {
		time.Sleep(20 * time.Millisecond)
		alias, plain := fmt.Sprint(name, "-", i), wire.NewLink{LongURL: "https://example.com/"}
		var batch wire.BatchResults
		_ = c.Do(ctx, http.MethodPost, "/api/v1/batch", wire.Batch{URLs: []wire.NewLink{plain, plain, {LongURL: plain.LongURL, CustomAlias: &alias}}}, &batch)
		for _, result := range batch.Results {
			if result.Link != nil {
				acked(*result.Link)
			}
		}
		for _, title := range []string{"first", "second"} {
			var link wire.Link
			if c.Do(ctx, http.MethodPatch, wire.LinkPath(alias), map[string]string{"title": title}, &link) == nil {
				acked(link)
			}
		}
	}
}

// Every node is killed, and so is whichever has the lease. Then the ring grows and shrinks, and is backed up.
func TestEventsOutlastKillsAndAResize(t *testing.T) {
	t.Parallel()
	flags := []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t), "--drain-delay", "0"}
	first := testnode.NewMember(t, "n1", nil, append(flags, "--events")...)
	first.Start()
	nodes := []*testnode.Node{first, testnode.NewMember(t, "n2", []*testnode.Node{first}, flags...)}
	nodes[1].Start()
	feed := follow(t, first)

	var acked sync.Map
	var count atomic.Int64
	var writers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer writers.Wait()
	defer stop()
	write := func(n *testnode.Node) {
		for i := range 2 {
			c := n.Client()
			writers.Go(func() {
				churn(ctx, c, fmt.Sprint(n.Name, "-", i), func(link wire.Link) { acked.Store(versionOf(link), true); count.Add(1) })
			})
		}
	}
	progress := func() {
		before := count.Load()
		testenv.Eventually(t, time.Minute, "more changes", func() bool { return count.Load() > before+50 })
	}
	write(nodes[0])
	write(nodes[1])
	var late *follower
	for _, n := range nodes {
		progress()
		if n.Kill(); n == first {
			late = follow(t, first) // which has to wait for its first answer
		}
		n.Start()
	}
	third := testnode.NewMember(t, "n3", nodes, flags...)
	third.Start()
	write(third)
	progress()
	nodes[1].Stop()
	progress()
	third.Kill()
	stop()
	writers.Wait()

	defer acked.Range(func(version, _ any) bool { t.Log(version, "was never told"); return true })
	testenv.Eventually(t, 2*time.Minute, "every acknowledged change", func() bool {
		for _, e := range feed.seen() {
			acked.Delete(versionOf(e.Data.Link))
		}
		missing := false
		acked.Range(func(any, any) bool { missing = true; return false })
		return !missing
	})
	testenv.Eventually(t, time.Minute, "the late follower", func() bool { return len(late.seen()) >= len(feed.seen()) })
	// What was told without being acknowledged must have taken effect all the same.
	latest, c := map[string]wire.Link{}, first.Client()
	for cursor, more := "", true; more; more = cursor != "" {
		var page wire.LinkPage
		if err := c.Do(t.Context(), http.MethodGet, "/api/v1/urls?limit=1000&cursor="+cursor, nil, &page); err != nil {
			t.Fatal(err)
		}
		for _, link := range page.URLs {
			latest[link.Code] = link
		}
		cursor = page.NextCursor
	}
	ids := map[string]bool{}
	for _, e := range feed.seen() {
		link := e.Data.Link
		if row, listed := latest[link.Code]; !listed {
			if err := c.Do(t.Context(), http.MethodGet, wire.LinkPath(link.Code), nil, nil); err != nil {
				t.Errorf("%s was told: %v", versionOf(link), err)
			}
		} else if row.Version < link.Version || row.Version == link.Version && row.Title != link.Title || ids[e.ID] {
			t.Errorf("%s was told twice, or never applied: the link is %s", versionOf(link), versionOf(row))
		}
		ids[e.ID] = true
	}
	t.Logf("%d changes were acknowledged, and %d told", count.Load(), len(ids))

	run := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), testenv.Binary(t), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("hopring %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	backup, restored := filepath.Join(t.TempDir(), "backup"), testnode.New(t, "--events")
	run(append([]string{"store", "backup", backup}, flags[:4]...)...)
	run("store", "restore", backup, "--data-dir", restored.DataDir)
	restored.Start()
	at := []string{"events", "--server", restored.URL, "--key", testnode.AdminKey}
	if out := run(append(at, "--limit", "0", "--json")...); strings.Count(out, `"evt_`) < len(ids) {
		t.Errorf("a restored feed has %d of %d events", strings.Count(out, `"evt_`), len(ids))
	}
	if out := run(append(at, "--limit", "3", "--type", "link.updated")...); strings.Count(out, "  link.updated    "+restored.URL+"/n") != 3 {
		t.Errorf("hopring events printed %q", out)
	}
}
