package edge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"hopring/edge/internal/maintain"
	"hopring/internal/role"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/store"
	"hopring/store/embedded"
)

func openStore(t testing.TB) store.Store {
	s, err := embedded.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func startNode(t testing.TB, cfg Config) *Node {
	if cfg.Store == nil {
		cfg.Store = openStore(t)
	}
	cfg.CacheSize = cmp.Or(cfg.CacheSize, 4<<20)
	n, err := Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return n
}

// mustCreate leaves the link uncached.
func (n *Node) mustCreate(t testing.TB, code string, link store.Link) {
	link.Code, link.Owner = code, "admin"
	if _, err := n.core.ImportNamed(t.Context(), link); err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	status int
	http.Header
	body string
}

// fetch never follows a redirect. A status of 0 means that there was no answer.
func fetch(method, url string, header ...string) answer {
	request, _ := http.NewRequest(method, url, nil)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}
}

func TestAStoppedNodeLeavesNothingRunning(t *testing.T) {
	s := openStore(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
	n := startNode(t, Config{Store: s, OpsListen: "127.0.0.1:0", AccessLog: io.Discard})
	n.mustCreate(t, "link", store.Link{LongURL: "https://example.com/"})
	if got := fetch("GET", n.URL()+"/link"); got.status != 302 {
		t.Errorf("%+v", got)
	}
	if err := n.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
}

// unreachable is a store that never gives its identity.
type unreachable struct{ store.Store }

func (unreachable) Identity(context.Context, store.Identity) (store.Identity, error) {
	return store.Identity{}, errors.New("no quorum")
}

func TestANodeThatWaitsForItsStoreIsAliveButNotReady(t *testing.T) {
	cfg := Config{Store: unreachable{openStore(t)}, Listen: testnode.FreeAddr(t)}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := Start(ctx, cfg)
		result <- err
	}()
	url := "http://" + cfg.Listen
	testenv.Eventually(t, time.Minute, "/healthz", func() bool { return fetch("GET", url+"/healthz").status == 200 })
	for _, path := range []string{"/readyz", "/link", "/api/v1/urls"} {
		if got := fetch("GET", url+path); got.status != 503 || path != "/readyz" && got.Get("Retry-After") == "" {
			t.Errorf("%s: %+v", path, got)
		}
	}
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || fetch("GET", url+"/healthz").status != 0 {
		t.Errorf("Start returned %v, or left its listener open", err)
	}
}

func TestANodeStaysReadyThroughAnOutageAndGivesItsLag(t *testing.T) {
	s := &failing{Store: openStore(t)}
	n := startNode(t, Config{Store: s})
	for _, outage := range []bool{true, false} {
		s.down.Store(outage)
		testenv.Eventually(t, time.Minute, "the lag to follow the store", func() bool {
			got := fetch("GET", n.URL()+"/readyz")
			lag, err := time.ParseDuration(got.Get("Journal-Lag") + "s")
			if got.status != 200 || err != nil {
				t.Fatalf("%+v", got)
			}
			return lag > time.Second == outage
		})
	}
}

// loadedMeanwhile is a store on which a load begins while a node starts.
type loadedMeanwhile struct{ *embedded.Store }

func (s loadedMeanwhile) Identity(ctx context.Context, proposal store.Identity) (store.Identity, error) {
	identity, err := s.Store.Identity(ctx, proposal)
	return identity, errors.Join(err, role.Must[role.Loader](s).SetLoading(ctx, true))
}

func TestALoadThatBeginsDuringAStartStopsTheNode(t *testing.T) {
	_, err := Start(t.Context(), Config{Store: loadedMeanwhile{openStore(t).(*embedded.Store)}})
	if !errors.Is(err, maintain.ErrHalfLoaded) {
		t.Errorf("Start returned %v", err)
	}
}

func TestADrainFailsReadinessFirst(t *testing.T) {
	n := startNode(t, Config{DrainDelay: time.Hour})
	n.mustCreate(t, "link", store.Link{LongURL: "https://example.com/"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go n.Shutdown(ctx) //nolint:errcheck // the test's clean-up calls it again
	testenv.Eventually(t, time.Minute, "/readyz to fail", func() bool { return fetch("GET", n.URL()+"/readyz").status == 503 })
	if got := fetch("GET", n.URL()+"/link"); got.status != 302 {
		t.Errorf("%+v", got)
	}
}

func TestWrongSettingsNameTheirFlag(t *testing.T) {
	s := openStore(t)
	taken := startNode(t, Config{Store: s}).Addr()
	for flag, cfg := range map[string]Config{
		"--listen":          {Listen: taken},
		"--ops-listen":      {OpsListen: taken},
		"--cache-size":      {CacheSize: 1000},
		"--max-connections": {MaxConnections: -1},
		"--drain-delay":     {DrainDelay: -1},
		"--root-url":        {RootURL: "example.com"},
		"--tls-key":         {TLSCert: "cert.pem"},
		"--tls-cert":        {TLSCert: "missing.pem", TLSKey: "missing.pem"},
	} {
		cfg.Store = s
		if _, err := Start(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: %v", flag, err)
		}
	}
}

func TestMetricsAndProfiles(t *testing.T) {
	n := startNode(t, Config{OpsListen: "127.0.0.1:0"})
	n.mustCreate(t, "link", store.Link{LongURL: "https://example.com/"})
	for _, code := range []string{"link", "link", "link", "unknown"} {
		fetch("GET", n.URL()+"/"+code)
	}
	metrics := fetch("GET", "http://"+n.OpsAddr()+"/metrics").body
	for _, want := range []string{
		`hopring_lookups_total{source="local"} 2`, `hopring_lookups_total{source="store"} 1`, `hopring_lookups_total{source="filter"} 1`,
		`hopring_lookups_total{source="near"} 0`, `hopring_lookups_total{source="peer"} 0`, "hopring_link_reads_total 1",
		`hopring_responses_total{route="redirect",status="3xx"} 3`, `hopring_responses_total{route="redirect",status="404"} 1`,
		"hopring_journal_reads_total ", "hopring_journal_lag_seconds ", "hopring_clicks_dropped_total 0",
	} {
		if !strings.Contains(metrics, "\n"+want) {
			t.Errorf("no %s", want)
		}
	}
	for path, want := range map[string]int{"heap": 200, "cmdline": 404} {
		if got := fetch("GET", "http://"+n.OpsAddr()+"/debug/pprof/"+path); got.status != want {
			t.Errorf("%s: %d", path, got.status)
		}
	}
}

func TestTheAccessLogKeepsTextAsTextAndSecretsOut(t *testing.T) {
	var log bytes.Buffer
	n := startNode(t, Config{AccessLog: &log})
	agent := `"},{"forged":"` + "\t\u2028"
	fetch("GET", n.URL()+"/unknown?token=secret", "User-Agent", agent, "Authorization", "Bearer secret")
	if err := n.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	var line map[string]any
	if err := json.Unmarshal(log.Bytes(), &line); err != nil || strings.Contains(log.String(), "secret") ||
		line["user_agent"] != agent || line["path"] != "/unknown" || line["status"] != 404.0 || line["client"] != "127.0.0.1" {
		t.Errorf("%s (%v)", &log, err)
	}
}

func TestHTTPSFollowsItsCertificateFiles(t *testing.T) {
	dir, roots := t.TempDir(), x509.NewCertPool()
	cfg := Config{TLSCert: filepath.Join(dir, "cert.pem"), TLSKey: filepath.Join(dir, "key.pem")}
	issue := func(serial int64) {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
		cert, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		secret, _ := x509.MarshalPKCS8PrivateKey(key)
		certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
		roots.AppendCertsFromPEM(certPEM)
		if err := errors.Join(os.WriteFile(cfg.TLSCert, certPEM, 0o600),
			os.WriteFile(cfg.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	issue(1)
	n := startNode(t, cfg)
	n.mustCreate(t, "link", store.Link{LongURL: "https://example.com/"})
	serial := func() int64 {
		request, _ := http.NewRequest("GET", n.URL()+"/link", nil)
		response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil || response.StatusCode != 302 {
			t.Fatal(response, err)
		}
		defer response.Body.Close()
		return response.TLS.PeerCertificates[0].SerialNumber.Int64()
	}
	if serial() != 1 {
		t.Error("another certificate")
	}
	issue(2)
	testenv.Eventually(t, time.Minute, "the new certificate", func() bool { return serial() == 2 })
}
