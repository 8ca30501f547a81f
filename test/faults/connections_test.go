package faults

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// What a connection sends before it falls silent.
var hogs = []struct{ name, text string }{
	{"silent", ""},
	{"idle", "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"},
	{"slow-header", "GET /abc HTTP/1.1\r\nHost: x\r\nCookie: " + strings.Repeat("a", 4000)},
	{"slow-body", "POST /api/v1/urls HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " + testnode.AdminKey + "\r\nContent-Length: 9000\r\n\r\n{"},
}

// hog opens connections to one of a node's listeners, and holds them until release.
func hog(tr *tier, url, text string, count int) (release func()) {
	var conns []net.Conn
	release = func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
	tr.t.Cleanup(release)
	for range count {
		conn, err := net.DialTimeout("tcp", strings.TrimPrefix(url, "http://"), patience)
		tr.must(err)
		conns = append(conns, conn)
		_, _ = io.WriteString(conn, text) // the node may have closed it to make room
	}
	return release
}

// lone starts a node on the embedded store, with one cached link.
func lone(t testing.TB, prefix []string, args ...string) (tr *tier, n *node, visit Op) {
	tr, n = newTier(t), &node{Node: testnode.New(t, args...)}
	tr.forgetful, n.Prefix = true, prefix
	n.Start()
	n.connect()
	visit = Op{Kind: Visit, Code: seed(t, n, 1)[0]}
	tr.send(n, visit)
	return tr, n, visit
}

// newcomers visit on a fresh connection each.
func newcomers(tr *tier, n *node, visit Op) *tally {
	var answers tally
	for range 200 {
		n.line.Load().CloseIdleConnections()
		answers.add(tr.send(n, visit))
	}
	if failed := answers.other(http.StatusFound); failed > 0 {
		tr.t.Errorf("%d of %d new clients got no redirect", failed, answers.other())
	}
	return &answers
}

// awaitRelease returns how long the node takes to let go of connections that have ended.
func awaitRelease(tr *tier, n *node, before map[string]float64) time.Duration {
	began := time.Now()
	testenv.Eventually(tr.t, patience, "connections and goroutines to be released", func() bool {
		now := n.metrics()
		return now != nil && now["hopring_connections"] <= before["hopring_connections"]+2 && now["go_goroutines"] <= before["go_goroutines"]+10
	})
	return time.Since(began)
}

func TestHoggedConnections(t *testing.T) {
	const limit = 200
	tr, n, visit := lone(t, nil, "--max-connections", fmt.Sprint(limit))
	for _, h := range hogs {
		before := n.metrics()
		release := hog(tr, n.URL, h.text, 3*limit)
		time.Sleep(600 * time.Millisecond) // one that has just been answered is not evicted
		newcomers(tr, n, visit)
		if open := n.Metric("hopring_connections"); open > limit {
			t.Errorf("%s: %.0f connections are open", h.name, open)
		}
		release()
		awaitRelease(tr, n, before)
	}
	if n.Metric("hopring_connections_evicted_total") == 0 {
		t.Error("the node never had to make room")
	}
}

// BenchmarkHoggedConnections has 10,000 of each kind, within the default limit. Run it with -benchtime 1x.
func BenchmarkHoggedConnections(b *testing.B) {
	for _, h := range hogs {
		b.Run(h.name, func(b *testing.B) {
			tr, n, visit := lone(b, nil)
			before, idle, calm := n.metrics(), n.residentMiB(), newcomers(tr, n, visit)
			release := hog(tr, n.URL, h.text, 10_000)
			during := newcomers(tr, n, visit)
			open, resident := n.Metric("hopring_connections"), n.residentMiB()
			release()
			report(b, map[string]float64{
				"open": open, "idle-MiB": idle, "peak-MiB": resident,
				"calm-p50-ms": calm.millis(http.StatusFound, 0.5), "calm-p99-ms": calm.millis(http.StatusFound, 0.99),
				"cached-p50-ms": during.millis(http.StatusFound, 0.5), "cached-p99-ms": during.millis(http.StatusFound, 0.99),
				"recovery-s": awaitRelease(tr, n, before).Seconds(),
			})
		})
	}
}

func TestOutOfFileDescriptors(t *testing.T) {
	tr, n, visit := lone(t, []string{"sh", "-c", `ulimit -n 64 && exec "$0" "$@"`})
	before := n.metrics()

	// Clients alone cannot use them up.
	releaseClients := hog(tr, n.URL, "", 200)
	newcomers(tr, n, visit)
	if op := tr.send(n, newLinkOp(Alias)); op.Status != http.StatusCreated {
		t.Error(&op)
	}

	// With the ops listener hogged too, there really are none.
	releaseOps := hog(tr, n.OpsURL, "", 100)
	testenv.Eventually(t, patience, "the node to run out", func() bool {
		hog(tr, n.URL, "", 1)()
		return strings.Contains(n.Log(), "too many open files")
	})

	releaseClients()
	releaseOps()
	began := time.Now()
	awaitRelease(tr, n, before)
	newcomers(tr, n, visit)
	t.Logf("recovered in %.2f s", time.Since(began).Seconds())
}
