package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// withinASecond holds the nodes to P3 after a change that was acknowledged just now. A node on a
// starved machine may be late only while it admits to lagging.
func (s apiSuite) withinASecond(code string, status int, text string) {
	s.T.Helper()
	time.Sleep(time.Second)
	for _, n := range s.nodes {
		testenv.Eventually(s.T, time.Minute, n.Name+" to be current", func() bool { return n.Metric("hopring_journal_lag_seconds") < 1 })
		if got := n.Insist(testnode.Request{Path: code}); got.Status != status || !strings.Contains(got.Location+got.Body, text) {
			s.T.Errorf("/%s at %s: got %d %s %s, want %d and %q", code, n.Name, got.Status, got.Location, got.Body, status, text)
		}
	}
}

// blocklist takes each step at another node.
func (s apiSuite) blocklist(t *testing.T) {
	const lure = "https://login.lure.example/"
	s.node(0).Create(`{"long_url":"` + lure + `","custom_alias":"lure"}`)
	s.node(1).Create(`{"long_url":"https://example.com/","custom_alias":"lure-rule","rules":[{"if":{"language":["de"]},"long_url":"` + lure + `de"}]}`)
	s.wantEverywhere("lure", http.StatusFound, lure)

	s.node(1).Do("POST", wire.BlocklistPath, `{"hosts":["Lure.example"],"note":"ticket 4711"}`).Want(200, `"links":2`)
	s.withinASecond("lure", http.StatusGone, "has been blocked")
	s.node(2).Do("GET", wire.LinkPath("lure-rule"), "").Want(200, `"host":"lure.example","partly":true`)
	s.node(0).Do("GET", wire.BlocklistPath, "").Want(200, "ticket 4711")
	s.node(2).Do("POST", "/api/v1/urls", `{"long_url":"`+lure+`"}`).Want(400, "blocklist")
	s.node(2).Do("DELETE", wire.BlocklistPath+"?host=lure.example", "").Want(200)
	s.withinASecond("lure", http.StatusFound, lure)

	var file strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&file, "0.0.0.0 host-%d.bulk.example\n", i)
	}
	s.node(0).Do("POST", wire.BlocklistPath, file.String()+"0.0.0.0 login.lure.example", "Content-Type", "text/plain").Want(200)
	s.withinASecond("lure", http.StatusGone, "has been blocked")
	s.node(1).Do("GET", wire.BlocklistPath+"?limit=1", "").Want(200, `"total":30001`)

	s.node(0).Do("POST", wire.OverrulesPath, `{"url":"https://example.com/ours"}`).Want(204)
	s.node(1).Do("GET", wire.OverrulesPath, "").Want(200, "example.com/ours")
	s.node(2).Do("DELETE", wire.OverrulesPath+"?url=https://example.com/ours", "").Want(204)
	testenv.Eventually(t, time.Minute, "the log of changes", func() bool {
		return strings.Contains(string(s.Do("GET", wire.AuditPath, "").Want(200).Body), "blocklist.remove")
	})
}
