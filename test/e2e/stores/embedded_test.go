package stores

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func storeFile(node *testnode.Node) string { return filepath.Join(node.DataDir, "hopring.db") }

func TestKillsLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	node, all := testnode.Start(t, "--click-flush", "50ms"), newLedger()
	kills := testenv.Size(t, "HOPRING_TEST_KILLS", 5)
	for range kills {
		round := newLedger()
		stop := round.keepWriting(t, node, 16)
		time.Sleep(rand.N(50 * time.Millisecond)) // varies where in a commit the kill lands
		node.Kill()
		stop()
		node.Start()
		check(t, round.wrong(node))
		maps.Copy(all.links, round.links)
	}
	check(t, all.wrong(node))
	t.Logf("%d kills, %d acknowledged links, none lost", kills, all.len())
}

func TestEmbeddedBackupAndRestore(t *testing.T) {
	t.Parallel()
	node, links := testnode.Start(t), newLedger()
	file := filepath.Join(t.TempDir(), "links.backup")
	links.add(t, 50, node)
	key, err := node.Client().CreateKey(t.Context(), wire.NewKey{Name: "kept"})
	check(t, err)
	hopring(t, 0, "Blocked 1 host", "block", "add", "lure.example", "--server", node.URL, "--key", testnode.AdminKey)

	stop := links.keepWriting(t, node, 4)
	before := links.snapshot()
	hopring(t, 0, "Backed up", "store", "backup", "--data-dir", node.DataDir, file)
	stop()
	hopring(t, 1, "never overwritten", "store", "backup", "--data-dir", node.DataDir, file)
	hopring(t, 1, "another hopring process", "store", "restore", "--data-dir", node.DataDir, file)

	restored := testnode.New(t)
	hopring(t, 1, "not a whole backup", "store", "restore", "--data-dir", restored.DataDir, filepath.Join(testenv.Root(), "LICENSE"))
	hopring(t, 0, "Restored", "store", "restore", "--data-dir", restored.DataDir, file)
	hopring(t, 1, "never overwritten", "store", "restore", "--data-dir", restored.DataDir, file)
	hopring(t, 0, `"links":`, "store", "reindex", "--json", "--data-dir", restored.DataDir)
	restored.Start()
	before.add(t, 10, restored)
	check(t, before.wrong(restored))
	hopring(t, 0, "", "links", "list", "--server", restored.URL, "--key", key.Key)
	hopring(t, 0, "lure.example", "block", "list", "--server", restored.URL, "--key", testnode.AdminKey)

	// A dead node leaves its socket behind.
	node.Kill()
	hopring(t, 0, `"bytes":`, "store", "backup", "--json", "--data-dir", node.DataDir, file+"2")
	hopring(t, 1, "found no store", "store", "backup", "--data-dir", t.TempDir(), file+"3")
}

func TestSecondProcessAndDamagedFileAreRefused(t *testing.T) {
	t.Parallel()
	node, links := testnode.Start(t), newLedger()
	links.add(t, 20, node)
	serve := []string{"serve", "--listen", testnode.FreeAddr(t), "--ops-listen", testnode.FreeAddr(t), "--data-dir", node.DataDir}
	hopring(t, 1, "another hopring process is using it", serve...)
	links.add(t, 5, node)
	check(t, links.wrong(node))
	node.Stop()

	whole, err := os.ReadFile(storeFile(node))
	check(t, err)
	files := func() []string {
		names, err := filepath.Glob(filepath.Join(node.DataDir, "*"))
		check(t, err)
		return names
	}
	before := files()
	for _, damaged := range [][]byte{nil, whole[:20<<10], bytes.ReplaceAll(whole, []byte("example.com"), []byte("example.org"))} {
		check(t, os.WriteFile(storeFile(node), damaged, 0o600))
		hopring(t, 1, "the store is damaged", serve...)
		if left, _ := os.ReadFile(storeFile(node)); !bytes.Equal(left, damaged) || !slices.Equal(files(), before) {
			t.Errorf("the data directory was changed, and holds %v", files())
		}
	}
	hopring(t, 1, "the store is damaged", "store", "backup", "--data-dir", node.DataDir, filepath.Join(t.TempDir(), "backup"))
	check(t, os.WriteFile(storeFile(node), whole, 0o600))
	hopring(t, 0, "up to date", "store", "migrate", "--data-dir", node.DataDir)
}
