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
	"hopring/internal/testkit/testhooks"
	"hopring/internal/testkit/testnode"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// These examples start a node, open a store or call another product.
	needsMoreThanANode = regexp.MustCompile(`hopring (serve|store|consume)\b|SHLINK`)
	anyURL             = regexp.MustCompile(`https?://\S+`)
)

// toOwnReceiver fills in what a reader would, so that no request leaves this machine.
func toOwnReceiver(t *testing.T, script string) string {
	script = anyURL.ReplaceAllLiteralString(script, testhooks.Start(t, "127.0.0.1").URL)
	return strings.ReplaceAll(script, " ID\n", " $(hopring webhooks list | grep -o '^wh_[^ ]*')\n")
}

// untilAnEvent interrupts the examples once they have told of a new link.
func untilAnEvent(_ *testing.T, script string) string {
	return "hopring shorten https://example.com/\n" + strings.ReplaceAll(script, "--follow\n", `--follow >seen &
		for _ in $(seq 600); do grep -qs link.created seen && break; sleep 0.1; done
		kill $!
		grep link.created seen
	`)
}

// A reader may start at any page, so each gets a new node, and its examples run in order.
func TestTheManualsExamplesWork(t *testing.T) {
	t.Parallel()
	if err := exec.CommandContext(t.Context(), "curl", "--json", "{}", "--version").Run(); err != nil {
		t.Skip("the examples need curl 7.82 or later")
	}
	// After its examples, a page's link must lead where the page says.
	for _, page := range []struct {
		name, code, leadsTo string
		flags               []string
		adapt               func(*testing.T, string) string
	}{
		{name: "links", code: "summer.", leadsTo: "https://example.com/autumn"},
		{name: "managing", code: "jobs", leadsTo: "https://example.com/careers"},
		{name: "rules", code: "docs/setup/linux", leadsTo: "https://example.com/manual/setup/linux"},
		{name: "migration", code: "menu", leadsTo: "https://example.com/menu"},
		{name: "clicks", code: "news", leadsTo: "https://example.com/news"},
		{name: "access"},
		{name: "domains"},
		{name: "blocklist"},
		{name: "link-checks", flags: []string{"--check-links"}, adapt: toOwnReceiver},
		{name: "events", flags: []string{"--events"}, adapt: untilAnEvent},
		{name: "webhooks", flags: []string{"--allow-outgoing", "127.0.0.1"}, adapt: toOwnReceiver},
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
			} else if page.adapt != nil {
				script = page.adapt(t, script)
			}
			node := testnode.Start(t, page.flags...)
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
