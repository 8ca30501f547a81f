package testregions

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// The regions have the numbers of their Cassandra nodes.
const (
	EU = 1 + iota
	US
	AP
)

// All lists the regions in the order of --regions.
var All = []int{EU, US, AP}

// Name returns a region's name, which is also its datacenter's.
func Name(region int) string { return []string{"eu", "us", "ap"}[region-1] }

// patience allows for a schema that is made across regions on a busy machine.
const patience = 5 * time.Minute

// A Network is the regions of scripts/wan. The test reaches each at once, whatever is cut.
type Network struct {
	t      testing.TB
	prefix string
}

// NewNetwork makes regions with nothing in them, until the end of the test. A prefix is like 127.0.7.
func NewNetwork(t testing.TB, prefix string) *Network {
	t.Helper()
	testenv.Full(t)
	w := &Network{t, prefix}
	if out, err := execute(w.script("check")); err != nil {
		testenv.Missing(t, out)
	}
	t.Cleanup(func() { w.run("down") })
	w.run("down") // a killed run may have left cuts
	w.run("up")
	return w
}

// Addr returns the address of a region's one host.
func (w *Network) Addr(region int) string { return fmt.Sprint(w.prefix, ".", region) }

// Caller returns the address at which the regions reach the test.
func (w *Network) Caller() string { return w.prefix + ".254" }

// Host returns that host. Its Prefix becomes the command that follows, so signals reach that.
func (w *Network) Host(region int) testnode.Host {
	return testnode.Host{IP: w.Addr(region), Prefix: w.script("exec", Name(region))}
}

// Cut silently drops every packet between two regions, from when it returns.
func (w *Network) Cut(a, b int) { w.run("cut", Name(a), Name(b)) }

// Isolate cuts a region from both the others.
func (w *Network) Isolate(region int) { w.run("cut", Name(region)) }

// Mend undoes the cut between two regions, the cuts of one, or with no argument all. It does not wait
// for anything to notice.
func (w *Network) Mend(regions ...int) {
	args := []string{"mend"}
	for _, region := range regions {
		args = append(args, strconv.Itoa(region))
	}
	w.run(args...)
}

// SetRoundTrip changes the round trip between any two regions until the end of the test.
func (w *Network) SetRoundTrip(roundTrip time.Duration) {
	before := w.run("rtt")
	w.run("rtt", roundTrip.String())
	w.t.Cleanup(func() { w.run("rtt", before) })
}

// Hopring runs a command of this checkout's binary in a region, and returns all that it printed.
func (w *Network) Hopring(region int, args ...string) (string, error) {
	w.t.Helper()
	return execute(slices.Concat(w.Host(region).Prefix, []string{testenv.Binary(w.t)}, args))
}

func (w *Network) script(args ...string) []string {
	return append([]string{"env", "CASSANDRA_NET=" + w.prefix, filepath.Join(testenv.Root(), "scripts", "wan")}, args...)
}

func (w *Network) run(args ...string) string {
	w.t.Helper()
	out, err := execute(w.script(args...))
	if err != nil {
		w.t.Fatalf("scripts/wan %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func execute(argv []string) (string, error) {
	// A test's own context has ended by the time of its clean-up.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}
