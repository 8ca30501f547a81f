package stores

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// A limit on file size fails writes as a full disk does, and needs no privileges.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	prlimit := testenv.Program(t, "prlimit")
	node, links := testnode.Start(t), newLedger()
	limit := func(bytes uint64) {
		check(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	c := node.Client()
	c.NoRetry = true
	wantRefusals := func() {
		t.Helper()
		for kind := range 4 {
			if err := links.write(t.Context(), c, kind); wire.StatusOf(err) != http.StatusServiceUnavailable {
				t.Fatalf("a write of kind %d gave %v, want 503", kind, err)
			}
		}
		check(t, links.wrong(node))
		if status, _ := node.Visit("unknown"); status != http.StatusNotFound {
			t.Errorf("an unknown code answers %d", status)
		}
	}
	recovers := func() {
		t.Helper()
		limit(unix.RLIM_INFINITY)
		links.add(t, 20, node)
		check(t, links.wrong(node))
	}
	links.add(t, 50, node)

	// Only the two headers lie below this limit, so no commit can succeed.
	limit(8 << 10)
	wantRefusals()
	recovers()

	node.Kill()
	node.Prefix = []string{prlimit, "--fsize=8192:unlimited"}
	node.Start()
	wantRefusals()
	recovers()

	node.Stop()
	hopring(t, 0, "up to date", "store", "migrate", "--data-dir", node.DataDir)
}
