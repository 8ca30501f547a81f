package edge

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/certs"
	"hopring/internal/hostname"
)

// DefaultACMEDirectory is Let's Encrypt's.
const DefaultACMEDirectory = "https://acme-v02.api.letsencrypt.org/directory"

// HTTPSConfig describes automatic certificates. They are encrypted under the cluster secret, or without
// one under the admin key, and a copy is kept in CacheDir.
type HTTPSConfig struct {
	// Listen is a second address for all that Config.Listen has, over HTTPS. If it is empty, nothing is
	// ordered. Setting it agrees to the CA's terms of service.
	Listen string
	// Email is where the CA may write to.
	Email string
	// Directory is the CA's ACME directory, by default Let's Encrypt's.
	Directory string
	// CA is a PEM file of the roots to trust for Directory, in place of the system's.
	CA string
}

// Validate reports a mistake that shows without opening anything. Start calls it too.
func (c HTTPSConfig) Validate() error {
	if c.Listen == "" && (c.Email != "" || c.CA != "" || c.directory() != DefaultACMEDirectory) {
		return errors.New("--acme-email, --acme-directory and --acme-ca need --https-listen")
	}
	if u, err := url.Parse(c.directory()); err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return fmt.Errorf("--acme-directory must be an https URL with no password, such as %s", DefaultACMEDirectory)
	}
	if address, err := mail.ParseAddress(c.Email); c.Email != "" && (err != nil || address.Address != c.Email) {
		return fmt.Errorf("--acme-email %q must be one plain address, such as ops@example.com", c.Email)
	}
	return nil
}

func (c HTTPSConfig) directory() string { return cmp.Or(c.Directory, DefaultACMEDirectory) }

func (c HTTPSConfig) roots() (*x509.CertPool, error) {
	if c.CA == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(c.CA)
	roots := x509.NewCertPool()
	if err == nil && !roots.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s has no certificate in PEM", c.CA)
	}
	return roots, err
}

// nodeHTTPS is zero without --https-listen.
type nodeHTTPS struct {
	port  *port
	certs *certs.Manager
	// host is the default domain's, if that is a name.
	host string
	// fallback has --tls-cert, or is nil.
	fallback *tls.Config
}

// startHTTPS serves the certificates on the disk, and so does not wait for the store.
func (n *Node) startHTTPS(fallback *tls.Config) error {
	cfg, h := n.cfg.HTTPS, &n.https
	if h.port == nil {
		return nil
	}
	roots, err := cfg.roots()
	if err != nil {
		return fmt.Errorf("--acme-ca: %w", err)
	}
	secrets := n.cfg.sealingSecrets()
	if secrets == nil {
		return errors.New("--https-listen needs --cluster-secret or --admin-key, to encrypt the certificates")
	}
	if h.host, err = hostname.Parse(n.host); err != nil {
		n.log.Warn("the default domain gets no certificate, as --base-url has no name in it", "base_url", n.baseURL)
	}
	dir := n.cfg.CacheDir
	if dir != "" {
		dir = filepath.Join(dir, "certificates")
	}
	h.fallback = fallback
	if h.certs, err = certs.New(certs.Config{
		Directory: cfg.directory(), Roots: roots, Email: cfg.Email, Host: h.host, Secrets: secrets, Dir: dir, Log: n.log,
	}); err != nil {
		return err
	}
	n.serveVisitors(h.port, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1", certs.ChallengeProtocol}, GetCertificate: h.certificate,
	})
	return nil
}

// startCertificates gives a node the ring's certificates before it turns ready.
func (n *Node) startCertificates(ctx context.Context) error {
	manager := n.https.certs
	if manager == nil {
		return nil
	}
	manager.Follow(ctx, n.core)
	n.onStop(func() error {
		manager.Close()
		return nil
	})
	n.api.Certificate = manager.Status
	return n.registry.Register(manager)
}

// certificate reads the store only for the CA's own handshakes. Nil refuses the name as unrecognized.
func (h *nodeHTTPS) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	host := strings.ToLower(hello.ServerName)
	if slices.Equal(hello.SupportedProtos, []string{certs.ChallengeProtocol}) {
		return h.certs.AnswerTLS(host)
	}
	if host == "" && h.fallback == nil {
		host = h.host
	}
	if own := h.certs.Certificate(host); own != nil || h.fallback == nil {
		return own, nil
	}
	return h.fallback.GetCertificate(hello)
}

// serveChallenge reports whether it has answered a request, as it does any for an HTTP-01 challenge.
func (n *Node) serveChallenge(ctx *fasthttp.RequestCtx, path []byte) bool {
	if n.https.certs == nil {
		return false
	}
	token, asked := strings.CutPrefix(string(path), certs.ChallengePath)
	if !asked {
		return false
	}
	ctx.SetConnectionClose() // or a pipeline of them could keep a connection from being evicted
	switch answer, err := n.https.certs.AnswerHTTP(string(hostname.OfHeader(ctx.URI().Host())), token); {
	case errors.Is(err, certs.ErrNoChallenge):
		pageNotFound.write(ctx)
	case err != nil:
		pageUnavailable.write(ctx)
	default:
		writeText(ctx, fasthttp.StatusOK, answer)
	}
	return true
}
