// Package https tests automatic certificates on real processes, against Pebble.
package https

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testacme"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const (
	patience    = 90 * time.Second
	quarter     = 90 * 24 * time.Hour
	home        = "go.example.test"
	destination = "https://example.com/"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A node has --https-listen at secure.
type node struct {
	*testnode.Node
	t      *testing.T
	ca     *testacme.CA
	secure string
}

func withHTTPS(t *testing.T, ca *testacme.CA, plain *testnode.Node) *node {
	n := &node{plain, t, ca, testnode.FreeAddr(t)}
	n.Args = append(append(n.Args, ca.Flags()...), "--https-listen", n.secure, "--base-url", "https://"+home, "--no-clicks")
	return n
}

func (n *node) plain() string { return strings.TrimPrefix(n.URL, "http://") }

// open lets the CA reach these nodes, and no others.
func open(ca *testacme.CA, nodes ...*node) {
	var plain, secure []string
	for _, n := range nodes {
		plain, secure = append(plain, n.plain()), append(secure, n.secure)
	}
	ca.HTTP.LeadTo(plain...)
	ca.TLS.LeadTo(secure...)
}

func (n *node) restart(args ...string) {
	n.Stop()
	n.Args = append(n.Args, args...)
	n.Start()
}

// get asks the node for a URL, whatever its host, and verifies the certificate as a browser does.
func (n *node) get(url string) (status int, location string, leaf *x509.Certificate, err error) {
	address := n.plain()
	if strings.HasPrefix(url, "https:") {
		address = n.secure
	}
	transport := &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: n.ca.Roots, NextProtos: []string{"h2", "http/1.1"}},
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		},
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, "", nil, err
	}
	defer response.Body.Close()
	if response.TLS != nil {
		leaf = response.TLS.PeerCertificates[0]
	}
	return response.StatusCode, response.Header.Get("Location"), leaf, nil
}

// serial is that of the certificate which the node serves now.
func (n *node) serial(host string) string {
	n.t.Helper()
	_, _, leaf, err := n.get("https://" + host + "/healthz")
	if err != nil {
		n.t.Fatalf("%s at %s: %v", host, n.Name, err)
	}
	return leaf.SerialNumber.String()
}

func (n *node) expect(url string, status int, location string) {
	n.t.Helper()
	if got, to, _, err := n.get(url); got != status || to != location {
		n.t.Errorf("%s at %s: %d to %q (%v), want %d to %q", url, n.Name, got, to, err, status, location)
	}
}

func (n *node) call(method, path string, in, out any) {
	n.t.Helper()
	c := n.Client()
	defer c.Close()
	check(n.t, c.Do(context.Background(), method, path, in, out))
}

func (n *node) addDomain(name string) {
	n.t.Helper()
	n.call(http.MethodPost, wire.DomainsPath, map[string]string{"name": name}, new(wire.Domain))
}

func (n *node) addLink(domain, code string) {
	n.t.Helper()
	n.call(http.MethodPost, "/api/v1/urls", map[string]string{"long_url": destination, "custom_alias": code, "domain": domain}, new(wire.Link))
}

func (n *node) status(host string) wire.Certificate {
	n.t.Helper()
	var list wire.DomainList
	n.call(http.MethodGet, wire.DomainsPath, nil, &list)
	for _, d := range list.Domains {
		if d.Host == host && d.Certificate != nil {
			return *d.Certificate
		}
	}
	return wire.Certificate{}
}

// await waits until all nodes say the same of a host's certificate, and that has a state.
func await(host, state string, nodes ...*node) (said wire.Certificate) {
	nodes[0].t.Helper()
	testenv.Eventually(nodes[0].t, patience, fmt.Sprintf("the certificate of %s to be %s", host, state), func() bool {
		said = nodes[0].status(host)
		for _, n := range nodes[1:] {
			if n.status(host) != said {
				return false
			}
		}
		return said.State == state
	})
	return said
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{40,}`)

// showsKey looks for a P-256 key in PEM or in either DER form, under up to two layers of Base64.
func showsKey(data []byte, layers int) bool {
	if bytes.Contains(data, []byte("PRIVATE KEY")) || bytes.Contains(data, []byte("\x02\x01\x01\x04\x20")) {
		return true
	}
	for _, run := range base64Run.FindAll(data, -1) {
		if decoded, _ := base64.RawStdEncoding.AppendDecode(nil, run); layers > 0 && showsKey(decoded, layers-1) {
			return true
		}
	}
	return false
}

// checkKeysAreHidden reads the node's log and every file in its data directory.
func (n *node) checkKeysAreHidden(hosts ...string) {
	n.t.Helper()
	log := n.Log()
	if showsKey([]byte(log), 2) || strings.Contains(log, testnode.ClusterSecret) || strings.Contains(log, testnode.AdminKey) {
		n.t.Errorf("the log of %s has a secret", n.Name)
	}
	check(n.t, filepath.WalkDir(n.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); showsKey(data, 2) {
			n.t.Errorf("%s has a private key", path)
		}
		return err
	}))
	for _, host := range hosts {
		if info, err := os.Stat(filepath.Join(n.DataDir, "certificates", host)); err != nil || info.Mode().Perm() != 0o600 {
			n.t.Errorf("the copy of %s at %s: %v, %v", host, n.Name, info, err)
		}
	}
}
