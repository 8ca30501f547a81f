package console

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestRingPage(t *testing.T) {
	t.Parallel()
	args := []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.SharedKeyspace(t)}
	nodes := testnode.Ring(t, 3, args...)
	b := openTab(t, nodes[0])
	b.signIn(testnode.AdminKey)
	b.click("Ring")

	batch := make([]wire.NewLink, 600)
	for i := range batch {
		batch[i].LongURL = fmt.Sprint("https://example.com/", i)
	}
	results, err := nodes[0].Client().CreateAll(t.Context(), batch)
	b.ok(err)
	var visits errgroup.Group
	visits.SetLimit(32)
	for i, result := range results {
		visits.Go(func() error { nodes[i%3].Visit(result.Link.Code); return nil })
	}
	b.ok(visits.Wait())
	ring, err := nodes[0].Client().Ring(t.Context())
	b.ok(err)
	b.sees("Active nodes 3 of 3")
	for i, member := range ring.Members {
		b.await(`Math.abs($$(".ring .share")[a].getTotalLength() / $$(".ring .share").reduce((sum, e) => sum + e.getTotalLength(), 0) - b) < 0.005`, i, member.Share)
	}
	testenv.Eventually(t, patience, "the load to show", func() bool {
		for i, result := range results[:12] {
			nodes[i%3].Visit(result.Link.Code)
		}
		return read[bool](b, `/Requests\/s\s+[1-9].*Hit ratio\s+[\d.]+%\s+Cached links\s+[1-9]/s.test($(".figures").innerText)`)
	})
	b.inspect("ring")

	plan, err := nodes[0].Client().PlanRing(t.Context(), wire.RingChange{Add: []string{"n4"}, Weights: map[string]int{"n2": 2}})
	b.ok(err)
	b.fill("Add nodes", "n4")
	b.choose("What becomes of n2", "2")
	b.await(`$(".resize").innerText.includes(a.toLocaleString("en") + " of 4,096 slots would move")`, plan.MovedSlots)
	b.await(`$$(".ring g").length === 4 && $$(".ring g")[3].querySelectorAll(".rim:not(.track)").length === 3`)
	b.inspect("ring-preview")
	b.click("Reset")

	// This hand-over is so slow that it is still going on when its node is killed.
	joiner := testnode.NewMember(t, "n4", nodes, append(args, "--handover-rate", "1", "--handover-timeout", "10m")...)
	joiner.Launch()
	b.await(`$$(".ring .flow").length === 3 && /n4 is joining\s+[\d,]+ of [1-9][\d,]* links handed over/.test($(".handovers").innerText)`)
	b.inspect("ring-joining")
	joiner.Kill()
	b.sees("Gone without draining: n4")
	b.inspect("ring-dead")
	b.click("Forget n4")
	b.click("Forget node")
	b.await(`$$(".members tbody tr").length === 3`)

	b.click("Change the weight of n2")
	b.choose("Weight", "2")
	b.click("Change weight")
	b.await(`$$(".members [data-heading=Weight]").map((e) => e.textContent).join() === "1,2,1"`)

	b.click("Drain n3")
	b.focusIs("Cancel")
	b.inspect("ring-drain")
	if ring, err = nodes[0].Client().Ring(t.Context()); err != nil || ring.Members[2].State != wire.StateActive {
		t.Fatalf("before the drain was confirmed: %+v, %v", ring, err)
	}
	b.click("Drain node")
	if status := nodes[2].Wait(); status != 0 {
		t.Errorf("the drained node exited with status %d", status)
	}
	b.sees("Active nodes 2 of 2")
}
