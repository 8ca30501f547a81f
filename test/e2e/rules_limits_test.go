package e2e

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func (r *decidingRing) crowd() {
	code := r.fresh("twenty-")
	r.link(code, `"max_clicks":20`)
	testnode.Crowd(r.T, r.nodes, code, 200, 20)
}

// oneTimeLink is previewed at every node, and is still there for one person.
func (r *decidingRing) oneTimeLink() {
	code := r.fresh("once-")
	r.link(code, `"max_clicks":1`)
	for _, n := range r.nodes {
		r.check(n, wantedVisit{testnode.Request{Path: code, Headers: []string{"User-Agent", testnode.ChatApp}}, 200, ""})
		r.check(n, wantedVisit{testnode.Request{Path: code, Method: "HEAD"}, 200, ""})
		r.check(n, wantedVisit{testnode.Request{Path: code, Headers: []string{"Sec-Purpose", "prefetch"}}, 403, ""})
	}
	testnode.Crowd(r.T, r.nodes, code, 2*len(r.nodes), 1)
}

// drainUnderALargeLimit drains the node that has most of a link's visitors, and so clicks in its hands.
func (r *decidingRing) drainUnderALargeLimit() {
	const limit = 2000
	r.link("large", `"max_clicks":`+strconv.Itoa(limit))
	leaving := r.nodes[2]
	staying := slices.Delete(slices.Clone(r.nodes), 2, 3)
	var redirects atomic.Int64
	var visiting sync.WaitGroup
	var drained atomic.Bool
	defer visiting.Wait()
	defer drained.Store(true)
	visit := func(n *testnode.Node) (redirected bool) {
		if redirected = n.Insist(testnode.Request{Path: "large"}).Status == http.StatusFound; redirected {
			redirects.Add(1)
		}
		return redirected
	}
	// Half of the limit is kept for afterwards, however long the drain takes.
	trickle := func(n *testnode.Node, pause time.Duration) {
		visiting.Go(func() {
			for ; !drained.Load() && redirects.Load() < limit/2; time.Sleep(pause) {
				visit(n)
			}
		})
	}
	for range 4 {
		trickle(leaving, 40*time.Millisecond)
	}
	trickle(staying[0], 50*time.Millisecond)
	trickle(staying[1], 500*time.Millisecond)
	testenv.Eventually(r.T, time.Minute, "a node to claim ahead", func() bool { return leaving.Metric("hopring_spare_clicks") > 0 })
	leaving.Stop()
	drained.Store(true)
	visiting.Wait()
	r.nodes = staying
	r.Logf("%d of %d clicks were spent by the end of the drain", redirects.Load(), limit)

	// A 410 may come while another node has the last clicks, so all are asked until those are spent too.
	for deadline := time.Now().Add(time.Minute); redirects.Load() < limit && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		for i, n := range r.nodes {
			for range []int{24, 4, 1}[i] {
				visiting.Go(func() {
					for visit(n) && redirects.Load() <= limit {
					}
				})
			}
		}
		visiting.Wait()
	}
	if redirects.Load() != limit {
		r.Errorf("a limit of %d gave %d redirects", limit, redirects.Load())
	}
	r.api.Do("GET", wire.LinkPath("large"), "").Want(200, `"clicks_left":0`)
	r.want("large", 410, "")
}
