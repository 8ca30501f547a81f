package faults

import (
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
)

// usage is what a node holds at rest.
type usage struct{ goroutines, files, heapMiB, residentMiB float64 }

func (n *node) usage() usage {
	n.line.Load().CloseIdleConnections()
	prober.CloseIdleConnections()
	for range 2 { // the second collection empties the pools
		_, _, _ = fasthttp.GetTimeout(nil, n.OpsURL+"/debug/pprof/heap?gc=1", patience)
	}
	series := n.metrics()
	return usage{series["go_goroutines"], series["process_open_fds"], series["go_memstats_heap_alloc_bytes"] / (1 << 20), n.residentMiB()}
}

// exceeds allows for background work that happens to be under way, and for bounded buffers that
// fill slowly.
func (u usage) exceeds(base usage) bool {
	return u.goroutines == 0 || u.goroutines > base.goroutines+5 || u.files > base.files+5 ||
		u.heapMiB > base.heapMiB+4 || u.residentMiB > base.residentMiB+32
}

// TestSoak runs every kind of request on a ring for SOAK_SECONDS, in rounds. After each round a
// node must come back to what it held after the first.
func TestSoak(t *testing.T) {
	const rounds = 4
	length := time.Duration(testenv.Size(t, "SOAK_SECONDS", 4)) * time.Second
	tr := newTier(t, append(storeArgs(t, testcassandra.SharedKeyspace(t)), "--cache-size", "1MiB", "--click-flush", min(length/rounds, 10*time.Second).String())...)
	tr.plain, tr.forgetful = true, true
	tr.grow(3)

	base := map[*node]usage{}
	for round := range rounds {
		c := newClients(tr, uint64(round))
		c.start(steady(400))
		c.every(20, c.visitAsStranger)
		time.Sleep(length / rounds)
		c.stop()
		for _, n := range tr.members() {
			now := n.usage()
			if round == 0 {
				base[n] = now
			}
			for deadline := time.Now().Add(patience / 4); now.exceeds(base[n]); now = n.usage() {
				if time.Sleep(time.Second); time.Now().After(deadline) {
					t.Fatalf("%s has grown from %+v to %+v", n.Name, base[n], now)
				}
			}
			t.Logf("round %d, %s: %.0f goroutines, %.0f descriptors, %.1f MiB of heap, %.1f MiB resident, after %.0f answers",
				round+1, n.Name, now.goroutines, now.files, now.heapMiB, now.residentMiB, n.Metric("hopring_responses_total"))
		}
	}
	for _, n := range tr.members() {
		testenv.Eventually(t, patience, "clicks to be counted", func() bool { return n.Metric("hopring_clicks_delivered_total") > 0 })
	}
}

// visitAsStranger uses a new connection, agent and referrer, and hangs up without waiting, at times
// in the middle of the request.
func (c *clients) visitAsStranger() {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.anyNode().URL, "http://"))
	if err != nil {
		c.t.Error(err)
		return
	}
	defer conn.Close()
	request := fmt.Sprintf("GET /%s HTTP/1.1\r\nHost: x\r\nUser-Agent: %s %s\r\nReferer: https://%[3]s.example/\r\n\r\n", c.pick(), browser, rand.Text())
	_, _ = conn.Write([]byte(request[:len(request)-4*c.roll(2)]))
}
