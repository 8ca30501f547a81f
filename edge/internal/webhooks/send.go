package webhooks

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"hopring/edge/internal/outgoing"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

const (
	// AttemptTime bounds a request, from its connection to the end of its answer.
	AttemptTime = 10 * time.Second
	// maxAnswer is how much of a body is read, only so that its connection can be used again.
	maxAnswer = 16 << 10

	unreadable = "its URL and secret were encrypted under a --cluster-secret or admin key that the node lacks; restore that, or set the URL again for a new secret"
)

// An outcome is an attempt, and how long the receiver asked to be left alone.
type outcome struct {
	wire.Attempt
	retryAfter time.Duration
}

// send makes one attempt. The zero target is one that could not be opened.
func (m *Manager) send(ctx context.Context, t target, id string, kind wire.EventType, event any) outcome {
	began := time.Now()
	o := outcome{Attempt: wire.Attempt{At: began.UTC(), EventID: id, EventType: string(kind), Number: 1}}
	if t.URL == "" {
		o.Error = unreadable
		return o
	}
	ctx, cancel := context.WithTimeout(ctx, AttemptTime)
	defer cancel()
	answer, err := m.post(ctx, t, id, event, began)
	if o.Milliseconds = time.Since(began).Milliseconds(); err != nil {
		o.Error = describe(err)
		return o
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswer) // the status has said all

	if o.Status = answer.StatusCode; o.Status/100 == 2 {
		return o
	}
	if o.Error = fmt.Sprint("the receiver answered ", o.Status); o.Status/100 == 3 {
		o.Error += ", and redirects are not followed"
	}
	o.retryAfter, _ = retry.After(answer.Header.Get("Retry-After"), time.Now(), maxRetryPause)
	return o
}

func (m *Manager) post(ctx context.Context, t target, id string, event any, now time.Time) (*http.Response, error) {
	body, err := json.Marshal(event)
	if err != nil {
		return nil, err
	}
	var signatures []string
	for _, secret := range t.secrets(now) {
		signer, err := standard.NewWebhookRaw(secret)
		if err != nil {
			return nil, err
		}
		signature, _ := signer.Sign(id, now, body) // an HMAC cannot fail
		signatures = append(signatures, signature)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"hopring/" + m.cfg.Version}, "Accept-Encoding": {"identity"},
		"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {strings.Join(signatures, " ")},
		// An empty value is not sent. It lets the client repeat a request that met a connection's idle close.
		"Idempotency-Key": nil,
	}
	return m.client.Do(request)
}

// describe has words of its own, as an error may quote the URL, the answer, or the node's addresses and resolver.
func describe(err error) string {
	dns, unresolved := errors.AsType[*net.DNSError](err)
	timeout, _ := errors.AsType[net.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, outgoing.ErrNotPublic):
		return outgoing.ErrNotPublic.Error()
	case unresolved && dns.IsNotFound:
		return "the host's name does not exist"
	case unresolved:
		return "the host's name could not be looked up"
	case timeout != nil && timeout.Timeout():
		return fmt.Sprintf("the receiver did not answer within %.0f s", AttemptTime.Seconds())
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case untrusted:
		return "the receiver's certificate is not trusted, has expired, or is for another name"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the receiver speaks http, not https"
	}
	return "the connection failed, or the answer was not HTTP"
}
