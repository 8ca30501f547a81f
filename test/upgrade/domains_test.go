package upgrade

import "testing"

func TestDomainsWaitForEveryNodeAndThenLockTheReleaseOut(t *testing.T) {
	t.Parallel()
	old, now, keyspace := released(t), current(t), newKeyspace(t)
	nodes := old.ring(t, keyspace...)
	const promo = `{"long_url":"https://example.com/old","custom_alias":"promo"}`
	call(t, nodes[0], 201, "POST", "/urls", promo)
	now.replace(nodes[0])
	now.replace(nodes[1])
	wantIn(t, call(t, nodes[0], 409, "POST", "/domains", `{"name":"go.example"}`), "domains is held back by n3;")

	// The default domain's pages leave a rollback open, and the released node passes over their journal entries.
	now.replace(nodes[2])
	call(t, nodes[0], 200, "PATCH", "/domains/default", `{"root_url":"https://example.com/"}`)
	old.replace(nodes[2])
	call(t, nodes[2], 409, "POST", "/urls", promo)
	now.replace(nodes[2])

	call(t, nodes[0], 201, "POST", "/domains", `{"name":"go.example"}`)
	call(t, nodes[1], 201, "POST", "/urls", `{"long_url":"https://example.com/new","custom_alias":"promo","domain":"go.example"}`)
	for _, want := range []string{"https://sho.rt/promo", "https://go.example/promo"} {
		wantIn(t, call(t, nodes[2], 200, "GET", "/urls", ""), want)
	}
	wantIn(t, call(t, nodes[2], 200, "GET", "/urls?domain=default", ""), "example.com/old")
	old.refuses(t, "has schema 2", keyspace)
}
