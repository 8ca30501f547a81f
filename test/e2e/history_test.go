package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func adminAt(t *testing.T, node *testnode.Node) apitest.Caller {
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	return apitest.New(t, transport, node.URL, testnode.AdminKey)
}

func TestHistoryAndGraceOnCassandra(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	graced := append(cassandraFlags(cfg), "--expired-grace", "2h")
	nodes := testnode.Ring(t, 2, graced...)
	one, two, cql := adminAt(t, nodes[0]), adminAt(t, nodes[1]), testcassandra.CQL(t, cfg)
	archived := func(code string) []map[string]any {
		return cql("SELECT ttl(data) AS ttl FROM "+cfg.Keyspace+".archive WHERE name = ?", "history/"+code)
	}
	create := func(code string) (path string) {
		return wire.LinkPath(one.Create(`{"long_url":"https://example.com/first","custom_alias":"` + code + `"}`).Code)
	}

	// Edits race with a delete, and with an expiry.
	var rivals sync.WaitGroup
	expiry := `{"expires_at":"` + time.Now().Add(time.Hour).Format(time.RFC3339) + `"}`
	for i := range 4 {
		path := create(fmt.Sprint("raced", i))
		one.Do("PATCH", path, `{"title":"a"}`).Want(200)
		for _, write := range [][2]string{{"PATCH", `{"title":"b"}`}, {"PATCH", `{"title":"c"}`}, [][2]string{{"DELETE", ""}, {"PATCH", expiry}}[i%2]} {
			rivals.Go(func() {
				at := []apitest.Caller{one, two}[len(write[1])%2]
				for tries := 0; at.Do(write[0], path, write[1]).Status == http.StatusServiceUnavailable && tries < 20; {
					tries++
				}
			})
		}
	}
	rivals.Wait()
	testenv.Eventually(t, time.Minute, "each history to end with its link", func() bool {
		expiring := slices.Concat(archived("raced1"), archived("raced3"))
		return len(archived("raced0"))+len(archived("raced2")) == 0 && len(expiring) >= 8 &&
			!slices.ContainsFunc(expiring, func(row map[string]any) bool { return row["ttl"].(int) < 2*3600 || row["ttl"].(int) > 3*3600+60 })
	})

	// The link's expiry is long past, by an import, and its grace is not.
	lapsed := time.Now().Add(-time.Hour).Format(time.RFC3339)
	one.Do("POST", "/api/v1/import", `{"links":[{"code":"lapsed","long_url":"https://example.com/kept","expires_at":"`+lapsed+`"}]}`).Want(200, `"status":201`)
	wantGraceLeft := func(keyspace string) {
		t.Helper()
		if ttl := cql("SELECT ttl(long_url) AS ttl FROM " + keyspace + ".links WHERE namespace = '' AND code = 'lapsed'")[0]["ttl"].(int); ttl < 1800 || ttl > 3660 {
			t.Errorf("the destination has %d s to live, and should have an hour", ttl)
		}
	}
	wantGraceLeft(cfg.Keyspace)
	edited, doomed := create("edited"), create("doomed")
	for _, path := range []string{edited, doomed} {
		two.Do("PATCH", path, `{"long_url":"https://example.com/second"}`).Want(200)
	}

	file, dir, other := filepath.Join(t.TempDir(), "backup"), t.TempDir(), testcassandra.Config(t)
	brandStore(t, "", append([]string{"backup", file}, cassandraFlags(cfg)...)...)
	one.Do("DELETE", doomed, "").Want(204)
	if brandStore(t, "Restored", append([]string{"restore", file}, graced...)...); len(archived("doomed")) > 0 {
		t.Error("a restore brought back a deleted link's history")
	}
	brandStore(t, "Restored", append([]string{"restore", file, "--expired-grace", "2h"}, cassandraFlags(other)...)...)
	wantGraceLeft(other.Keyspace)
	brandStore(t, "Restored", "restore", file, "--data-dir", dir)
	brandStore(t, "", "reindex", "--data-dir", dir)

	for _, node := range []*testnode.Node{nodes[0], testnode.Start(t, "--data-dir", dir, "--expired-grace", "2h")} {
		wantVisits(t, node, "lapsed", "410")
		at := adminAt(t, node)
		at.Do("GET", edited+"/history", "").Want(200, `"changed":["long_url"]`, `"updated_by":"admin"`)
		at.Do("POST", edited+"/revert", `{"version":1}`).Want(200)
		at.Do("PATCH", wire.LinkPath("lapsed"), `{"expires_at":null}`).Want(200)
		wantVisits(t, node, "lapsed", "/kept", "edited", "/first")
	}
	testenv.Eventually(t, time.Minute, "the other node to follow the revival", func() bool {
		_, location := nodes[1].Visit("lapsed")
		return strings.HasSuffix(location, "/kept")
	})
}

func TestALoadKeepsWhatIsInItsGrace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record := func(code string, ago time.Duration) string {
		return fmt.Sprintf(`{"code":%q,"long_url":"https://example.com/","expires_at":%q}`+"\n", code, time.Now().Add(-ago).Format(time.RFC3339))
	}
	file := writePolicy(t, filepath.Join(t.TempDir(), "links.jsonl"), record("lately", time.Hour)+record("long-ago", 3*time.Hour))
	brandStore(t, "", "load", file, "--data-dir", dir, "--expired-grace", "2h")
	at := adminAt(t, testnode.Start(t, "--data-dir", dir, "--expired-grace", "1d", "--history-retention", "0"))
	at.Do("PATCH", wire.LinkPath("long-ago"), `{"expires_at":null}`).Want(409)
	at.Do("PATCH", wire.LinkPath("lately"), `{"expires_at":null}`).Want(200)
	at.Do("GET", wire.LinkPath("lately")+"/history", "").Want(200, `"missing":1`)
}
