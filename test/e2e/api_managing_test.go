package e2e

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// managing takes one owner's link through its life, each step at another node.
func (s apiSuite) managing(t *testing.T) {
	key := s.NewKey(`{"owner":"cara"}`)
	s.node(1).As(key.Key).Create(`{"long_url":"https://first.example/","custom_alias":"caras","tags":["carnival"]}`)
	s.node(2).As(key.Key).Do("POST", wire.BatchEditPath, `{"urls":[{"code":"caras","patch":{"long_url":"https://second.example/"}}]}`).Want(200, `"version":2`)
	s.node(0).As(key.Key).Do("GET", "/api/v1/urls?host=second.example", "").Want(200, "caras")
	s.node(1).As(key.Key).Do("GET", wire.SuggestionsPath+"?q=CAR", "").Want(200, `"q":"caras"`, `"q":"tag:carnival"`)
	s.node(2).As(key.Key).Do("GET", wire.LinkPath("caras")+"/history", "").Want(200, "first.example", key.ID)
	s.node(0).As(key.Key).Do("POST", wire.LinkPath("caras")+"/revert", `{"version":1}`).Want(200, "first.example")
	s.node(1).Do("GET", wire.OwnersPath, "").Want(200, `"owner":"cara"`)
	s.node(2).Do("POST", wire.OwnerPath("cara", "transfer"), `{"to":"dora"}`).Want(200)
	s.node(0).Do("GET", "/api/v1/urls?q=first&owner=dora", "").Want(200, "caras")
	s.node(1).As(key.Key).Do("GET", "/api/v1/urls?q=first", "").Want(200, `"urls":[]`)
	s.node(2).Do("POST", wire.OwnerPath("cara", "erase"), `{"confirm":"cara"}`).Want(200)
	testenv.Eventually(t, time.Minute, "the log of changes", func() bool {
		return strings.Contains(string(s.Do("GET", "/api/v1/audit", "").Want(200).Body), "owner.erase")
	})
}

const consoleURL = "https://sho.rt/console/"

// startProvider returns the flags for signing in through it.
func startProvider(t *testing.T) []string {
	address := testnode.FreeAddr(t)
	_, port, _ := strings.Cut(address, ":")
	testenv.StartService(t, "oidc-provider", "OIDC_DIR="+t.TempDir(), "OIDC_PORT="+port, "OIDC_CONSOLES="+consoleURL)
	return []string{"--oidc-issuer", "http://" + address, "--oidc-client-id", "hopring", "--oidc-client-secret", "secret of the test client", "--oidc-users", "staff"}
}

func (s apiSuite) signIn(t *testing.T) {
	s.As("").Do("GET", wire.SignInPath, "").Want(200, `"provider"`)
	var start wire.SignInStart
	s.As("").Do("POST", wire.SignInPath, fmt.Sprintf(`{"console_url":%q}`, consoleURL)).Want(200).Into(&start)
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar, Timeout: time.Minute, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Host != earlier[0].URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	defer browser.CloseIdleConnections()
	page, err := browser.Get(start.URL)
	clickCheck(t, err)
	defer page.Body.Close()
	done, err := browser.PostForm(page.Request.URL.String(), url.Values{"login": {"staff-1"}})
	clickCheck(t, err)
	defer done.Body.Close()
	back, err := done.Location()
	clickCheck(t, err)

	var session wire.Key
	end := fmt.Sprintf(`{"ticket":%q,"code":%q,"state":%q}`, start.Ticket, back.Query().Get("code"), back.Query().Get("state"))
	s.node(1).As("").Do("POST", wire.SessionPath, end).Want(201, "staff-1@example.com").Into(&session)
	s.node(2).As(session.Key).Do("DELETE", wire.SessionPath, "").Want(204)
	s.node(2).As(session.Key).Do("GET", "/api/v1/me", "").Want(401)
	s.Do("DELETE", wire.SessionsPath+"?owner=staff-1@example.com", "").Want(204)
}
