package stores

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/cassandra"
)

// keyspace is a keyspace of the test's own, and the flags that reach it.
type keyspace struct {
	cassandra.Config
	flags []string
}

func newKeyspace(t *testing.T) keyspace {
	cfg := testcassandra.Config(t)
	return keyspace{cfg, []string{"--cassandra", strings.Join(cfg.Hosts, ","), "--keyspace", cfg.Keyspace}}
}

func (k keyspace) store(t *testing.T, status int, want string, args ...string) {
	t.Helper()
	hopring(t, status, want, slices.Concat([]string{"store"}, args, k.flags)...)
}

// The two share a keyspace and a ring, which are slow to make.
func TestCassandraBackupAndRestore(t *testing.T) {
	t.Parallel()
	k := newKeyspace(t)
	nodes, links := k.backupFiles(t)
	t.Run("snapshots", func(t *testing.T) { k.snapshots(t, nodes, links) })
}

// A backup goes from an embedded store to Cassandra, and from there, under writes, back again.
func (k keyspace) backupFiles(t *testing.T) ([]*testnode.Node, *ledger) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
	origin, links := testnode.Start(t), newLedger()
	links.add(t, 35, origin)
	key, err := origin.Client().CreateKey(t.Context(), wire.NewKey{Name: "kept", Owner: "admin"})
	check(t, err)
	_, err = origin.Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("clicked")})
	check(t, err)
	origin.Visit("clicked")
	origin.Stop()
	whole := func(links *ledger, nodes ...*testnode.Node) {
		t.Helper()
		check(t, links.wrong(nodes...))
		hopring(t, 0, `"bot_clicks":1,`, "stats", "clicked", "--json", "--server", nodes[0].URL, "--key", key.Key)
		page, err := nodes[0].Client().List(t.Context(), store.ListQuery{Prefix: "click"})
		if err != nil || len(page.URLs) != 1 {
			t.Errorf("the list of aliases is %+v, %v", page, err)
		}
	}

	hopring(t, 0, "Backed up", "store", "backup", "--data-dir", origin.DataDir, first)
	k.store(t, 0, "up to date", "migrate")
	k.store(t, 1, "check --keyspace", "backup", second)
	k.store(t, 0, `"clicks":true`, "restore", "--json", first)
	nodes := testnode.Ring(t, 2, k.flags...)
	whole(links, nodes...)

	stop := links.keepWriting(t, nodes[0], 2)
	before := links.snapshot()
	k.store(t, 0, "Backed up", "backup", second)
	stop()
	k.store(t, 1, "never overwritten", "backup", second)
	last := testnode.New(t)
	hopring(t, 0, "Restored", "store", "restore", "--data-dir", last.DataDir, second)
	last.Start()
	whole(before, last)

	// An old backup puts back a lost row, and undoes nothing newer.
	check(t, nodes[0].Client().RevokeKey(t.Context(), key.ID))
	var lost, edited string
	for code, destination := range before.links {
		if destination != "" {
			lost, edited = code, lost
		}
	}
	check(t, nodes[0].Client().Delete(t.Context(), edited))
	links.links[edited] = ""
	testcassandra.CQL(t, k.Config)("DELETE FROM "+k.Keyspace+".links WHERE namespace = '' AND code = ?", lost)
	k.store(t, 0, `"clicks":false`, "restore", "--json", second)
	_, err = nodes[0].Client().Get(t.Context(), lost)
	check(t, err)
	check(t, links.wrong(nodes...))
	hopring(t, 1, "401", "links", "list", "--server", nodes[0].URL, "--key", key.Key)

	stranger := testnode.Start(t)
	hopring(t, 0, "Backed up", "store", "backup", "--data-dir", stranger.DataDir, first+"-stranger")
	k.store(t, 1, "another installation", "restore", first+"-stranger")
	return nodes, links
}

// The steps are those of docs/backup.md, but the nodes are not restarted. Snapshots of different tables are never
// of one moment, and here the links are far newer than the lists, the journal and the claims (rule 14).
func (k keyspace) snapshots(t *testing.T, nodes []*testnode.Node, links *ledger) {
	cluster, cql := testcassandra.Control(t), testcassandra.CQL(t, k.Config)
	onEveryReplica := func(do func(replica int)) {
		var wg sync.WaitGroup
		for i := range k.Hosts {
			wg.Go(func() { do(i + 1) })
		}
		wg.Wait()
	}
	signal := func(which syscall.Signal) {
		for _, node := range nodes {
			node.Signal(which)
		}
	}
	journalRows := len(cql("SELECT seq FROM " + k.Keyspace + ".journal"))
	onEveryReplica(func(replica int) { cluster.Nodetool(replica, "snapshot", "-t", "old", k.Keyspace) })
	// A restarted node claims new blocks, which the snapshot has never heard of.
	nodes[1].Stop()
	nodes[1].Start()
	links.add(t, 28, nodes...)
	check(t, links.wrong(nodes...))

	admin := nodes[0].Client()
	check(t, admin.Do(t.Context(), "POST", wire.DomainsPath, wire.NewDomain{Name: "go.example"}, nil))
	branded, err := admin.Create(t.Context(), wire.NewLink{LongURL: "https://example.com/brand", CustomAlias: new("clicked"), Domain: "go.example"})
	check(t, err)

	tables := [][2]string{{"links", "new"}, {"lists", "old"}, {"api_keys", "new"}, {"documents", "new"}, {"archive", "new"}, {"blocks", "old"}, {"journal", "old"}}
	onEveryReplica(func(replica int) { cluster.Nodetool(replica, "snapshot", "-t", "new", k.Keyspace) })
	cql("TRUNCATE " + k.Keyspace + ".checkpoints")
	for _, step := range tables {
		table, snapshot := step[0], step[1]
		// A read during a TRUNCATE can repair its row back, and a node would then not see the restore.
		signal(syscall.SIGSTOP)
		cql("TRUNCATE " + k.Keyspace + "." + table)
		signal(syscall.SIGCONT)
		onEveryReplica(func(replica int) {
			dirs, _ := filepath.Glob(filepath.Join(cluster.DataDir(replica), k.Keyspace, table+"-*", "snapshots", snapshot))
			cluster.Nodetool(replica, append([]string{"import", "--copy-data", k.Keyspace, table}, dirs...)...)
		})
	}
	if len(cql("SELECT seq FROM "+k.Keyspace+".journal")) < journalRows {
		t.Fatal("the snapshot was not imported")
	}
	for _, node := range nodes {
		testenv.Eventually(t, patience, node.Name+" to start over", func() bool { return strings.Contains(node.Log(), "starting over") })
	}
	if links.wrong(nodes...) == nil {
		t.Fatal("every link redirects before the reindex, so the test proves nothing")
	}
	if links.unlisted(t, nodes[0]) == 0 {
		t.Fatal("every link is listed before the reindex, so the test proves nothing")
	}

	k.store(t, 0, "Reindexed", "reindex")
	check(t, links.wrong(nodes...))
	if n := links.unlisted(t, nodes[0]); n > 0 {
		t.Errorf("the lists lack %d links after the reindex", n)
	}
	page, err := admin.List(t.Context(), store.ListQuery{Prefix: branded.Code})
	if _, location := nodes[1].VisitOn(branded.Domain, branded.Code); location != branded.LongURL || len(page.URLs) != 2 {
		t.Errorf("an added domain's link leads to %q, and its code lists %+v (%v)", location, page.URLs, err)
	}
	links.add(t, 14, nodes...)
	nodes[0].Kill()
	nodes[0].Start()
	check(t, links.wrong(nodes...))
	k.store(t, 0, `"added":0`, "reindex", "--json")
}

// unlisted counts the living links that a node's list lacks.
func (l *ledger) unlisted(t *testing.T, node *testnode.Node) int {
	t.Helper()
	lacking := l.snapshot().links
	maps.DeleteFunc(lacking, func(_, destination string) bool { return destination == "" })
	for query := (store.ListQuery{Limit: 1000}); ; {
		page, err := node.Client().List(t.Context(), query)
		check(t, err)
		for _, link := range page.URLs {
			delete(lacking, link.Code)
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			return len(lacking)
		}
	}
}
