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

// The commands and the programs are those of docs/go.md.
func TestAnotherModuleImportsThisOne(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "go.md"))
	clickCheck(t, err)
	blocks := regexp.MustCompile("(?s)```(?:sh|go)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != 3 {
		t.Fatalf("the page has %d examples", len(blocks))
	}
	node := testnode.Start(t)
	for i, want := range []string{node.URL + "/sale\n", "serving at http://127.0.0.1:"} {
		dir := filepath.Join(t.TempDir(), "shorten")
		clickCheck(t, errors.Join(os.Mkdir(dir, 0o700), os.Symlink(testenv.Root(), filepath.Join(dir, "..", "hopring")),
			os.WriteFile(filepath.Join(dir, "main.go"), []byte(blocks[i+1][1]), 0o600)))
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", blocks[0][1]+"go run .")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOPRING_SERVER="+node.URL, "HOPRING_KEY="+testnode.AdminKey)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("program %d: %v\n%s", i+1, err, out)
		}
	}
	if status, location := node.Visit("sale"); status != 302 || location != "https://example.com/spring" {
		t.Errorf("the link answers %d %s", status, location)
	}
}
