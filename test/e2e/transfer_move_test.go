package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/cassandra"
)

func TestMoveFromEmbeddedToCassandra(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	ring := testnode.Ring(t, 2, cassandraFlags(cfg)...)
	old := testnode.Start(t)
	admin := apitest.New(t, http.DefaultTransport, old.URL, testnode.AdminKey)
	key, revoked := admin.NewKey(`{"owner":"ann"}`), admin.NewKey(`{}`)
	admin.Do(http.MethodDelete, "/api/v1/keys/"+revoked.ID, "").Want(http.StatusNoContent)
	ann := admin.As(key.Key)
	create := func(as apitest.Caller, path, more string) string {
		return as.Create(`{"long_url":"https://example.com` + path + `"` + more + "}").Code
	}
	var expired string
	testenv.Eventually(t, time.Minute, "a create to arrive before its expiry", func() bool {
		soon := time.Now().Add(time.Second).Format(time.RFC3339Nano)
		expired = ann.Do(http.MethodPost, "/api/v1/urls", `{"long_url":"https://example.com/","expires_at":"`+soon+`"}`).Link().Code
		return expired != ""
	})
	generated, hashed := create(ann, "/generated", `,"title":" =x\r\n","tags":["a|b"],"redirect_status":308`), create(ann, "/hashed", `,"strategy":"hash"`)
	disabled, deleted := create(ann, "/disabled", ""), create(admin, "/deleted", "")
	create(admin, "/alias", `,"custom_alias":"Shaped7","expires_at":"2099-01-01T00:00:00Z","forward_query":true`)
	ann.Do(http.MethodPatch, wire.LinkPath(disabled), `{"disabled":true}`).Want(http.StatusOK)
	admin.Do(http.MethodDelete, wire.LinkPath(deleted), "").Want(http.StatusNoContent)
	testenv.Eventually(t, time.Minute, "the link to expire", func() bool {
		status, _ := old.Visit(expired)
		return status == http.StatusGone
	})

	from, to, path := adminMover(t, old), adminMover(t, ring[0]), filepath.Join(t.TempDir(), "all.jsonl")
	from.run("", "export -o "+path, 0, "Keep this export private", "no click statistics", "Exported 6 links")
	export, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the export's file: %v, %v", info, err)
	}
	to.run(string(export[:strings.LastIndex(string(export), `{"end"`)]), "import -", 1, "truncated")
	to.run("", "import --dry-run "+path, 0, "6 imported")
	ann.At(ring[0].URL).Do(http.MethodGet, "/api/v1/me", "").Want(http.StatusUnauthorized)
	to.run("", "import "+path, 0, "takes over", "no click statistics", "6 imported")
	adminMover(t, ring[1]).run("", "import "+path, 0, "0 imported, 6 already there")
	if got, want := to.links("jsonl"), from.links("jsonl"); !slices.Equal(got, want) {
		t.Errorf("the links became\n%q\nfrom\n%q", got, want)
	}

	ring[1].Stop()
	ring[1].Start() // so that it knows the links from the journal alone
	for _, node := range ring {
		wantVisits(t, node, generated, "/generated", hashed, "/hashed", "Shaped7", "/alias", expired, "410", disabled, "410", deleted, "410")
		ann.At(node.URL).Do(http.MethodGet, wire.LinkPath(generated), "").Want(http.StatusOK)
		ann.At(node.URL).Do(http.MethodGet, wire.LinkPath("Shaped7"), "").Want(http.StatusNotFound)
		admin.At(node.URL).As(revoked.Key).Do(http.MethodGet, "/api/v1/me", "").Want(http.StatusUnauthorized)
		admin.At(node.URL).Do(http.MethodPost, "/api/v1/urls", `{"long_url":"https://example.com/","custom_alias":"`+deleted+`"}`).Want(http.StatusConflict)
		if again := create(ann.At(node.URL), "/hashed", `,"strategy":"hash"`); again != hashed {
			t.Errorf("the hash strategy gives %s, and gave %s", again, hashed)
		}
		wantVisits(t, ring[0], create(ann.At(node.URL), "/new", ""), "/new")
	}
	named := 0
	if err := testcassandra.Open(t, cfg).ScanBlocks(t.Context(), func(claim store.Claim) error {
		if claim.Named {
			named++
		}
		return nil
	}); err != nil || named != 1 {
		t.Errorf("%d blocks are claimed for named codes (%v); generated links must need none", named, err)
	}

	importEachLayout(t, ring[0], ring[1])
	// A user's export comes from the owner's list, in which old creation dates lie far apart.
	user := mover{t, ring[1].URL, key.Key}
	user.run("code,url,created\nof2009,https://example.com/,2009-03-01\nof2021,https://example.com/,2021-07-01\n", "import -", 0)
	user.run("", "export", 0, "of2009,", "of2021,", "Exported 8 links")

	// A store with links of its own takes the links alone.
	other := testnode.Start(t)
	adminMover(t, other).run("https://example.com/\n", "import -", 0)
	adminMover(t, other).run("", "import "+path, 0, "not its secret", "6 imported")
	wantVisits(t, other, generated, "/generated", deleted, "410")
	ann.At(other.URL).Do(http.MethodGet, "/api/v1/me", "").Want(http.StatusUnauthorized)
}

func cassandraFlags(cfg cassandra.Config) []string {
	return []string{"--cassandra", strings.Join(cfg.Hosts, ","), "--keyspace", cfg.Keyspace}
}

// BenchmarkImport reports the rate of an import and of an export, and the commands' peak memory.
func BenchmarkImport(b *testing.B) {
	for _, kind := range []string{"embedded", "cassandra"} {
		b.Run(kind, func(b *testing.B) {
			var args []string
			rows := 100_000
			if kind == "cassandra" {
				args, rows = cassandraFlags(testcassandra.Config(b)), 10_000
			}
			rows = testenv.Size(b, "HOPRING_TEST_IMPORT_ROWS", rows)
			m := adminMover(b, testnode.Start(b, args...))
			measure := func(links int, args ...string) {
				cmd, began := m.command(args...), time.Now()
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
				if runtime.GOOS == "darwin" { // in bytes there, and KiB on Linux
					peak /= 1024
				}
				b.ReportMetric(float64(links)/time.Since(began).Seconds(), args[0]+"-rows/s")
				b.ReportMetric(peak, args[0]+"-MiB")
			}
			for run := 0; b.Loop(); run++ {
				measure(rows, "import", writeImportFile(b, fmt.Sprintf("%c", 'a'+run%26), rows))
				measure(rows*(run+1), "export")
			}
		})
	}
}
