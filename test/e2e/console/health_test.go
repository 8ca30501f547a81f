package console

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
)

func TestHealth(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	pages := http.NewServeMux()
	pages.HandleFunc("/well", func(http.ResponseWriter, *http.Request) {})
	pages.HandleFunc("/members", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	site := httptest.NewServer(pages)
	t.Cleanup(site.Close)
	node := testnode.Start(t, "--check-links", "--check-links-every", "4s", "--check-links-pause", "10ms", "--allow-outgoing", "127.0.0.1")
	b := openTab(t, node)
	b.create(wire.NewLink{CustomAlias: new("dead"), LongURL: site.URL + "/gone", Tags: []string{"print"}})
	b.create(wire.NewLink{CustomAlias: new("split"), LongURL: site.URL + "/well", Split: []store.Share{{LongURL: site.URL + "/well", Weight: 1}, {LongURL: site.URL + "/lost?<b>", Weight: 1}}})
	b.create(wire.NewLink{CustomAlias: new("members"), LongURL: site.URL + "/members"})
	b.signIn(testnode.AdminKey)

	b.visit("#/links?code=dead")
	b.sees("The destination is broken: it answers 404 Not Found.", "Checked")
	b.visit("#/links?code=members")
	b.sees("Not known", "it answers 403 Forbidden")
	b.inspect("health-unknown")
	b.visit("#/links?code=split")
	b.sees("One of the destinations is broken", "/lost?<b>")
	b.inspect("health-link")

	b.visit("#/links")
	b.lists("members", "split", "dead")
	b.click("Only broken")
	b.lists("split", "dead")
	b.sees("Broken")
	b.inspect("health-list")
	b.visit("#/links?health=broken&tag=web")
	b.sees("None of these links has been found broken.")
	b.click("Clear the filters")
	b.lists("members", "split", "dead")
}
