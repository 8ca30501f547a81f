// Package client calls the HTTP API of a node.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"hopring/internal/retry"

	"hopring/internal/wire"
)

const (
	defaultTimeout = 75 * time.Second // longer than a node works on a batch
	maxAnswer      = 64 << 20
	maxAttempts    = 5
	maxRetryAfter  = 2 * time.Minute
	maxStartup     = 2 * time.Minute
)

// A Client is safe for concurrent use. A refusal by the node is a *wire.Problem.
type Client struct {
	// OnWait, if set before the first call, hears why and how long the client waits to retry.
	OnWait func(cause *wire.Problem, wait time.Duration)
	// NoRetry, if set before the first call, returns every refusal at once.
	NoRetry bool

	server *url.URL
	key    string
	domain string // see On
	http   *http.Client
}

// New returns a client of the node at server, such as http://127.0.0.1:8080. The key may be empty.
func New(server, key string) (*Client, error) {
	u, err := url.Parse(strings.TrimRight(server, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("the server must be a plain URL such as http://127.0.0.1:8080")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &Client{server: u, key: strings.TrimSpace(key), http: &http.Client{
		Transport: transport,
		// The API never redirects, so whatever does is a short link or a stranger.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Loopback reports whether the server is on this machine.
func (c *Client) Loopback() bool {
	addr, err := netip.ParseAddr(c.server.Hostname())
	return err == nil && addr.IsLoopback() || c.server.Hostname() == "localhost"
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Request is one call.
type Request struct {
	Method string
	// Path is escaped, starts with /api/ and may end in a query.
	Path   string
	Header http.Header
	// Body is sent as it is if it is a []byte, and otherwise as JSON unless it is nil.
	Body any
	// Repeatable lets a write be sent again after a 503, which leaves its outcome unknown.
	// Reads always are, and so is anything after a 429 or at a node that is starting.
	Repeatable bool
	// Timeout bounds the wait for the answer, and then for each further part of it.
	Timeout time.Duration

	heard func(http.Header) // of a 2xx answer
}

// Do sends in as JSON and decodes the answer into out. Either may be nil.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	return c.Call(ctx, Request{Method: method, Path: path, Body: in}, out)
}

// Call is Do with every option.
func (c *Client) Call(ctx context.Context, req Request, out any) error {
	body, err := c.Open(ctx, req)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, body, maxAnswer))
	if err == nil && out != nil {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return fmt.Errorf("reading the answer of %s: %w", c.server, err)
	}
	return nil
}

// Open returns the body of a 2xx answer, to be read as it arrives and closed. A stream that the
// node abandons ends in an error, never in io.EOF.
func (c *Client) Open(ctx context.Context, req Request) (io.ReadCloser, error) {
	payload, raw := req.Body.([]byte)
	if !raw && req.Body != nil {
		var err error
		if payload, err = json.Marshal(req.Body); err != nil {
			return nil, err
		}
	}
	for attempt := 1; ; attempt++ {
		body, err := c.sendOnceStarted(ctx, req, payload)
		p, refused := errors.AsType[*wire.Problem](err)
		if !refused || c.NoRetry || attempt == maxAttempts || !req.mayRetry(p) {
			return body, err
		}
		if err := c.wait(ctx, p, p.RetryAfter); err != nil {
			return nil, err
		}
	}
}

// sendOnceStarted waits for a node that is starting. That refuses a request without reading it, so
// even a create is safe to send again.
func (c *Client) sendOnceStarted(ctx context.Context, req Request, payload []byte) (io.ReadCloser, error) {
	deadline := time.Now().Add(maxStartup)
	for pause := time.Second; ; pause = min(pause+time.Second, 5*time.Second) {
		body, err := c.send(ctx, req, payload)
		p, refused := errors.AsType[*wire.Problem](err)
		if !refused || c.NoRetry || !starting(p) || time.Now().After(deadline) {
			return body, err
		}
		if err := c.wait(ctx, p, pause); err != nil {
			return nil, err
		}
	}
}

// starting goes by the words, since they are all that tells this 503 from others in any release.
func starting(p *wire.Problem) bool {
	return p.Status == http.StatusServiceUnavailable && strings.HasPrefix(p.Detail, "the node is starting")
}

func (c *Client) wait(ctx context.Context, cause *wire.Problem, pause time.Duration) error {
	if c.OnWait != nil {
		c.OnWait(cause, pause)
	}
	retry.Sleep(ctx, pause)
	return ctx.Err()
}

func (req Request) mayRetry(p *wire.Problem) bool {
	if p.RetryAfter <= 0 || p.RetryAfter > maxRetryAfter || p.MaxBatch > 0 || starting(p) {
		return false
	}
	return p.Status == http.StatusTooManyRequests ||
		p.Status == http.StatusServiceUnavailable && (req.Repeatable || req.Method == http.MethodGet)
}

func (c *Client) send(ctx context.Context, req Request, payload []byte) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	out, err := http.NewRequestWithContext(ctx, req.Method, c.server.String()+req.Path, bytes.NewReader(payload))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	if payload != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" {
		out.Header.Set("Authorization", "Bearer "+c.key)
	}
	maps.Copy(out.Header, req.Header)

	body := &watchedBody{cancel: cancel, patience: cmp.Or(req.Timeout, defaultTimeout)}
	body.timer = time.AfterFunc(body.patience, func() { cancel(fmt.Errorf("nothing came for %v", body.patience)) })
	resp, err := c.http.Do(out) //nolint:bodyclose // watchedBody closes it
	body.timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("no answer from %s: %w", c.server, errors.Unwrap(err))
	}
	body.ReadCloser = resp.Body
	if resp.StatusCode/100 == 2 {
		if req.heard != nil {
			req.heard(resp.Header)
		}
		return body, nil
	}
	defer body.Close()
	return nil, c.problem(resp, body)
}

// problem also describes refusals that come from a proxy, or from something that is no node.
func (c *Client) problem(resp *http.Response, body io.Reader) *wire.Problem {
	p := new(wire.Problem)
	if err := json.NewDecoder(io.LimitReader(body, 64<<10)).Decode(p); err != nil || p.Detail == "" {
		p = wire.Problemf(resp.StatusCode, "%s answered %q, and not as hopring's API does", c.server, http.StatusText(resp.StatusCode))
	}
	p.Status = resp.StatusCode
	explainDomain(p)
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
		p.RetryAfter = time.Duration(max(seconds, 1)) * time.Second
	}
	return p
}

// watchedBody gives up on a silent server. Time that its reader spends elsewhere does not count.
type watchedBody struct {
	io.ReadCloser
	timer    *time.Timer
	patience time.Duration
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
