package upgrade

import (
	"net/http"
	"path/filepath"
	"testing"

	"hopring/internal/testkit/testnode"
)

// limitedKeys has what /me says of each token.
type limitedKeys map[string]string

func (keys limitedKeys) work(t *testing.T, n *testnode.Node) {
	t.Helper()
	for token, terms := range keys {
		wantIn(t, ask(t, n.URL, token, "GET", "/api/v1/me", ""), terms)
	}
}

func TestALimitedKeyFailsClosedAndKeepsItsTerms(t *testing.T) {
	t.Parallel()
	for name, newStore := range map[string]func(*testing.T) []string{"embedded": newDataDir, "Cassandra": newKeyspace} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, now, store, dir := released(t), current(t), newStore(t), t.TempDir()
			n, keys := now.serve(t, store...), limitedKeys{}
			for _, terms := range []string{`"role":"viewer"`, `"role":"viewer","owner":"o","all_owners":true`, `"role":"admin","owner":"o","expires_at":"2100-01-01T00:00:00Z"`} {
				keys[call(t, n, 201, "POST", "/keys", "{"+terms+"}").member("key")] = terms
			}
			keys.work(t, n)
			moved := func(by version, file string) string {
				file = filepath.Join(dir, file)
				by.run(t, 0, "Exported", "export", "--server", n.URL, "--output", file)
				to := now.serve(t)
				now.run(t, 0, "", "import", "--server", to.URL, file)
				keys.work(t, to)
				return file
			}
			restored := func(by version, file string) *testnode.Node {
				file, data := filepath.Join(dir, file), newDataDir(t)
				by.run(t, 0, "Backed up", append([]string{"store", "backup", file}, store...)...)
				now.run(t, 0, "Restored", append([]string{"store", "restore", file}, data...)...)
				to := now.serve(t, data...)
				keys.work(t, to)
				return to
			}
			moved(now, "new.jsonl")
			wantIn(t, call(t, restored(now, "new.backup"), 200, "GET", "/audit", ""), "key.create")

			old.replace(n)
			for token, terms := range keys {
				if got := ask(t, n.URL, token, "GET", "/api/v1/me", ""); got.status != http.StatusUnauthorized {
					t.Errorf("the released version answers a key with %s: %d %s", terms, got.status, got.body)
				}
			}
			old.run(t, 1, "api_keys", "import", "--server", old.serve(t).URL, moved(old, "old.jsonl"))
			restored(old, "old.backup")
			now.replace(n)
			keys.work(t, n)
		})
	}
}
