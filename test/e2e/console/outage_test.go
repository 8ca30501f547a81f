package console

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/shim"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// cuttableRing starts a ring of two nodes over Cassandra. It returns the first, and a function that
// does to each node's way to each replica what it is given.
func cuttableRing(t *testing.T) (*testnode.Node, func(func(shim.Dir, string) error)) {
	hosts := testcassandra.Hosts(t)
	binary, err := shim.Build()
	if err != nil {
		t.Fatal(err)
	}
	wires := shim.Dir(t.TempDir())
	var nodes []*testnode.Node
	for _, name := range []string{"n1", "n2"} {
		n := testnode.NewMember(t, name, nodes, "--cassandra", strings.Join(hosts, ","), "--keyspace", testcassandra.SharedKeyspace(t),
			"--base-url", "https://go.example", "--click-flush", "200ms")
		n.Binary, n.Env = binary, []string{wires.Env()}
		n.Start()
		nodes = append(nodes, n)
	}
	return nodes[0], func(do func(shim.Dir, string) error) {
		for _, host := range hosts {
			if err := do(wires, host+":9042"); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// Each page has a tab of its own, so that all of them wait out one outage.
func TestStoreOutage(t *testing.T) {
	t.Parallel()
	node, eachWire := cuttableRing(t)
	list := openTab(t, node)
	key := list.newKey(wire.NewKey{Name: "outage", Role: wire.RoleAdmin})
	link, err := list.clientFor(key.Key).Create(t.Context(), wire.NewLink{LongURL: "https://example.com/outage"})
	list.ok(err)
	list.signIn(testnode.AdminKey)
	open := func(address string) tab {
		b := list.newTab(node.URL + "/console/" + address)
		b.isSignedInAs("admin")
		return b
	}
	ownLinks, linkPage := "#/links?owner="+key.Owner, "#/links?code="+link.Code
	watching, editing, top, keys, owned := open(linkPage), open(linkPage), open("#/ring"), open("#/ring"), open("#/ring")
	ring := open("#/ring")
	editing.show(phone, "light")
	editing.click("Edit")
	editing.fill("Title", "Typed in the outage")
	// Only the store knows this key, which no node has seen yet.
	newcomer, unseen := openTab(t, node), list.newKey(wire.NewKey{Name: "newcomer"})
	newcomer.fill("API key", unseen.Key)

	eachWire(shim.Dir.Cut)
	newcomer.press(kb.Enter)
	editing.press(kb.Enter)
	list.shorten("https://example.com/meanwhile", "")
	for b, address := range map[*tab]string{&top: "#/top", &keys: "#/keys", &owned: ownLinks} {
		b.await(`location.hash = a`, address)
	}
	const cause = "The server cannot reach its database just now."
	for name, c := range map[string]struct {
		tab
		words string
	}{
		"shorten": {list, cause + " This may or may not have been saved"},
		"edit":    {editing, cause + " This may or may not have been saved"},
		"link":    {watching, cause + " This is the link as it was at"},
		"list":    {owned, cause},
		"sign-in": {newcomer, cause},
		"ring":    {ring, "n1, n2 cannot reach the database"},
		"keys":    {keys, cause},
		"top":     {top, "The server cannot read the clicks just now"},
	} {
		c.sees(c.words)
		c.neverSees("store did not answer")
		c.show(phone, "light")
		c.snap("store-outage-" + name)
	}

	editing.await(`document.activeElement.matches(".notice") && inView(document.activeElement)`)

	eachWire(shim.Dir.Mend)
	owned.lists(link.Code)
	keys.sees(key.ID)
	ring.await(`!document.body.innerText.includes("cannot reach the database")`)
	top.await(`$(".ranking") || document.body.innerText.includes("No clicks in this period")`)
	editing.click("Save")
	editing.sees("Link saved")
	watching.sees("Live", "Typed in the outage")
	watching.neverSees(cause)
	newcomer.click("Sign in")
	newcomer.sees("No links yet")
	list.click("Shorten")
	list.made()
}
