package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// A mover runs import and export against one server, with one key.
type mover struct {
	t        testing.TB
	url, key string
}

func adminMover(t testing.TB, node *testnode.Node) mover {
	return mover{t, node.URL, testnode.AdminKey}
}

func (m mover) command(args ...string) *exec.Cmd {
	return exec.Command(testenv.Binary(m.t), append(args, "--server", m.url, "--key", m.key)...)
}

// run wants an exit status, and each of parts somewhere in the output.
func (m mover) run(stdin string, args string, status int, parts ...string) (stdout string) {
	m.t.Helper()
	var out, log bytes.Buffer
	cmd := m.command(strings.Split(args, " ")...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &log
	err := cmd.Run()
	all := out.String() + log.String()
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(all, part) }) {
		m.t.Fatalf("hopring %s: %v, want status %d and %q in:\n%.3000s", args, err, status, parts, all)
	}
	return out.String()
}

// links returns the lines of an export's links, sorted.
func (m mover) links(format string) []string {
	m.t.Helper()
	lines := strings.Split(strings.ReplaceAll(m.run("", "export --secrets=false --format "+format, 0), m.url, ""), "\n")
	return slices.Sorted(slices.Values(lines))
}

// wantVisits takes pairs of a code and its path at example.com, or "410".
func wantVisits(t testing.TB, node *testnode.Node, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		status, location := node.Visit(pair[0])
		if fmt.Sprint(status) != pair[1] && (status/100 != 3 || location != "https://example.com"+pair[1]) {
			t.Errorf("%s at %s: got %d %s, want %s", pair[0], node.Name, status, location, pair[1])
		}
	}
}

func importEachLayout(t *testing.T, to, visited *testnode.Node) {
	m := adminMover(t, to)
	for name, visits := range map[string][]string{
		"shlink.csv":          {"Ab3xK", "/a%2Fb?x=1&y=2", "docs/setup", "/setup#top"},
		"shlink-importer.csv": {"sale", "/a,b", "茶", "/tea"},
		"dub.csv":             {"launch", "/launch", "x7Yq2Lm", "/?q=-1"},
		"yourls.csv":          {"ozh", "/blog", "0012", "/12"},
		"yourls-plugin.csv":   {"promo/", "/promo", "v1.2", "/release"},
		"kutt.json":           {"kt1", "/kutt", "kt2", "410"},
		"bitly.csv":           {"3xYz9Ab", "/spring", "SpringSale", "/spring", "4aBc1De", "410"},
		"bitlinks.csv":        {"2Qw8ErT", "/many", "one", "/many", "two", "/many", "2Qw8ErU", "/plain"},
		"rebrandly.csv":       {"team", "/@team", "jobs", "/jobs"},
		"links.jsonl":         {"j1", "/j1", "j2", "/j2"},
		"yourls.sql":          {"blog", "/a,b;c?q=(1)", "007", "/7"},
		"phpmyadmin.sql":      {"pma", "/pma", "pmb", "/pmb"},
		"phpmyadmin.json":     {"pj1", "/pj1", "pj2", "/pj2"},
		"netlify_redirects":   {"gh", "/gh", "talks/é/", "/t#now", "ad?u=1", "/?from=ad"},
		"nginx.conf":          {"na", "/na#top", "nb/c", "/n;b?q={1}"},
		"nginx.map":           {"ma?u=1", "/ma", "mb?u=1", "/mb?u=1"},
		"urls.txt":            nil,
	} {
		data, err := os.ReadFile(filepath.Join(testenv.Root(), "internal/transfer/importer/testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(m.run(string(data), "import -", 0, " 0 already there")) {
			if short, long, given := strings.Cut(strings.TrimSpace(line), "\thttps://example.com"); given {
				visits = append(visits, strings.TrimPrefix(short, to.URL+"/"), long)
			}
		}
		wantVisits(t, visited, visits...)
		m.run(string(data), "import -", 0, fmt.Sprintf("0 imported, %d already there", len(visits)/2))
	}
	m.run("", "export", 0, `"Café, ""Zoë""",print|spring sale,2024-08-15T19:03:56Z,,false,302,true,1234,admin`)
}

func TestImportEachLayoutAndItsExport(t *testing.T) {
	t.Parallel()
	first, second := testnode.Start(t), testnode.Start(t)
	importEachLayout(t, first, first)
	from, to := adminMover(t, first), adminMover(t, second)
	to.run(from.run("", "export", 0), "import -", 0)
	if got, want := to.links("csv"), from.links("csv"); !slices.Equal(got, want) {
		t.Errorf("CSV came back as\n%q\nfrom\n%q", got, want)
	}
}

func TestImportDryRunForetellsTheRealOne(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t)
	m := adminMover(t, node)
	m.run("code,url\ntaken,https://example.com/mine\n", "import -", 0)
	file := strings.ReplaceAll(`Domain,Short code,Long URL
a.example,good,E/good
a.example,retry,javascript:alert(1)
a.example,retry,E/retry
a.example,taken,E/theirs
a.example,,E/new
a.example,,E/new
`+strings.Repeat("a.example,good,E/good\n", wire.MaxBatch)+`b.example,good,E/good
a.example,good,E/other
`, "E/", "https://example.com/")
	before := m.links("jsonl")
	dry := m.run(file, "import - --json --dry-run", 1)
	if !slices.Equal(m.links("jsonl"), before) {
		t.Error("the dry run stored links")
	}
	actual := m.run(file, "import - --json", 1, "line 3: long_url: the scheme", `line 5: code: "taken" is taken`,
		`line 1008: code: "good" is on another domain on line 2`, `line 1009: code: "good" has another destination on line 2`,
		`"imported":3,"present":1001,"refused":4`)
	if !json.Valid([]byte(actual)) || strings.Replace(dry, `"dry_run":true`, `"dry_run":false`, 1) != actual {
		t.Errorf("dry run:\n%s\nreal run:\n%s", dry, actual)
	}
	wantVisits(t, node, "good", "/good", "retry", "/retry", "taken", "/mine")
	m.run(file, "import - --date-order sideways", 2, "--date-order")
}

// writeImportFile writes a Shlink export. Its codes have the generated shape, which costs the most
// to import, except that every fifth row has none.
func writeImportFile(t testing.TB, name string, rows int) string {
	path := filepath.Join(t.TempDir(), "links.csv")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits")
	for i := range rows {
		code := fmt.Sprintf("%s%06x", name, i*7919%(1<<24))
		if i%5 == 4 {
			code = ""
		}
		created := time.Unix(1_600_000_000+int64(i)*60, 0).Format(time.RFC3339)
		fmt.Fprintf(w, "%s,,%s,,https://example.com/%s/articles/%d?utm_source=print,Article %[4]d,print|issue %d,%[4]d\n", created, code, name, i, i%50)
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestImportGoesOnAfterACrash(t *testing.T) {
	t.Parallel()
	const rows = 2500
	node := testnode.Start(t)
	m, path := adminMover(t, node), writeImportFile(t, "a", rows)
	cmd := m.command("import", path)
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal(err)
	}
	// The first line comes with the end of the first batch, so the node dies in the second.
	_, _ = bufio.NewReader(out).ReadString('\n')
	node.Kill()
	_, _ = io.Copy(io.Discard, out)
	t.Log("the first run:", cmd.Wait())
	node.Start()
	m.run("", "import "+path, 0, " 0 refused")
	m.run("", "export", 0, fmt.Sprintf("Exported %d links.", rows))
	m.run("", "import "+path, 0, fmt.Sprintf("0 imported, %d already there", rows))
}

func TestExportThatBreaksOffLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fmt.Fprintln(w, `{"hopring_export":1}`); r.URL.Path == "/api/v1/export" {
			fmt.Fprintln(w, `{"code":"a","long_url":"https://example.com/"}`)
		}
	}))
	defer proxy.Close()
	dir := t.TempDir()
	path := filepath.Join(dir, "links.csv")
	if err := os.WriteFile(path, []byte("yesterday"), 0o600); err != nil {
		t.Fatal(err)
	}
	mover{t, proxy.URL, "key"}.run("", "export -o "+path, 1, "incomplete")
	files, _ := os.ReadDir(dir)
	if data, _ := os.ReadFile(path); string(data) != "yesterday" || len(files) != 1 {
		t.Errorf("left %q, among %d files", data, len(files))
	}
}
