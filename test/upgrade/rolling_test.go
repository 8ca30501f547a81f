package upgrade

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/bench"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store/cassandra"
)

// The steps are those of docs/upgrades.md.
func TestARingIsUpgradedAndRolledBackUnderLoad(t *testing.T) {
	old, now, keyspace := released(t), current(t), newKeyspace(t)
	// The drain delay lets the load notice that a node is no longer ready.
	nodes := old.ring(t, append(keyspace, "--drain-delay", "2s")...)
	stopLoad := startLoad(t, nodes)
	writer := startNamedWrites(t, nodes)

	old.run(t, 0, "Backed up", append([]string{"store", "backup", t.TempDir() + "/backup"}, keyspace...)...)
	now.run(t, 0, "up to date", append([]string{"store", "migrate"}, keyspace...)...)
	for _, step := range []struct {
		to       version
		node     int
		heldBack string
	}{{now, 0, "n2, n3"}, {now, 1, "n3"}, {now, 2, ""}, {old, 0, "n1"}, {old, 1, "n1, n2"}, {old, 2, ""}} {
		n := nodes[step.node]
		writer.without(n, func() { step.to.replace(n) })

		// Every pair of versions must really have worked together.
		testenv.Eventually(t, patience, n.Name+" to ask its peers, and be asked", func() bool {
			return n.Metric(`hopring_lookups_total{source="peer"}`) > 20 && n.Metric("hopring_peer_lookups_served_total") > 20
		})
		if n.Metric(`hopring_handover_links_total{direction="received"}`) == 0 {
			t.Errorf("%s was handed no links", n.Name)
		}
		if step.to == now && step.heldBack == "" {
			wantColumns(t, keyspace, false)
			now.run(t, 0, "up to date", append([]string{"store", "migrate", "--columns"}, keyspace...)...)
			wantColumns(t, keyspace, true)
		}
		writer.awaitMore(5)
		for _, asked := range nodes {
			old.run(t, 0, "agrees on the ring", "ring", "status", "--server", asked.URL)
			status := now.run(t, 0, "agrees on the ring", "ring", "status", "--server", asked.URL)
			_, by, _ := strings.Cut(status, "new-features is held back by ")
			by, _, _ = strings.Cut(by, ", until")
			if strings.Count(status, " active ") != 3 || asked.Binary == string(now) && by != step.heldBack {
				t.Errorf("%s should have three members, and %q holding features back:\n%s", asked.Name, step.heldBack, status)
			}
		}
	}

	report := stopLoad()
	t.Logf("%.0f s: %+v, with the statuses %v; and %d aliases", report.Seconds, report.Counts, report.Statuses, writer.stop())
	if !report.Passed || report.Counts.Failed()+report.Counts.Wrong() > 0 || report.Statuses[http.StatusCreated] == 0 || report.Statuses[http.StatusOK] == 0 {
		t.Errorf("%q: %q", report.Failures, report.Examples)
	}
}

// wantColumns checks for those whose arrival a released node would notice.
func wantColumns(t *testing.T, keyspace []string, want bool) {
	t.Helper()
	cql := testcassandra.CQL(t, cassandra.Config{Hosts: testcassandra.Hosts(t)})
	rows := cql(`SELECT type FROM system_schema.columns WHERE keyspace_name = ? AND table_name = 'links' AND column_name = 'choices'`, keyspace[len(keyspace)-1])
	if len(rows) > 0 != want {
		t.Errorf("links has the column choices %d times", len(rows))
	}
}

// startLoad visits, creates and edits at every node that is ready, and checks each answer.
func startLoad(t *testing.T, nodes []*testnode.Node) (stop func() *bench.Report) {
	load := bench.DefaultConfig()
	load.Targets, load.Key, load.Workload, load.WatchReady = nil, testnode.AdminKey, "mix", true
	load.Links, load.Rate, load.ReadsPerWrite, load.Warmup, load.Duration, load.Timeout = 2000, 500, 50, time.Millisecond, 10*time.Minute, 30*time.Second
	for _, n := range nodes {
		load.Targets = append(load.Targets, n.URL)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var report *bench.Report
	done := make(chan error, 1)
	go func() {
		var err error
		report, err = bench.Run(ctx, load)
		done <- err
	}()
	testenv.Eventually(t, patience, "the load to begin", func() bool {
		lookups := 0.0
		for _, n := range nodes {
			lookups += n.Metric("hopring_lookups_total")
		}
		return len(done) > 0 || lookups > float64(load.Links)+load.Rate // the warm-up visits every link
	})
	return func() *bench.Report {
		cancel()
		check(t, <-done)
		return report
	}
}

// namedWrites makes and deletes aliases, which go through the journal, at each node in turn.
type namedWrites struct {
	t    *testing.T
	stop func() (made int)

	mu   sync.Mutex
	away *testnode.Node
	made int
}

func startNamedWrites(t *testing.T, nodes []*testnode.Node) *namedWrites {
	ctx, cancel := context.WithCancel(t.Context())
	w := &namedWrites{t: t}
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil && !t.Failed(); time.Sleep(100 * time.Millisecond) {
			if err := w.round(nodes); err != nil {
				t.Error(err)
			}
		}
	})
	w.stop = func() int { cancel(); running.Wait(); return w.made }
	t.Cleanup(func() { w.stop() })
	return w
}

func (w *namedWrites) round(nodes []*testnode.Node) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *testnode.Node) bool { return n == w.away })
	code, api := fmt.Sprint("alias-", w.made), nodes[w.made%len(nodes)].Client()
	defer api.Close()
	api.NoRetry = true
	everywhere := func(want int) error {
		for _, n := range nodes {
			if status, text := n.Visit(code); status != want {
				return fmt.Errorf("%s answers %d %s for %s, want %d", n.Name, status, text, code, want)
			}
		}
		return nil
	}
	if err := everywhere(http.StatusNotFound); err != nil {
		return err
	}
	if _, err := api.Create(context.Background(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: &code}); err != nil {
		return err
	}
	if w.made++; w.made%5 != 0 {
		return everywhere(http.StatusFound)
	}
	if err := errors.Join(everywhere(http.StatusFound), api.Delete(context.Background(), code)); err != nil {
		return err
	}
	time.Sleep(time.Second) // P3
	return everywhere(http.StatusGone)
}

// without keeps the writes from a node while it is replaced.
func (w *namedWrites) without(n *testnode.Node, do func()) {
	set := func(away *testnode.Node) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.away = away
	}
	set(n)
	do()
	set(nil)
}

func (w *namedWrites) awaitMore(more int) {
	count := func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.made
	}
	want := count() + more
	testenv.Eventually(w.t, patience, "more aliases", func() bool { return count() >= want || w.t.Failed() })
}
