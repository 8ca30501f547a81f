package edge

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"hopring/edge/internal/policy/validate"
	"hopring/store"
)

// withHTTPS gives a node a CA of the test's own, which refuses everything.
func withHTTPS(t *testing.T, cfg Config) (Config, *httptest.Server) {
	ca := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(ca.Close)
	roots := fileOf(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate().Raw})))
	cfg.HTTPS, cfg.API.AdminKey = HTTPSConfig{Listen: "127.0.0.1:0", Directory: ca.URL, CA: roots}, "key"
	return cfg, ca
}

func TestWrongHTTPSSettingsNameTheirFlag(t *testing.T) {
	usual, ca := withHTTPS(t, Config{Store: openStore(t)})
	for says, change := range map[string]func(*Config){
		"--https-listen: ":              func(c *Config) { c.HTTPS.Listen = ca.Listener.Addr().String() },
		"need --https-listen":           func(c *Config) { c.HTTPS.Listen = "" },
		"--acme-directory must":         func(c *Config) { c.HTTPS.Directory = strings.Replace(ca.URL, "https", "http", 1) },
		"--acme-email":                  func(c *Config) { c.HTTPS.Email = "Ops <ops@example.com>" },
		"--acme-ca: open":               func(c *Config) { c.HTTPS.CA += ".missing" },
		"has no certificate in PEM":     func(c *Config) { c.HTTPS.CA = fileOf(t, "text") },
		"--cluster-secret or --admin-k": func(c *Config) { c.API.AdminKey = "" },
	} {
		cfg := usual
		change(&cfg)
		if _, err := Start(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestBesideHTTPSListenTheFilesServeNamesWithNoCertificate(t *testing.T) {
	cfg, ca := withHTTPS(t, Config{API: APIConfig{BaseURL: "https://go.example.com"}})
	key, _ := x509.MarshalPKCS8PrivateKey(ca.TLS.Certificates[0].PrivateKey)
	cfg.TLSCert, cfg.TLSKey = cfg.HTTPS.CA, fileOf(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	n := startNode(t, cfg)
	n.mustCreate(t, "link", store.Link{LongURL: "https://example.org/"})
	if got := fetch("GET", "http://"+n.Addr()+"/link"); got.Get("Location") != "https://example.org/" {
		t.Errorf("plain HTTP: %+v", got)
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.Certificate())
	for _, name := range []string{"", "example.com", "go.example.com"} {
		conn, err := tls.Dial("tcp", n.https.port.addr().String(), &tls.Config{RootCAs: roots, ServerName: name})
		if err != nil {
			t.Fatalf("%q: %v", name, err)
		}
		conn.Close()
	}
}

func TestBothPortsAreTheServiceItselfAndStopWithTheNode(t *testing.T) {
	cfg, ca := withHTTPS(t, Config{Store: openStore(t), API: APIConfig{BaseURL: "https://go.example.com"}})
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
	n := startNode(t, cfg)
	for _, own := range []string{
		n.https.port.url(),
		"https://go.example.com:" + strconv.Itoa(n.https.port.addr().Port),
		"http://go.example.com:" + strconv.Itoa(n.public.addr().Port),
	} {
		if _, err := n.destinations.Check(own + "/link"); !errors.Is(err, validate.ErrSelf) {
			t.Errorf("%s: %v", own, err)
		}
	}
	if err := n.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
	ca.Close()
}

func TestWithoutHTTPSListenAChallengeIsAnUnknownFile(t *testing.T) {
	n := startNode(t, Config{OpsListen: "127.0.0.1:0"})
	got, metrics := fetch("GET", n.URL()+"/.well-known/acme-challenge/"+strings.Repeat("a", 43)), fetch("GET", "http://"+n.OpsAddr()+"/metrics")
	if got.status != http.StatusNotFound || metrics.status != http.StatusOK || strings.Contains(metrics.body, "certificate") {
		t.Errorf("it answers %d, or the node has metrics of certificates", got.status)
	}
}
