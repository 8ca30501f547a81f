package api

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"hopring/edge/internal/policy/signin"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
)

type ssoHarness struct {
	*harness
	provider *mockProvider
	log      *os.File
}

func newSSOHarness(t *testing.T, setups ...func(*Server)) ssoHarness {
	p, log := newMockProvider(t), must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() { log.Close() })
	return ssoHarness{provider: p, log: log, harness: newHarness(t, func(s *Server) {
		s.cfg.OIDC = signin.Config{
			Issuer: p.URL, ClientID: testClient, ClientSecret: testSecret, ConsoleURLs: []string{testConsole},
			Admins: []string{"ops"}, Users: []string{"staff"}, Viewers: []string{"finance"},
		}
		for _, setup := range setups {
			setup(s)
		}
		s.log = slog.New(slog.NewTextHandler(log, nil))
		s.cfg.Log = s.log
		s.sso = newSSO(s.cfg)
	})}
}

func (h ssoHarness) begin(console string) apitest.Answer {
	return h.As("").Do("POST", wire.SignInPath, fmt.Sprintf(`{"console_url":%q}`, console))
}

// authorize does what a browser does, up to its return from the provider.
func (h ssoHarness) authorize(g grant) wire.SignInEnd {
	var start wire.SignInStart
	h.begin(testConsole).Want(200).Into(&start)
	g.request = must(url.Parse(start.URL)).Query()
	end := wire.SignInEnd{Ticket: start.Ticket, State: g.request.Get("state"), Code: rand.Text()}
	h.provider.grants.Store(end.Code, g)
	return end
}

func (h ssoHarness) finish(end wire.SignInEnd) apitest.Answer {
	return h.As("").Do("POST", wire.SessionPath, string(must(json.Marshal(end))))
}

func (h ssoHarness) signIn(token claims) apitest.Caller {
	h.T.Helper()
	var session wire.Key
	h.finish(h.authorize(grant{token: token})).Want(201).Into(&session)
	return h.As(session.Key)
}

func (h ssoHarness) logged() string { return string(must(os.ReadFile(h.log.Name()))) }

func TestWhoSomeoneSignsInAs(t *testing.T) {
	type config = signin.Config
	for name, tt := range map[string]struct {
		change func(*config)
		grant
		status int
		want   string
	}{
		"a user":              {nil, grant{token: claims{"email": "Ann@Example.com"}}, 201, `"name":"ann@example.com","role":"user","owner":"ann@example.com"`},
		"the highest role":    {nil, grant{token: claims{"groups": []any{7, claims{}, "finance", "ops", "staff"}}}, 201, `"role":"admin"`},
		"a viewer":            {nil, grant{token: claims{"groups": "finance"}}, 201, `"all_owners":true`},
		"no mapped role":      {nil, grant{token: claims{"groups": []string{"Ops", "ops ", "admin"}}}, 403, "no role"},
		"no such claim":       {nil, grant{token: claims{"groups": nil}}, 403, "no role"},
		"a nested claim":      {func(c *config) { c.RoleClaim = "realm.roles" }, grant{token: claims{"realm": claims{"roles": []string{"ops"}}}}, 201, `"role":"admin"`},
		"a claim with dots":   {func(c *config) { c.RoleClaim = "https://a.example/r" }, grant{token: claims{"https://a.example/r": "ops"}}, 201, `"role":"admin"`},
		"from userinfo":       {nil, grant{token: claims{"groups": nil, "email": nil}, info: claims{"groups": "ops", "email": "b@example.com", "email_verified": "true"}}, 201, `"role":"admin","owner":"b@example.com"`},
		"another's userinfo":  {nil, grant{token: claims{"groups": nil}, info: claims{"groups": "ops", "sub": "2"}}, 403, "could not be verified"},
		"unverified":          {nil, grant{token: claims{"email_verified": false}}, 403, "no verified e-mail"},
		"silent on that":      {nil, grant{token: claims{"email_verified": nil}}, 403, "no verified e-mail"},
		"verified apart":      {nil, grant{token: claims{"email_verified": nil}, info: claims{"email_verified": true}}, 403, "no verified e-mail"},
		"admin as an address": {nil, grant{token: claims{"email": "admin"}}, 403, "no verified e-mail"},
		"the Kelvin sign":     {nil, grant{token: claims{"email": "\u212aim@example.com"}}, 201, "\"owner\":\"\u212aim@example.com\""},
		"a control character": {nil, grant{token: claims{"email": "a\n@example.com"}}, 403, "cannot name an owner"},
		"admin as a name": {func(c *config) { c.OwnerClaim = "preferred_username" },
			grant{token: claims{"preferred_username": "admin", "email": nil}}, 201, `"name":"sso:admin","role":"user","owner":"sso:admin"`},
		"an opaque owner":   {func(c *config) { c.OwnerClaim = "sub" }, grant{}, 201, `"name":"ann@example.com","role":"user","owner":"sso:1"`},
		"no owner":          {func(c *config) { c.OwnerClaim = "team" }, grant{token: claims{"team": 7}}, 403, "no text in the claim"},
		"a role by address": {func(c *config) { c.RoleClaim, c.Admins = "email", []string{"Ann@example.com"} }, grant{}, 201, `"role":"admin"`},
		"an unverified one": {func(c *config) { c.RoleClaim, c.OwnerClaim, c.Admins = "email", "sub", []string{"ann@example.com"} },
			grant{token: claims{"email_verified": false}}, 403, "no role"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newSSOHarness(t, func(s *Server) {
				if tt.change != nil {
					tt.change(&s.cfg.OIDC)
				}
			})
			h.finish(h.authorize(tt.grant)).Want(tt.status, tt.want)
		})
	}
}

func TestABadIDTokenSignsNobodyIn(t *testing.T) {
	h, encode := newSSOHarness(t), base64.RawURLEncoding.EncodeToString
	for name, g := range map[string]grant{
		"issuer":         {token: claims{"iss": "https://other.example"}},
		"audience":       {token: claims{"aud": "other"}},
		"another client": {token: claims{"aud": []string{testClient, "other"}, "azp": "other"}},
		"expired":        {token: claims{"exp": time.Now().Add(-time.Minute).Unix()}},
		"no expiry":      {token: claims{"exp": nil}},
		"nonce":          {token: claims{"nonce": "other"}},
		"no nonce":       {token: claims{"nonce": nil}},
		"no subject":     {token: claims{"sub": nil}},
		"no token":       {sign: func(string) string { return "" }},
		"another key":    {sign: func(payload string) string { return oidctest.SignIDToken(newKey(), "k", oidc.ES256, payload) }},
		"unsigned": {sign: func(payload string) string {
			return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(payload)) + "."
		}},
	} {
		if got := h.finish(h.authorize(g)); got.Status != 403 || !strings.Contains(string(got.Body), "could not be verified") {
			t.Errorf("%s: %d %s", name, got.Status, got.Body)
		}
	}
	h.signIn(claims{"aud": []string{testClient, "other"}, "azp": testClient})
}

func TestOnlyTheTabThatBeganASignInFinishesIt(t *testing.T) {
	var counted charges
	h := newSSOHarness(t, counted.install)
	for _, console := range []string{"https://other.example/console/", "https://sho.rt/link", testConsole + "../link", ""} {
		h.begin(console).Want(400, "console_url", testConsole)
	}
	mine, theirs := h.authorize(grant{}), h.authorize(grant{})
	calls := h.provider.calls.Load()
	h.finish(wire.SignInEnd{Ticket: mine.Ticket, State: theirs.State, Code: theirs.Code}).Want(400, "not the sign-in")
	h.finish(wire.SignInEnd{Ticket: "x" + mine.Ticket, State: mine.State, Code: mine.Code}).Want(400, "not the sign-in")
	h.finish(wire.SignInEnd{State: mine.State, Code: mine.Code}).Want(400, "not the sign-in")
	if h.provider.calls.Load() != calls {
		t.Error("the provider was asked")
	}
	h.finish(wire.SignInEnd{Ticket: mine.Ticket, State: mine.State, Code: theirs.Code}).Want(400, "refused the code")
	h.As("hr_session_"+mine.Ticket).Do("GET", mePath, "").Want(401)
	h.finish(mine).Want(201)
	h.finish(mine).Want(400, "refused the code")

	late := h.authorize(grant{})
	h.skip.Store(int64(16 * time.Minute))
	h.finish(late).Want(400, "15 minutes")
	if failures := strings.Count(fmt.Sprint(counted.asked), "login 1"); failures != 7 {
		t.Errorf("%d failures were counted in %q", failures, counted.asked)
	}
	next := h.authorize(grant{})
	counted.refuse = true
	h.finish(next).Want(429)
}

func TestASessionEnds(t *testing.T) {
	h := newSSOHarness(t)
	first, second, other := h.signIn(nil), h.signIn(nil), h.signIn(claims{"sub": "2", "email": "bob@example.com", "groups": "finance"})
	link := first.Create(to(""))
	second.Do("GET", wire.LinkPath(link.Code), "").Want(200, `"owner":"ann@example.com"`)
	other.Do("GET", wire.LinkPath(link.Code), "").Want(200)
	other.Do("DELETE", wire.LinkPath(link.Code), "").Want(403, "only reads")
	first.Do("DELETE", wire.SessionsPath+"?owner=bob@example.com", "").Want(403)
	h.Do("GET", keysPath, "").Want(200, `"keys":[]`)

	first.Do("DELETE", wire.SessionPath, "").Want(204)
	first.Do("GET", mePath, "").Want(401, "has ended")
	second.Do("GET", mePath, "").Want(200)
	h.Do("DELETE", wire.SessionPath, "").Want(400, "no session")

	h.Do("DELETE", wire.SessionsPath+"?owner=ann", "").Want(400, "e-mail address")
	h.Do("DELETE", wire.SessionsPath+"?owner=Ann@example.com", "").Want(204)
	second.Do("GET", mePath, "").Want(401, "has ended")
	h.Do("GET", wire.AuditPath, "").Want(200, `"action":"owner.sign-out","target":"ann@example.com"`)
	third := h.signIn(nil)

	h.skip.Store(int64(11 * time.Hour))
	third.Do("GET", mePath, "").Want(200)
	other.Do("DELETE", wire.SessionPath, "").Want(204)
	h.skip.Store(int64(12 * time.Hour))
	third.Do("GET", mePath, "").Want(401, "has ended")
	if log := h.logged(); strings.Contains(log, first.Key) || !strings.Contains(log, `msg="signed in"`) {
		t.Errorf("the log has\n%s", log)
	}
}

// Each other node has the same store, and so its secret, as has whoever holds a backup.
func TestASessionNeedsTheSettingsThatMadeIt(t *testing.T) {
	h := newSSOHarness(t)
	token := h.signIn(nil).Key
	for name, change := range map[string]func(*Config){
		"":              func(c *Config) { c.OIDC.Users = []string{"staff", "staff"} },
		"admin key":     func(c *Config) { c.AdminKey = "" },
		"client secret": func(c *Config) { c.OIDC.ClientSecret = "other" },
		"roles":         func(c *Config) { c.OIDC.Users, c.OIDC.Viewers = c.OIDC.Viewers, c.OIDC.Users },
	} {
		cfg := h.server.cfg
		change(&cfg)
		if _, err := newSSO(cfg).sessions.Check(t.Context(), token); (err == nil) != (name == "") {
			t.Errorf("with a change of %q: %v", name, err)
		}
	}
}

func TestSigningInAndOutAtAReadOnlyNode(t *testing.T) {
	h := newSSOHarness(t, func(s *Server) { s.cfg.ReadOnly = true })
	user := h.signIn(nil)
	user.Do("GET", mePath, "").Want(200, `"read_only":true`)
	user.Do("POST", urlsPath, to("")).Want(503, "--read-only")
	user.Do("DELETE", wire.SessionPath, "").Want(204)
	user.Do("GET", mePath, "").Want(401)
}

func TestSigningInIsHeldBackOrOff(t *testing.T) {
	ring := new(testRing)
	ring.lacking.Store(&[]string{"old-1"})
	h := newSSOHarness(t, func(s *Server) { s.gate.Ring = ring })
	h.begin(testConsole).Want(409, "sign-in", "old-1")
	ring.lacking.Store(new([]string))
	h.signIn(nil)
	h.wantInUse()

	t.Run("off", func(t *testing.T) {
		off := newHarness(t)
		off.As("").Do("GET", wire.SignInPath, "").Want(200, `"provider":""`)
		off.As("").Do("POST", wire.SignInPath, `{"console_url":""}`).Want(404, "--oidc-issuer")
		off.As("hr_session_"+strings.Repeat("x", 80)).Do("GET", mePath, "").Want(401)
	})
}

func TestAProviderThatFails(t *testing.T) {
	type fault = func(*mockProvider, http.ResponseWriter, *http.Request)
	about := func(changes claims) fault {
		return func(p *mockProvider, w http.ResponseWriter, _ *http.Request) {
			answer(w, 200, with(p.about(), changes))
		}
	}
	down := func(_ *mockProvider, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(502) }
	for name, tt := range map[string]struct {
		path, logged string
		fault
	}{
		"down":           {discoveryPath, "502", down},
		"silent":         {discoveryPath, "exceeded", func(_ *mockProvider, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		"endless":        {discoveryPath, "too large", about(claims{"more": strings.Repeat("x", 2<<20)})},
		"another issuer": {discoveryPath, "did not match", about(claims{"issuer": "https://other.example"})},
		"a script":       {discoveryPath, "not an https URL", about(claims{"authorization_endpoint": "javascript:alert(1)"})},
		"no tokens":      {"/token", "502", down},
		"no keys":        {"/keys", "502", down},
		"no userinfo":    {"/userinfo", "502", down},
		"a redirect": {"/token", "redirect", func(_ *mockProvider, w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/keys", http.StatusTemporaryRedirect)
		}},
		"wrong secret": {"/token", "invalid_client", func(_ *mockProvider, w http.ResponseWriter, _ *http.Request) {
			answer(w, 401, claims{"error": "invalid_client", "error_description": testSecret})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newSSOHarness(t)
			h.provider.faults.Store(tt.path, func(w http.ResponseWriter, r *http.Request) { tt.fault(h.provider, w, r) })
			h.As("").Do("GET", wire.SignInPath, "").Want(200, `"provider":"127.0.0.1:`)
			if h.provider.calls.Load() > 0 {
				t.Error("the provider was asked before anyone signed in")
			}
			if tt.path == discoveryPath {
				h.begin(testConsole).Want(503, "provider")
			} else {
				h.finish(h.authorize(grant{token: claims{"groups": nil}})).Want(503, "provider")
			}
			if log := h.logged(); !strings.Contains(log, tt.logged) || strings.Contains(log, testSecret) {
				t.Errorf("the log has\n%s", log)
			}
			h.provider.faults.Clear()
			h.skip.Store(int64(time.Minute))
			h.signIn(nil)
		})
	}
}

func TestOneAddressCannotHoldEverySignInUp(t *testing.T) {
	h := newSSOHarness(t, func(s *Server) {
		s.Address = func(r *Request) netip.Addr {
			address, _ := netip.ParseAddr(string(r.HTTP.Request.Header.Peek("From")))
			return address
		}
	})
	end, arrived, release := string(must(json.Marshal(h.authorize(grant{})))), make(chan bool, maxSignIns), make(chan bool)
	h.provider.faults.Store("/token", func(http.ResponseWriter, *http.Request) { arrived <- true; <-release })
	var flood sync.WaitGroup
	defer flood.Wait()
	defer close(release)
	for i := range maxSignIns {
		flood.Go(func() { h.As("").Do("POST", wire.SessionPath, end, "From", fmt.Sprint("2001:db8::", i)) })
	}
	for range addressSignIns {
		<-arrived
	}
	h.provider.faults.Clear()
	h.signIn(nil)
	if len(arrived) > 0 {
		t.Errorf("%d calls of one network were with the provider at once", addressSignIns+len(arrived))
	}
}
