package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hopring/bench"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

func TestBenchCommand(t *testing.T) {
	t.Parallel()
	node, dir := testnode.Start(t), t.TempDir()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"bench"}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOPRING_SERVER="+node.URL, "HOPRING_KEY="+testnode.AdminKey)
		return cmd
	}

	// Ctrl-C in the middle of a long run still reports.
	var saved bytes.Buffer
	long := command("--links", "20", "--links-file", "links.jsonl", "--warmup", "0", "--rate", "200", "--duration", "5m", "--timeout", "1m",
		"--ops", node.OpsURL, "--json", "--html", "report.html")
	long.Stdout = &saved
	progress, err := long.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := long.Start(); err != nil {
		t.Fatal(err)
	}
	for lines, told := bufio.NewScanner(progress), false; lines.Scan(); {
		if !told && strings.HasPrefix(lines.Text(), "running") && node.Metric("hopring_lookups_total") > 20 {
			told = long.Process.Signal(os.Interrupt) == nil
		}
	}
	if err := long.Wait(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "a.json"), saved.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	if r, err := bench.ReadReport(&saved); err != nil || !r.Interrupted || r.Counts.Right == 0 {
		t.Errorf("after Ctrl-C: %+v, %v", r, err)
	}
	if page, err := os.ReadFile(filepath.Join(dir, "report.html")); err != nil || !bytes.Contains(page, []byte("Store reads a second")) {
		t.Errorf("the page lacks the store reads: %v", err)
	}

	const short = "--links-file links.jsonl --warmup 0 --requests 50 --timeout 1m"
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{short, "PASSED", 0},
		{short + " --max-p99 1us", "--max-p99 is 1µs", 1},
		{short + " --html no/such/dir.html", "--html", 1},
		{"--key wrong", "refuses the key", 1},
		{"--rate -3", "--rate must be", 2},
		{short + " --new-connections --header Host:go.example --repeat 2", "a new connection for each request, with Host", 0},
		{"--workload first --links 30 --timeout 1m", "30 × 302", 0},
		{"--repeat 0", "--repeat must be", 2},
		{"compare a.json a.json --html comparison.html", "+0.0%", 0},
		{"compare a.json links.jsonl", "not a report", 1},
		{"resize", "--cassandra", 2},
	} {
		cmd := command(strings.Fields(c.args)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(out), c.want) {
			t.Errorf("bench %s: status %d, want %d and %q in:\n%s", c.args, cmd.ProcessState.ExitCode(), c.status, c.want, out)
		}
	}
	if page, err := os.ReadFile(filepath.Join(dir, "comparison.html")); err != nil || !bytes.Contains(page, []byte("nothing got worse")) {
		t.Errorf("the comparison's page lacks its verdict: %v", err)
	}
}

func TestBenchReplaysANodesAccessLogOnItsExport(t *testing.T) {
	t.Parallel()
	log, export := filepath.Join(t.TempDir(), "access.log"), filepath.Join(t.TempDir(), "export")
	node := testnode.Start(t, "--access-log", log)
	hopring := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append(args, "--server", node.URL, "--key", testnode.AdminKey)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q: %v\n%s%s", args, err, out, &stderr)
		}
		return string(out)
	}
	for _, code := range []string{"docs/a", "茶", "gone"} {
		hopring("shorten", "--alias", code, "https://example.com/"+code)
		node.Visit(code)
		node.Visit(code)
	}
	if err := node.Client().Delete(t.Context(), "gone"); err != nil {
		t.Fatal(err)
	}
	node.Visit("unknown")
	// The replays' own visits go into the log too, so they read a copy.
	trace := log + ".1"
	testenv.Eventually(t, time.Minute, "the log", func() bool {
		text, _ := os.ReadFile(log)
		return bytes.Contains(text, []byte("/unknown")) && os.WriteFile(trace, text, 0o600) == nil
	})
	for _, format := range []string{"csv", "jsonl"} {
		hopring("export", "--format", format, "--output", export)
		if out := hopring("bench", "--trace", trace, "--links-file", export, "--once", "--timeout", "1m"); !strings.Contains(out, "over 2 links") || !strings.Contains(out, " 4 × 302") {
			t.Error(out)
		}
	}
}
