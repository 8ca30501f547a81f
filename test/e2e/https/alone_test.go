package https

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testacme"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestANodeAloneGetsItsCertificatesAndKeepsThem(t *testing.T) {
	t.Parallel()
	const books = "xn--bcher-kva.example.test"
	ca := testacme.Start(t, quarter)
	n := withHTTPS(t, ca, testnode.New(t, "--log-level", "debug"))
	at := slices.Index(n.Args, "--acme-ca")
	n.Args, n.Env = slices.Delete(n.Args, at, at+2), []string{"SSL_CERT_FILE=" + ca.RootsFile}
	open(ca, n)
	n.Start()
	n.addDomain("bücher.example.test")
	n.addLink(books, "sale")
	await(home, wire.CertificateValid, n)
	said := await(books, wire.CertificateValid, n)
	if left := said.ExpiresAt.Sub(said.NextOrderAt); said.Issuer == "" || left < quarter/4 || left > quarter/2 {
		t.Errorf("the API says %+v", said)
	}
	n.expect("https://"+books+"/sale", http.StatusFound, destination)
	n.expect("http://"+books+"/sale", http.StatusFound, destination)
	n.expect("https://"+home+"/sale", http.StatusNotFound, "")
	n.expect("http://"+books+"/.well-known/acme-challenge/"+strings.Repeat("a", 43), http.StatusNotFound, "")
	if _, _, _, err := n.get("https://unknown.example.test/"); err == nil || !strings.Contains(err.Error(), "unrecognized name") {
		t.Errorf("an unknown name: %v", err)
	}
	if _, _, _, err := n.get("https://" + n.secure + "/"); !strings.Contains(hostsIn(err), home) {
		t.Errorf("a client that names no host: %v", err)
	}
	n.CheckMonitoring(testnode.CertificateMetrics)
	if left := time.Until(time.Unix(int64(n.Metric("hopring_certificate_expiry_timestamp_seconds")), 0)); left < quarter-time.Hour || left > quarter {
		t.Errorf("the first certificate expires in %s", left)
	}

	before := n.serial(books)
	n.call(http.MethodDelete, wire.DomainPath(books), nil, nil)
	n.Kill()
	n.Start()
	n.expect("https://"+books+"/sale", http.StatusGone, "")
	n.checkKeysAreHidden(home, books)

	// The node takes a secret of its own, and then needs neither the admin key nor its copies.
	n.restart("--cluster-secret", testnode.ClusterSecret)
	awaitWritten(n)
	check(t, os.RemoveAll(filepath.Join(n.DataDir, "certificates")))
	n.restart("--admin-key", "another-admin-key-0123456789")
	if n.serial(books) != before || ca.Orders() != 2 {
		t.Errorf("%d orders, or another certificate", ca.Orders())
	}

	// Without the secret it orders again, but only for the domain that is left.
	n.restart("--admin-key", testnode.AdminKey, "--cluster-secret", "")
	await(home, wire.CertificateValid, n)
	if n.serial(home); ca.Orders() != 3 || !strings.Contains(n.Log(), "--cluster-secret-accept") {
		t.Errorf("%d orders, or the log does not say why", ca.Orders())
	}
}

// hostsIn returns the names of the certificate that a client has refused.
func hostsIn(err error) string {
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return strings.Join(refusal.UnverifiedCertificates[0].DNSNames, " ")
	}
	return ""
}

func awaitWritten(nodes ...*node) {
	for _, n := range nodes {
		testenv.Eventually(n.t, patience, n.Name+" to store its records", func() bool { return n.Metric("hopring_certificates_unwritten") == 0 })
	}
}

func TestWithPort80ShutTheChallengeComesOverTLS(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	n := withHTTPS(t, ca, testnode.New(t))
	ca.TLS.LeadTo(n.secure)
	n.Start()
	await(home, wire.CertificateValid, n)
	n.addDomain("next.example.test")
	await("next.example.test", wire.CertificateValid, n)
	n.serial("next.example.test")
	// Only the first name had to find out.
	if failed := n.Metric(`hopring_certificate_orders_total{result="failed"}`); failed != 1 || n.Metric(`hopring_certificate_challenges_total{type="tls-alpn-01"}`) != 6 {
		t.Errorf("%v orders failed, or the challenges came another way", failed)
	}
}

func TestAnUntrustedDirectoryNamesTheFlag(t *testing.T) {
	t.Parallel()
	ca := testacme.Start(t, quarter)
	n := withHTTPS(t, ca, testnode.New(t))
	n.Args = append(n.Args, "--acme-ca", "")
	n.Start()
	if said := await(home, wire.CertificateFailing, n); !strings.Contains(said.Error, "--acme-ca") {
		t.Errorf("the API says %+v", said)
	}
}

func TestTheSearchForKeysFindsOne(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	sec1, _ := x509.MarshalECPrivateKey(key)
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(key)
	for _, der := range [][]byte{sec1, pkcs8} {
		inner, _ := json.Marshal(map[string][]byte{"key": der})
		if outer, _ := json.Marshal(map[string][]byte{"data": inner}); !showsKey(outer, 2) {
			t.Errorf("no key was found in %s", outer)
		}
	}
}
