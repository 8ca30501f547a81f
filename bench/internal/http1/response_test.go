package http1

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

const redirect = "HTTP/1.1 302 Found\r\nDate: Fri, 25 Dec 2026 10:00:00 GMT\r\nContent-Length: 0\r\nLocation: https://example.com/a%2Fb\r\n\r\n"

var responses = []struct {
	text, location, body string
	status               int
	close                bool
}{
	{text: redirect, status: 302, location: "https://example.com/a%2Fb"},
	{text: "HTTP/1.1 301 Moved\r\ncontent-length: 2\r\nLOCATION:/x \r\nConnection: keep-alive\r\n\r\nhi", status: 301, location: "/x", body: "hi"},
	{text: "HTTP/1.1 201 Created\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n", status: 201, body: "{}"},
	{text: "HTTP/1.1 204 No Content\r\n\r\n", status: 204},
	{text: "HTTP/1.1 404 Not Found\r\nContent-Length: 40000\r\n\r\n" + strings.Repeat("x", 40000), status: 404, body: strings.Repeat("x", 40000)},
	{text: "HTTP/1.1 302 Found\r\nConnection: close\r\nContent-Length: 0\r\nLocation: /y\r\n\r\n", status: 302, location: "/y", close: true},
	{text: "HTTP/1.0 503 Busy\n\nlater", status: 503, body: "later", close: true},
}

func TestReadsResponsesHoweverTheyAreCut(t *testing.T) {
	var stream strings.Builder
	for _, r := range responses {
		stream.WriteString(r.text)
	}
	for _, cut := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		reader := NewReader(cut(strings.NewReader(stream.String())))
		for i, want := range responses {
			var got Response
			if err := reader.Read(&got); err != nil {
				t.Fatalf("response %d: %v", i, err)
			}
			if got.Status != want.status || string(got.Location) != want.location || string(got.Body) != want.body || got.Close != want.close {
				t.Errorf("response %d: got %d %q %.20q close=%v", i, got.Status, got.Location, got.Body, got.Close)
			}
		}
	}
}

func TestRefusesBrokenResponses(t *testing.T) {
	for _, text := range []string{
		"", "SSH-2.0-OpenSSH\r\n\r\n", redirect[:40],
		"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc",
		"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", bufferBytes) + "\r\n\r\n",
		"HTTP/1.1 200 OK\r\n\r\n" + strings.Repeat("x", maxBody+1),
	} {
		if err := NewReader(strings.NewReader(text)).Read(new(Response)); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}

func TestARedirectAllocatesNothing(t *testing.T) {
	source := strings.NewReader("")
	reader, resp := NewReader(source), new(Response)
	if allocs := testing.AllocsPerRun(100, func() {
		source.Reset(redirect)
		if err := reader.Read(resp); err != nil {
			t.Fatal(err)
		}
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// FuzzAgreesWithNetHTTP allows the fast path to be lenient, but never to read another meaning.
func FuzzAgreesWithNetHTTP(f *testing.F) {
	for _, r := range responses {
		f.Add([]byte(r.text[:min(len(r.text), 200)]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got Response
		if err := NewReader(bytes.NewReader(data)).Read(&got); err == nil && (got.Status < 0 || got.Status > 999) {
			t.Fatalf("status %d", got.Status)
		}
		n := parsePlain(data, &got)
		rest := bufio.NewReader(bytes.NewReader(data[:n]))
		want, err := http.ReadResponse(rest, nil)
		if err != nil {
			return
		}
		defer want.Body.Close()
		body, err := io.ReadAll(want.Body)
		if err != nil || rest.Buffered() > 0 || got.Status != want.StatusCode || got.Close != want.Close ||
			string(got.Location) != want.Header.Get("Location") || !bytes.Equal(got.Body, body) {
			t.Errorf("got %+v, and net/http %+v with body %q, %v", got, want, body, err)
		}
	})
}
