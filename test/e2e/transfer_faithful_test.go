package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/edge"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/store"
	"hopring/store/embedded"
)

func TestImportedLinksDoWhatTheyDid(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t)
	m := adminMover(t, node)
	m.run(`{"links":[{"originalURL":"https://example.com/p","shortURL":"https://s.example/p","hasPassword":true}]}`, "import -", 1, "has a password")
	m.run("Short link,Destination URL\nd.example/docs,https://example.com/d\n", "import -", 0, "does not say which links have a password")
	m.run("Short link,Destination URL\nd.example/bare,https://example.com/b\n", "import - --forward-query=false --status 307", 0)
	m.run("/gh  https://example.com/gh  308\n/b/*  https://example.com/?q=:splat\n", "import -", 1, "line 2: ", ":splat", "1 imported")
	for path, want := range map[string]string{"p": "404 ", "docs?u=1": "302 /d?u=1", "bare?u=1": "307 /b", "gh": "308 /gh"} {
		if status, location := node.Visit(path); fmt.Sprint(status, " ", strings.TrimPrefix(location, "https://example.com")) != want {
			t.Errorf("%s: got %d %s, want %s", path, status, location, want)
		}
	}
}

// The command must cut exactly where a node would refuse.
func TestImportKeepsALinkWhoseLabelsAreTooLarge(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t)
	tags := []string{strings.Repeat("é", 65), strings.Repeat("é", 64)}
	for i := range 30 {
		tags = append(tags, fmt.Sprint(i))
	}
	file := fmt.Sprintf("code,url,title,tags,clicks,created\na,https://example.com/,%s,%s,#DIV/0!,2999-01-01\n", strings.Repeat("é", 1400), strings.Join(tags, "|"))
	adminMover(t, node).run(file, "import -", 0, "line 2: title: ", "line 2: tags: ", "line 2: clicks: ", "line 2: created_at: ", "1 with a notice")
	link, err := node.Client().Get(t.Context(), "a")
	if err != nil || link.Title != strings.Repeat("é", 512) || len(link.Tags) != 20 || !slices.Contains(link.Tags, tags[1]) {
		t.Errorf("got %+v, %v", link, err)
	}
}

func TestImportReportsRowsThatRepeat(t *testing.T) {
	t.Parallel()
	m := adminMover(t, testnode.Start(t))
	const list = "phone,url\n1,https://example.com/a\n2,https://example.com/b\n3,https://example.com/a\n"
	for _, flags := range []string{" --dry-run", "", ""} {
		if out := strings.Split(m.run(list, "import -"+flags, 0), "\n"); len(out) != 5 || out[0] != out[2] || out[0] == out[1] {
			t.Errorf("with%s: %q", flags, out)
		}
	}
	var report struct{ Rows []struct{ Line int } }
	if err := json.Unmarshal([]byte(m.run(list, "import - --json", 0)), &report); err != nil || fmt.Sprint(report.Rows) != "[{2} {3} {4}]" {
		t.Errorf("got %v, %v", report, err)
	}

	const file = "code,url,title,tags,disabled\na,https://example.com/,Old,x,\na,https://example.com/,New,y,\na,https://example.com/,Old,x,true\n"
	m.run(file, "import - --dry-run", 1, `line 3: "a" is already there`, "differs in: title, tags", "1 already there but different",
		"line 4: the same link has another expiry, state, password or rule on line 2")
	m.run(file, "import - --json", 1, `"differs":["title","tags"]`, `"differing":1`)
}

func TestImportWithoutAWritableTempDir(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t)
	cmd := adminMover(t, node).command("import", "-", "--data-dir", node.DataDir)
	cmd.Env, cmd.Stdin = append(cmd.Environ(), "TMPDIR="+filepath.Join(t.TempDir(), "absent")), strings.NewReader("code,url\na,https://example.com/a\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	wantVisits(t, node, "a", "/a")
}

// A heldStore keeps its node starting until it is released.
type heldStore struct {
	*embedded.Store
	released chan struct{}
}

func (s heldStore) Identity(ctx context.Context, proposed store.Identity) (store.Identity, error) {
	select {
	case <-s.released:
		return s.Store.Identity(ctx, proposed)
	case <-ctx.Done():
		return store.Identity{}, ctx.Err()
	}
}

func TestShortenWaitsForANodeThatIsStarting(t *testing.T) {
	t.Parallel()
	db, err := embedded.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	held, addr, stopped := heldStore{db, make(chan struct{})}, testnode.FreeAddr(t), make(chan error, 1)
	go func() {
		cfg := edge.Config{Store: held, Listen: addr, Logger: slog.New(slog.DiscardHandler)}
		cfg.API.AdminKey = testnode.AdminKey
		node, err := edge.Start(t.Context(), cfg)
		if err == nil {
			<-t.Context().Done()
			_ = node.Shutdown(t.Context()) // which has ended, so there is no drain
		}
		stopped <- db.Close()
	}()
	t.Cleanup(func() { <-stopped })
	m := mover{t, "http://" + addr, testnode.AdminKey}
	testenv.Eventually(t, time.Minute, "the node to listen", func() bool {
		status, _ := (&testnode.Node{URL: m.url}).Visit("healthz")
		return status == http.StatusOK
	})

	cmd := m.command("shorten", "--file", "-")
	cmd.Stdin = strings.NewReader("https://example.com/a\nhttps://example.com/b\n")
	log, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal(err)
	}
	first, _ := bufio.NewReader(log).ReadString('\n')
	close(held.released)
	_, _ = io.Copy(io.Discard, log)
	if err := cmd.Wait(); err != nil || !strings.Contains(first, "trying again") {
		t.Fatalf("%v, after %q", err, first)
	}
	m.run("", "export", 0, "Exported 2 links")
}

func TestImportSaysWhatDiffersFromTheStore(t *testing.T) {
	t.Parallel()
	m := adminMover(t, testnode.Start(t))
	const changed = "code,url,title,tags\na,https://example.com/,New,y\n"
	m.run("code,url,title,tags\na,https://example.com/,Old,x\n", "import -", 0)
	m.run(changed, "import -", 0, `line 2: "a" is already there`, "title", "tags", "1 already there but different")
	m.run(changed, "import - --json --status 301", 0, `"redirect_status"`, `"differing":1`)
}
