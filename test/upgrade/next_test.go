package upgrade

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"hopring"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// These edits make a later release, by the steps of docs/changing.md. Its links have a note. That
// is the feature notes, and the note "pinned" is the final feature pins. Each edit adds its text at
// the end of what the pattern matches.
var nextRelease = []struct{ file, pattern, text string }{
	{"store/link.go", `type Link struct {`, "Note string"},
	{"schema.cql", `.*`, fmt.Sprintf("ALTER TABLE links ADD IF NOT EXISTS note text;\nINSERT INTO migrations (component, version) VALUES ('columns', %d);",
		strings.Count(hopring.Schema, "VALUES ('columns'")+1)},
	{"store/cassandra/columns.go", `{"title",.*?\n`, `{"note", late, func(l *store.Link) any { return &l.Note }},`},
	{"store/embedded/links.go", `func linkFields.*?return \[\]any{[^}]*`, "&l.Note,"},
	{"internal/wire/link.go", `type Link struct {`, "Note string `json:\"note\"`"},
	{"internal/wire/transfer.go", `type Record struct {`, "Note string `json:\"note,omitempty\"`"},
	{"edge/internal/api/fields.go", `return \[\]field{`, `newField("note", func(l *store.Link) *string { return &l.Note }, validate.Title),`},
	{"internal/feature/feature.go", `var Known = Catalog{`, `{Name: "notes", UsedBy: func(l store.Link) bool { return l.Note != "" }},
		{Name: "pins", Final: true, UsedBy: func(l store.Link) bool { return l.Note == "pinned" }},`},
}

var buildNext = sync.OnceValues(func() (string, error) {
	files := map[string]string{}
	for _, edit := range nextRelease {
		path := filepath.Join(testenv.Root(), edit.file)
		source, err := os.ReadFile(path)
		at := regexp.MustCompile("(?s)" + edit.pattern).FindIndex(source)
		if at == nil {
			return "", errors.Join(fmt.Errorf("%s has no %s: update these edits, and docs/changing.md", edit.file, edit.pattern), err)
		}
		files[path] = string(source[:at[1]]) + "\n" + edit.text + "\n" + string(source[at[1]:])
	}
	return testenv.Build{Name: "hopring-next", Files: files}.Run()
})

const (
	noted  = `{"long_url":"https://example.com/noted","custom_alias":"noted","note":"kept"}`
	pinned = `{"long_url":"https://example.com/pinned","note":"pinned"}`
)

func wantIn(t *testing.T, a answer, want string) {
	t.Helper()
	if !strings.Contains(a.body, want) {
		t.Errorf("got %s, want %s in it", a.body, want)
	}
}

// refuses requires a version to exit rather than serve a store.
func (v version) refuses(t *testing.T, want string, store []string) {
	t.Helper()
	v.run(t, 1, want, append([]string{"serve", "--listen", "127.0.0.1:0", "--ops-listen", "", "--admin-key", testnode.AdminKey, "--data-dir", t.TempDir()}, store...)...)
}

func TestALaterReleaseInARing(t *testing.T) {
	t.Parallel()
	old, now, next, keyspace := released(t), current(t), version(made(t, buildNext)), newKeyspace(t)
	nodes := old.ring(t, keyspace...)
	status := func(at int, want string) {
		t.Helper()
		next.run(t, 0, want, "ring", "status", "--server", nodes[at].URL)
	}
	const plain = `{"long_url":"https://example.com/","custom_alias":"plain"}`
	call(t, nodes[2], 201, "POST", "/urls", plain)

	before := filepath.Join(t.TempDir(), "before")
	old.run(t, 0, "Backed up", append([]string{"store", "backup", before}, keyspace...)...)

	next.replace(nodes[0])
	now.replace(nodes[1])
	call(t, nodes[2], 409, "POST", "/urls", plain)
	old.replace(nodes[2])
	wantIn(t, call(t, nodes[0], 409, "POST", "/urls", noted), "notes is held back by n2, n3")
	status(0, "notes is held back by n2, n3,")
	status(1, "pins is held back by n2, n3,")

	next.replace(nodes[1])
	nodes[2].Kill()
	testenv.Eventually(t, patience, "n3 to be declared dead", func() bool {
		return strings.Contains(call(t, nodes[0], 200, "GET", "/ring", "").body, `"state":"dead"`)
	})
	wantIn(t, call(t, nodes[0], 409, "POST", "/urls", noted), "held back by n3;")
	nodes[2].Binary = string(next)
	nodes[2].Start()
	awaitColumns(t, nodes[0], `"note":"first"`)
	call(t, nodes[0], 201, "POST", "/urls", noted)
	status(1, "notes is in use. A release without it can still open")
	status(1, "Using pins rules out a rollback")

	// A rollback keeps the note, even through an edit, and holds the feature back again.
	old.replace(nodes[2])
	call(t, nodes[2], 200, "PATCH", "/urls/noted", `{"title":"edited"}`)
	call(t, nodes[2], 409, "POST", "/urls", `{"long_url":"https://example.com/","custom_alias":"noted"}`)
	wantIn(t, call(t, nodes[0], 200, "GET", "/urls/noted", ""), `"note":"kept"`)
	wantIn(t, call(t, nodes[0], 409, "PATCH", "/urls/plain", `{"note":"more"}`), "held back by n3;")
	status(0, "notes is held back by n3, until every node is upgraded.\nnotes is in use.")
	backup := filepath.Join(t.TempDir(), "backup")
	now.run(t, 1, "uses notes, which this release lacks", append([]string{"store", "backup", backup}, keyspace...)...)

	next.replace(nodes[2])
	call(t, nodes[0], 201, "POST", "/urls", pinned)
	status(2, "pins is in use, so a release without it can no longer open")
	old.refuses(t, "has schema 2", keyspace)
	now.refuses(t, "uses pins, which", keyspace)
	next.replace(nodes[1])

	// The lock travels with a backup.
	next.run(t, 0, "Backed up", append([]string{"store", "backup", backup}, keyspace...)...)
	old.run(t, 1, "newer version", append([]string{"store", "restore", backup}, newDataDir(t)...)...)
	// A rollback's keyspace has the same secret, and may have earlier nodes running on it.
	rolledBack := newKeyspace(t)
	old.run(t, 0, "Restored", append([]string{"store", "restore", before}, rolledBack...)...)
	next.run(t, 1, "has not used notes", append([]string{"store", "restore", backup}, rolledBack...)...)
	call(t, old.serve(t, rolledBack...), 200, "GET", "/urls/plain", "")

	restored := newKeyspace(t)
	next.run(t, 0, "Restored", append([]string{"store", "restore", backup}, restored...)...)
	old.refuses(t, "has schema 2", restored)
	wantIn(t, call(t, next.serve(t, restored...), 200, "GET", "/urls/noted", ""), `"note":"kept"`)
}

func TestALaterReleaseOnTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	old, now, next := released(t), current(t), version(made(t, buildNext))
	n, export := next.serve(t), filepath.Join(t.TempDir(), "export.jsonl")
	call(t, n, 201, "POST", "/urls", `{"long_url":"https://example.com/"}`)
	old.run(t, 0, "Exported 1 links", "export", "--server", n.URL, "--output", export)
	call(t, n, 201, "POST", "/urls", noted)

	// An export that holds the new field is refused by whatever would drop it.
	next.run(t, 0, "Exported 2 links", "export", "--server", n.URL, "--output", export)
	empty := next.serve(t)
	for _, earlier := range []version{old, now} {
		earlier.run(t, 1, "the node is newer", "export", "--server", n.URL)
		earlier.run(t, 1, "this export has format 2", "import", "--server", empty.URL, export)
	}
	next.run(t, 0, "", "import", "--server", empty.URL, export)
	wantIn(t, call(t, empty, 200, "GET", "/urls/noted", ""), `"note":"kept"`)

	for _, earlier := range []version{old, now} {
		earlier.replace(n)
		call(t, n, 200, "PATCH", "/urls/noted", `{"title":"edited"}`)
	}
	next.replace(n)
	wantIn(t, call(t, n, 200, "GET", "/urls/noted", ""), `"note":"kept"`)

	call(t, n, 201, "POST", "/urls", pinned)
	next.replace(n)
	n.Stop()
	old.refuses(t, "it has format 2", []string{"--data-dir", n.DataDir})
	now.refuses(t, "uses pins, which", []string{"--data-dir", n.DataDir})
}
