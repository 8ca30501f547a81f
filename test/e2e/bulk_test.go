package e2e

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"hopring/internal/client"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
)

// A meddler runs commands through a proxy, which lets a test step in between a node and its answers.
type meddler struct {
	*testing.T
	node       *testnode.Node
	key, cache string
}

// run calls meddle with the number of each answer on a path, from 1. If that fails, the command gets 502.
func (m meddler) run(path string, meddle func(n int, command *exec.Cmd) error, args ...string) (output string, _ error) {
	target, _ := url.Parse(m.node.URL)
	command := exec.CommandContext(m.Context(), testenv.Binary(m), args...)
	var answers atomic.Int32
	started := make(chan struct{})
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ModifyResponse: func(resp *http.Response) error {
			if <-started; meddle == nil || resp.StatusCode != http.StatusOK || !strings.HasSuffix(resp.Request.URL.Path, path) {
				return nil
			}
			return meddle(int(answers.Add(1)), command)
		},
	})
	defer proxy.Close()
	var out bytes.Buffer
	command.Stdout, command.Stderr = &out, &out
	command.Env = append(os.Environ(), "HOPRING_SERVER="+proxy.URL, "HOPRING_KEY="+m.key, "HOME="+m.cache, "XDG_CACHE_HOME="+m.cache)
	err := command.Start()
	if close(started); err == nil {
		err = command.Wait()
	}
	return out.String(), err
}

func (m meddler) ok(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

func everyLink(t *testing.T, c *client.Client, q store.ListQuery) (links []wire.Link) {
	t.Helper()
	for q.Limit = wire.MaxBatch; ; {
		page, err := c.List(t.Context(), q)
		if err != nil {
			t.Fatal(err)
		}
		if links, q.Cursor = append(links, page.URLs...), page.NextCursor; q.Cursor == "" {
			return links
		}
	}
}

func TestBulkJobsResume(t *testing.T) {
	t.Parallel()
	limits := filepath.Join(t.TempDir(), "limits")
	m := meddler{T: t, cache: t.TempDir()}
	// A batch of all the links is too large for this, and its quarters come too fast.
	m.ok(os.WriteFile(limits, []byte("write key 400/1s\n"), 0o600))
	m.node = testnode.Start(t, "--limits", limits)
	key, err := m.node.Client().CreateKey(t.Context(), wire.NewKey{})
	m.ok(err)
	user, err := client.New(m.node.URL, key.Key)
	m.ok(err)
	m.key = key.Key
	const size = 600
	tagged := wire.NewLink{LongURL: "https://example.com/", Tags: []string{"spring"}}
	_, err = user.CreateAll(t.Context(), slices.Repeat([]wire.NewLink{tagged}, size))
	m.ok(err)
	versions := func() map[int64]int {
		found := map[int64]int{}
		for _, link := range everyLink(t, user, store.ListQuery{}) {
			found[link.Version]++
		}
		return found
	}

	// Each run is ended once it has changed a link, and does not hear that it has.
	edit := []string{"links", "edit", "--tag", "spring", "--expires", "30d", "--add-tag", "ending", "--yes"}
	for _, end := range []func(*exec.Cmd){
		func(command *exec.Cmd) { _ = command.Process.Signal(os.Interrupt) },
		func(*exec.Cmd) { m.node.Kill() },
	} {
		before := versions()[2]
		var once sync.Once // a second signal would kill
		out, err := m.run(wire.BatchEditPath, func(_ int, command *exec.Cmd) error {
			if versions()[2] > before {
				once.Do(func() { end(command) })
				return errors.New("lost")
			}
			return nil
		}, edit...)
		if err == nil || !strings.Contains(out, "run the same command again") {
			t.Fatalf("a job that was cut short gave %v:\n%s", err, out)
		}
	}
	m.node.Start()
	if got := versions(); got[1] == 0 || got[2] == 0 {
		t.Fatalf("the job was not half done: the versions are %v", got)
	}
	if out, err := m.run("", nil, edit...); err != nil || versions()[2] != size || !strings.Contains(out, "left in doubt") {
		t.Fatalf("the last run gave %v and the versions %v:\n%s", err, versions(), out)
	}
	links := everyLink(t, user, store.ListQuery{Tag: "ending"})
	if len(links) != size || slices.ContainsFunc(links, func(link wire.Link) bool { return !link.ExpiresAt.Equal(*links[0].ExpiresAt) }) {
		t.Errorf("%d links have the tag, or their expiries differ", len(links))
	}

	// The first answer is to the trial of the edit. A link that comes after the count is not touched, and one that changes after it is not deleted.
	oldest := links[size-1].Code
	out, err := m.run(wire.BatchEditPath, func(n int, _ *exec.Cmd) error {
		if n != 2 {
			return nil
		}
		_, errCreate := user.Create(t.Context(), tagged)
		_, errEdit := m.node.Client().Edit(t.Context(), oldest, map[string]any{"tags": nil}, 0)
		return errors.Join(errCreate, errEdit, errors.New("lost"))
	}, "links", "delete", "--tag", "spring", "--yes")
	if left := versions(); err == nil || !strings.Contains(out, oldest+": version: the link has changed") || len(left) != 2 || left[1] != 1 || left[3] != 1 {
		t.Errorf("the delete gave %v and left the versions %v:\n%s", err, left, out)
	}
}
