package bench_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"hopring/bench"
)

// watch counts the visits of a run by what key says of them.
func watch(t *testing.T, cfg *bench.Config, key func(*http.Request) string) (seen func() map[string]int) {
	var mu sync.Mutex
	counts := map[string]int{}
	tamper(t, cfg, func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if isVisit(r) {
			counts[key(r)]++
		}
		return false
	})
	return func() map[string]int { mu.Lock(); defer mu.Unlock(); return maps.Clone(counts) }
}

type connectionKey struct{}

func TestNewConnectionsCarryOneRequestEach(t *testing.T) {
	node := startNode(t)
	for _, c := range []struct {
		fresh   bool
		headers []string
		want    int
	}{{false, nil, 8}, {true, nil, 400}, {true, []string{"Connection: close"}, 400}} {
		cfg := node
		cfg.NewConnections, cfg.Headers = c.fresh, c.headers
		seen := watch(t, &cfg, func(r *http.Request) string { return r.Context().Value(connectionKey{}).(string) })
		if r := run(t, cfg); !r.Passed || r.Counts.Right != 400 || len(seen()) > c.want || len(seen()) < c.want && c.fresh {
			t.Errorf("%+v: %d connections, %q", c, len(seen()), r.Examples)
		}
	}
}

func TestHeadersGoWithEveryVisitAndStayOutOfTheReport(t *testing.T) {
	cfg := startNode(t)
	cfg.Headers = []string{"host: go.example.com", "user-agent:mine", "X-Token: hush, hush", "X-Token: two"}
	seen := watch(t, &cfg, func(r *http.Request) string {
		return strings.Join(slices.Concat([]string{r.Host}, r.Header["User-Agent"], r.Header["X-Token"]), "|")
	})
	r := run(t, cfg)
	if want := map[string]int{"go.example.com|mine|hush, hush|two": 400}; !r.Passed || !maps.Equal(seen(), want) {
		t.Errorf("sent %v, %q", seen(), r.Examples)
	}
	if saved, _ := json.Marshal(r); bytes.Contains(saved, []byte("hush")) || !bytes.Contains(saved, []byte("X-Token")) {
		t.Errorf("the report has %s", saved)
	}
}

func TestRepeatedFirstVisitsNeverAskForALinkTwice(t *testing.T) {
	cfg := startNode(t)
	cfg.Workload, cfg.Requests, cfg.Repeat, cfg.Warmup = "first", 0, 4, 1
	seen := watch(t, &cfg, func(r *http.Request) string { return r.URL.Path })
	r := run(t, cfg)
	if !r.Passed || r.Counts.Right != 200 || len(seen()) != 200 || r.Reads.Count != 200 || r.Nodes[0].Lookups != 200 || len(r.Runs) != 4 || len(r.Marks) != 4 {
		t.Fatalf("%d links in %+v", len(seen()), r)
	}
	for _, each := range r.Runs {
		if !each.Passed || each.Counts.Right != 50 || each.Nodes[0].Lookups != 50 {
			t.Errorf("a run has %+v", each)
		}
	}
}

func TestAWrongAnswerInOneRunFailsThemAll(t *testing.T) {
	cfg := startNode(t)
	var once sync.Once
	tamper(t, &cfg, func(w http.ResponseWriter, r *http.Request) (answered bool) {
		if isVisit(r) {
			once.Do(func() { answered = true; http.NotFound(w, r) })
		}
		return answered
	})
	cfg.Repeat = 3
	if r := run(t, cfg); r.Passed || r.Counts.False404 != 1 || len(r.Examples) != 1 || r.Runs[0].Passed || !r.Runs[2].Passed {
		t.Errorf("passed=%v with %+v", r.Passed, r.Counts)
	}
}
