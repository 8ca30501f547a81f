package upgrade

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCommandsAtAReleasedNodeThatHasOneDomain(t *testing.T) {
	t.Parallel()
	node, now := released(t).serve(t), current(t)
	run := func(status int, want string, args ...string) {
		t.Helper()
		now.run(t, status, want, append(args, "--server", node.URL)...)
	}
	file := filepath.Join(t.TempDir(), "links.csv")
	check(t, os.WriteFile(file, []byte("domain,code,url\na.example,x,https://example.com/a\nb.example,y,https://example.com/b\n"), 0o600))
	const upgrade = "has only one domain; upgrade it"
	run(1, upgrade, "import", file, "--create-domains")
	run(0, "2 imported", "import", file)
	run(0, "https://sho.rt/z", "shorten", "https://example.com/", "--alias", "z", "--domain", "default")
	run(0, "https://example.com/a", "links", "get", "https://sho.rt/x")
	run(0, "CODE  CREATED", "links", "list")
	run(0, "x, ", "stats", "x")
	run(0, "code,x,", "stats", "x", "--csv")
	run(1, "only in UTC; upgrade it", "stats", "x", "--tz", "Asia/Tokyo")
	run(1, "no totals over many links; upgrade it", "stats", "--total")
	run(0, ",owner\n", "export")
	run(1, "start with https://sho.rt/", "links", "delete", "https://a.example/x")
	run(1, upgrade, "links", "delete", "x", "--domain", "a.example")
	run(1, upgrade, "shorten", "https://example.com/", "--domain", "a.example")
	run(1, upgrade, "domains", "list")
	run(1, upgrade, "domains", "add", "a.example")
	run(0, "Deleted x\n", "links", "delete", "x")
}
