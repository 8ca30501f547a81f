package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"time"

	"hopring/internal/retry"
)

const (
	requestTimeout = 30 * time.Second
	maxResponse    = 1 << 20
	// maxRetryAfter is the longest of Let's Encrypt's limits.
	maxRetryAfter = 7 * 24 * time.Hour

	// These bound the pause of all orders. A rate limit may be one name's, so it holds the others up less.
	minPause        = 5 * time.Second
	maxLimitedPause = time.Minute
	maxPause        = time.Hour
)

// A refusal notes whether the CA's last answer to one order was that it is busy or broken. The ACME
// client's errors lack Retry-After.
type refusal struct {
	// status is 429 or above, or 0 for any other answer.
	status int
	// until is from Retry-After.
	until time.Time
}

type refusalKey struct{}

func watchRefusals(ctx context.Context) (context.Context, *refusal) {
	r := new(refusal)
	return context.WithValue(ctx, refusalKey{}, r), r
}

func refusalOf(ctx context.Context) *refusal { return ctx.Value(refusalKey{}).(*refusal) }

func (r *refusal) busy() bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
}

// pauseAll returns until when an order's outcome should hold all others up.
func (r *refusal) pauseAll(outcome error) time.Time {
	if outcome == nil || r.status == 0 {
		return time.Time{}
	}
	longest := maxPause
	if r.status == http.StatusTooManyRequests {
		longest = maxLimitedPause
	}
	return time.Now().Add(min(max(time.Until(r.until), minPause), longest))
}

// A transport serves only requests whose context is from watchRefusals.
type transport struct{ *http.Transport }

func newHTTPClient(roots *x509.CertPool) *http.Client {
	return &http.Client{Timeout: requestTimeout, Transport: transport{&http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		MaxIdleConnsPerHost: maxOrders, IdleConnTimeout: requestTimeout, TLSHandshakeTimeout: requestTimeout,
	}}}
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	r := refusalOf(request.Context())
	if time.Now().Before(r.until) { // the ACME client would repeat a 503 at once
		return nil, fmt.Errorf("the CA answered %d, and asks for a wait until %s", r.status, r.until.UTC().Format(time.RFC3339))
	}
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		*r = refusal{status: http.StatusBadGateway}
		return nil, err
	}
	if *r = (refusal{}); response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		r.status = response.StatusCode
		if wait, ok := retry.After(response.Header.Get("Retry-After"), time.Now(), maxRetryAfter); ok {
			r.until = time.Now().Add(wait)
		}
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	return response, nil
}
