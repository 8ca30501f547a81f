// Package testnode runs real hopring processes for tests.
package testnode

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hopring/internal/client"
	"hopring/internal/testkit/testenv"
)

// Every node is started with these.
const (
	AdminKey      = "admin-key-for-tests-0123456789"
	ClusterSecret = "cluster-secret-for-tests"
)

// patience allows for a schema that is made on a busy machine.
const patience = 2 * time.Minute

// Node is one hopring serve process. It is killed when its test ends.
type Node struct {
	Name string
	// URL and OpsURL have no slash at their end.
	URL, OpsURL string
	// Gossip is the --cluster-listen of a node in a ring.
	Gossip  string
	DataDir string
	// Binary is by default a build of this checkout.
	Binary string
	// Args follow "serve". A later flag overrides an earlier one.
	Args []string
	// Prefix runs the binary under another command, such as prlimit. Env is added to its environment.
	Prefix, Env []string

	t      testing.TB
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// A Host is where nodes run.
type Host struct {
	// IP is what they listen on, and Prefix the command that takes them there.
	IP     string
	Prefix []string
}

// Local is the test's own host.
var Local = Host{IP: "127.0.0.1"}

// New prepares a node on free ports and in a directory of its own, without starting it.
func New(t testing.TB, args ...string) *Node {
	t.Helper()
	return Local.New(t, args...)
}

// New prepares a node on this host.
func (h Host) New(t testing.TB, args ...string) *Node {
	t.Helper()
	dir, listen, ops := t.TempDir(), h.freeAddr(t), h.freeAddr(t)
	n := &Node{
		Name: "node", URL: "http://" + listen, OpsURL: "http://" + ops, Prefix: slices.Clone(h.Prefix),
		DataDir: filepath.Join(dir, "data"), t: t, log: filepath.Join(dir, "log"),
	}
	n.Args = append([]string{"--listen", listen, "--ops-listen", ops, "--data-dir", n.DataDir, "--admin-key", AdminKey}, args...)
	t.Cleanup(func() {
		n.Kill()
		log := n.Log()
		if _, race, found := strings.Cut(log, "WARNING: DATA RACE"); found {
			t.Errorf("%s has a data race:%.8000s", n.Name, race)
		} else if t.Failed() {
			t.Errorf("the log of %s ends:\n%s", n.Name, log[max(0, len(log)-8000):])
		}
	})
	return n
}

// Start runs a node and waits until it is ready.
func Start(t testing.TB, args ...string) *Node {
	t.Helper()
	n := New(t, args...)
	n.Start()
	return n
}

// NewMember is New for a node of a ring, which joins the seeds. Its drain delay is short.
func NewMember(t testing.TB, name string, seeds []*Node, args ...string) *Node {
	t.Helper()
	return Local.NewMember(t, name, seeds, args...)
}

// NewMember prepares a node of a ring on this host.
func (h Host) NewMember(t testing.TB, name string, seeds []*Node, args ...string) *Node {
	t.Helper()
	gossip := h.freeAddr(t)
	own := []string{"--name", name, "--cluster-listen", gossip, "--cluster-secret", ClusterSecret, "--drain-delay", "200ms"}
	for _, seed := range seeds {
		own = append(own, "--join", seed.Gossip)
	}
	n := h.New(t, append(own, args...)...)
	n.Name, n.Gossip = name, gossip
	return n
}

// Ring starts nodes named n1, n2 and so on, one after another. The args must name their store.
func Ring(t testing.TB, size int, args ...string) []*Node {
	t.Helper()
	var nodes []*Node
	for i := range size {
		n := NewMember(t, fmt.Sprint("n", i+1), nodes, args...)
		n.Start()
		nodes = append(nodes, n)
	}
	// So that the first node finds the others again after a restart.
	for _, other := range nodes[1:] {
		nodes[0].Args = append(nodes[0].Args, "--join", other.Gossip)
	}
	return nodes
}

// Launch starts the process, the first time or again, and does not wait for it.
func (n *Node) Launch() {
	n.t.Helper()
	log, err := os.OpenFile(n.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		n.t.Fatal(err)
	}
	defer log.Close()
	binary := n.Binary
	if binary == "" {
		binary = testenv.Binary(n.t)
	}
	argv := slices.Concat(n.Prefix, []string{binary, "serve"}, n.Args)
	cmd, exited := exec.Command(argv[0], argv[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(os.Environ(), n.Env...)
	if err := cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.cmd, n.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Wait reports the status
		close(exited)
	}()
}

// Start launches the node and waits until it is ready.
func (n *Node) Start() {
	n.t.Helper()
	n.Launch()
	n.AwaitReady()
}

// AwaitReady waits for /readyz, and fails the test if the process exits.
func (n *Node) AwaitReady() {
	n.t.Helper()
	testenv.Eventually(n.t, patience, n.Name+" to be ready", func() bool {
		if !n.Running() {
			n.t.Fatalf("%s exited with status %d", n.Name, n.Wait())
		}
		status, _ := n.Visit("readyz")
		return status == http.StatusOK
	})
}

// Running reports whether the process has been launched and has not exited.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.cmd != nil
	}
}

// PID is the id of the latest process.
func (n *Node) PID() int { return n.cmd.Process.Pid }

// Signal sends a signal, such as SIGSTOP or SIGCONT, if the node is running.
func (n *Node) Signal(signal syscall.Signal) {
	if n.Running() {
		_ = n.cmd.Process.Signal(signal) // fails only if it has just exited
	}
}

// Wait returns the exit status, or -1 if a signal ended the process.
func (n *Node) Wait() int {
	n.t.Helper()
	select {
	case <-n.exited:
	case <-time.After(patience):
		n.t.Fatalf("%s did not exit", n.Name)
	}
	return n.cmd.ProcessState.ExitCode()
}

// Stop drains the node with SIGTERM, and fails the test unless it exits 0.
func (n *Node) Stop() {
	n.t.Helper()
	n.Signal(syscall.SIGTERM)
	if status := n.Wait(); status != 0 {
		n.t.Errorf("%s exited with status %d after SIGTERM", n.Name, status)
	}
}

// Kill is kill -9.
func (n *Node) Kill() {
	if n.Running() {
		n.Signal(syscall.SIGKILL)
		n.Wait()
	}
}

// Log is all that the node's processes have printed.
func (n *Node) Log() string {
	log, _ := os.ReadFile(n.log) // there is none before the first launch
	return string(log)
}

// Client calls the node's API with the admin key.
func (n *Node) Client() *client.Client {
	n.t.Helper()
	c, err := client.New(n.URL, AdminKey)
	if err != nil {
		n.t.Fatal(err)
	}
	return c
}

// visitor never follows a redirect.
var visitor = &http.Client{
	Timeout:       30 * time.Second,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 10 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Visit requests a code and returns the status and Location. If there is no answer, the status is 0
// and the text is the error.
func (n *Node) Visit(code string) (status int, location string) { return n.VisitOn("", code) }

// VisitOn is Visit with a Host header, unless that is empty.
func (n *Node) VisitOn(host, code string) (status int, location string) {
	answer := n.send(Request{Host: host, Path: code})
	return answer.Status, answer.Location
}
