package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// clickDestinations visits a link that chooses, and edits one of its destinations away. Its check holds
// the statistics at every node to what the people among the visitors were told.
func clickDestinations(t *testing.T, nodes []*testnode.Node) (check func()) {
	const people = 90
	api := apitest.New(t, http.DefaultTransport, nodes[0].URL, testnode.AdminKey)
	api.Patient = true
	code := api.Create(spelled(`{"long_url":"~nobody","split":[{"long_url":"~a","weight":1},{"long_url":"~b","weight":1}],
		"rules":[{"if":{"query":{"mail":""}},"long_url":"~mail"},{"if":{"language":["ja"]},"long_url":"~unvisited"}]}`)).Code
	told := map[string]int64{spelled("~unvisited"): 0}
	for i := range people {
		// The agent decides the side of a split.
		visit := testnode.Request{Path: code + []string{"?mail", "", "", "", ""}[i%5], Headers: []string{"User-Agent", fmt.Sprint(clickAgent, ".", i)}}
		told[nodes[i%len(nodes)].Insist(visit).Location]++
	}
	nodes[0].Insist(testnode.Request{Path: code + "?mail", Headers: []string{"User-Agent", testnode.ChatApp}})
	if len(told) != 4 || told[spelled("~mail")] != people/5 {
		t.Fatalf("the visitors went to %v", told)
	}
	api.Do("PATCH", wire.LinkPath(code), spelled(`{"split":[{"long_url":"~a","weight":1}]}`)).Want(200)

	return func() {
		t.Helper()
		for _, n := range nodes {
			var stats wire.Stats
			testenv.Eventually(t, 2*time.Minute, "the clicks of a link that chooses", func() bool {
				stats = clickStats(t, n, code)
				return stats.Clicks+stats.BotClicks > people
			})
			if stats.Clicks != people || !maps.Equal(stats.Destinations, told) {
				t.Errorf("%s counts %d clicks as %v, want %v", n.Name, stats.Clicks, stats.Destinations, told)
			}
		}
	}
}
