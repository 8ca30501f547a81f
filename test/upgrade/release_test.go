// Package upgrade holds this checkout to the promises in docs/upgrades.md, against the released
// version itself, which it builds from the history.
package upgrade

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

const (
	releasedCommit = "b16e9fbcee2de510ec279601d9246e7491e02193"
	patience       = 2 * time.Minute
)

var unpackRelease = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(testenv.Root(), "out", "released-"+releasedCommit[:7])
	unpack := exec.Command("sh", "-ec", `
		[ -d "$1" ] && exit
		mkdir -p "$1.$$"
		git archive --output "$1.$$/tar" "$0"
		tar -xf "$1.$$/tar" -C "$1.$$"
		mv "$1.$$" "$1"`, releasedCommit, dir)
	unpack.Dir = testenv.Root()
	if out, err := unpack.CombinedOutput(); err != nil {
		return "", fmt.Errorf("unpacking the released commit, which needs a clone with its history: %w\n%s", err, out)
	}
	return dir, nil
})

var buildRelease = sync.OnceValues(func() (string, error) {
	dir, err := unpackRelease()
	if err != nil {
		return "", err
	}
	return testenv.Build{Name: "hopring-released", Dir: dir}.Run()
})

// A version is the path of a binary.
type version string

func made(t *testing.T, make func() (string, error)) string {
	t.Helper()
	testenv.Full(t)
	path, err := make()
	check(t, err)
	return path
}

func released(t *testing.T) version { return version(made(t, buildRelease)) }
func current(t *testing.T) version  { return version(testenv.Binary(t)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run runs a command, which must exit with status and print want.
func (v version) run(t *testing.T, status int, want string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, string(v), args...)
	cmd.Env = append(os.Environ(), "HOPRING_KEY="+testnode.AdminKey)
	out, _ := cmd.CombinedOutput() // the status tells
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		t.Fatalf("%s %q: want status %d and %q, got %v:\n%s", filepath.Base(string(v)), args, status, want, cmd.ProcessState, out)
	}
	return string(out)
}

var usualFlags = []string{"--base-url", "https://sho.rt", "--click-flush", "200ms"}

func (v version) serve(t *testing.T, flags ...string) *testnode.Node {
	t.Helper()
	n := testnode.New(t, append(flags, usualFlags...)...)
	n.Binary = string(v)
	n.Start()
	return n
}

// ring starts n1 to n3, each with all as its seeds.
func (v version) ring(t *testing.T, flags ...string) (nodes []*testnode.Node) {
	t.Helper()
	for i := range 3 {
		nodes = append(nodes, testnode.NewMember(t, fmt.Sprint("n", i+1), nil, append(flags, usualFlags...)...))
	}
	for _, n := range nodes {
		for _, seed := range nodes {
			n.Args = append(n.Args, "--join", seed.Gossip)
		}
		n.Binary = string(v)
		n.Start()
	}
	return nodes
}

// replace is one step of an upgrade or a rollback.
func (v version) replace(n *testnode.Node) {
	n.Stop()
	n.Binary = string(v)
	n.Start()
}

func newKeyspace(t *testing.T) []string {
	return []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t)}
}

func newDataDir(t *testing.T) []string { return []string{"--data-dir", t.TempDir()} }
