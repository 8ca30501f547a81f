package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

var seesPlaces = []string{"--trusted-proxies", "127.0.0.1", "--country-header", "X-Country", "--latitude-header", "X-Lat", "--longitude-header", "X-Lon"}

// wantDecisions visits the links of the samples, of which seats has one click left.
func wantDecisions(t *testing.T, node *testnode.Node) {
	t.Helper()
	const iPhone, windows = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0"
	visitor := apitest.Caller{T: t, Transport: http.DefaultTransport, URL: node.URL, Patient: true}
	for _, c := range []struct {
		path, password, want string
		headers              []string
	}{
		{"app", "", "302 app", nil},
		{"app", "", "302 app/ios", []string{"User-Agent", iPhone, "X-Country", "DE"}},
		{"app?from=mail", "", "302 app/mail", []string{"Accept-Language", "pt-BR,pt;q=0.9"}},
		{"get", "", "302 get/de", []string{"X-Country", "AT"}},
		{"soon", "", "403 ", nil},
		{"offer", "", "302 over", nil},
		{"manual/a/b", "", "302 handbuch/a/b", []string{"Accept-Language", "de"}},
		{"shop", "", "302 suva", []string{"X-Lat", "-17", "X-Lon", "-179"}},
		{"seats", "", "302 seats", nil},
		{"seats", "", "410 ", nil},
		{"plans", "", "200 ", nil},
		{"plans", "sesame", "303 plans", nil},
		{"vault", "wrong", "403 ", nil},
		{"vault", "sesame", "303 vault", nil},
	} {
		method, body, headers := http.MethodGet, "", append([]string{"User-Agent", windows}, c.headers...)
		if c.password != "" {
			method, body, headers = http.MethodPost, "password="+c.password, append(headers, "Content-Type", "application/x-www-form-urlencoded")
		}
		answer := visitor.Do(method, "/"+c.path, body, headers...)
		if got := fmt.Sprint(answer.Status, " ", strings.TrimPrefix(answer.Header.Get("Location"), "https://example.com/")); got != c.want {
			t.Errorf("%s %s %q: got %s, want %s", method, c.path, c.headers, got, c.want)
		}
	}
}

func TestLinksThatDecideComeInAndMoveOn(t *testing.T) {
	t.Parallel()
	first := testnode.Start(t, seesPlaces...)
	from := adminMover(t, first)
	for _, name := range []string{"shlink-rules.jsonl", "dub.json", "hopring-rules.csv"} {
		path := filepath.Join(testenv.Root(), "internal/transfer/importer/testdata", name)
		from.run("", "import "+path, 0, " 0 already there")
		if out := from.run("", "import --json "+path, 0, `"imported":0`, `"differing":0`); strings.Contains(out, "sesame") {
			t.Errorf("the report has a password: %s", out)
		}
	}
	from.run("code,url,password\nplain,https://example.com/plain,sesame\n", "import - --dry-run", 1, "has other rules")
	from.run("code,url,password\nnew,https://example.com/,sesame\nnew,https://example.com/,\n", "import - --dry-run", 1, "line 3: the same link has another")
	admin := apitest.New(t, http.DefaultTransport, first.URL, testnode.AdminKey)
	admin.Do(http.MethodPost, "/seats", "").Want(http.StatusSeeOther)
	admin.Do(http.MethodGet, wire.LinkPath("seats"), "").Want(http.StatusOK, `"clicks_left":1`)

	want := from.links("csv")
	for _, format := range []string{"csv", "jsonl"} {
		path := filepath.Join(t.TempDir(), "links."+format)
		from.run("", "export -o "+path, 0, "the hashes of those", "Exported 11 links")
		for _, way := range []string{"import", "load"} {
			t.Run(format+" by "+way, func(t *testing.T) {
				t.Parallel()
				node := testnode.New(t, seesPlaces...)
				to := adminMover(t, node)
				for _, flags := range [][]string{{"--dry-run"}, nil} {
					if way == "import" {
						if !node.Running() {
							node.Start()
						}
						to.run("", strings.Join(append([]string{"import", path}, flags...), " "), 0, "11 imported")
						continue
					}
					out, err := exec.Command(testenv.Binary(t), append([]string{"store", "load", path, "--data-dir", node.DataDir}, flags...)...).CombinedOutput()
					if err != nil || !strings.Contains(string(out), "11 imported") {
						t.Fatalf("store load %s: %v\n%s", flags, err, out)
					}
				}
				if way == "load" {
					node.Start()
				}
				to.run("", "import "+path, 0, "0 imported, 11 already there, 0 refused\n")
				if got := to.links("csv"); !slices.Equal(got, want) {
					t.Errorf("the links became\n%q\nfrom\n%q", got, want)
				}
				wantDecisions(t, node)
			})
		}
	}
}
