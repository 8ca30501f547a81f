package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func writePolicy(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func batchOf(size int) string {
	return `{"urls":[` + strings.TrimSuffix(strings.Repeat(`{"long_url":"https://example.com/"},`, size), ",") + "]}"
}

func TestLimitHoldsAcrossARing(t *testing.T) {
	t.Parallel()
	const limit = 200
	// Each algorithm has a network. Over 31 days, none refills while the test runs.
	algorithms := []string{"sliding-window", "fixed-window", "sliding-log", "token-bucket"}
	rules := fmt.Sprintf("create key %d/31d\nredirect 198.51.100.0/24 1/31d leaky-bucket\n", limit)
	for i, algorithm := range algorithms {
		rules += fmt.Sprintf("redirect 2001:db8:%d::/48 %d/31d %s\n", i, limit, algorithm)
	}
	ring := testnode.Ring(t, 3, "--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.SharedKeyspace(t),
		"--limits", writePolicy(t, filepath.Join(t.TempDir(), "limits"), rules), "--trusted-proxies", "127.0.0.0/8")
	admin := apitest.New(t, &http.Transport{MaxIdleConnsPerHost: 4}, ring[0].URL, testnode.AdminKey)
	code := admin.Create(`{"long_url":"https://example.com/"}`).Code
	// passed sends requests from four connections to each node at once.
	passed := func(nodes []*testnode.Node, each int, send func(at string, i int) int) int {
		var count atomic.Int64
		var running sync.WaitGroup
		for worker := range 4 * len(nodes) {
			running.Go(func() {
				for i := range each / 4 {
					if status := send(nodes[worker%len(nodes)].URL, i); status < 400 {
						count.Add(1)
					} else if status != http.StatusTooManyRequests {
						t.Errorf("status %d", status)
					}
				}
			})
		}
		running.Wait()
		return int(count.Load())
	}
	visitFrom := func(address func(int) string) func(string, int) int {
		return func(at string, i int) int {
			return admin.At(at).As("").Do(http.MethodGet, "/"+code, "", "X-Forwarded-For", address(i)).Status
		}
	}
	// A starved machine can silence an owner, so a round in which a node counted alone is run again.
	fallbacks := func() (sum float64) {
		for _, node := range ring {
			sum += node.Metric("hopring_rate_limit_fallbacks_total")
		}
		return sum
	}
	want := func(what string, allowed int, round func(try int) int) {
		got := 0
		for try := range 5 {
			before := fallbacks()
			if got = round(try); fallbacks() == before {
				break
			}
		}
		if t.Logf("%s: %d passed, of %d allowed", what, got, allowed); got < allowed || got > allowed*105/100 {
			t.Fail()
		}
	}
	for i, algorithm := range algorithms {
		want(algorithm, limit, func(try int) int {
			return passed(ring, limit, visitFrom(func(host int) string { return fmt.Sprintf("2001:db8:%d:%d::%x", i, try, host) }))
		})
	}
	twentyClients := func(nodes []*testnode.Node, try int) int {
		return passed(nodes, 80, visitFrom(func(i int) string { return fmt.Sprint("198.51.100.", 20*try+i) }))
	}
	want("leaky-bucket", 20, func(try int) int { return twentyClients(ring, try) })
	want("batches of 10", limit, func(int) int {
		user := admin.As(admin.NewKey(`{}`).Key)
		return 10 * passed(ring, 20, func(at string, _ int) int {
			return user.At(at).Do(http.MethodPost, "/api/v1/batch", batchOf(10)).Status
		})
	})

	ring[1].Kill()
	ring[2].Kill()
	if got := twentyClients(ring[:1], 5); got != 20 {
		t.Errorf("with the other owners dead, %d of 20 passed", got)
	}
}

func TestDefaultLimits(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--allow-anonymous")
	admin := apitest.New(t, http.DefaultTransport, node.URL, testnode.AdminKey)
	user := admin.As(admin.NewKey(`{}`).Key)
	if left := user.Do(http.MethodPost, "/api/v1/batch", batchOf(wire.MaxBatch)).Want(http.StatusOK).Header.Get("X-Ratelimit-Remaining"); left != "5000" {
		t.Errorf("%s creates are left after a full batch", left)
	}
	// No proxy is trusted, so a new X-Forwarded-For is no new client.
	for key, refusedFrom := range map[string]int{"": 30, "wrong": 20} {
		var answer apitest.Answer
		sent := 0
		for ; sent < 100 && answer.Status != http.StatusTooManyRequests; sent++ {
			answer = admin.As(key).Do(http.MethodPost, "/api/v1/urls", `{"long_url":"https://example.com/"}`, "X-Forwarded-For", fmt.Sprint("203.0.113.", sent))
		}
		h := answer.Header
		if sent != refusedFrom+1 || h.Get("X-Ratelimit-Limit") != fmt.Sprint(refusedFrom) || h.Get("X-Ratelimit-Remaining") != "0" ||
			h.Get("Retry-After") == "" || h.Get("X-Ratelimit-Retry-After") != h.Get("Retry-After") {
			t.Errorf("key %q: request %d got %d %v", key, sent, answer.Status, h)
		}
	}
	if limit := admin.Do(http.MethodPost, "/api/v1/batch", batchOf(1)).Want(http.StatusOK).Header.Get("X-Ratelimit-Limit"); limit != "" {
		t.Errorf("the admin has a limit of %s", limit)
	}
}

func TestPolicyFilesReload(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	limits, blocklist := writePolicy(t, filepath.Join(dir, "limits"), "create key 40/s"), writePolicy(t, filepath.Join(dir, "blocklist"), "")
	node := testnode.Start(t, "--limits", limits, "--blocklist", blocklist)
	admin := apitest.New(t, http.DefaultTransport, node.URL, testnode.AdminKey)
	listed, fine := admin.Create(`{"long_url":"https://www.Evil.example/"}`), admin.Create(`{"long_url":"https://example.com/"}`)
	answers := func(code string, want int) func() bool {
		return func() bool { status, _ := node.Visit(code); return status == want }
	}
	testenv.Eventually(t, time.Minute, "the link to be cached", answers(listed.Code, http.StatusFound))
	writePolicy(t, blocklist, "0.0.0.0 evil.example\n")
	testenv.Eventually(t, time.Minute, "the link to be blocked", answers(listed.Code, http.StatusGone))

	writePolicy(t, blocklist, "other.example\nnot a domain\n")
	writePolicy(t, limits, "\n\ncreate key fast\n")
	testenv.Eventually(t, time.Minute, "both faults in the log", func() bool {
		return strings.Contains(node.Log(), blocklist+": line 2") && strings.Contains(node.Log(), limits+": line 3")
	})
	wantVisits(t, node, listed.Code, "410", fine.Code, "/")
	admin.Do(http.MethodPost, "/api/v1/urls", `{"long_url":"https://evil。example./"}`).Want(http.StatusBadRequest, "blocklist")
	admin.Do(http.MethodPatch, wire.LinkPath(fine.Code), `{"long_url":"https://evil.example/"}`).Want(http.StatusBadRequest, "blocklist")
	adminMover(t, node).run("https://a.evil.example/\n", "import -", 1, "line 1: long_url", "blocklist")

	// The import is larger than the limit, so it must split its batch and wait.
	key := admin.NewKey(`{}`).Key
	admin.As(key).Do(http.MethodPost, "/api/v1/batch", batchOf(41)).Want(http.StatusTooManyRequests, `"max_batch":40`)
	mover{t, node.URL, key}.run("", "import "+writeImportFile(t, "u", 70), 0, "70 imported")

	writePolicy(t, blocklist, "other.example\n")
	testenv.Eventually(t, time.Minute, "the link to be back", answers(listed.Code, http.StatusFound))

	refused := testnode.New(t, "--limits", limits)
	if refused.Launch(); refused.Wait() != 1 || !strings.Contains(refused.Log(), "--limits: "+limits+": line 3") {
		t.Errorf("a node started with bad rules:\n%s", refused.Log())
	}
}
