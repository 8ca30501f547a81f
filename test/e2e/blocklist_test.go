package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestBlockedLinksGetTheirEventsThroughAKill(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		n := testnode.Start(t, "--events")
		blockAndKill(t, n, n, n.Start)
	})
	t.Run("ring", func(t *testing.T) {
		t.Parallel()
		nodes := testnode.Ring(t, 2, "--events", "--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.Keyspace(t))
		blockAndKill(t, nodes[0], nodes[1], func() {})
	})
}

// blockAndKill kills the writer within the second for which the events wait.
func blockAndKill(t *testing.T, writer, survivor *testnode.Node, afterKill func()) {
	api := apitest.New(t, http.DefaultTransport, writer.URL, testnode.AdminKey)
	api.Patient = true
	untold := map[string]bool{}
	for i := range 20 {
		untold[api.Create(fmt.Sprintf(`{"long_url":"https://www.lure%d.example/"}`, i%2)).Code] = true
	}
	open := api.Create(`{"long_url":"https://example.com/"}`).Code
	api.Do("POST", wire.BlocklistPath, `{"hosts":["lure0.example","lure1.example"]}`).Want(200)
	writer.Kill()
	afterKill()

	cursor := ""
	testenv.Eventually(t, 2*time.Minute, "an event for each link", func() bool {
		var page wire.EventPage
		api.At(survivor.URL).Do("GET", wire.EventsPath+"?cursor="+cursor, "").Want(200).Into(&page)
		for _, e := range page.Events {
			if e.Type != wire.LinkBlocked {
				continue
			}
			if delete(untold, e.Data.Code); e.Data.Code == open || e.Data.Blocked == nil || !strings.HasPrefix(e.Data.Blocked.Host, "lure") {
				t.Errorf("got %+v", e.Data)
			}
		}
		cursor = page.NextCursor
		return len(untold) == 0
	})
}
