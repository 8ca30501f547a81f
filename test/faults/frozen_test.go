package faults

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestNodesStopAndStartWhileCassandraIsFrozen(t *testing.T) {
	args := storeArgs(t, testcassandra.SharedKeyspace(t))
	cluster := testcassandra.Control(t)
	nodes := testnode.Ring(t, 2, args...)
	link, err := nodes[0].Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/"})
	if err != nil {
		t.Fatal(err)
	}
	nodes[0].Visit(link.Code)
	cluster.Pause(1, 2, 3)
	nodes[0].Visit(link.Code) // a click that cannot be delivered

	waiting, stopped := testnode.New(t, args...), testnode.New(t, args...)
	for _, n := range []*testnode.Node{waiting, stopped} {
		n.Launch()
		testenv.Eventually(t, patience, "a starting node to answer, and to say what it waits for", func() bool {
			status, _ := n.Visit("healthz")
			return status == http.StatusOK && strings.Contains(n.Log(), "waiting for") && strings.Contains(n.Log(), testcassandra.Hosts(t)[0])
		})
		if status, _ := n.Visit("readyz"); status != http.StatusServiceUnavailable || n.Metric("hopring_ready") != 0 {
			t.Errorf("a node without a store answers /readyz with %d", status)
		}
	}
	// Kubernetes kills a node after 30 s unless it is told otherwise.
	for _, n := range []*testnode.Node{nodes[0], stopped} {
		began := time.Now()
		if n.Stop(); time.Since(began) > 20*time.Second {
			t.Errorf("%s took %v to exit", n.Name, time.Since(began))
		}
		t.Logf("%s took %v to exit", n.Name, time.Since(began))
	}
	if log := nodes[0].Log(); !strings.Contains(log, "waiting to deliver") {
		t.Errorf("the node did not say what it waited for:\n%s", log)
	}
	cluster.Resume(1, 2, 3)
	waiting.AwaitReady()
	if status, _ := waiting.Visit(link.Code); status != http.StatusFound {
		t.Errorf("once the store is back, a visit gets %d", status)
	}
}
