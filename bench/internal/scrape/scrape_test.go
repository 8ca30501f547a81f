package scrape

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func page(started, local, reads int) string {
	return fmt.Sprintf("# HELP x\nprocess_start_time_seconds %d\nhopring_lookups_total{source=\"local\"} %d\nhopring_link_reads_total %d\n", started, local, reads)
}

func TestCountsThroughOutagesAndRestarts(t *testing.T) {
	var text atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text.Load()) }))
	defer server.Close()
	nodes := New([]string{server.URL}, time.Minute)
	defer nodes.Close()
	for _, step := range []struct {
		page           string
		lookups, reads float64
	}{
		{page(1, 100, 10), 100, 10},
		{page(1, 150, 12), 150, 12},
		{"not metrics", 150, 12},
		{page(2, 850, 38), 1000, 50},
	} {
		text.Store(step.page)
		failed := nodes.Refresh(t.Context())
		if _, sum := nodes.Totals(); sum.Lookups() != step.lookups || sum[LinkReads] != step.reads || (failed != nil) != (step.page == "not metrics") {
			t.Errorf("after %q: %v, %v", step.page, sum, failed)
		}
	}
}

func TestAPeersStoreReadIsAMiss(t *testing.T) {
	if got := (Counters{Local: 50, Peer: 50, LinkReads: 25}).HitRatio(); got != 0.75 {
		t.Errorf("hit ratio %v", got)
	}
}

// FuzzParse checks that nothing gets through which a JSON report could not carry.
func FuzzParse(f *testing.F) {
	f.Add(page(1, 2, 3))
	f.Add("hopring_link_reads_total NaN")
	f.Fuzz(func(t *testing.T, text string) {
		counters, err := parse(strings.NewReader(text))
		for _, v := range counters {
			if err == nil && (v < 0 || math.IsNaN(v) || math.IsInf(v, 0)) {
				t.Errorf("accepted %v", v)
			}
		}
	})
}
