package e2e

import (
	"bytes"
	"fmt"
	"net/http"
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

// apiSuite runs against one node or a ring. Its Caller is the admin, at the first node.
type apiSuite struct {
	apitest.Caller
	nodes []*testnode.Node
}

var apiFlags = []string{"--events", "--allow-scheme", "https,myapp", "--base-url", "https://sho.rt/", "--click-flush", "1s", "--allow-outgoing", "127.0.0.1"}

func TestAPIOnEmbeddedStore(t *testing.T) {
	t.Parallel()
	runAPISuite(t, []*testnode.Node{testnode.Start(t, apiFlags...)}).domains(t)
}

func TestAPIOnRing(t *testing.T) {
	t.Parallel()
	hosts := strings.Join(testcassandra.Hosts(t), ",")
	s := runAPISuite(t, testnode.Ring(t, 3, slices.Concat([]string{"--cassandra", hosts, "--keyspace", testcassandra.Keyspace(t)}, apiFlags, startProvider(t))...))
	s.domains(t)
	s.signIn(t)
	s.changeRing(t)
	if missed := s.Spec.Unexercised(); len(missed) > 0 {
		t.Errorf("never checked against the OpenAPI document: %q", missed)
	}
}

func runAPISuite(t *testing.T, nodes []*testnode.Node) apiSuite {
	transport := &http.Transport{MaxIdleConnsPerHost: 50, ResponseHeaderTimeout: time.Minute}
	t.Cleanup(transport.CloseIdleConnections)
	s := apiSuite{apitest.New(t, transport, nodes[0].URL, testnode.AdminKey), nodes}
	s.Patient = true
	for name, test := range map[string]func(apiSuite, *testing.T){
		"destinations": apiSuite.destinations, "alias race": apiSuite.aliasRace, "expiry": apiSuite.expiry,
		"put": apiSuite.put, "managing": apiSuite.managing, "blocklist": apiSuite.blocklist,
		"events": apiSuite.events, "webhooks": apiSuite.webhooks,
		"revocation": apiSuite.revocation, "isolation": apiSuite.isolation, "bodies": apiSuite.bodies, "admin": apiSuite.admin,
	} {
		t.Run(name, func(t *testing.T) {
			s := s
			s.T = t
			test(s, t)
		})
	}
	return s
}

// node calls the nodes in turn.
func (s apiSuite) node(i int) apitest.Caller { return s.At(s.nodes[i%len(s.nodes)].URL) }

func (s apiSuite) wantEverywhere(code string, status int, location string) {
	s.T.Helper()
	for _, n := range s.nodes {
		testenv.Eventually(s.T, time.Minute, "the store to answer", func() bool {
			gotStatus, got := n.Visit(code)
			if gotStatus != http.StatusServiceUnavailable && (gotStatus != status || got != location) {
				s.T.Errorf("/%s at %s: got %d %.100q, want %d %.100q", code, n.Name, gotStatus, got, status, location)
			}
			return gotStatus != http.StatusServiceUnavailable
		})
	}
}

func (s apiSuite) awaitEverywhere(code string, status int) {
	s.T.Helper()
	for _, n := range s.nodes {
		testenv.Eventually(s.T, 30*time.Second, fmt.Sprintf("/%s to answer %d at %s", code, status, n.Name), func() bool {
			got, _ := n.Visit(code)
			return got == status
		})
	}
}

func (s apiSuite) destinations(*testing.T) {
	long := "https://example.com/" + strings.Repeat("x", 8192-20)
	for i, c := range [][3]string{
		{`"custom_alias":"docs/setup"`, "https://example.com/a%2Fb//c/../d?k=a%2fb+c#top", ""},
		{`"custom_alias":"茶"`, "https://bücher.example/茶 a", "https://xn--bcher-kva.example/%E8%8C%B6%20a"},
		{`"custom_alias":"` + strings.Repeat("𠀀", 128) + `"`, long, ""},
		{`"custom_alias":"pricing"`, "myapp://open?id=7", ""},
		{`"strategy":"range"`, "https://example.com/A_(b)!", ""},
		{`"strategy":"random"`, "https://example.com/@team", ""},
		{`"strategy":"hash"`, "https://example.com/?flag", ""},
		{`"strategy":"snowflake"`, "https://example.com", ""},
	} {
		option, given, want := c[0], c[1], c[2]
		if want == "" {
			want = given
		}
		body := fmt.Sprintf(`{"long_url":%q,"expires_at":"2099-01-01T00:00:00Z",%s}`, given, option)
		link := s.node(i).Create(body)
		s.wantEverywhere(strings.TrimPrefix(link.ShortURL, "https://sho.rt/"), http.StatusFound, want)
		s.node(i+1).Do("GET", wire.LinkPath(link.Code), "").Want(200, want)
		if strings.Contains(option, "hash") {
			s.node(i+1).Do("POST", "/api/v1/urls", body).Want(201, link.ShortURL)
		}
	}
	s.Do("POST", "/api/v1/urls", `{"long_url":"http://sho.rt/x"}`).Want(400, "--allow-scheme")
	s.Do("POST", "/api/v1/urls", `{"long_url":"https://sho.rt/x"}`).Want(400, "itself")
}

func (s apiSuite) aliasRace(t *testing.T) {
	races, repeated := testenv.Size(t, "HOPRING_TEST_RACES", 2), 0
	for round := range races {
		alias := fmt.Sprintf("race%03d", round) // seven characters, so it also races for its block
		if round%2 == 1 {
			alias = "long-" + alias
		}
		answers := make([]apitest.Answer, 50)
		var wg sync.WaitGroup
		for i := range answers {
			wg.Go(func() {
				answers[i] = s.node(i).Do("POST", "/api/v1/urls", fmt.Sprintf(`{"long_url":"https://example.com/%d","custom_alias":%q}`, i, alias))
			})
		}
		wg.Wait()
		winner := s.Do("GET", wire.LinkPath(alias), "").Want(200).Link().LongURL
		s.wantEverywhere(alias, http.StatusFound, winner)
		for i, answer := range answers {
			if answer.Repeated {
				repeated++
			}
			if winner != fmt.Sprint("https://example.com/", i) {
				answer.Want(409)
			} else if !answer.Repeated {
				answer.Want(201)
			}
		}
	}
	t.Logf("in %d races of 50, %d requests met a 503", races, repeated)
}

func (s apiSuite) expiry(t *testing.T) {
	const destination = "https://example.com/brief"
	for _, c := range [][2]string{{"cleared", "null"}, {"extended", `"2040-01-01T00:00:00Z"`}, {"brief", ""}} {
		alias, later := c[0], c[1]
		s.Create(fmt.Sprintf(`{"long_url":%q,"custom_alias":%q}`, destination, alias))
		s.wantEverywhere(alias, http.StatusFound, destination)
		// On a busy machine the expiry can come before the next step does.
		testenv.Eventually(t, time.Minute, "an expiry to be set and changed in time", func() bool {
			soon := time.Now().Add(2 * time.Second).In(time.FixedZone("", 3*3600)).Format(time.RFC3339Nano)
			return s.node(1).Do("PATCH", wire.LinkPath(alias), fmt.Sprintf(`{"long_url":%q,"expires_at":%q}`, destination, soon)).Status == 200 &&
				(later == "" || s.node(2).Do("PATCH", wire.LinkPath(alias), `{"expires_at":`+later+`}`).Status == 200)
		})
	}
	s.awaitEverywhere("brief", http.StatusGone)
	s.awaitEverywhere("cleared", http.StatusFound)
	s.awaitEverywhere("extended", http.StatusFound)
	s.Do("POST", "/api/v1/urls", `{"long_url":"https://example.com/","custom_alias":"brief"}`).Want(409)
	s.node(1).Do("PATCH", wire.LinkPath("brief"), `{"expires_at":null}`).Want(409, "long_url")
	s.node(2).Do("PATCH", wire.LinkPath("brief"), `{"expires_at":null,"long_url":"https://example.com/again"}`).Want(200)
	s.awaitEverywhere("brief", http.StatusFound)
	s.Do("DELETE", wire.LinkPath("brief"), "").Want(204)
	s.awaitEverywhere("brief", http.StatusGone)
}

// revocation holds however slow the machine is: it judges requests by when they were sent.
func (s apiSuite) revocation(t *testing.T) {
	var longest time.Duration
	rounds := testenv.Size(t, "HOPRING_TEST_REVOCATIONS", 3)
	for round := range rounds {
		key := s.node(round).NewKey(`{"role":"admin"}`)
		for i := range s.nodes {
			s.node(i).As(key.Key).Do("GET", "/api/v1/me", "").Want(200, key.ID)
		}
		s.node(round+1).Do("DELETE", "/api/v1/keys/"+key.ID, "").Want(204)
		revoked := time.Now()
		for i := range s.nodes {
			testenv.Eventually(t, 30*time.Second, "the key to be refused", func() bool {
				sent, status := time.Since(revoked), s.node(i).As(key.Key).Do("GET", "/api/v1/me", "").Status
				if status == http.StatusOK {
					longest = max(longest, sent)
				}
				// Many rounds run into the limit on failed logins.
				return status == http.StatusUnauthorized || status == http.StatusTooManyRequests
			})
		}
	}
	if t.Logf("of %d keys, the last use came %v after its revocation", rounds, longest); longest > time.Second {
		t.Error("a revoked key worked for more than a second")
	}
}

func (s apiSuite) isolation(t *testing.T) {
	annKey, bobKey := s.NewKey(`{"name":"ann"}`), s.NewKey(`{"name":"bob"}`)
	ann, bob := s.node(1).As(annKey.Key), s.node(2).As(bobKey.Key)
	const hashed = `{"long_url":"https://example.com/shared","strategy":"hash"}`
	annsHash := ann.Create(hashed).Code
	ann.Create(`{"long_url":"https://example.com/SECRET","custom_alias":"anns","title":"SECRET","tags":["t"]}`)
	s.wantEverywhere("anns", http.StatusFound, "https://example.com/SECRET")
	ann.Do("GET", "/anns", "", "User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0").Want(302)
	testenv.Eventually(t, time.Minute, "the click to show", func() bool {
		return bytes.Contains(ann.Do("GET", "/api/v1/stats/top", "").Body, []byte("SECRET"))
	})

	// Whatever route names a link, ann's answers as an unknown one does.
	for operation := range s.Spec.Operations() {
		if method, path, _ := strings.Cut(operation, " "); strings.Contains(path, "{code}") {
			theirs, unknown := bob.Do(method, strings.Replace(path, "{code}", "anns", 1), "{}"), bob.Do(method, strings.Replace(path, "{code}", "none", 1), "{}")
			if theirs.Want(unknown.Status, string(unknown.Body)); method == "PUT" {
				theirs.Want(400) // it would create, and a valid one is among the creates below
			} else if theirs.Status != 404 && theirs.Status != 403 {
				t.Errorf("%s: got %d", operation, theirs.Status)
			}
		}
	}
	var seen []byte
	for _, path := range []string{"urls", "urls?tag=t", "urls?prefix=a", "urls?q=secret", "urls?q=anns", "urls?host=example.com", "export", "export?format=csv", "stats/top"} {
		ann.Do("GET", "/api/v1/"+path, "").Want(200, "SECRET")
		seen = append(seen, bob.Do("GET", "/api/v1/"+path, "").Want(200).Body...)
	}
	const grab = `{"long_url":"https://example.com/SECRET","custom_alias":"anns"}`
	for _, answer := range []apitest.Answer{
		bob.Do("POST", "/api/v1/urls", hashed).Want(201),
		bob.Do("POST", "/api/v1/urls", grab).Want(409),
		bob.Do("PUT", "/api/v1/urls/anns", `{"long_url":"https://example.com/"}`).Want(409),
		bob.Do("POST", "/api/v1/batch", `{"urls":[`+grab+`]}`).Want(200, `"status":409`),
		bob.Do("POST", "/api/v1/import", `{"links":[{"code":"anns","long_url":"https://example.com/SECRET"}]}`).Want(200, `"status":409`),
		bob.Do("POST", "/api/v1/import", `{"dry_run":true,"links":[{"code":"anns","long_url":"https://example.com/SECRET"}]}`).Want(200, `"status":409`),
		bob.Do("GET", "/api/v1/urls?owner="+annKey.Owner, "").Want(403),
		bob.Do("GET", "/api/v1/export?secrets=true", "").Want(403),
		bob.Do("GET", "/api/v1/keys", "").Want(403),
		bob.Do("POST", "/api/v1/keys", `{"owner":"`+annKey.Owner+`"}`).Want(403),
	} {
		seen = append(seen, answer.Body...)
	}
	for _, secret := range []string{"SECRET", annKey.Owner, annsHash} {
		if bytes.Contains(seen, []byte(secret)) {
			t.Errorf("bob saw %q in %s", secret, seen)
		}
	}
	bob.Do("POST", "/api/v1/import", `{"links":[{"code":"planted","long_url":"https://example.com/","owner":"`+annKey.Owner+`"}]}`)
	ann.Do("GET", wire.LinkPath("planted"), "").Want(404)
	ann.Do("GET", wire.LinkPath("anns"), "").Want(200, `"version":1`)
	ann.Do("GET", wire.LinkPath("anns")+"/stats", "").Want(200, `"Firefox":1`)
	ann.Do("GET", "/api/v1/stats?tag=t&tz=Asia/Tokyo", "").Want(200, `"links":1,`, `"Firefox":1`)
	bob.Do("GET", "/api/v1/stats?tag=t", "").Want(200, `"links":0,`, `"browsers":{}`)
	ann.Do("GET", wire.LinkPath("anns")+"/qr", "").Want(200, "PNG")
}

func (s apiSuite) bodies(*testing.T) {
	s.Do("POST", "/api/v1/urls", `{"long_url":"`+strings.Repeat("x", 100<<10)+`"}`).Want(413, "65536")
	s.As("").Do("POST", "/api/v1/batch", strings.Repeat(" ", 100<<10)).Want(401)
	item := `{"long_url":"https://example.com/` + strings.Repeat("x", 2000) + `"}`
	if got := s.Do("POST", "/api/v1/batch", `{"urls":[`+strings.Repeat(item+",", 99)+item+`]}`).Want(200); bytes.Count(got.Body, []byte(`"status":201`)) != 100 {
		s.T.Errorf("got %.500s", got.Body)
	}
}

// admin calls what is left of the routes that every node has.
func (s apiSuite) admin(*testing.T) {
	for _, path := range []string{"openapi.json", "keys", "ring", "ring?owners=true", "ring/owner/docs%2Fsetup"} {
		s.Do("GET", "/api/v1/"+path, "").Want(200)
	}
	s.Do("POST", "/api/v1/ring/plan?owners=true", `{"add":["n9"]}`).Want(200)
	s.Do("POST", "/api/v1/import", `{"links":[{"code":"old","long_url":"https://example.com/","created_at":"2015-01-01T00:00:00Z"}]}`).Want(200, `"status":20`)
	s.Do("GET", "/api/v1/preview?code=old&system=iOS", "").Want(200, `"outcome":"redirect"`)
	var head struct{ Secret string }
	export := s.Do("GET", "/api/v1/export?secrets=true", "").Want(200)
	export.Body, _, _ = bytes.Cut(export.Body, []byte("\n"))
	export.Into(&head)
	s.Do("POST", "/api/v1/import/installation", fmt.Sprintf(`{"secret":%q,"dry_run":true}`, head.Secret)).Want(204)
}

func (s apiSuite) changeRing(t *testing.T) {
	s.Do("PUT", "/api/v1/ring/members/n2/weight", `{"weight":2}`).Want(202)
	s.Do("POST", "/api/v1/ring/members/n2/drain", "").Want(202)
	s.nodes[1].Wait()
	s.nodes[2].Kill()
	testenv.Eventually(t, time.Minute, "the dead node to be forgotten", func() bool {
		return s.Do("DELETE", "/api/v1/ring/members/n3", "").Status == http.StatusNoContent
	})
}
