// Package console serves the web console: static files that call the API with the visitor's key.
//
// The files in static are ES modules with JSDoc types and no build step; make lint checks the types.
// With HOPRING_TEST_SCREENSHOTS set to a directory, test/e2e/console saves every page there.
// refusals.js and api.js know the API's errors by their wording, so reword them together.
package console

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fasthttp"
)

//go:embed static
var static embed.FS

// policy allows nothing inline and nothing from another host. With no Trusted Types policy to be
// had, the browser itself refuses to turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// The system's table of media types varies, and a browser refuses a module with the wrong one.
var mediaTypes = map[string]string{
	".css":   "text/css; charset=utf-8",
	".html":  "text/html; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".svg":   "image/svg+xml",
	".txt":   "text/plain; charset=utf-8",
	".woff2": "font/woff2",
}

type file struct {
	mediaType, etag string
	body            []byte
}

var files = sync.OnceValue(func() map[string]file {
	// Reading an embedded directory cannot fail.
	entries, _ := fs.ReadDir(static, "static")
	byPath := map[string]file{}
	for _, entry := range entries {
		body, _ := static.ReadFile("static/" + entry.Name())
		byPath["/console/"+entry.Name()] = file{mediaTypes[path.Ext(entry.Name())], fmt.Sprintf(`"%x"`, xxhash.Sum64(body)), body}
	}
	byPath["/console/"] = byPath["/console/index.html"]
	return byPath
})

// Serve answers a GET or HEAD of /console or of anything under /console/.
func Serve(ctx *fasthttp.RequestCtx) {
	header := &ctx.Response.Header
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	// Revalidating every file keeps the modules of two releases from mixing after an upgrade.
	header.Set("Cache-Control", "no-cache")
	header.SetContentType(mediaTypes[".txt"])

	name := string(ctx.URI().PathOriginal())
	f, found := files()[name]
	switch {
	case name == "/console":
		header.Set("Location", "console/") // relative, for a proxy that adds a prefix
		ctx.SetStatusCode(fasthttp.StatusFound)
	case !found:
		ctx.SetStatusCode(fasthttp.StatusNotFound)
		ctx.SetBodyString("The console has no such file. It starts at /console/.\n")
	default:
		header.Set("ETag", f.etag)
		header.SetContentType(f.mediaType)
		if string(ctx.Request.Header.Peek("If-None-Match")) == f.etag {
			ctx.SetStatusCode(fasthttp.StatusNotModified)
		} else {
			ctx.Response.SetBodyRaw(f.body)
		}
	}
}
