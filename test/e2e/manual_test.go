package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// These examples start a node, open a store or call another product.
	needsMoreThanANode = regexp.MustCompile(`hopring (serve|store|consume)\b|SHLINK`)
)

// A reader may start at any page, so each gets a new node, and its examples run in order.
func TestTheManualsExamplesWork(t *testing.T) {
	t.Parallel()
	if err := exec.CommandContext(t.Context(), "curl", "--json", "{}", "--version").Run(); err != nil {
		t.Skip("the examples need curl 7.82 or later")
	}
	// After its examples, a page's link must lead where the page says.
	for _, page := range []struct{ name, code, leadsTo string }{
		{"links", "summer.", "https://example.com/autumn"},
		{"managing", "jobs", "https://example.com/careers"},
		{"rules", "docs/setup/linux", "https://example.com/manual/setup/linux"},
		{"migration", "menu", "https://example.com/menu"},
		{"clicks", "news", "https://example.com/news"},
		{name: "access"},
		{name: "domains"},
	} {
		t.Run(page.name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", page.name+".md"))
			clickCheck(t, err)
			var script string
			for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
				if !needsMoreThanANode.MatchString(block[1]) {
					script += block[1]
				}
			}
			if script == "" {
				t.Fatal("the page has no examples")
			}
			node := testnode.Start(t)
			pasteInto(t, node, script)
			if page.code != "" {
				if status, location := node.Visit(page.code); location != page.leadsTo {
					t.Errorf("/%s answers %d %s", page.code, status, location)
				}
			}
		})
	}
}

// pasteInto runs a script as if node were a plain hopring serve in the same directory.
func pasteInto(t *testing.T, node *testnode.Node, script string) {
	dir := t.TempDir()
	clickCheck(t, errors.Join(
		os.Mkdir(filepath.Join(dir, "hopring-data"), 0o700),
		os.WriteFile(filepath.Join(dir, "hopring-data", "admin-key"), []byte(testnode.AdminKey), 0o600),
		os.WriteFile(filepath.Join(dir, ".curlrc"), []byte("fail-with-body\n"), 0o600),
		os.Symlink(testenv.Binary(t), filepath.Join(dir, "hopring")),
	))
	cmd := exec.CommandContext(t.Context(), "sh", "-exc", strings.ReplaceAll(script, "http://127.0.0.1:8080", node.URL))
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + dir + ":" + os.Getenv("PATH"), "HOPRING_SERVER=" + node.URL}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
