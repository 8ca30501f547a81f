package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// wantBrandOutput compares with runs of spaces as one, and dates as DATE.
func wantBrandOutput(t *testing.T, got string, want ...string) {
	t.Helper()
	got = regexp.MustCompile(`\d{4}-\d\d-\d\d`).ReplaceAllString(regexp.MustCompile(` +`).ReplaceAllString(got, " "), "DATE")
	if got != brandRows(want...) {
		t.Errorf("got:\n%swant:\n%s", got, brandRows(want...))
	}
}

func TestDomainsCommand(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--base-url", "https://sho.rt")
	m := adminMover(t, node)
	wantBrandOutput(t, m.run("", "domains add Bücher.example. --root-url https://example.com/books --owner ann --owner bob", 0),
		"bücher.example", " Short URLs https://"+brandBooks+"/", " State active", " Root E/books", " Ignore case false", " Owners ann, bob", " DNS record "+brandBooks+" ALIAS sho.rt")
	wantBrandVisits(t, node, brandBooks+"/", "/books")
	m.run("", "domains edit "+brandBooks+" --ignore-case --gone-url https://example.com/over --json", 0, `"root_url":"https://example.com/books"`, `"ignore_case":true,"owners":["ann","bob"]`)
	user := mover{t, node.URL, strings.TrimSpace(m.run("", "keys create", 0))}
	wantBrandOutput(t, user.run("", "domains list", 0), "DOMAIN STATE SHORT URLS", "default active https://sho.rt/")
	user.run("", "shorten https://example.com/ --domain bücher.example", 1, "may not use bücher.example")
	user.run("", "domains add mine.example", 1, "admin")
	m.run("", "domains edit bücher.example --owner= --root-url= --ignore-case=false --json", 0, `"root_url":""`, `"gone_url":"https://example.com/over","ignore_case":false,"owners":[]`)

	// As Notepad saves it.
	m.run("\xff\xfe[\x00]\x00\r\x00\n\x00", "domains file bücher.example assetlinks.json -", 0, "Uploaded assetlinks.json of bücher.example")
	if got := m.run("", "domains file bücher.example assetlinks.json", 0); got != "[]\r\n" {
		t.Errorf("the file came back as %q", got)
	}
	m.run("", "domains file bücher.example assetlinks.json --json", 0, `"data":"W10NCg=="`)
	wantBrandOutput(t, m.run("", "domains list", 0), "DOMAIN STATE SHORT URLS FILES DNS RECORD", "default active https://sho.rt/ - -",
		"bücher.example active https://"+brandBooks+"/ assetlinks.json "+brandBooks+" ALIAS sho.rt")
	m.run("", "domains list bücher.example", 0, "assetlinks.json (4 B)")
	m.run("", "domains file bücher.example assetlinks.json --delete --json", 0, `"deleted":true`)
	m.run(strings.Repeat("x", wire.MaxDomainFile+1), "domains file default 404.html -", 1, "larger than 64 KiB")

	for args, want := range map[string]struct {
		status int
		says   string
	}{
		"domains add https://go.example/":             {2, "is a URL"},
		"domains add *.example":                       {2, "is a wildcard"},
		"domains remove ..":                           {2, "is not a host name"},
		"domains add bücher.example":                  {1, "is a domain already"},
		"domains add default":                         {1, "always there"},
		"domains add go.example --root-url nonsense":  {1, "root_url"},
		"domains edit default":                        {2, "say what to change"},
		"domains edit none.example --ignore-case":     {1, "none.example is not one of"},
		"domains remove sho.rt":                       {1, "cannot be removed"},
		"domains file bücher.example assetlinks.json": {1, "has no assetlinks.json"},
		"domains file default index.html":             {1, "is not one of 404.html"},
		"domains file default ./robots.txt":           {2, "comes after it"},
		"domains file default 404.html missing.html":  {1, "missing.html: no such file"},
		"domains file default 404.html - --delete":    {2, "not both"},
		"domains file default assetlinks.json -":      {1, "is empty"},
		"links list --domain https://go.example":      {2, "is a URL"},
		"links list --domain none.example":            {1, "none.example is not one of"},
	} {
		m.run("", args, want.status, want.says)
	}

	m.run("", "domains remove bücher.example", 0, "Removed bücher.example")
	wantBrandVisits(t, node, brandBooks+"/", "410")
	wantBrandOutput(t, m.run("", "domains list", 0), "DOMAIN STATE SHORT URLS", "default active https://sho.rt/")
	m.run("", "domains list --removed --json", 0, `"state":"removed"`)
}

func TestCommandsTellOneCodeOnTwoDomainsApart(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--base-url", "https://sho.rt", "--click-flush", "100ms")
	m := adminMover(t, node)
	m.run("", "domains add bücher.example", 0)
	m.run("", "shorten https://example.com/default --alias x", 0, "https://sho.rt/x")
	m.run("", "shorten https://example.com/ --alias x --domain bücher.example", 0, "https://"+brandBooks+"/x")
	m.run("", "links edit https://bücher.example/x --url https://example.com/books", 0)
	wantBrandVisits(t, node, brandBooks+"/x", "/books", brandBooks+"/x", "/books", "sho.rt/x", "/default")
	wantBrandOutput(t, m.run("", "links list --prefix x --domain default", 0), "CODE CREATED STATE DESTINATION", "x DATE active E/default")
	wantBrandOutput(t, m.run("", "links list", 0), "CODE DOMAIN CREATED STATE DESTINATION", "x bücher.example DATE active E/books", "x default DATE active E/default")

	testenv.Eventually(t, time.Minute, "the clicks to be counted", func() bool {
		top := m.run("", "stats --json", 0)
		return strings.Contains(top, `"clicks":2`) && strings.Contains(top, `"clicks":1`)
	})
	wantBrandOutput(t, m.run("", "stats", 0), "CLICKS CODE DOMAIN DESTINATION", "2 x bücher.example E/books", "1 x default E/default")
	wantBrandOutput(t, m.run("", "stats --domain default", 0), "CLICKS CODE DESTINATION", "1 x E/default")
	m.run("", "stats https://"+brandBooks+"/x", 0, "x on bücher.example, ", "2 by people")
	m.run("", "stats x", 0, "1 by people")

	hashed := "shorten https://example.com/h --strategy hash --domain " + brandBooks
	short := strings.TrimSpace(m.run("", hashed, 0))
	m.run("", "links disable "+short, 0)
	m.run("", hashed, 0, "hopring links enable "+filepath.Base(short)+" --domain "+brandBooks+" turns it on")

	m.run("", "links get bücher.example/x", 1, "start it with https://")
	m.run("", "links delete https://other.example/x https://sho.rt:8443/x", 1, "it has no domain other.example", "8443/x: this server's short URLs")
	m.run("", "links delete https://sho.rt/x x --domain bücher.example", 1, "is not on --domain bücher.example", "Deleted x on bücher.example")
	wantBrandVisits(t, node, brandBooks+"/x", "410", "sho.rt/x", "/default")
	for _, domain := range []string{"default", "SHO.RT"} {
		m.run("", "links get https://sho.rt/x --domain "+domain, 0, "https://example.com/default")
	}
	m.run("", "domains remove bücher.example", 0)
	m.run("", "links get "+short+" --domain bücher.example", 0, "domain removed")
}

func TestAKeysNameStandsForItsOwner(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t)
	m := adminMover(t, node)
	user := mover{t, node.URL, strings.TrimSpace(m.run("", "keys create marketing", 0))}
	m.run("", "domains add team.example --owner marketing --owner sales", 0, `No key has the owner or the name "sales"`)
	user.run("", "shorten https://example.com/ --domain team.example", 0)
	m.run("", "keys create marketing", 0)
	m.run("", "domains edit team.example --owner marketing", 2, `keys named "marketing" have the owners u-`)
}

func TestBenchOnAnAddedDomain(t *testing.T) {
	t.Parallel()
	m, dir := adminMover(t, testnode.Start(t)), t.TempDir()
	m.run("", "domains add bücher.example", 0)
	const short = "bench --links 20 --requests 300 --connections 4 --warmup 0 --timeout 1m "
	links, export := filepath.Join(dir, "links.jsonl"), filepath.Join(dir, "export.csv")
	m.run("", short+"--domain bücher.example --workload mix --reads-per-write 5 --links-file "+links, 0)
	wantBrandOutput(t, m.run("", "links list --domain default", 0), "CODE CREATED STATE DESTINATION")
	m.run("", short+"--domain bücher.example --links-file "+links, 0)
	m.run("", short+"--links-file "+links, 1, "has no link on the domain default; --domain")
	m.run("", short+"--domain none.example", 1, "none.example is not one of")

	m.run("", "shorten https://example.com/ --alias x", 0)
	m.run("", "shorten https://example.com/books --alias x --domain bücher.example", 0)
	m.run("", "export -o "+export, 0)
	m.run("", short+"--workload uniform --links-file "+export, 0)
	m.run("", short+"--workload uniform --domain bücher.example --links-file "+export, 0)
}
