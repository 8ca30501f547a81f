package upgrade

import (
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
)

func TestEventsWaitForEveryNode(t *testing.T) {
	t.Parallel()
	old, now := released(t), current(t)
	nodes := old.ring(t, newKeyspace(t)...)
	nodes[0].Args = append(nodes[0].Args, "--events")
	now.replace(nodes[0])
	now.replace(nodes[1])
	wantIn(t, call(t, nodes[0], 409, "GET", "/events", ""), "events is held back by n3;")

	now.replace(nodes[2])
	testenv.Eventually(t, time.Minute, "events to be on", func() bool {
		return nodes[2].Client().Do(t.Context(), "GET", "/api/v1/events", nil, nil) == nil
	})
	call(t, nodes[2], 201, "POST", "/urls", `{"long_url":"https://example.com/","custom_alias":"told"}`)
	wantIn(t, call(t, nodes[1], 200, "GET", "/events?wait=30", ""), `"code":"told"`)
	old.replace(nodes[2])
	call(t, nodes[2], 200, "GET", "/urls/told", "")
}
