// Package http1 reads HTTP/1.1 responses without allocating, so that the harness costs less than
// the server that it measures. Whatever is not plain goes to net/http.
package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	// bufferBytes holds the head of a redirect to the longest destination.
	bufferBytes = 16 << 10
	maxBody     = 1 << 20
)

// Response is valid until the next Read.
type Response struct {
	Status   int
	Location []byte
	Body     []byte
	// Close means that the server takes no further request on this connection.
	Close bool
}

// Reader reads the responses of one connection. None may be an answer to HEAD.
type Reader struct{ in *bufio.Reader }

// NewReader reads from conn.
func NewReader(conn io.Reader) *Reader { return &Reader{bufio.NewReaderSize(conn, bufferBytes)} }

// Reset reads from another connection, with the same buffer.
func (r *Reader) Reset(conn io.Reader) { r.in.Reset(conn) }

// Read fills resp with the next response.
func (r *Reader) Read(resp *Response) error {
	for want := 1; ; {
		if _, err := r.in.Peek(want); err != nil {
			if errors.Is(err, bufio.ErrBufferFull) {
				return fmt.Errorf("no end of the response's header in %d bytes", bufferBytes)
			}
			return err
		}
		data, _ := r.in.Peek(r.in.Buffered())
		if n := parsePlain(data, resp); n > 0 {
			_, err := r.in.Discard(n)
			return err
		}
		if bytes.Contains(data, []byte("\n\r\n")) || bytes.Contains(data, []byte("\n\n")) {
			return r.readAny(resp)
		}
		want = len(data) + 1
	}
}

func (r *Reader) readAny(resp *Response) error {
	full, err := http.ReadResponse(r.in, nil)
	if err != nil {
		return err
	}
	defer full.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, full.Body, maxBody))
	*resp = Response{full.StatusCode, []byte(full.Header.Get("Location")), body, full.Close}
	return err
}

// parsePlain returns the length of the response that starts data, or 0 unless it is whole, is
// framed by one Content-Length, and spells the headers that matter in the usual way.
func parsePlain(data []byte, resp *Response) int {
	const version = "HTTP/1.1 "
	line, rest, ok := cutLine(data)
	if !ok || len(line) < len(version)+4 || string(line[:len(version)]) != version || line[len(version)+3] != ' ' {
		return 0
	}
	*resp = Response{Status: number(line[len(version):][:3])}
	if resp.Status < 200 || resp.Status == http.StatusNoContent || resp.Status == http.StatusNotModified {
		return 0
	}
	length := -1
	for {
		if line, rest, ok = cutLine(rest); !ok {
			return 0
		}
		if len(line) == 0 {
			break
		}
		colon := bytes.IndexByte(line, ':')
		if colon < 0 || line[0] <= ' ' {
			return 0
		}
		name, value := line[:colon], bytes.Trim(line[colon+1:], " \t")
		switch {
		case is(name, "location"):
			if resp.Location != nil || len(value) == 0 {
				return 0
			}
			resp.Location = value
		case is(name, "content-length"):
			if length >= 0 {
				return 0
			}
			if length = number(value); length < 0 {
				return 0
			}
		case is(name, "connection") && is(value, "close"):
			resp.Close = true
		case is(name, "transfer-encoding"), is(name, "connection") && !is(value, "keep-alive"):
			return 0
		}
	}
	if length < 0 || length > len(rest) {
		return 0
	}
	resp.Body = rest[:length]
	return len(data) - len(rest) + length
}

func cutLine(data []byte) (line, rest []byte, ok bool) {
	end := bytes.IndexByte(data, '\n')
	if end < 1 || data[end-1] != '\r' {
		return nil, nil, false
	}
	return data[:end-1], data[end+1:], true
}

func is(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

// number returns -1 for anything but one to seven digits.
func number(digits []byte) int {
	if len(digits) == 0 || len(digits) > 7 {
		return -1
	}
	n := 0
	for _, d := range digits {
		if d < '0' || d > '9' {
			return -1
		}
		n = n*10 + int(d-'0')
	}
	return n
}
