package regions

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// A side is a node that is being timed, with the links that it has made.
type side struct {
	name  string
	node  *testnode.Node
	api   apitest.Caller
	codes []string
}

// The sides take turns request by request, so that all meet the same machine. The one with a single
// region has a keyspace of its own on eu's Cassandra.
func BenchmarkLatency(b *testing.B) {
	const warmUp, local, wide = 1000, 1000, 60
	w := newWorld(b, "--cache-save", "0")
	alone := w.NewNode(eu, "alone", w.keyspace+"_alone", "--cache-save", "0")
	alone.Start()
	sides := []*side{{name: "one region", node: alone}, {name: "eu, which appends", node: w.nodes[eu]}, {name: "us", node: w.nodes[us]}}
	for _, s := range sides {
		admin := apitest.Caller{T: b, Transport: http.DefaultTransport, URL: s.node.URL, Key: testnode.AdminKey}
		s.api = admin.As(admin.NewKey(`{"owner":"ann"}`).Key)
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\np50 and p99 in ms\t%s\t%s\t%s\tworst p50 against one region\n", sides[0].name, sides[1].name, sides[2].name)
	measure := func(row string, skipped, timed int, request func(s *side, i int)) {
		took := make([][]time.Duration, len(sides))
		for i := range skipped + timed {
			for turn := range sides {
				at := (i + turn) % len(sides)
				began := time.Now()
				if request(sides[at], i); i >= skipped {
					took[at] = append(took[at], time.Since(began))
				}
			}
		}
		fmt.Fprint(table, row)
		for _, times := range took {
			slices.Sort(times)
			fmt.Fprintf(table, "\t%.2f and %.2f", times[timed/2].Seconds()*1000, times[timed*99/100].Seconds()*1000)
		}
		fmt.Fprintf(table, "\t%.2f\n", float64(max(took[1][timed/2], took[2][timed/2]))/float64(took[0][timed/2]))
	}
	visit := func(s *side, i int) { s.api.Do("GET", "/"+s.codes[i], "").Want(302) }
	restart := func() {
		for _, s := range sides {
			s.node.Stop()
			s.node.Start()
		}
		w.await(us, "eu up appends, us up, ap up")
	}

	measure("generated create", warmUp, local, func(s *side, _ int) {
		s.codes = append(s.codes, s.api.Create(`{"long_url":"https://example.com/"}`).Code)
	})
	measure("404", 5, wide, func(s *side, _ int) { s.api.Do("GET", "/"+rand.Text(), "").Want(404) })
	measure("alias", 5, wide, func(s *side, _ int) { s.api.Create(aliasBody(rand.Text())) })
	measure("edit", 5, wide, func(s *side, i int) { s.api.Do("PATCH", wire.LinkPath(s.codes[i]), `{"title":"edited"}`).Want(200) })
	restart()
	measure("miss", warmUp, local, visit)
	measure("hit", warmUp, local, visit)
	restart()
	measure("miss on an edited link", 5, wide, visit)
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
	b.Log(text.String())
}

// Each survivor starts an alias and an edit twice a second. It has recovered at the end of the last
// that failed, or took longer than slow.
func BenchmarkRecovery(b *testing.B) {
	const watched, slow = 40 * time.Second, 2 * time.Second
	w := newWorld(b)
	for _, lost := range []int{eu, ap} {
		for _, how := range []string{"killed", "cut off"} {
			survivors := slices.DeleteFunc(slices.Clone(testregions.All), func(region int) bool { return region == lost })
			var codes []string
			for range 4 * watched / time.Second {
				codes = append(codes, w.generate(survivors[0], "edited"))
			}
			var mu sync.Mutex
			var requests sync.WaitGroup
			var recovered time.Duration
			sent, failed, lag := 0, 0, 0.0
			if how == "killed" {
				w.Kill(lost)
				w.nodes[lost].Kill()
			} else {
				w.Isolate(lost)
			}
			began := time.Now()
			send := func(region int, method, path, body string) {
				start := time.Now()
				status := w.once(region).Do(method, path, body).Status
				mu.Lock()
				defer mu.Unlock()
				if sent++; status/100 != 2 {
					failed++
				}
				if status/100 != 2 || time.Since(start) > slow {
					recovered = max(recovered, time.Since(began))
				}
			}
			for ; time.Since(began) < watched && len(codes) >= len(survivors); codes = codes[len(survivors):] {
				for i, region := range survivors {
					code := codes[i]
					requests.Go(func() { send(region, "POST", "/api/v1/urls", aliasBody(rand.Text())) })
					requests.Go(func() { send(region, "PATCH", wire.LinkPath(code), `{"title":"edited"}`) })
					lag = max(lag, w.nodes[region].Metric("hopring_journal_lag_seconds"))
				}
				time.Sleep(500 * time.Millisecond)
			}
			requests.Wait()

			if w.Heal(); how == "killed" {
				w.nodes[lost].Start()
			}
			b.Logf("%s %s: recovered in %.1f s; %d of %d writes failed; the highest lag was %.1f s",
				testregions.Name(lost), how, recovered.Seconds(), failed, sent, lag)
			for _, region := range testregions.All {
				w.await(region, "eu up appends, us up, ap up")
			}
			w.AwaitReplicas(w.keyspace)
			time.Sleep(10 * time.Second) // for hints
		}
	}
}
