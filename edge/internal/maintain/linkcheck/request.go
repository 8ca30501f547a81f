package linkcheck

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hopring/edge/internal/outgoing"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/hostname"
	"hopring/internal/retry"
)

// A page is a web address as a browser reads it, without a user name or a fragment.
type page struct {
	// host is the same for every port and spelling. Turns are taken by it.
	host              string
	scheme, authority string
	// path has the query too.
	path string
}

func parsePage(address string) (_ page, ok bool) {
	u, err := whatwg.Parse(address)
	if err != nil || u.Scheme() != "http" && u.Scheme() != "https" {
		return page{}, false
	}
	p := page{scheme: u.Scheme(), authority: u.Host(), path: u.Pathname() + u.Search()}
	p.host = string(hostname.OfURL(nil, []byte(p.origin())))
	return p, true
}

func (p page) origin() string { return p.scheme + "://" + p.authority }
func (p page) String() string { return p.origin() + p.path }

// A trouble is why a request had no answer. It is shown as a cause, so it names no host.
type trouble string

const (
	noSuchHost     trouble = "the host's name does not exist"
	noLookup       trouble = "the host's name could not be looked up"
	refused        trouble = "the host refused the connection"
	timedOut       trouble = "the host did not answer in time"
	dropped        trouble = "the connection failed"
	badCertificate trouble = "the certificate has expired, or is for another host"
	// A browser may accept such a certificate, as it fetches a missing part of the chain.
	unknownIssuer trouble = "the certificate's issuer is not known"
	notPublic     trouble = "the address is not public"
	offline       trouble = "the checker's own network seems to be down"
)

func troubleOf(err error) trouble {
	ours := []syscall.Errno{syscall.ENETDOWN, syscall.ENETUNREACH, syscall.EADDRNOTAVAIL, syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.EPERM}
	errno, _ := errors.AsType[syscall.Errno](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	certificate, _ := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, outgoing.ErrNotPublic):
		return notPublic
	case slices.Contains(ours, errno):
		return offline
	case lookup != nil && lookup.IsNotFound:
		return noSuchHost
	case lookup != nil:
		return noLookup
	case errno == syscall.ECONNREFUSED:
		return refused
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return unknownIssuer
	case certificate != nil:
		return badCertificate
	case network != nil && network.Timeout():
		return timedOut
	}
	return dropped
}

// An answer is what one request found. It has a Status or a Trouble.
type answer struct {
	Status  int     `json:"status,omitzero"`
	Trouble trouble `json:"trouble,omitzero"`
	// Location is where a redirect leads, as a whole URL.
	Location    string `json:"location,omitzero"`
	SetsCookie  bool   `json:"sets_cookie,omitzero"`
	WaitSeconds int64  `json:"wait_seconds,omitzero"`
	body        []byte
}

// busy reports whether the host asks to be left alone for now.
func (a answer) busy() bool {
	return a.Status == http.StatusTooManyRequests || a.Status == http.StatusServiceUnavailable && a.WaitSeconds > 0
}

// noOrigin reports whether a proxy cannot reach the site behind it. Cloudflare says so with 520 to 530.
func (a answer) noOrigin() bool {
	return a.Status == http.StatusBadGateway || a.Status == http.StatusGatewayTimeout || 520 <= a.Status && a.Status <= 530
}

// get makes one request, and reads up to limit bytes of a 2xx. It is never a HEAD, which too many servers
// answer wrongly.
func (c *Checker) get(ctx context.Context, p page, limit int64, deadline time.Time) answer {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// Opaque is sent as it is, where net/url would refuse or respell what browsers send.
	target := &url.URL{Scheme: p.scheme, Host: p.authority, Opaque: p.path}
	if strings.HasPrefix(p.path, "//") {
		target.Opaque = "//" + p.authority + p.path
	}
	req := &http.Request{Method: http.MethodGet, URL: target, Close: true, Header: http.Header{"User-Agent": {c.UserAgent}, "Accept": {"*/*"}}}
	c.metrics.requests.Inc()
	resp, err := c.Transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return answer{Trouble: troubleOf(err)}
	}
	defer resp.Body.Close()
	a := answer{Status: resp.StatusCode, SetsCookie: resp.Header.Get("Set-Cookie") != ""}
	wait, _ := retry.After(resp.Header.Get("Retry-After"), time.Now(), maxShut) // no header, no wait
	a.WaitSeconds = int64((wait + time.Second - 1) / time.Second)
	if location := resp.Header.Get("Location"); a.Status/100 == 3 && location != "" && len(location) <= validate.MaxDestination {
		if next, err := whatwg.ParseRef(p.String(), location); err == nil {
			a.Location = next.Href(true)
		}
	}
	if a.Status/100 == 2 && limit > 0 {
		if a.body, err = io.ReadAll(io.LimitReader(resp.Body, limit)); err != nil {
			return answer{Status: http.StatusInternalServerError} // the host is there, and the file is not to be had
		}
	}
	return a
}
