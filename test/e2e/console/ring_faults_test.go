package console

import (
	"net/http"
	"net/netip"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/shim"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

func TestTheRingPageWhenNodesFail(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	nodes := testnode.Ring(t, 3, args...)
	b := openRingPage(t, nodes[0])

	frozen := time.Now()
	nodes[0].Signal(syscall.SIGSTOP)
	b.sees("n1 is not answering", "as it was last seen", "Active nodes –")
	b.await(`!$(".badge.live")`)
	if took := time.Since(frozen); took > 15*time.Second {
		t.Errorf("the page was live for %v, as if it had waited for its request to time out", took)
	}
	b.statesAre("Unknown", "Unknown", "Unknown")
	nodes[0].Signal(syscall.SIGCONT)
	b.sees("Live", "Active nodes 3 of 3")

	nodes[2].Kill()
	b.await(`$$(".members [data-heading=State]")[2].textContent !== "Active"`)
	if active := read[string](b, `$(".figure dd").textContent`); active == "3 of 3" {
		t.Errorf("with a node killed, %s are active", active)
	}
	b.statesAre("Active", "Active", "Dead")
	b.sees("Active nodes 2 of 3", "Gone without draining: n3")

	// The node that serves the page has not seen the death after its restart, but its peer has.
	nodes[0].Stop()
	b.await(`!$(".badge.live")`)
	nodes[0].Start()
	b.sees("Live", "Active nodes 2 of 3")
	b.statesAre("Active", "Active", "Dead")

	// Joining is over in a moment, which a poll seldom meets. The page must say the same when one does.
	b.await(`(() => {
		const plain = fetch;
		return window.fetch = async (...call) => {
			const response = await plain(...call), ring = await response.clone().json();
			const n3 = ring.members?.find(({ name }) => name === "n3");
			if (!n3) return response;
			n3.state = "joining";
			window.fetch = plain;
			return Response.json(ring);
		};
	})()`)
	nodes[2].Start()
	b.sees("Active nodes 3 of 3", "n3 is back in the ring")

	// When no poll meets it, the last hand-over may be an old one, and is left out.
	b.await(`(await import("./ringnews.js")).arrival(a, {members: []}, true) === "n3 is back in the ring."`,
		map[string]any{"name": "n3", "state": "active", "weight": 1, "next_weight": 1, "last_handover": map[string]int{"links": 5, "total": 5}})
}

func TestADrainThatWaitsCannotBeCalledBack(t *testing.T) {
	t.Parallel()
	nodes := testnode.Ring(t, 2, onCassandra(t)...)
	b := openRingPage(t, nodes[0])
	b.click("Drain n2")
	b.press(kb.Escape)
	b.focusIs("Drain n2")

	b.press(kb.Enter)
	nodes[0].Signal(syscall.SIGSTOP)
	b.click("Drain node")
	b.press(kb.Escape, kb.Escape)
	b.sees("too late to cancel")
	nodes[0].Signal(syscall.SIGCONT)
	b.sees("n2 has left the ring")
	b.await(`document.activeElement.matches(".members")`)
}

func TestTheRingPageSaysWhyANodeCannotJoin(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	seed := testnode.NewMember(t, "n1", nil, args...)
	joiner := testnode.NewMember(t, "n2", []*testnode.Node{seed}, args...)
	joiner.Launch()
	testenv.Eventually(t, patience, "n2 to serve", func() bool {
		status, _ := joiner.Visit("console/")
		return status == http.StatusOK
	})
	b := openRingPage(t, joiner)
	b.sees("n2 cannot join the seed "+seed.Gossip, "connection refused", "not ready until it finds its ring", "Active nodes 0 of 1")
	b.inspect("ring-no-seed")
	seed.Start()
	b.sees("Active nodes 2 of 2")
	b.await(`!$(".notice")`)
	b.wasCalm()
}

func TestTheRingPageNamesSettingsAndHeldBackFeatures(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	next, err := testenv.Build{Name: "hopring-pins", Race: testenv.RaceNodes(), Files: map[string]string{
		filepath.Join(testenv.Root(), "internal", "feature", "pins.go"): "package feature\n\nfunc init() { Known = append(Known, Feature{Name: \"pins\"}) }",
	}}.Run()
	if err != nil {
		t.Fatal(err)
	}
	nodes := testnode.Ring(t, 1, args...)
	b := openRingPage(t, nodes[0])
	odd := testnode.NewMember(t, longName, nodes, append(args, "--admin-key", "the-key-of-another-ring", "--base-url", "https://other.example")...)
	odd.Binary = next
	odd.Start()
	b.sees("--admin-key: one value on "+longName+"; another on n1.", "The feature pins is held back by n1, until every node is upgraded.")

	testnode.NewMember(t, "n2", nodes, args...).Start()
	b.sees("--admin-key: "+longName+" differs from the other nodes.", "--base-url: "+longName+" differs", "held back by n1, n2")
	b.await(`!/another-ring|other\.example/.test(document.body.innerHTML)`)
	b.inspect("ring-settings")
	odd.Stop()
	b.await(`!$(".notice.bad, .notice.warn")`)
}

func TestTheRingPageInASplitRing(t *testing.T) {
	t.Parallel()
	args := onCassandra(t)
	binary, err := shim.Build()
	if err != nil {
		t.Fatal(err)
	}
	var nodes []*testnode.Node
	var dirs []shim.Dir
	for _, name := range []string{"n1", "n2", "n3"} {
		n, dir := testnode.NewMember(t, name, nodes, args...), shim.Dir(t.TempDir())
		n.Binary, n.Env = binary, []string{dir.Env()}
		n.Start()
		nodes, dirs = append(nodes, n), append(dirs, dir)
	}
	b := openRingPage(t, nodes[0])
	wire := func(do func(shim.Dir, string) error, i, j int) {
		for from, to := range map[int]int{i: j, j: i} {
			gossip := netip.MustParseAddrPort(nodes[to].Gossip)
			b.ok(do(dirs[from], gossip.String()))
			b.ok(do(dirs[from], netip.AddrPortFrom(gossip.Addr(), gossip.Port()+1).String()))
		}
	}

	// The node that serves the page still reaches both.
	wire(shim.Dir.Cut, 1, 2)
	b.sees("n2 cannot reach n3", "n3 cannot reach n2", "Active nodes 3 of 3")
	b.inspect("ring-cut")

	wire(shim.Dir.Cut, 0, 2)
	b.sees("Gone without draining: n3", "or the network has cut it off", "Active nodes 2 of 3")
	far := openRingPage(t, nodes[2])
	far.statesAre("Active", "Dead", "Dead")
	far.sees("Active nodes 1 of 3")
	far.inspect("ring-split")

	wire(shim.Dir.Mend, 1, 2)
	wire(shim.Dir.Mend, 0, 2)
	for _, side := range []tab{b, far} {
		side.sees("Active nodes 3 of 3")
		side.await(`!$(".notice")`)
	}
}
