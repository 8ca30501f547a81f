// Package testacme runs Pebble, Let's Encrypt's test server, with real validation. It resolves names
// at a DNS server of the test's own, and every connection stays on loopback.
package testacme

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// These start the paths of Pebble's resources.
const (
	NewOrder    = "/order-plz"
	Finalize    = "/finalize-order/"
	Download    = "/certZ/"
	RenewalInfo = "/draft-ietf-acme-ari-03/renewalInfo/"
)

// CA is one Pebble. It ends with its test.
type CA struct {
	// Directory is for --acme-directory. DirectoryRoots are trusted for it, and RootsFile has them in PEM.
	Directory, RootsFile string
	DirectoryRoots       *x509.CertPool
	// Roots are those of the certificates that it issues.
	Roots *x509.CertPool
	// HTTP and TLS stand for ports 80 and 443 of every name.
	HTTP, TLS *Door

	t          testing.TB
	log        string
	management string
	client     *http.Client
	intercept  atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	unknown    sync.Map
}

// binary builds the version that go.mod pins.
var binary = sync.OnceValues(func() (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", "tool", "-n", "pebble")
	cmd.Dir, cmd.Stderr = testenv.Root(), &complaints
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("building Pebble: %w\n%s", err, &complaints)
	}
	return strings.TrimSpace(string(path)), nil
})

// Start runs a CA whose certificates last for lifetime.
func Start(t testing.TB, lifetime time.Duration) *CA {
	t.Helper()
	testenv.Full(t)
	dir, listen, management := t.TempDir(), testnode.FreeAddr(t), testnode.FreeAddr(t)
	ca := &CA{t: t, HTTP: newDoor(t), TLS: newDoor(t), log: filepath.Join(dir, "log"), management: "https://" + management}
	front := ca.startFront(listen)
	key, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	ca.check(err)
	write := func(name string, data []byte) string {
		ca.check(os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	ca.RootsFile = write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	config, err := json.Marshal(map[string]any{"pebble": map[string]any{
		"listenAddress": listen, "managementListenAddress": management, "httpPort": ca.HTTP.port(), "tlsPort": ca.TLS.port(),
		"certificate": ca.RootsFile, "privateKey": write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"keyAlgorithm": "ecdsa", "profiles": map[string]any{"default": map[string]any{"validityPeriod": int(lifetime.Seconds())}},
	}})
	ca.check(err)
	ca.run("-strict", "-config", write("config.json", config), "-dnsserver", ca.startDNS())

	ca.Roots = x509.NewCertPool()
	testenv.Eventually(t, time.Minute, "Pebble to listen", func() bool {
		return ca.get("https://"+listen+"/dir") != nil && ca.Roots.AppendCertsFromPEM(ca.get(ca.management+"/roots/0"))
	})
	return ca
}

// startFront puts a proxy before Pebble, for Intercept.
func (ca *CA) startFront(pebble string) *httptest.Server {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: pebble})
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Only a request whose body has been read notices that its client has gone.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if intercept := ca.intercept.Load(); intercept == nil || *intercept == nil || !(*intercept)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	quiet := log.New(io.Discard, "", 0)
	front.Config.ErrorLog, proxy.ErrorLog = quiet, quiet
	front.StartTLS()
	ca.t.Cleanup(front.Close)
	ca.client, ca.Directory, ca.DirectoryRoots = front.Client(), front.URL+"/dir", x509.NewCertPool()
	ca.DirectoryRoots.AddCert(front.Certificate())
	proxy.Transport = ca.client.Transport
	return front
}

func (ca *CA) run(args ...string) {
	path, err := binary()
	ca.check(err)
	out, err := os.Create(ca.log)
	ca.check(err)
	defer out.Close()
	cmd := exec.Command(path, args...)
	// Even at 0, Pebble reuses one valid authorization in 100. So no test may count on a second challenge for a name.
	cmd.Stdout, cmd.Stderr, cmd.Env = out, out, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_AUTHZREUSE=0"}
	ca.check(cmd.Start())
	ca.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have exited already
		_ = cmd.Wait()
		if text, _ := os.ReadFile(ca.log); ca.t.Failed() {
			ca.t.Logf("Pebble's log ends:\n%s", text[max(0, len(text)-2000):])
		}
	})
}

func (ca *CA) check(err error) {
	if ca.t.Helper(); err != nil {
		ca.t.Fatal(err)
	}
}

// get returns nil for a server that is not there yet.
func (ca *CA) get(url string) []byte {
	response, err := ca.client.Get(url)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

// Flags point a node to the CA.
func (ca *CA) Flags() []string {
	return []string{"--acme-directory", ca.Directory, "--acme-ca", ca.RootsFile, "--acme-email", "ops@example.com"}
}

// Intercept lets a function see each request first. It reports whether it has answered. Nil ends that.
func (ca *CA) Intercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	ca.intercept.Store(&intercept)
}

// Hold keeps requests under a path waiting until release. Held is closed when the first has come.
func (ca *CA) Hold(path string) (held <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	note := sync.OnceFunc(func() { close(came) })
	ca.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, path) {
			note()
			select {
			case <-released:
			case <-r.Context().Done():
				return true
			}
		}
		return false
	})
	return came, sync.OnceFunc(func() { close(released) })
}

// Count is how often Pebble has logged a text.
func (ca *CA) Count(text string) int {
	logged, err := os.ReadFile(ca.log)
	ca.check(err)
	return strings.Count(string(logged), text)
}

// Orders counts those that Pebble has accepted.
func (ca *CA) Orders() int { return ca.Count("Added order ") }

// Advise sets the window in which the CA wants a certificate renewed.
func (ca *CA) Advise(leafDER []byte, start, end time.Time) {
	advice, _ := json.Marshal(map[string]any{"suggestedWindow": map[string]time.Time{"start": start, "end": end}})
	body, _ := json.Marshal(map[string]string{
		"certificate": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leafDER})), "ariResponse": string(advice),
	})
	response, err := ca.client.Post(ca.management+"/set-renewal-info/", "application/json", bytes.NewReader(body))
	ca.check(err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		ca.t.Fatalf("Pebble refused the window with %s", response.Status)
	}
}
