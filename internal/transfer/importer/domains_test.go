package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func TestARowsDomain(t *testing.T) {
	const shlink, own = "domain,shortCode,shortUrl,longUrl\n", "code,short_url,long_url,redirect_status,domain\n"
	for text, want := range map[string]row{
		shlink + "a.example,x,https://a.example/x,E/": {domain: "a.example", bond: named},
		shlink + ",x,https://Old.example:8080/x,E/":   {domain: "old.example", bond: wasDefault},
		shlink + "DEFAULT,x,https://old.example/x,E/": {domain: "old.example", bond: wasDefault},
		shlink + "DEFAULT,x,,E/":                      {domain: "default", bond: wasDefault},
		shlink + "N/A,x,,E/":                          {domain: "default", bond: wasDefault},
		shlink + " BÜCHER.example. ,x,,E/":            {domain: "xn--bcher-kva.example", bond: named},
		shlink + "[2001:DB8::1]:80,x,,E/":             {domain: "2001:db8::1", bond: named},
		`[{"shortCode":"x","shortUrl":"https://old.example/x","longUrl":"E/","domain":null}]`: {domain: "old.example", bond: wasDefault},
		"shortUrl,slashtag,destination,domain\nr.example/x,x,E/,":                             {domain: "r.example", bond: named},
		own + "x,https://old.example/x,E/,302,default":                                        {domain: "old.example", bond: wasDefault},
		own + "x,https://a.example/x,E/,302,b.example":                                        {domain: "b.example", bond: exported},
		"code,short_url,long_url,redirect_status\nx,https://old.example/x,E/,302":             {domain: "old.example", bond: wasDefault},
	} {
		rows, err := readAll(expand(text)+"\n", Options{})
		if err != nil || len(rows) != 1 || rows[0].err != nil || rows[0].domain != want.domain || rows[0].bond != want.bond {
			t.Errorf("%s\ngot %+v, %v", text, rows, err)
		}
	}
}

func TestAnExportsDomainLines(t *testing.T) {
	const (
		first  = `{"hopring_export":2,"features":["domains"]}` + "\n"
		domain = `{"short_domain":{"name":"a.example"}}` + "\n"
		file   = `{"domain_file":{"domain":"a.example","name":"404.html","data":"eA=="}}` + "\n"
		links  = `{"code":"a","domain":"a.example","long_url":"E/a"}` + "\n" + `{"code":"b","long_url":"E/b"}` + "\n"
		end    = `{"end":{"links":2,"domains":1,"files":1}}`
	)
	partial := Options{Partial: true}
	check(t, cases{
		"whole":                 {text: first + domain + file + links + end, want: "a /a\nb /b"},
		"--domain":              {first + domain + file + links + end, Options{Domain: "A.example"}, "a /a"},
		"--domain default":      {first + domain + file + links + end, Options{Domain: "default"}, "b /b"},
		"a file is missing":     {text: first + domain + links + end, want: "FAULT the export should have 1 domains and 1 files of theirs, and has 1 and 0…"},
		"a domain is missing":   {first + file + links + end, partial, "FAULT line 2: the file \"404.html\" does not follow the line of its domain…"},
		"after the links":       {text: first + links + domain + file + end, want: "FAULT line 4: a domain and its files must come before the links"},
		"a domain twice":        {first + domain + domain, partial, "FAULT line 3: the domain a.example is in the export twice"},
		"a file twice":          {first + domain + file + file, partial, "FAULT line 4: …twice…"},
		"a name that is no one": {first + strings.Replace(domain, "a.example", "*.example", 1), partial, "FAULT line 2: …wildcard…"},
	})
}

// A userNode answers as a node does for a user's key. Its list has only the default domain, as a stale one may.
type userNode struct {
	mu sync.Mutex
	// statuses has 0 for a domain that takes links. Any that it lacks is unknown.
	statuses map[string]int
	stored   []string
}

func (n *userNode) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.Method == http.MethodGet {
		fmt.Fprint(w, `{"role":"user","base_url":"https://sho.rt:8443/s","domains":[{"name":"default","state":"active"}]}`)
		return
	}
	var batch wire.ImportBatch
	var answer wire.ImportResults
	_ = json.NewDecoder(r.Body).Decode(&batch)
	for _, link := range batch.Links {
		result := wire.ImportResult{Status: http.StatusCreated}
		switch status, known := n.statuses[link.Domain]; {
		case link.Domain != "" && (!known || status != 0):
			result.Status = cmp.Or(status, http.StatusBadRequest)
			result.Error = wire.Problemf(result.Status, "no").In("domain")
		case link.LongURL == "":
			result = wire.ImportResult{Status: http.StatusBadRequest, Error: wire.Invalidf("long_url", "is required")}
		case !batch.DryRun:
			n.stored = append(n.stored, link.Domain+"/"+link.Code+" "+link.LongURL)
		}
		answer.Results = append(answer.Results, result)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// importTo returns a function that imports a file and returns what the node has stored of it.
func importTo(t *testing.T, statuses map[string]int) func(text string, opts Options) ([]string, error) {
	node := &userNode{statuses: statuses}
	server := httptest.NewServer(node)
	t.Cleanup(server.Close)
	c, _ := client.New(server.URL, "")
	return func(text string, opts Options) ([]string, error) {
		reader, _ := NewReader(opts)
		file, err := reader.Open(t.Context(), strings.NewReader(text))
		if err == nil {
			err = (&Run{Client: c, Note: func(string) {}, Report: func([]Result) error { return nil }}).Import(t.Context(), file)
		}
		node.mu.Lock()
		defer node.mu.Unlock()
		stored := node.stored
		node.stored = nil
		return stored, err
	}
}

func TestEachCodeIsStoredOnceOnTheDomainThatItsRowGoesTo(t *testing.T) {
	run := importTo(t, map[string]int{"a.example": 0, "xn--bcher-kva.example": 0, "closed.example": 403, "gone.example": 409})
	const refused = "refused"
	spellings := [][2]string{
		{"a.example", "a.example"}, {"A.Example.:8080", "a.example"}, {"bücher.example", "xn--bcher-kva.example"}, {"XN--BCHER-KVA.example", "xn--bcher-kva.example"},
		{"closed.example", refused}, {"https://Gone.example/", refused}, {"", ""}, {"DEFAULT", ""}, {"SHO.RT", ""}, {"u1.example", ""}, {"u2.example", ""}, {"192.0.2.1", ""},
	}
	rapid.Check(t, func(t *rapid.T) {
		text, want, taken := "domain,code,url\n", []string{}, map[string]bool{}
		for i := range rapid.IntRange(1, 30).Draw(t, "rows") {
			domain, code := rapid.SampledFrom(spellings).Draw(t, "domain"), rapid.SampledFrom([]string{"x", "X", "y"}).Draw(t, "code")
			text += fmt.Sprintf("%s,%s,x:%d\n", domain[0], code, i)
			if key := domain[1] + "/" + code; domain[1] != refused && !taken[key] {
				want, taken[key] = append(want, fmt.Sprintf("%s x:%d", key, i)), true
			}
		}
		if got, err := run(text, Options{}); err != nil || !slices.Equal(got, want) {
			t.Fatalf("stored %q, %v; want %q of\n%s", got, err, want, text)
		}
	})
}

func TestNothingFallsBackWhileTheNodeCannotTell(t *testing.T) {
	stored, err := importTo(t, map[string]int{"a.example": 503})("domain,code,url\na.example,x,x:1\n", Options{})
	if wire.StatusOf(err) != http.StatusServiceUnavailable || stored != nil {
		t.Errorf("stored %q, %v", stored, err)
	}
}

func TestMoreDomainsThanAreRemembered(t *testing.T) {
	var text strings.Builder
	text.WriteString("domain,code,url\n")
	for i := range maxDomains {
		fmt.Fprintf(&text, "10.0.0.%d,c%[1]d,x:1\n", i)
	}
	text.WriteString("a.example,last,x:2\nclosed.example,closed,x:3\n")
	run := importTo(t, map[string]int{"a.example": 0, "closed.example": 403})
	if stored, err := run(text.String(), Options{}); err != nil || len(stored) != maxDomains+1 || stored[maxDomains] != "a.example/last x:2" {
		t.Errorf("stored %d links, %v", len(stored), err)
	}
	if _, err := run(text.String(), Options{CreateDomains: true}); err == nil || !strings.Contains(err.Error(), "more than 50000 domains") {
		t.Errorf("got %v", err)
	}
}
