package stores

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const linkReads = "hopring_link_reads_total"

func awaitSave(t *testing.T, node *testnode.Node) {
	since := float64(time.Now().UnixMilli()) / 1000
	testenv.Eventually(t, patience, node.Name+" to save its cache", func() bool { return node.Metric("hopring_cache_saved_timestamp_seconds") > since })
}

func TestTheCacheOutlivesAKill(t *testing.T) {
	t.Parallel()
	node, stranger, links := testnode.Start(t, "--cache-save", "50ms"), testnode.Start(t), newLedger()
	file := filepath.Join(node.DataDir, "hopring.cache")
	restart := func(reads int, says string, meanwhile func()) {
		t.Helper()
		awaitSave(t, node)
		node.Kill()
		meanwhile()
		logged := len(node.Log())
		node.Start()
		check(t, links.wrong(node))
		if got := int(node.Metric(linkReads)); got != reads || !strings.Contains(node.Log()[logged:], says) {
			t.Errorf("%d reads, want %d and %q", got, reads, says)
		}
	}
	links.add(t, 35, node)
	check(t, links.wrong(node))
	restart(0, "loaded the saved cache", func() {})

	// The file is put back after a link in it was deleted.
	awaitSave(t, node)
	old, err := os.ReadFile(file)
	check(t, err)
	for code, destination := range links.links {
		if destination != "" {
			check(t, node.Client().Delete(t.Context(), code))
			links.links[code] = ""
			break
		}
	}
	restart(1, "loaded the saved cache", func() { check(t, os.WriteFile(file, old, 0o600)) })
	restart(35, "it is damaged", func() { check(t, os.WriteFile(file, old[:len(old)/2], 0o600)) })
	stranger.Stop()
	restart(35, "another store", func() { check(t, os.Rename(filepath.Join(stranger.DataDir, "hopring.cache.exit"), file)) })

	node.Stop()
	node.Args = append(node.Args, "--cache-save", "0")
	node.Start()
	node.Stop()
	if left, _ := filepath.Glob(file + "*"); !slices.Equal(left, []string{file + ".lock"}) {
		t.Errorf("with --cache-save 0 there is still %q", left)
	}
}

// Generated links leave no mark in the journal, so the restored one ends at the saved cursor.
func TestARestoreInPlaceDropsTheSavedCache(t *testing.T) {
	t.Parallel()
	node, backup := testnode.Start(t), filepath.Join(t.TempDir(), "backup")
	hopring(t, 0, "Backed up", "store", "backup", "--data-dir", node.DataDir, backup)
	link, err := node.Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/"})
	check(t, err)
	node.Stop()
	check(t, os.Remove(storeFile(node)))
	hopring(t, 0, "Restored", "store", "restore", "--data-dir", node.DataDir, backup)
	node.Start()
	if status, _ := node.Visit(link.Code); status != http.StatusNotFound {
		t.Errorf("a link that is newer than the backup answers %d", status)
	}
}

func TestANodeStartsDuringAnOutageOnlyAfterACleanExit(t *testing.T) {
	k, links := newKeyspace(t), newLedger()
	cluster := testcassandra.Control(t)
	flags := append(k.flags, "--cache-save", "50ms", "--no-clicks")
	nodes := make([]*testnode.Node, 5)
	for i := range nodes {
		nodes[i] = testnode.Start(t, flags...)
	}
	clean, twice, killed, moved, misled := nodes[0], nodes[1], nodes[2], nodes[3], nodes[4]
	links.add(t, 14, clean)
	time.Sleep(time.Second) // P3
	check(t, links.wrong(nodes...))
	awaitSave(t, killed)
	killed.Kill()
	for _, node := range []*testnode.Node{clean, twice, moved, misled} {
		node.Stop()
	}
	before, editor := links.snapshot(), testnode.Start(t, flags...)
	for code, destination := range links.links {
		if destination != "" {
			check(t, editor.Client().Delete(t.Context(), code))
			links.links[code] = ""
			break
		}
	}
	editor.Stop()

	cluster.Pause(1, 2, 3)
	moved.Args, misled.Args = append(moved.Args, "--keyspace", "another"), append(misled.Args, "--replicas", "2")
	for _, node := range nodes {
		node.Launch()
	}
	for _, node := range []*testnode.Node{clean, twice, misled} {
		node.AwaitReady()
		check(t, before.wrong(node))
	}
	if status, _ := clean.Visit("unknown"); status != http.StatusServiceUnavailable || clean.Metric("hopring_journal_lag_seconds") < 1 {
		t.Errorf("an unknown code answers %d, or the node reports no lag", status)
	}
	twice.Stop()
	twice.Launch()
	time.Sleep(7 * time.Second) // longer than a node waits for its store
	for _, node := range []*testnode.Node{twice, killed, moved} {
		if status, _ := node.Visit("readyz"); status != http.StatusServiceUnavailable {
			t.Errorf("/readyz answers %d:\n%s", status, node.Log())
		}
	}

	moved.Kill()
	cluster.Resume(1, 2, 3)
	for _, node := range []*testnode.Node{clean, twice, killed} {
		node.AwaitReady()
		testenv.Eventually(t, patience, "a sync", func() bool { return node.Metric("hopring_journal_lag_seconds") < 1 })
		if check(t, links.wrong(node)); node.Metric(linkReads) > 5 {
			t.Errorf("%v reads", node.Metric(linkReads))
		}
	}
	links.add(t, 7, clean)
	if status := misled.Wait(); status != 1 || !strings.Contains(misled.Log(), "--replicas") {
		t.Errorf("a node that its store refuses exited with status %d", status)
	}
}
