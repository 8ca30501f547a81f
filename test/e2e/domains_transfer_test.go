package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const brandBooks = "xn--bcher-kva.example"

var brandFile = filepath.Join(testenv.Root(), "internal/transfer/importer/testdata/shlink-domains.csv")

// brandVisit asks the node itself, whatever the host, and follows no redirect.
func brandVisit(t *testing.T, node *testnode.Node, hostAndPath string) (status int, location, body string) {
	t.Helper()
	host, path, _ := strings.Cut(hostAndPath, "/")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, node.URL+"/"+path, nil)
	clickCheck(t, err)
	request.Host, request.Close = host, true
	request.Header.Set("User-Agent", clickAgent)
	response, err := new(http.Transport).RoundTrip(request)
	clickCheck(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	clickCheck(t, err)
	return response.StatusCode, response.Header.Get("Location"), string(text)
}

// wantBrandVisits takes pairs of a host with a path, and a path at example.com or a status.
func wantBrandVisits(t *testing.T, node *testnode.Node, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		status, location, _ := brandVisit(t, node, pair[0])
		if fmt.Sprint(status) != pair[1] && (status/100 != 3 || location != "https://example.com"+pair[1]) {
			t.Errorf("%s at %s: got %d %s, want %s", pair[0], node.Name, status, location, pair[1])
		}
	}
}

func wantBrandFile(t *testing.T, node *testnode.Node) {
	t.Helper()
	wantBrandVisits(t, node, "a.example/sale", "/a/sale", brandBooks+"/sale", "/books/sale", "A.example.:443/Ab3xK", "/a/made",
		brandBooks+"/Ab3xK", "/books/made", "a.example/only", "/a/only", brandBooks+"/only", "404", "sho.rt/only", "404")
}

// brandRows writes E/ for the site that destinations are on.
func brandRows(rows ...string) string {
	return strings.ReplaceAll(strings.Join(rows, "\n"), "E/", "https://example.com/") + "\n"
}

func brandStore(t *testing.T, want string, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"store"}, args...)...).CombinedOutput()
	if err != nil || !strings.Contains(string(out), want) {
		t.Fatalf("hopring store %q: %v, want %q in:\n%s", args, err, want, out)
	}
}

func TestAShlinkExportWithTwoDomainsRedirectsByHostInARing(t *testing.T) {
	t.Parallel()
	ring := testnode.Ring(t, 3, append(cassandraFlags(testcassandra.Config(t)), "--base-url", "https://sho.rt")...)
	m := adminMover(t, ring[0])
	m.run("", "import --create-domains --dry-run "+brandFile, 0, "Would add the domain bücher.example", "5 imported")
	if listed := m.run("", "domains list", 0); strings.Contains(listed, "a.example") {
		t.Fatalf("the dry run added a domain:\n%s", listed)
	}
	m.run("", "import --create-domains --json "+brandFile, 0, `"imported":5`, `"domains_added":["a.example","`+brandBooks+`"]`)
	for _, node := range ring {
		wantBrandFile(t, node)
		wantBrandVisits(t, node, "sho.rt/sale", "404")
	}
	adminMover(t, ring[2]).run("", "import "+brandFile, 0, "a.example (3 rows): to that domain.", "0 imported, 5 already there")

	from := adminMover(t, testnode.Start(t, "--base-url", "https://sho.rt"))
	from.run("", "import --create-domains "+brandFile, 0)
	furnishBrands(from)
	m.run("", "domains edit a.example --root-url https://example.com/a --ignore-case --owner ann", 0)
	m.run(from.run("", "export --json", 0), "import -", 0, "2 imported, 5 already there, 0 refused; 1 domain added")
	for _, node := range ring {
		// A file or a setting, unlike a new domain, reaches the other nodes with their next sync.
		testenv.Eventually(t, time.Minute, node.Name+" to have the export's files", func() bool {
			_, _, page := brandVisit(t, node, brandBooks+"/none")
			_, _, robots := brandVisit(t, node, "sho.rt/robots.txt")
			return strings.HasPrefix(page, "<p>Nicht") && robots == "Disallow: /"
		})
		wantFurnishedBrands(t, node)
	}
}

func TestImportPlacesRowsByDomain(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--base-url", "https://sho.rt")
	admin := adminMover(t, node)
	admin.run(brandRows("domain,code,url", "open.example,a,E/", "closed.example,a,E/", "gone.example,a,E/"), "import - --create-domains", 0, "3 domains added")
	admin.run("", "domains edit open.example --ignore-case", 0)
	admin.run("", "domains edit closed.example --owner bob", 0)
	admin.run("", "domains remove gone.example", 0)
	ann := mover{t, node.URL, strings.TrimSpace(admin.run("", "keys create --owner ann", 0))}

	file := brandRows("domain,code,url", "OPEN.example.:8443,Xy,E/open", "closed.example,c,E/closed", "gone.example,g,E/gone", "SHO.RT,Xy,E/default",
		",Xy,E/default", "u1.example,u,E/u1", "u2.example,u,E/u2", "192.0.2.7:8080,ip,E/ip", "open.example,Xy,E/other", "open.example,,E/made", "sho.rt,,E/made")
	ann.run(file, "import - --create-domains", 1, "--create-domains needs an admin's key")
	dry := ann.run(file, "import - --json --dry-run", 1)
	actual := ann.run(file, "import - --json", 1, `line 3: domain: the owner "ann" may not use closed.example`, "line 4: domain: gone.example was removed",
		`line 8: code: "u" is on another domain on line 7`, `line 10: code: "Xy" has another destination on line 2`, `"imported":6,"present":1,"refused":4`,
		"u1.example (1 row): to the default domain, as it is not a domain here; an admin can add it, as --create-domains does", "is an IP address",
		`"short_url":"https://open.example/`, `"short_url":"https://sho.rt/`)
	if strings.Replace(dry, `"dry_run":true`, `"dry_run":false`, 1) != actual {
		t.Errorf("dry run:\n%s\nreal run:\n%s", dry, actual)
	}
	wantBrandVisits(t, node, "open.example/Xy", "/open", "sho.rt/Xy", "/default", "sho.rt/c", "404", "sho.rt/g", "404", "u2.example/u", "/u1", "192.0.2.7/ip", "/ip")
	ann.run("", "links get Xy --domain open.example --json", 0, `"code":"Xy"`)

	// A node would let an admin import onto a removed domain.
	admin.run(file, "import - --create-domains --domain gone.example", 1, "gone.example was removed", "0 imported")
	admin.run(file, "import - --create-domains --domain U2.example", 0, "1 imported", "1 domain added")
	wantBrandVisits(t, node, "u2.example/u", "/u2", "u1.example/u", "/u1", "gone.example/g", "410", "sho.rt/g", "404")
}

func TestImportKeepsTheLinksOfShlinksDefaultDomainWorking(t *testing.T) {
	t.Parallel()
	file := brandRows("domain,shortCode,shortUrl,longUrl", ",x,https://old.example/x,E/old", "DEFAULT,y,https://old.example/y,E/y", "b.example,x,https://b.example/x,E/b")
	node := testnode.Start(t, "--base-url", "https://sho.rt")
	m := adminMover(t, node)
	m.run(file, "import - --domain default --dry-run", 0, "2 imported", "1 on other domains")
	m.run(file, "import - --create-domains", 0, "old.example (2 rows): to the default domain, as it was the default one", "3 imported", "1 domain added")
	wantBrandVisits(t, node, "old.example/x", "/old", "sho.rt/x", "/old", "old.example/y", "/y", "b.example/x", "/b")
	// Once the name is a domain, its visitors no longer reach the default one.
	m.run("", "domains add old.example", 0)
	m.run(file, "import -", 0, "old.example (2 rows): to that domain", "2 imported, 1 already there")
	wantBrandVisits(t, node, "old.example/x", "/old", "old.example/y", "/y")
}

func TestImportAddsManyDomainsSideBySide(t *testing.T) {
	t.Parallel()
	const domains = 100
	rows := []string{"domain,code,url"}
	for i := range domains {
		rows = append(rows, fmt.Sprintf("d%d.example,x,E/%[1]d", i))
	}
	// The first add waits for a second one, which an import that went one by one would never send.
	node, pair := testnode.Start(t), make(chan struct{})
	var adds atomic.Int32
	target, err := url.Parse(node.URL)
	clickCheck(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.Path == wire.DomainsPath {
			if adds.Add(1) == 2 {
				close(pair)
			}
			select {
			case <-pair:
			case <-time.After(20 * time.Second):
				t.Error("no second domain was added beside the first")
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	mover{t, front.URL, testnode.AdminKey}.run(brandRows(rows...), "import - --create-domains", 0, "100 imported", "100 domains added", "80 more domains: to that domain")
	wantBrandVisits(t, node, "d0.example/x", "/0", "d99.example/x", "/99")
}

// furnishBrands adds to the links of brandFile all else that domains can have.
func furnishBrands(m mover) {
	m.run(brandRows("domain,code,url", "gone.example,sale,E/gone", ",sale,E/default"), "import - --create-domains", 0)
	m.run("", "domains remove gone.example", 0)
	m.run("", "domains edit a.example --root-url https://example.com/a --ignore-case --owner ann", 0)
	m.run("", "domains edit default --gone-url https://example.com/over", 0)
	m.run("<p>Nicht da: ü</p>", "domains file bücher.example 404.html -", 0)
	m.run(strings.Repeat("#", wire.MaxDomainFile), "domains file bücher.example robots.txt -", 0)
	m.run("Disallow: /", "domains file default robots.txt -", 0)
}

func wantFurnishedBrands(t *testing.T, node *testnode.Node) {
	t.Helper()
	wantBrandFile(t, node)
	wantBrandVisits(t, node, "a.example/", "/a", "a.example/SALE", "/a/sale", "gone.example/sale", "410", "sho.rt/sale", "/default")
	for path, want := range map[string]string{brandBooks + "/none": "<p>Nicht da: ü</p>", "sho.rt/robots.txt": "Disallow: /"} {
		if _, _, body := brandVisit(t, node, path); body != want {
			t.Errorf("%s is %q, want %q", path, body, want)
		}
	}
}

func wantSameBrands(t *testing.T, got, want mover) {
	t.Helper()
	if got, want := got.links("jsonl"), want.links("jsonl"); !slices.Equal(got, want) {
		t.Errorf("the export became\n%.300q\nfrom\n%.300q", got, want)
	}
}

func TestAnExportBringsItsDomains(t *testing.T) {
	t.Parallel()
	from := adminMover(t, testnode.Start(t, "--base-url", "https://sho.rt"))
	from.run("", "import --create-domains "+brandFile, 0)
	furnishBrands(from)
	export := from.run("", "export --json", 0)
	start := func(t *testing.T, baseURL string) (*testnode.Node, mover) {
		t.Parallel()
		node := testnode.Start(t, "--base-url", baseURL)
		return node, adminMover(t, node)
	}

	t.Run("under another base URL, after an interruption", func(t *testing.T) {
		node, to := start(t, "https://new.example")
		empty := to.links("jsonl")
		to.run(export, "import - --dry-run", 0, "Would add the domain gone.example as a removed one", "Would upload 2 files", "Would give the default domain", "7 imported")
		if !slices.Equal(to.links("jsonl"), empty) {
			t.Error("the dry run stored something")
		}
		to.run("", "domains add bücher.example", 0) // as far as a run may have got
		to.run(export, "import -", 0, "7 imported", "2 domains added")
		wantFurnishedBrands(t, node)
		wantSameBrands(t, to, mover{t, from.url, from.key})

		to.run("", "domains edit a.example --root-url https://example.com/mine", 0)
		to.run("", "domains edit default --gone-url https://example.com/mine", 0)
		to.run("mine", "domains file bücher.example 404.html -", 0)
		to.run("", "domains add gone.example", 0)
		before := to.links("jsonl")
		to.run(export, "import -", 1, "a.example is already there and is left as it is", "has another 404.html", "gone.example is removed in the export and active here", "0 imported, 6 already there, 1 refused")
		if !slices.Equal(to.links("jsonl"), before) {
			t.Error("the import changed what was there")
		}
	})
	t.Run("one domain, and a user's key", func(t *testing.T) {
		node, to := start(t, "https://sho.rt")
		user := mover{t, node.URL, strings.TrimSpace(to.run("", "keys create", 0))}
		user.run(export, "import -", 1, "the export's domains, with their settings and files, are left out", "a.example is not one of this service's domains", "--create-domains", "1 imported, 0 already there, 6 refused")
		to.run(export, "import - --domain Bücher.example", 0, "2 imported", "5 on other domains; 1 domain added")
		wantBrandVisits(t, node, brandBooks+"/sale", "/books/sale", "a.example/only", "404", "sho.rt/Ab3xK", "404")
		to.run("", "domains file default robots.txt", 1, "has no robots.txt")
	})
	t.Run("where an added domain is the default one", func(t *testing.T) {
		node, to := start(t, "https://a.example")
		to.run(export, "import -", 1, "the export's default domain are left out", `code: "sale" has another destination`, "6 imported")
		wantBrandVisits(t, node, "a.example/", "/a", "a.example/only", "/a/only", brandBooks+"/sale", "/books/sale")
	})
	table := from.run("", "export", 0, ",owner,domain\n", ",https://"+brandBooks+"/sale,", "Only --format jsonl has the domains' settings")
	t.Run("as CSV", func(t *testing.T) {
		node, to := start(t, "https://new.example")
		to.run(table, "import -", 1, "a.example is not one of this service's domains; --create-domains adds it", "1 imported, 0 already there, 6 refused")
		to.run(table, "import - --create-domains", 0, "6 imported, 1 already there, 0 refused; 3 domains added")
		wantBrandFile(t, node)
		sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
		if got := to.run("", "export", 0); !slices.Equal(sorted(strings.ReplaceAll(got, "new.example", "sho.rt")), sorted(table)) {
			t.Errorf("CSV came back as\n%s\nfrom\n%s", got, table)
		}
	})
}

func TestDomainsSurviveALoadABackupAndAnExport(t *testing.T) {
	t.Parallel()
	embedded := func(t *testing.T) []string { return []string{"--data-dir", t.TempDir()} }
	cassandra := func(t *testing.T) []string { return cassandraFlags(testcassandra.Config(t)) }
	// Each keyspace takes long to make, so the two stores take turns as the first and the restored one.
	for name, stores := range map[string][2]func(*testing.T) []string{
		"embedded": {embedded, embedded}, "from Cassandra": {cassandra, embedded}, "to Cassandra": {embedded, cassandra},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			baseURL := []string{"--base-url", "https://sho.rt"}
			serve := func(store []string) (*testnode.Node, mover) {
				node := testnode.Start(t, slices.Concat(store, baseURL)...)
				return node, adminMover(t, node)
			}
			first, restored, reloaded := stores[0](t), stores[1](t), embedded(t)
			brandStore(t, "5 imported, 0 already there, 0 refused; 2 domains added", slices.Concat([]string{"load", brandFile, "--create-domains"}, first, baseURL)...)
			node, from := serve(first)
			furnishBrands(from)
			wantBrandVisits(t, node, "a.example/sale", "/a/sale", brandBooks+"/sale", "/books/sale", brandBooks+"/sale", "/books/sale")
			export, backup := filepath.Join(t.TempDir(), "all.jsonl"), filepath.Join(t.TempDir(), "backup")
			clickCheck(t, os.WriteFile(export, []byte(from.run("", "export --json", 0)), 0o600))
			want := from.links("jsonl")
			node.Stop()

			brandStore(t, "", append([]string{"backup", backup}, first...)...)
			brandStore(t, "", append([]string{"restore", backup}, restored...)...)
			node, to := serve(restored)
			for domain, clicks := range map[string]int64{"a.example": 1, "bücher.example": 2, "default": 0} {
				var stats wire.Stats
				clickCheck(t, json.Unmarshal([]byte(to.run("", "stats sale --json --domain "+domain, 0)), &stats))
				if stats.Clicks != clicks {
					t.Errorf("sale on %s has %d clicks after the restore, want %d", domain, stats.Clicks, clicks)
				}
			}
			wantFurnishedBrands(t, node)
			if got := to.links("jsonl"); !slices.Equal(got, want) {
				t.Errorf("the restore has\n%.300q\nwant\n%.300q", got, want)
			}

			brandStore(t, "7 imported, 0 already there, 0 refused; 3 domains added", slices.Concat([]string{"load", export}, reloaded, baseURL)...)
			node, loaded := serve(reloaded)
			wantFurnishedBrands(t, node)
			wantSameBrands(t, loaded, to)
		})
	}
}
