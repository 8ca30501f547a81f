package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hopring/internal/role"
	"hopring/internal/testkit/testcassandra"
)

func TestALoadAndAReleasedNodeKeepApart(t *testing.T) {
	t.Parallel()
	old, now, cfg, file := released(t), current(t), testcassandra.Config(t), filepath.Join(t.TempDir(), "links.csv")
	check(t, os.WriteFile(file, []byte("code,long_url\nAbCdEf1,https://example.com/loaded\n"), 0o600))
	keyspace := []string{"--cassandra", strings.Join(cfg.Hosts, ","), "--keyspace", cfg.Keyspace}
	load := append([]string{"store", "load", file}, keyspace...)
	n := old.serve(t, keyspace...)
	now.run(t, 1, "a node is running", load...)
	n.Stop()

	// A keyspace that was made by hand lacks this table.
	testcassandra.CQL(t, cfg)("DROP TABLE " + cfg.Keyspace + ".schema_lock")
	check(t, role.Must[role.Loader](testcassandra.Open(t, cfg)).SetLoading(t.Context(), true))
	if n.Launch(); n.Wait() != 1 {
		t.Error("it ran on a half-loaded keyspace")
	}
	now.run(t, 0, "1 imported", load...)
	n.Start()
	if _, location := n.Visit("AbCdEf1"); location != "https://example.com/loaded" {
		t.Errorf("the link leads to %q", location)
	}
}
