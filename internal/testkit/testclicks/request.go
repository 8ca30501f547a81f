package testclicks

import (
	"bufio"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

// ReadRequest fills ctx as a server would, from header lines that CRLF separates.
func ReadRequest(t testing.TB, ctx *fasthttp.RequestCtx, method, headers string) {
	t.Helper()
	text := method + " /code HTTP/1.1\r\nHost: short.example\r\n" + headers + "\r\n\r\n"
	if err := ctx.Request.Read(bufio.NewReader(strings.NewReader(text))); err != nil {
		t.Fatal(err)
	}
}
