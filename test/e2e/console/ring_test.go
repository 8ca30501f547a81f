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

// longName is what a cloud gives a machine.
const longName = "hopring-edge-production-7f9c6d5b48-x2x9k.eu-central-1.compute.internal"

func onCassandra(t *testing.T) []string {
	return []string{"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.SharedKeyspace(t)}
}

// openRingPage also keeps every false alarm that the page raises, however briefly, for wasCalm.
func openRingPage(t *testing.T, node *testnode.Node) tab {
	t.Helper()
	b := openTab(t, node)
	b.signIn(testnode.AdminKey)
	b.click("Ring")
	b.sees("Live")
	b.await(`window.alarms = new Set(), new MutationObserver(() => {
		for (const e of $$("main .notice.bad")) alarms.add(e.textContent);
		if ($("main").textContent.includes("0 of 0")) alarms.add("0 of 0");
	}).observe($("main"), {childList: true, subtree: true}), true`)
	return b
}

func (b tab) wasCalm() {
	b.Helper()
	if alarms := read[[]string](b, `[...alarms]`); len(alarms) > 0 {
		b.Errorf("the page said %q", alarms)
	}
}

func (b tab) statesAre(states ...string) {
	b.Helper()
	b.await(`$$(".members [data-heading=State]").map((e) => e.textContent).join() === a`, strings.Join(states, ","))
}

func newCodes(t *testing.T, at *testnode.Node, n int) (codes []string) {
	t.Helper()
	batch := make([]wire.NewLink, n)
	for i := range batch {
		batch[i].LongURL = fmt.Sprint("https://example.com/", i)
	}
	results, err := at.Client().CreateAll(t.Context(), batch)
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range results {
		if result.Link == nil {
			t.Fatalf("%+v", result)
		}
		codes = append(codes, result.Link.Code)
	}
	return codes
}

// cachedCodes makes links, and has the ring cache them.
func cachedCodes(t *testing.T, nodes []*testnode.Node, n int) []string {
	t.Helper()
	codes := newCodes(t, nodes[0], n)
	var visits errgroup.Group
	visits.SetLimit(16)
	for i, code := range codes {
		visits.Go(func() error { nodes[i%len(nodes)].Visit(code); return nil })
	}
	_ = visits.Wait()
	return codes
}

// linksSent is the count of hand-overs by those that gave the links, which the page does not use.
func linksSent(nodes ...*testnode.Node) (links int) {
	for _, n := range nodes {
		links += int(n.Metric(`hopring_handover_links_total{direction="sent"}`))
	}
	return links
}

func TestRingPage(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	nodes := testnode.Ring(t, 3, args...)
	b := openRingPage(t, nodes[0])
	codes := cachedCodes(t, nodes, 600)
	ring, err := nodes[0].Client().Ring(t.Context())
	b.ok(err)
	b.sees("Active nodes 3 of 3")
	for i, member := range ring.Members {
		b.await(`Math.abs($$(".ring .share")[a].getTotalLength() / $$(".ring .share").reduce((sum, e) => sum + e.getTotalLength(), 0) - b) < 0.005`, i, member.Share)
	}
	testenv.Eventually(t, patience, "the load to show", func() bool {
		for i, code := range codes[:12] {
			nodes[i%3].Visit(code)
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
	b.await(`$$(".members tbody tr").length === 3 && document.activeElement.matches(".members")`)

	b.click("Change the weight of n2")
	b.sees("lasts until the node restarts", "--weight")
	b.inspect("ring-weight")
	b.choose("Weight", "2")
	b.click("Change weight")
	b.await(`$$(".members [data-heading=Weight]").map((e) => e.textContent).join() === "1,2,1"`)
	b.sees("n2 has weight 2 and")
	b.focusIs("Change the weight of n2")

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
	b.wasCalm()
}

func TestAPreviewComesTrue(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	nodes := testnode.Ring(t, 3, args...)
	cachedCodes(t, nodes, 300)
	b := openRingPage(t, nodes[0])

	// With this name, fewer slots move than exact shares would take.
	b.fill("Add nodes", "n5")
	b.sees("979 of 4,096 slots would move")
	b.await(`Number($(".resize").innerText.match(/least possible for these shares is ([\d,]+)/)[1].replace(",", "")) <= 979`)
	before := linksSent(nodes...)
	testnode.NewMember(t, "n5", nodes, args...).Start()
	b.await(`/n5 has joined, with ([\d.]+%) of the slots. The preview said \1\./.test($(".resize").innerText)`)
	b.sees(fmt.Sprintf("979 slots moved, with %d cached links. The preview said 979, with about", linksSent(nodes...)-before), "Active nodes 4 of 4", "n5 has joined the ring")
	b.await(`named("Add nodes").value === ""`)
	b.inspect("ring-joined")

	// What is left of a preview outlasts the part that has come true, and keeps the focus.
	b.fill("Add nodes", longName)
	b.choose("What becomes of n2", "2")
	b.choose("What becomes of n3", "")
	b.await(`named("What becomes of n2").focus(), $$(".ring g").length === 4 && $(".resize-nodes").innerText.includes("→ 0.0%")`)
	testnode.NewMember(t, longName, nodes, args...).Start()
	b.sees(longName+" has joined", "once all of its changes are made", "slots would move")
	b.await(`named("What becomes of n2").value === "2" && named("What becomes of n3").value === ""`)
	b.focusIs("What becomes of n2")
	b.inspect("ring-long-name")
	nodes[2].Stop()
	b.sees("n3 has no slots left")
	b.ok(nodes[0].Client().SetWeight(t.Context(), "n2", 2))
	b.sees("n2 has weight 2, with", "slots moved")
	b.wasCalm()
}

func TestDrainsEndInWordsAndACount(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	// These finish their requests until they are killed.
	nodes := testnode.Ring(t, 2, append(args, "--drain-delay", "10m")...)
	serving := testnode.NewMember(t, longName, nodes, append(args, "--drain-delay", "5s")...)
	serving.Start()
	// This node is gone too soon for the page to see it finish.
	hasty := testnode.NewMember(t, "n4", nodes, append(args, "--drain-delay", "0")...)
	hasty.Start()
	cachedCodes(t, nodes, 400)
	b := openRingPage(t, serving)

	// drain returns the links that the node has cached, all of which it must hand over.
	drain := func(n *testnode.Node) (cached int) {
		cached = int(n.Metric(`hopring_cache_links{cache="local"}`))
		b.click("Drain " + n.Name)
		b.click("Drain node")
		return cached
	}
	counts := func(selector, before string, least int) {
		t.Helper()
		b.await(`((found) => found[1] === found[2] && Number(found[1]) >= c)($(a).innerText.match(new RegExp(b + "(\\d+) of (\\d+) links handed over")))`, selector, before, max(least, 1))
	}

	cached := drain(hasty)
	counts(".notice.good", "n4 has left the ring, with ", cached)
	b.sees("Stop its supervisor", "Active nodes 3 of 3")
	b.await(`document.activeElement.matches(".members")`)

	cached = drain(nodes[1])
	counts(".handovers", `n2 is finishing its requests\s+`, cached)
	b.inspect("ring-drained")
	nodes[1].Kill()
	counts(".notice.good", "n2 has left the ring, with ", cached)

	cached = drain(serving)
	counts(".farewell", "Its drain is finished, with ", cached)
	b.sees(longName + " has left the ring")
	b.await(`!$(".notice") && !document.activeElement.matches("body, main")`)
	b.inspect("ring-farewell")
	b.wasCalm()

	b.click("Open the console at n1")
	b.await(`location.origin === a`, nodes[0].URL)
	b.signIn(testnode.AdminKey)
	b.sees(longName+" has left the ring", "Active nodes 1 of 1")
}

func TestTheHitRatioIsThatOfTheWholeRing(t *testing.T) {
	t.Parallel()
	nodes := testnode.Ring(t, 3, onCassandra(t)...)
	outsider := testnode.Start(t, onCassandra(t)...) // its new links reach none of the ring's caches
	b := openRingPage(t, nodes[0])
	hot := cachedCodes(t, nodes, 1)[0]
	// Every client calls one node. Half of the visits are hits there, and most misses are at the others.
	testenv.Eventually(t, patience, "a hit ratio of 50%", func() bool {
		for _, cold := range newCodes(t, outsider, 100) {
			nodes[0].Visit(hot)
			nodes[0].Visit(cold)
		}
		return read[bool](b, `Math.abs(parseFloat($$(".figure dd")[2].textContent) - 50) < 3`)
	})
}
