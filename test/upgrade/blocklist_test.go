package upgrade

import "testing"

func TestTheBlocklistWaitsForEveryNodeAndOutlastsARollback(t *testing.T) {
	t.Parallel()
	old, now := released(t), current(t)
	nodes := old.ring(t, newKeyspace(t)...)
	const hosts = `{"hosts":["lure.example"]}`
	call(t, nodes[0], 201, "POST", "/urls", `{"long_url":"https://lure.example/","custom_alias":"lure"}`)
	now.replace(nodes[0])
	now.replace(nodes[1])
	wantIn(t, call(t, nodes[0], 409, "POST", "/blocklist", hosts), "blocklist is held back by n3;")

	now.replace(nodes[2])
	wantIn(t, call(t, nodes[0], 200, "POST", "/blocklist", hosts), `"added":1`)
	old.replace(nodes[2])
	call(t, nodes[2], 200, "GET", "/urls/lure", "")
	now.replace(nodes[2])
	wantIn(t, call(t, nodes[2], 200, "GET", "/urls/lure", ""), `"blocked"`)
}
