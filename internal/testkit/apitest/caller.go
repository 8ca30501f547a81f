package apitest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"hopring/internal/wire"
)

// A Caller sends requests to one node with one key.
type Caller struct {
	T         testing.TB
	Spec      *Spec
	Transport http.RoundTripper
	URL, Key  string
	// Patient repeats a request that got 503, as a starved Cassandra can cause at any time.
	Patient bool
}

// New returns a caller that holds the node at url to the document that it serves.
func New(t testing.TB, transport http.RoundTripper, url, key string) Caller {
	t.Helper()
	c := Caller{T: t, Transport: transport, URL: url}
	document := c.Do(http.MethodGet, "/api/v1/openapi.json", "").Want(http.StatusOK)
	var err error
	if c.Spec, err = ParseSpec(document.Body); err != nil {
		t.Fatal(err)
	}
	return c.As(key)
}

// As returns a caller with another key.
func (c Caller) As(key string) Caller {
	c.Key = key
	return c
}

// At returns a caller of another node.
func (c Caller) At(url string) Caller {
	c.URL = url
	return c
}

// Do sends a request, with headers as pairs of name and value. It never follows a redirect, and may
// be called from any goroutine.
func (c Caller) Do(method, path, body string, headers ...string) Answer {
	c.T.Helper()
	answer := Answer{t: c.T, request: method + " " + path + " " + body}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := c.send(&answer, method, path, body, headers); err != nil {
			c.T.Errorf("%.200s: %v", answer.request, err)
			return answer
		}
		if !c.Patient || !bytes.Contains(answer.Body, []byte(`"status":503`)) || time.Now().After(deadline) {
			return answer
		}
		answer.Repeated = true
	}
}

func (c Caller) send(answer *Answer, method, path, body string, headers []string) error {
	req, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	if c.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.Key)
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer.Status, answer.Header = resp.StatusCode, resp.Header
	if answer.Body, err = io.ReadAll(resp.Body); err != nil || c.Spec == nil || !strings.HasPrefix(path, "/api/") {
		return err
	}
	return c.Spec.Check(req, []byte(body), *answer)
}

// Create makes a link, or ends the test.
func (c Caller) Create(body string) wire.Link {
	c.T.Helper()
	answer := c.Do(http.MethodPost, "/api/v1/urls", body)
	var in wire.NewLink
	if answer.Repeated && answer.Status == http.StatusConflict && json.Unmarshal([]byte(body), &in) == nil && in.CustomAlias != nil {
		return c.Do(http.MethodGet, wire.LinkPath(*in.CustomAlias), "").Want(http.StatusOK).Link()
	}
	return answer.Want(http.StatusCreated).Link()
}

// NewKey makes an API key, or ends the test.
func (c Caller) NewKey(body string) (key wire.Key) {
	c.T.Helper()
	c.Do(http.MethodPost, "/api/v1/keys", body).Want(http.StatusCreated).Into(&key)
	return key
}

// An Answer's methods end the test when it is not as they expect.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
	// Repeated is set if an earlier attempt got 503, and so may have taken effect.
	Repeated bool

	t       testing.TB
	request string
}

// Want expects a status, and a body that contains each of parts.
func (a Answer) Want(status int, parts ...string) Answer {
	a.t.Helper()
	ok := a.Status == status
	for _, part := range parts {
		ok = ok && bytes.Contains(a.Body, []byte(part))
	}
	if !ok {
		a.t.Fatalf("%.200s\n got %d %.500s\nwant %d %q", a.request, a.Status, a.Body, status, parts)
	}
	return a
}

// Into decodes the body.
func (a Answer) Into(v any) {
	a.t.Helper()
	if err := json.Unmarshal(a.Body, v); err != nil {
		a.t.Fatalf("%.200s: %v in %.500s", a.request, err, a.Body)
	}
}

// Link decodes the body as a link.
func (a Answer) Link() (link wire.Link) {
	a.t.Helper()
	a.Into(&link)
	return link
}
