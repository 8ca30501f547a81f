package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"hopring/internal/testkit/testenv"
)

func TestEveryCommandHasAnExampleWithRealFlags(t *testing.T) {
	root := newRootCommand()
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		checkCommandLines(t, cmd.CommandPath(), cmd.Example)
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(root)
}

func TestTheDocsUseRealCommandsAndFlags(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(testenv.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for i, block := range strings.Split(string(text), "```") {
			if i%2 == 1 {
				checkCommandLines(t, filepath.Base(page), block)
			}
		}
	}
}

// checkCommandLines looks at each line of text that runs hopring.
func checkCommandLines(t *testing.T, where, text string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		words := strings.Fields(strings.TrimPrefix(strings.ReplaceAll(line, "go run ./cmd/", ""), "$ "))
		for len(words) > 0 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		if len(words) < 2 || words[0] != "hopring" || words[1] == "completion" || words[1] == "help" {
			continue
		}
		cmd, _, err := newRootCommand().Find(words[1:])
		if err != nil {
			t.Errorf("%s: %s: %v", where, line, err)
			continue
		}
		for _, word := range words {
			if word == "--" || word == "|" || word == "#" || word == "&&" {
				break
			}
			flag, _, _ := strings.Cut(word, "=")
			if name, ok := strings.CutPrefix(flag, "--"); ok && name != "help" && cmd.Flag(name) == nil {
				t.Errorf("%s: %s has no %s", where, cmd.CommandPath(), flag)
			}
		}
	}
}

func TestExitStatusAndVariables(t *testing.T) {
	for _, c := range []struct {
		env, args string
		status    int
		says      string
	}{
		{"", "version --json", 0, `"version":`},
		{"", "completion bash", 0, "bash completion"},
		{"", "nonsense", 2, "unknown command"},
		{"", "links nonsense", 2, "unknown command"},
		{"", "serve --nonsense", 2, "unknown flag"},
		{"", "serve --cache-size 12", 2, "--cache-size"},
		{"HOPRING_CACHE_SIZE=lots", "serve", 2, `"lots"`},
		{"HOPRING_CACHE_SIZE=lots", "serve --cache-size 2MiB --log-format xml", 2, "--log-format"},
		{"HOPRING_DRAIN_DELAY=soon", "serve", 2, "HOPRING_DRAIN_DELAY"},
		{"HOPRING_ADMIN_KEY=a-secret", "serve --help", 0, "--admin-key"},
		{"", "serve --access-log missing/log", 1, "--access-log"},
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t), strings.Fields(c.args)...)
		cmd.Dir, cmd.Env = t.TempDir(), strings.Fields(c.env+" HOME=/")
		out, _ := cmd.CombinedOutput()
		if status := cmd.ProcessState.ExitCode(); status != c.status || !bytes.Contains(out, []byte(c.says)) || bytes.Contains(out, []byte("a-secret")) {
			t.Errorf("%s %s: status %d\n%s", c.env, c.args, status, out)
		}
		if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
			t.Errorf("%s left %v behind", c.args, left)
		}
	}
}
