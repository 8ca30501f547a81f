package quick

import (
	"bytes"

	"github.com/valyala/fasthttp"
)

// Target returns what ctx.URI gives as Host and PathOriginal. The path is empty if the request is
// malformed. It spares the parsing of what browsers send: fasthttp remembers only the last host that it
// has checked, so with many domains that would cost 1.5% of a redirect.
func Target(ctx *fasthttp.RequestCtx) (host, path []byte) {
	host, path = ctx.Request.Header.Host(), ctx.Request.Header.RequestURI()
	if path[0] != '/' || !plainHost(host) {
		return ctx.URI().Host(), ctx.URI().PathOriginal()
	}
	if end := bytes.IndexByte(path, '?'); end >= 0 {
		path = path[:end]
	}
	if end := bytes.IndexByte(path, '#'); end >= 0 {
		path = path[:end]
	}
	return host, path
}

var inPlainName = func() (is [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyz0123456789.-" {
		is[c] = true
	}
	return is
}()

// plainHost reports whether a Host is a name in lower case, with or without a port.
func plainHost(host []byte) bool {
	for i, c := range host {
		if !inPlainName[c] {
			return c == ':' && allDigits(host[i+1:])
		}
	}
	return len(host) > 0
}

func allDigits(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return false
		}
	}
	return true
}
