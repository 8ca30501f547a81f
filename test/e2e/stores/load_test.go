package stores

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hopring/internal/role"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
)

// loadFile has codes of the generated shape and others, of which the ledger has every tenth. A third
// of the way in are 2,000 bad rows, whose refusals fill a pipe.
func loadFile(t *testing.T, rows int) (path string, sample *ledger) {
	text, sample := new(strings.Builder), newLedger()
	text.WriteString("code,long_url,tags\n")
	for i := range rows {
		if i == rows/3 {
			text.WriteString(strings.Repeat("bad,javascript:alert(1),\n", 2000))
		}
		code, url := rand.Text()[:7+i%3], fmt.Sprint("https://example.com/", i)
		if fmt.Fprintf(text, "%s,%s,t%d\n", code, url, i%2); i%10 == 0 {
			sample.links[code] = url
		}
	}
	path = filepath.Join(t.TempDir(), "links.csv")
	check(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path, sample
}

// interrupt kills a load at its first refusal. It cannot finish meanwhile, as nobody reads the rest.
func interrupt(t *testing.T, args ...string) {
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	out, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	said := ""
	for buf := make([]byte, 512); !strings.Contains(said, "javascript"); {
		n, err := out.Read(buf)
		if said += string(buf[:n]); err != nil {
			t.Fatalf("it ended first:\n%s", said)
		}
	}
	check(t, cmd.Process.Kill())
	if cmd.Wait() == nil {
		t.Fatal("it was not interrupted")
	}
}

func listed(t *testing.T, node *testnode.Node, q store.ListQuery) (links int) {
	for q.Limit = 1000; ; {
		page, err := node.Client().List(t.Context(), q)
		check(t, err)
		if links, q.Cursor = links+len(page.URLs), page.NextCursor; q.Cursor == "" {
			return links
		}
	}
}

// testLoad takes a store through a load that is refused, one that is interrupted, and one that ends.
func testLoad(t *testing.T, node *testnode.Node, flags []string, inUse string) {
	const rows = 3000
	file, sample := loadFile(t, rows)
	load := slices.Concat([]string{"store", "load", file}, flags)

	node.Start()
	hopring(t, 1, inUse, load...)
	node.Stop()
	hopring(t, 1, "3000 imported, 0 already there, 2000 refused (dry run", append(load, "--dry-run")...)
	hopring(t, 1, "no-such-file", append(load, "--blocklist", "no-such-file")...)
	node.Start()
	node.Stop()

	interrupt(t, load...)
	node.Launch()
	if status := node.Wait(); status != 1 || !strings.Contains(node.Log(), "run it again") {
		t.Fatalf("a node on a half-loaded store exited with status %d", status)
	}
	hopring(t, 1, "2000 imported, 1000 already there, 2000 refused", load...)
	hopring(t, 1, "hopring import", load...)

	node.Start()
	check(t, sample.wrong(node))
	if status, _ := node.Visit("bad"); status != http.StatusNotFound {
		t.Errorf("the refused row answers %d", status)
	}
	if tagged := listed(t, node, store.ListQuery{Tag: "t1"}); tagged != rows/2 {
		t.Errorf("%d links are listed under a tag", tagged)
	}
	for code := range sample.links {
		_, err := node.Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: &code})
		if wire.StatusOf(err) != http.StatusConflict || listed(t, node, store.ListQuery{Prefix: code}) != 1 {
			t.Errorf("%s is free, or is not listed: %v", code, err)
		}
		check(t, node.Client().Delete(t.Context(), code))
		sample.links[code] = ""
		break
	}
	check(t, sample.wrong(node))
	node.Stop()
	hopring(t, 0, `"added":0`, slices.Concat([]string{"store", "reindex", "--json"}, flags)...)
}

func TestLoadIntoTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	node := testnode.New(t)
	testLoad(t, node, []string{"--data-dir", node.DataDir}, "another hopring process")
}

func TestLoadIntoCassandra(t *testing.T) {
	t.Parallel()
	k := newKeyspace(t)
	testLoad(t, testnode.New(t, k.flags...), k.flags, "a node is running")

	cql, named := testcassandra.CQL(t, k.Config), 0
	for _, claim := range cql("SELECT named FROM " + k.Keyspace + ".blocks") {
		if claim["named"] == true {
			named++
		}
	}
	// Two of a thousand codes can share a block.
	if named < 990 || len(cql("SELECT id FROM "+k.Keyspace+".checkpoints")) == 0 {
		t.Errorf("%d blocks are claimed for named codes, or there is no checkpoint", named)
	}
}

// The links stay generated, so they take no room in the filter, and their blocks are never used again.
func TestLoadMovesAWholeInstallation(t *testing.T) {
	t.Parallel()
	origin, links, k := testnode.Start(t), newLedger(), newKeyspace(t)
	links.add(t, 70, origin)
	key, err := origin.Client().CreateKey(t.Context(), wire.NewKey{Name: "kept", Owner: "admin"})
	check(t, err)
	file := filepath.Join(t.TempDir(), "export.jsonl")
	hopring(t, 0, "", "export", "--secrets", "--output", file, "--server", origin.URL, "--key", testnode.AdminKey)

	k.store(t, 0, "70 imported", "load", file)
	node := testnode.Start(t, k.flags...)
	check(t, links.wrong(node))
	hopring(t, 0, "example.com", "links", "list", "--server", node.URL, "--key", key.Key)
	k.store(t, 0, `"added":0`, "reindex", "--json")
}

// A restore that is killed while it listens for nodes leaves its mark, though one is running.
func TestARestoreDoesNotPassOverTheMarkOfAnother(t *testing.T) {
	t.Parallel()
	k, backup := newKeyspace(t), filepath.Join(t.TempDir(), "backup")
	node := testnode.Start(t, k.flags...)
	k.store(t, 0, "Backed up", "backup", backup)
	check(t, role.Must[role.Loader](testcassandra.Open(t, k.Config)).SetLoading(t.Context(), true))
	k.store(t, 1, "nodes cannot start", "restore", backup)
	node.Stop()
	k.store(t, 0, "Restored", "restore", backup)
	node.Start()
}
