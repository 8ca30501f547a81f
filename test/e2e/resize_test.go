package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// ringCommand runs hopring ring against a node, and checks its exit status and all that it prints.
func ringCommand(t *testing.T, at *testnode.Node, args string, status int, patterns ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), strings.Fields("ring "+args+" --key "+testnode.AdminKey+" --server "+at.URL)...)
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("ring %s: %v, want status %d\n%s", args, err, status, out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(out) {
			t.Errorf("ring %s does not print %s:\n%s", args, pattern, out)
		}
	}
}

// The commands of the runbook, on real processes. hopring bench resize does the same under load.
func TestResizeRunbook(t *testing.T) {
	t.Parallel()
	store := []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.SharedKeyspace(t)}
	nodes := testnode.Ring(t, 3, store...)
	n1, n2, n3 := nodes[0], nodes[1], nodes[2]
	var links []wire.Link
	for i := range 60 {
		link, err := n1.Client().Create(t.Context(), wire.NewLink{LongURL: fmt.Sprint("https://example.com/", i)})
		if err != nil {
			t.Fatal(err)
		}
		links = append(links, link)
	}
	visitAll := func(at *testnode.Node) {
		t.Helper()
		for _, link := range links {
			if status, location := at.Visit(link.Code); status != http.StatusFound || location != link.LongURL {
				t.Fatalf("%s at %s: %d %s", link.Code, at.Name, status, location)
			}
		}
	}
	visitAll(n1)

	for want, stranger := range map[string]*testnode.Node{
		"another cluster secret":  testnode.NewMember(t, "n4", nodes, append(store, "--cluster-secret", "not the secret of this ring")...),
		"another store":           testnode.NewMember(t, "n4", nodes),
		`the name "n2" is in use`: testnode.NewMember(t, "n2", nodes, store...),
	} {
		if stranger.Launch(); stranger.Wait() != 1 || !strings.Contains(stranger.Log(), want) {
			t.Errorf("want status 1 and %q, got:\n%s", want, stranger.Log())
		}
	}

	ringCommand(t, n1, "status", 0, `n1 +active .* 1 +3\d\.\d%`, `n3 +active`, "agrees on the ring")
	ringCommand(t, n1, "plan --add n4 --remove n1 --weight n2=2", 0, `n1 +1 → 0 +3\d\.\d% +0\.0%`, "times the ideal of 1707", "will still fit")
	ringCommand(t, n1, "weight n2 2", 0, `n2 has weight 2 and (4|5)\d\.\d%`, "until it restarts")
	ringCommand(t, n1, "forget n2", 1, "n2 is alive")

	// Asked of the node itself, whose port closes at the end.
	ringCommand(t, n3, "drain n3", 0, "n3 has left the ring", "ring status --server "+n1.URL)
	if status := n3.Wait(); status != 0 {
		t.Errorf("a drained node exits with %d", status)
	}
	testenv.Eventually(t, time.Minute, "n1 to hear that n3 is gone", func() bool { return n1.Metric(`hopring_ring_members{state="leaving"}`) == 0 })
	ringCommand(t, n1, "status", 0, `n3 has left the ring, with [1-9]\d* of \d+ cached links handed over`, "Active nodes: 2 of 2")
	if n1.Metric("hopring_handover_links_total")+n2.Metric("hopring_handover_links_total") == 0 {
		t.Error("no link was handed over")
	}

	n2.Signal(syscall.SIGSTOP)
	visitAll(n1)
	n2.Signal(syscall.SIGCONT)
	testenv.Eventually(t, time.Minute, "n2 to be asked again", func() bool {
		return n1.Metric("hopring_ring_silent_peers") == 0 && n1.Metric(`hopring_ring_members{state="active"}`) == 2
	})

	n2.Kill()
	visitAll(n1)
	ringCommand(t, n1, "status", 0, "n2 (does not answer|is dead)", "n2 +(silent|dead)", "Active nodes: 1 of 2")
	ringCommand(t, n1, "drain n1", 1, "last active member", "--force")
	ringCommand(t, n1, "forget n2", 0)
	ringCommand(t, n1, "status --json", 0, `"slots":4096`, `"dead":\[\]`)
}

func TestAFrozenNodeIsNotSaidToHaveLeft(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	node := testnode.Start(t, "--name", "solo", "--drain-delay", "1m")
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "ring", "drain", "solo", "--force", "--key", testnode.AdminKey, "--server", node.URL)
	var out strings.Builder
	cmd.Stdout = &out
	progress, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	// The first line of progress follows the order.
	_, _ = progress.Read(make([]byte, 1))
	node.Signal(syscall.SIGSTOP)
	said, _ := io.ReadAll(progress)
	if cmd.Wait() == nil || out.Len() > 0 || !strings.Contains(string(said), "frozen or cut off") {
		t.Errorf("the command said %q and %q", &out, said)
	}
}

func TestRingCommandsOnALoneNode(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--name", "solo")
	ringCommand(t, node, "status", 0, `solo +active +- .* 100\.0%`)
	ringCommand(t, node, "owner docs/setup", 0, `^solo\n$`)
	ringCommand(t, node, "plan --add a,b=2", 0, `b +0 → 2 +0\.0% +(4|5)\d\.\d%`)
	ringCommand(t, node, "plan --remove solo", 1, "no member would be left")
	ringCommand(t, node, "plan --weight solo", 2, "NAME=WEIGHT")
	ringCommand(t, node, "weight solo 17", 2, "from 1 to 16")
	ringCommand(t, node, "drain nobody", 1, `no living member named "nobody"`)
	ringCommand(t, node, "drain solo --force", 0, "solo has left")
	if status := node.Wait(); status != 0 {
		t.Errorf("the last node exits with %d", status)
	}
	ringCommand(t, node, "plan --members a,b,c --add d", 0, "1012 of 4096 slots move", "times the ideal of 1024", "least possible for these shares is 1012", "running ring")

	for flag, args := range map[string][]string{
		"--cluster-secret": {"--cluster-listen", "127.0.0.1:0", "--cluster-secret", "short"},
		"--cluster-listen": {"--join", "127.0.0.1:1"},
		"--weight":         {"--weight", "0"},
	} {
		wrong := testnode.New(t, args...)
		if wrong.Launch(); wrong.Wait() != 2 || !strings.Contains(wrong.Log(), flag) {
			t.Errorf("%v: want status 2 and %s, got:\n%s", args, flag, wrong.Log())
		}
	}
}
