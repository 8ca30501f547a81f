// Package sitefile describes the files that a domain may have, and how each is checked and sent.
package sitefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fasthttp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sandbox gives a page an origin of its own, so its scripts cannot reach what the console has stored
// for the same host. It must never have allow-same-origin.
const sandbox = "sandbox allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox allow-downloads"

const (
	htmlType = "text/html; charset=utf-8"
	textType = "text/plain; charset=utf-8"
	jsonType = "application/json"
	// An image's type is read from its first bytes.
	imageType = "image/"
)

// A Kind is one of the files.
type Kind struct {
	Name string
	// path is empty for a page that stands in for a link.
	path, mediaType string
}

// The kinds that a node has an answer of its own for.
var (
	NotFound = &Kind{"404.html", "", htmlType}
	Gone     = &Kind{"410.html", "", htmlType}
	Robots   = &Kind{"robots.txt", "/robots.txt", textType}
	Icon     = &Kind{"favicon.ico", "/favicon.ico", imageType}
)

var kinds = []*Kind{
	NotFound, Gone, Robots, Icon,
	{"apple-app-site-association", "/.well-known/apple-app-site-association", jsonType},
	{"assetlinks.json", "/.well-known/assetlinks.json", jsonType},
	{"security.txt", "/.well-known/security.txt", textType},
}

func find(match func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(kinds, match); i >= 0 {
		return kinds[i]
	}
	return nil
}

// Named returns the kind with a name, or nil.
func Named(name string) *Kind { return find(func(k *Kind) bool { return k.Name == name }) }

// At returns the kind that is served at a path, or nil.
func At(path []byte) *Kind {
	return find(func(k *Kind) bool { return k.path != "" && k.path == string(path) })
}

// Names lists them all.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.Name)
	}
	return names
}

// Clean returns an upload as it is stored. Text loses its byte order mark, which phones refuse in JSON.
func (k *Kind) Clean(data []byte) ([]byte, error) {
	if k.mediaType == imageType {
		if !strings.HasPrefix(http.DetectContentType(data), imageType) {
			return nil, errors.New("must be an ICO, PNG, GIF, JPEG, WebP or BMP image")
		}
		return bytes.Clone(data), nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	switch {
	case err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, 0) || bytes.ContainsRune(text, utf8.RuneError):
		return nil, errors.New("is not text in UTF-8; save it as that")
	case k != Robots && len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("is empty")
	case k.mediaType == jsonType:
		if err, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); bad {
			return nil, fmt.Errorf("is not JSON, in line %d: %w", 1+bytes.Count(text[:max(err.Offset-1, 0)], []byte("\n")), err)
		}
	}
	return text, nil
}

// Write makes data, which must not change, the body of an answer.
func (k *Kind) Write(ctx *fasthttp.RequestCtx, data []byte) {
	header := &ctx.Response.Header
	if header.SetContentType(k.mediaType); k.mediaType == imageType {
		header.SetContentType(http.DetectContentType(data))
	}
	header.Set("Content-Security-Policy", sandbox)
	header.Set("X-Content-Type-Options", "nosniff")
	ctx.Response.SetBodyRaw(data)
}
