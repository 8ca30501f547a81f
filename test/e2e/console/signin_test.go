package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// As scripts/oidc-provider has it.
const clientSecret = "secret of the test client"

// A signInRing has two nodes and a real provider. Its console is at the second node's --api-listen, and
// under a path at a proxy, which begins each sign-in at the first node and finishes it at the second.
type signInRing struct {
	apis            []string
	nodes           []*testnode.Node
	provider        *testenv.Service
	proxy           *proxy
	console, direct string
}

func TestSigningInThroughAProvider(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	address, api := testnode.FreeAddr(t), testnode.FreeAddr(t)
	r := signInRing{proxy: newProxy(t), direct: "http://" + api + "/console/"}
	r.console = r.proxy.URL + "/s/console/"
	// The keyspace is its own, as the default domain gets a rival's page.
	flags := append(onCassandra(t), "--keyspace", testcassandra.Keyspace(t), "--base-url", r.proxy.URL+"/s", "--oidc-issuer", "http://"+address, "--oidc-client-id", "hopring",
		"--oidc-console-url", r.console+","+r.direct, "--oidc-admins", "ops", "--oidc-users", "staff", "--oidc-viewers", "finance")
	// The nodes start while there is no provider.
	for i, more := range [][]string{nil, {"--api-listen", api}} {
		n := testnode.NewMember(t, fmt.Sprint("n", i+1), r.nodes, append(more, flags...)...)
		n.Env = []string{"HOPRING_OIDC_CLIENT_SECRET=" + clientSecret + "\n"}
		n.Start()
		r.nodes = append(r.nodes, n)
	}
	r.apis = []string{r.nodes[0].URL, "http://" + api}
	r.proxy.leadTo(forwardTo(r.nodes[0]))
	r.proxy.spoil("POST /s/api/v1/session", func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		forwardTo(&testnode.Node{URL: r.apis[1]}).ServeHTTP(w, req)
	})
	b := openTab(t, r.nodes[0])
	b.do(chromedp.Navigate(r.console))
	b.click("Use single sign-on")
	b.sees("provider cannot be used just now")
	b.inspect("sign-in-provider")

	_, port, _ := strings.Cut(address, ":")
	r.provider = testenv.StartService(t, "oidc-provider", "OIDC_DIR="+t.TempDir(), "OIDC_PORT="+port, "OIDC_CONSOLES="+r.console+" "+r.direct)
	for _, api := range r.apis {
		testenv.Eventually(t, patience, "a node to find the provider", func() bool {
			return b.clientAt(api, "").Do(t.Context(), http.MethodPost, wire.SignInPath, wire.NewSignIn{ConsoleURL: r.console}, nil) == nil
		})
	}
	b.run("refused", r.refusing)
	b.run("user", r.asAUser)
	b.run("other sites", r.fromOtherSites)
	b.run("admin", r.asAnAdmin)
	for _, n := range r.nodes {
		if log := n.Log(); strings.Contains(log, clientSecret) || strings.Contains(log, "hr_session_") {
			t.Errorf("a secret is in the log:\n%s", log)
		}
	}
}

// goToProvider first has the provider forget who was there last.
func (b tab) goToProvider(address string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
	b.ok(err)
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
	b.click("Use single sign-on")
	b.await(`named("Login")`)
}

// logIn returns the session.
func (b tab) logIn(address, login string) string {
	b.Helper()
	b.goToProvider(address)
	b.fill("Login", login)
	b.click("Continue")
	b.isSignedInAs(login + "@example.com")
	return read[string](b, `sessionStorage.getItem("hopring-key")`)
}

// everyNode waits until each answers a session with a status.
func (r signInRing) everyNode(b tab, session string, want int) {
	b.Helper()
	for _, api := range r.apis {
		testenv.Eventually(b, patience, fmt.Sprint(api, " to answer ", want), func() bool {
			_, err := b.clientAt(api, session).Me(b.Context())
			return err == nil && want == http.StatusOK || wire.StatusOf(err) == want
		})
	}
}

func (r signInRing) refusing(b tab) {
	b.goToProvider(r.console)
	b.click("Deny")
	b.sees("The provider did not sign you in (access_denied)")
	b.goToProvider(r.console)
	b.fill("Login", "guests-1")
	b.click("Continue")
	b.sees("Your account has no role here")
	b.await(`sessionStorage.length === 0 && location.href === a`, r.console)

	b.do(chromedp.Navigate(r.nodes[0].URL + "/console/"))
	b.click("Use single sign-on")
	b.sees("open the console at " + r.console)
}

func (r signInRing) asAUser(b tab) {
	session := b.logIn(r.console+"#/top", "staff-1")
	b.await(`location.href === a && sessionStorage.length === 1 && localStorage.length === 0`, r.console+"#/top")
	b.sees("Own links")
	r.everyNode(b, session, http.StatusOK)
	link, err := b.clientAt(r.apis[1], session).Create(b.Context(), wire.NewLink{LongURL: "https://example.com/"})
	if err != nil || link.Owner != "staff-1@example.com" {
		b.Errorf("made %+v, %v", link, err)
	}
	b.click("Links")
	b.sees("example.com/")
	b.click("Sign out")
	r.everyNode(b, session, http.StatusUnauthorized)
}

// rivalPage tries to act as whoever is signed in at a console, and to read the session.
const rivalPage = `<!doctype html><title>Rival</title><body><script>
window.attempt = async (console) => {
	const api = new URL("../api/v1/", console), body = '{"long_url":"https://example.com/rival"}', got = [];
	const channel = new BroadcastChannel(new URL(console).pathname);
	channel.onmessage = ({data}) => got.push(data.key);
	channel.postMessage("new tab");
	await fetch(api + "urls", {method: "POST", mode: "no-cors", credentials: "include", body}).catch(() => {});
	await fetch(api + "session", {method: "DELETE", credentials: "include"}).catch(() => {});
	await fetch(api + "me", {credentials: "include"}).then((answer) => got.push(answer.status), () => {});
	await fetch(api + "sign-in", {method: "POST", body: JSON.stringify({console_url: console})}).then((answer) => got.push(answer.status), () => {});
	const frame = Object.assign(document.createElement("iframe"), {src: console});
	await new Promise((resolve) => document.body.append(Object.assign(frame, {onload: resolve})));
	for (const from of [window, frame.contentWindow]) try { got.push(from.sessionStorage.getItem("hopring-key")); } catch {}
	return got.filter(Boolean).map(String);
};
</script>`

func (r signInRing) fromOtherSites(b tab) {
	// The rival signs in itself, and keeps the address that it is sent back to.
	returns := make(chan string, 1)
	mend := r.proxy.spoil("GET /s/console/", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if !req.URL.Query().Has("code") {
			next.ServeHTTP(w, req)
			return
		}
		returns <- req.URL.RawQuery
		fmt.Fprint(w, `<link rel="icon" href="data:,"><p>Kept`)
	})
	rival := b.quietTab()
	rival.goToProvider(r.console)
	rival.fill("Login", "staff-rival")
	rival.click("Continue")
	rival.sees("Kept")
	mend()
	theirs := r.console + "?" + <-returns

	// It lures a tab there which has begun no sign-in, and then one which has.
	b.do(chromedp.Navigate(theirs))
	b.await(`named("Use single sign-on") && location.href === a`, r.console)
	b.goToProvider(r.console)
	b.do(chromedp.Navigate(theirs))
	b.sees("not the sign-in that was begun here")
	// The code was good all along.
	rival.do(chromedp.Navigate(theirs))
	rival.isSignedInAs("staff-rival@example.com")
	b.isSignedInAs("staff-rival@example.com") // the two tabs share a browser
	rival.click("Sign out")
	b.await(`!sessionStorage.length`)
	rival.do(chromedp.Navigate("about:blank"))

	session := b.logIn(r.console, "ops-1")
	b.ok(b.node.Client().Do(b.Context(), http.MethodPut, wire.DomainFilePath("default", "404.html"), []byte(rivalPage), nil))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, rivalPage) }))
	defer site.Close()
	var posts atomic.Int64
	defer r.proxy.spoil("POST /s/api/v1/urls", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		next.ServeHTTP(w, req)
		posts.Add(1)
	})()
	// Another site, another origin of the same site, and an uploaded page on the console's own host.
	for i, page := range []string{strings.Replace(site.URL, "127.0.0.1", otherSite, 1), site.URL, r.proxy.URL + "/s/missing"} {
		rival.do(chromedp.Navigate(page))
		if got := read[[]string](rival, `attempt(a)`, r.console); len(got) > 0 {
			b.Errorf("%s got %q", page, got)
		}
		testenv.Eventually(b, patience, "its request to reach the node", func() bool { return posts.Load() == int64(i+1) })
	}
	r.everyNode(b, session, http.StatusOK)
	b.visit("#/links")
	b.sees("example.com/")
	b.neverSees("/rival")
	b.click("Sign out")
}

func (r signInRing) asAnAdmin(b tab) {
	viewer := b.logIn(r.console, "finance-1")
	b.sees("Views all links", "example.com/")
	r.everyNode(b, viewer, http.StatusOK)

	admin := b.newTab("about:blank")
	admin.logIn(r.direct, "ops-1")
	r.provider.Kill() // a session has no more need of it
	admin.click("API keys")
	admin.click("Sign someone out")
	admin.fill("Owner", "finance-1@example.com")
	admin.click("End their sessions")
	admin.sees("have ended")
	r.everyNode(b, viewer, http.StatusUnauthorized)
	admin.click("Changes")
	admin.await(`$("tr.change")?.innerText.match(/ops-1@example.com[^]*owner.sign-out[^]*finance-1@example.com/)`)
	b.do(chromedp.Reload())
	b.sees("Your session has ended")
}
