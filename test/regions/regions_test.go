// Package regions runs the binary in three regions, each a real Cassandra datacenter.
package regions

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

const (
	eu, us, ap = testregions.EU, testregions.US, testregions.AP
	// patience is for a busy machine, and for Cassandra to notice a region's loss or return.
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) { os.Exit(testregions.Main(m)) }

type statements = func(statement string, args ...any) []map[string]any

// A world is an installation with a node in each region.
type world struct {
	*testregions.Regions
	t        testing.TB
	keyspace string
	nodes    map[int]*testnode.Node
	// api repeats a request that got 503.
	api map[int]apitest.Caller
	// local shows what a region's own replica holds.
	local map[int]statements
}

func newWorld(t testing.TB, args ...string) *world {
	r := testregions.Start(t)
	w := &world{Regions: r, t: t, keyspace: r.Keyspace(), nodes: map[int]*testnode.Node{}, api: map[int]apitest.Caller{}, local: map[int]statements{}}
	for region, ring := range r.Rings(w.keyspace, 1, append(args, "--base-url", "https://sho.rt")...) {
		api := apitest.New(t, http.DefaultTransport, ring[0].URL, testnode.AdminKey)
		api.Patient = true
		w.nodes[region], w.api[region], w.local[region] = ring[0], api, r.CQL(region, gocql.LocalOne)
	}
	w.await(us, "eu up appends, us up, ap up")
	return w
}

// once is a caller that takes a 503 for an answer.
func (w *world) once(region int) apitest.Caller {
	api := w.api[region]
	api.Patient = false
	return api
}

// await waits until a node sees the regions so.
func (w *world) await(region int, want string) {
	w.t.Helper()
	var got string
	defer func() {
		if got != want {
			w.t.Logf("the last seen was %q", got)
		}
	}()
	testenv.Eventually(w.t, patience, testregions.Name(region)+" to see "+want, func() bool {
		var ring wire.Ring
		w.api[region].Do("GET", "/api/v1/ring", "").Want(200).Into(&ring)
		var seen []string
		for _, r := range ring.Regions {
			if r.Appender != "" {
				r.State += " appends"
			}
			seen = append(seen, r.Name+" "+r.State)
		}
		got = strings.Join(seen, ", ")
		return got == want
	})
}

func destination(name string) string { return "https://example.com/" + name }

func (w *world) generate(region int, name string) string {
	w.t.Helper()
	return w.api[region].Create(fmt.Sprintf(`{"long_url":%q}`, destination(name))).Code
}

func aliasBody(code string, members ...string) string {
	return "{" + strings.Join(append(members, fmt.Sprintf(`"long_url":%q,"custom_alias":%q`, destination(code), code)), ",") + "}"
}

func (w *world) edit(region int, code, name string) {
	w.t.Helper()
	w.api[region].Do("PATCH", wire.LinkPath(code), fmt.Sprintf(`{"long_url":%q}`, destination(name))).Want(200)
}

// leads requires a redirect. A 503 is asked again, as a starved Cassandra can cause one at any time.
func (w *world) leads(region int, code, name string) {
	w.t.Helper()
	if status, location := w.answer(region, code); status != http.StatusFound || location != destination(name) {
		w.t.Errorf("%s answers %d %s for %s, want %s", testregions.Name(region), status, location, code, destination(name))
	}
}

func (w *world) answer(region int, code string) (status int, location string) {
	w.t.Helper()
	testenv.Eventually(w.t, patience, "an answer for "+code+" in "+testregions.Name(region), func() bool {
		status, location = w.nodes[region].Visit(code)
		return status != http.StatusServiceUnavailable
	})
	return status, location
}

func (w *world) unavailable(region int, code string) {
	w.t.Helper()
	if status, location := w.nodes[region].Visit(code); status != http.StatusServiceUnavailable {
		w.t.Errorf("%s answers %d %s for %s, want 503", testregions.Name(region), status, location, code)
	}
}

// replicated waits until a region's own replica has a link at a version.
func (w *world) replicated(region int, code string, version int64) {
	w.t.Helper()
	testenv.Eventually(w.t, patience, code+" to reach "+testregions.Name(region), func() bool { return w.heldVersion(region, code) == version })
}

func (w *world) heldVersion(region int, code string) int64 {
	for _, row := range w.local[region]("SELECT version FROM "+w.keyspace+".links WHERE namespace = '' AND code = ?", code) {
		return row["version"].(int64)
	}
	return 0
}

// counts waits until a region shows so many clicks, which it must never exceed.
func (w *world) counts(region int, code string, want int64, missing ...string) {
	w.t.Helper()
	testenv.Eventually(w.t, patience, fmt.Sprint(want, " clicks in ", testregions.Name(region), " without ", missing), func() bool {
		var stats wire.Stats
		if w.api[region].Do("GET", wire.LinkPath(code)+"/stats", "").Want(200).Into(&stats); stats.Clicks > want {
			w.t.Fatalf("%s counts %d clicks, want %d", testregions.Name(region), stats.Clicks, want)
		}
		return stats.Clicks == want && slices.Equal(stats.MissingRegions, missing)
	})
}

func (w *world) click(region int, code string, times int) {
	w.t.Helper()
	for range times {
		w.api[region].Do("GET", "/"+code, "", "User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0").Want(302)
	}
}

// run runs a command in a region, which must succeed or fail as it is told and print each of want.
func run(t testing.TB, r *testregions.Regions, region int, succeeds bool, args []string, want ...string) string {
	t.Helper()
	out, err := r.Hopring(region, args...)
	if succeeds != (err == nil) || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(out, part) }) {
		t.Fatalf("hopring %q: want success %t and %q, got %v:\n%s", args, succeeds, want, err, out)
	}
	return out
}

func (w *world) store(region int, succeeds bool, command string, want ...string) {
	w.t.Helper()
	args := slices.Concat([]string{"store"}, strings.Fields(command), w.StoreArgs(region, w.keyspace), []string{"--replicas", "1"})
	run(w.t, w.Regions, region, succeeds, args, want...)
}

func (w *world) cli(region int, command string, want ...string) {
	w.t.Helper()
	w.t.Log(run(w.t, w.Regions, region, true, append(strings.Fields(command), "--server", w.nodes[region].URL, "--key", testnode.AdminKey), want...))
}
