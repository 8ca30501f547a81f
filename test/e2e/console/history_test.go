package console

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestHistoryLocksAndGrace(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	b := openTab(t, testnode.Start(t, "--expired-grace", "1d"))
	admin := b.node.Client()
	var key wire.Key
	b.ok(admin.Do(b.Context(), http.MethodPost, "/api/v1/keys", wire.NewKey{Owner: "ann"}, &key))
	b.ok(admin.Do(b.Context(), http.MethodPost, "/api/v1/import", wire.ImportBatch{Links: []wire.Record{
		{Code: "docs/history", Owner: "ann", LongURL: "https://example.com/1"},
		{Code: "lapsed", Owner: "ann", LongURL: "https://example.com/kept", ExpiresAt: time.Now().Add(-time.Hour)},
	}}, nil))
	edit := func(patch map[string]any) {
		_, err := admin.Edit(b.Context(), "docs/history", patch, 0)
		b.ok(err)
	}
	for version := 2; version <= 12; version++ {
		edit(map[string]any{"long_url": fmt.Sprint("https://example.com/", version)})
	}
	edit(map[string]any{"title": markup})

	const page = "#/links?code=docs%2Fhistory"
	b.signIn(testnode.AdminKey)
	b.visit(page)
	b.sees("Title: None → "+markup, "Destination: https://example.com/3 → https://example.com/4", "by admin")
	b.await(`$$("[aria-label=Versions] li").length === 10`)
	b.inspect("history")
	b.click("Show older versions")
	b.keepsFocus()
	b.click("Revert to version 1")
	b.sees("Destination: https://example.com/12 → https://example.com/1")
	b.inspect("revert")
	b.click("Revert link")
	b.sees("Link reverted", "Version 14")
	b.redirects("docs/history", http.StatusFound, "https://example.com/1")

	b.click("More actions")
	b.click("Disable")
	b.sees("its owner cannot change it", "Locked: No → Yes")
	b.click("Sign out")
	b.signIn(key.Key)
	b.visit(page)
	b.sees("An admin has locked this link", "Version 15")
	b.await(`!["Edit", "Enable it", "More actions", "Revert to version 14"].some(named)`)
	b.inspect("locked")
	edit(map[string]any{"locked": false})
	b.click("Enable it")
	b.sees("Link enabled")

	b.visit("#/links?code=lapsed")
	b.click("Bring it back")
	b.await(`named("Destination").value === "https://example.com/kept"`)
	b.choose("Expires", "")
	b.click("Save")
	b.sees("Link saved", "Active")
	b.redirects("lapsed", http.StatusFound, "https://example.com/kept")
}
