package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/policy/auth"
	"hopring/internal/fair"
	"hopring/internal/wire"
)

// A Request is valid until its handler returns.
type Request struct {
	// Ctx ends at the route's deadline.
	Ctx  context.Context
	HTTP *fasthttp.RequestCtx
	// Caller is zero for a request without a key.
	Caller wire.Identity
	terms  wire.KeyTerms
	// session is nil for a key.
	session   *auth.Session
	params    map[string]string
	operation string
	// sync is made by syncOnce, so that one sync serves a whole batch.
	sync    func() error
	syncing sync.Once
	hashing hashing
	// unavailable counts the items of a batch that got 503.
	unavailable atomic.Int32
}

// allow gives the request a new deadline. The RequestCtx will not do as a context, since it is
// cancelled as a drain begins, when requests must still finish.
func (r *Request) allow(limit time.Duration) (cancel func()) {
	r.Ctx, cancel = context.WithTimeout(r.detached(), limit)
	return cancel
}

// detached returns a context that never ends, and charges its work to the caller.
func (r *Request) detached() context.Context {
	return fair.As(context.Background(), fair.Client{ID: cmp.Or(r.Caller.ID, anonymousOwner), Admin: r.admin()})
}

// checkQuery refuses a parameter that the route would otherwise pass over in silence.
func (r *Request) checkQuery(rt route) error {
	const most = 64 // each is compared with those before it
	if r.HTTP.QueryArgs().Len() > most {
		return wire.Problemf(http.StatusBadRequest, "a request takes at most %d parameters", most)
	}
	for name, value := range r.HTTP.QueryArgs().All() {
		switch name := string(name); {
		case !slices.Contains(rt.query, name):
			return wire.Invalidf(clip(name), "unknown parameter; this route takes %s", cmp.Or(strings.Join(rt.query, ", "), "none"))
		case name != rt.repeats && string(value) != r.query(name):
			return wire.Invalidf(name, "given twice, with different values")
		}
	}
	return nil
}

func (r *Request) admin() bool { return r.Caller.Role == wire.RoleAdmin }

// seesAll reports whether the caller may read every owner's links.
func (r *Request) seesAll() bool { return r.admin() || r.terms.AllOwners }

// owner is whose a new link is.
func (r *Request) owner() string { return cmp.Or(r.Caller.Owner, anonymousOwner) }

// param returns a decoded segment of the path.
func (r *Request) param(name string) string { return r.params[name] }

// query returns a parameter, or "" if it is absent.
func (r *Request) query(name string) string { return string(r.HTTP.QueryArgs().Peek(name)) }

// decode reads the body into v.
func (r *Request) decode(v any) error { return decode(r.HTTP.PostBody(), v) }

// reply answers with v as JSON.
func (r *Request) reply(status int, v any) error {
	return writeJSON(r.HTTP, status, "application/json", v)
}

func (r *Request) noContent() error {
	r.HTTP.SetStatusCode(http.StatusNoContent)
	return nil
}

func writeJSON(ctx *fasthttp.RequestCtx, status int, contentType string, v any) error {
	ctx.ResetBody()
	ctx.SetStatusCode(status)
	ctx.SetContentType(contentType)
	enc := json.NewEncoder(ctx)
	enc.SetEscapeHTML(false) // an & in a URL should survive a copy from the terminal
	return enc.Encode(v)
}

// decode refuses what encoding/json would guess at: repeated or miscased names, and bytes that are
// not UTF-8, which it would replace in the middle of a destination.
func decode(data []byte, v any) error { return decodeAt("", data, v) }

// decodeAt is decode for the value at a place in a body.
func decodeAt(at jsontext.Pointer, data []byte, v any) error {
	err := strict.Unmarshal(data, v, strict.RejectUnknownMembers(true))
	if err == nil && (at != "" || jsontext.Value(data).Kind() != 'n') {
		return nil
	}
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return wire.Invalidf(fieldAt(at+e.JSONPointer), "given twice")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return wire.Problemf(http.StatusBadRequest, "malformed JSON: the body is empty or ends early")
		}
		return wire.Problemf(http.StatusBadRequest, "malformed JSON at byte %d: %v", e.ByteOffset, e.Err)
	}
	e, ok := errors.AsType[*strict.SemanticError](err)
	switch {
	case !ok || at+e.JSONPointer == "":
		return wire.Problemf(http.StatusBadRequest, "expected a JSON object")
	case errors.Is(err, strict.ErrUnknownName):
		return wire.Invalidf(fieldAt(at+e.JSONPointer), "unknown field")
	}
	return wire.Invalidf(fieldAt(at+e.JSONPointer), "must be %s", describe(e.GoType))
}

func fieldAt(p jsontext.Pointer) string { return clip(strings.TrimPrefix(string(p), "/")) }

func describe(t reflect.Type) string {
	switch {
	case t == nil:
	case t == reflect.TypeFor[time.Time]():
		return "an RFC 3339 date and time with a zone, such as 2040-01-31T12:00:00Z"
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return "an object"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Float64:
		return "a number"
	case t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64:
		return "a whole number of a sensible size"
	}
	return "of the type that /api/v1/openapi.json gives"
}

// clip shortens a client's text before it is quoted back.
func clip(s string) string {
	const limit = 80
	if len(s) > limit {
		s = s[:limit] + "…"
	}
	return strings.ToValidUTF8(s, "")
}
