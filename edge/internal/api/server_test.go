package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
)

// mountAll finds the features' Mount methods by name, so that a new one cannot be left out. They
// get zero values to work with, which is enough for whatever comes before a handler.
func mountAll(s *Server) {
	for method, value := range reflect.ValueOf(s).Methods() {
		if strings.HasPrefix(method.Name, "Mount") && method.Name != "MountEvents" { // every harness has that
			var args []reflect.Value
			for in := range value.Type().Ins() {
				args = append(args, reflect.Zero(in))
			}
			if value.Type().IsVariadic() {
				args = args[:len(args)-1]
			}
			value.Call(args)
		}
	}
}

func TestDocumentHasExactlyTheRoutes(t *testing.T) {
	h := newHarness(t, mountAll)
	documented := h.Spec.Operations()
	for _, rt := range h.server.routes {
		name := rt.method + " " + rt.path
		query, ok := documented[name]
		if !ok {
			t.Errorf("%s is not in the OpenAPI document", name)
		} else if !slices.Equal(slices.Sorted(slices.Values(query)), slices.Sorted(slices.Values(rt.query))) {
			t.Errorf("%s takes %q, but the document says %q", name, rt.query, query)
		}
		delete(documented, name)
	}
	for name := range documented {
		t.Errorf("%s is in the OpenAPI document, but is no route", name)
	}
}

func TestDocumentCheckCanFail(t *testing.T) {
	h := newHarness(t)
	good := h.Do("POST", urlsPath, to("")).Want(201)
	req := must(http.NewRequest("POST", "http://node.test"+urlsPath, nil))
	req.Header.Set("Content-Type", "application/json")
	if err := h.Spec.Check(req, []byte(to("")), good); err != nil {
		t.Fatal(err)
	}
	if h.Spec.Check(req, []byte(to(`"extra":1`)), good) == nil {
		t.Error("an undocumented field passed in a request")
	}
	for _, swap := range [][2]string{{`"version":1`, `"version":"1"`}, {`"title":"",`, ``}, {`{`, `{"extra":1,`}, {`Z","expires_at"`, `","expires_at"`}} {
		body := strings.Replace(string(good.Body), swap[0], swap[1], 1)
		if h.Spec.Check(req, []byte(to("")), apitest.Answer{Status: 201, Header: good.Header, Body: []byte(body)}) == nil {
			t.Errorf("%s passed", body)
		}
	}
	if good.Status = 200; h.Spec.Check(req, []byte(to("")), good) == nil {
		t.Error("an undocumented status passed")
	}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	h := newHarness(t, mountAll)
	owner, other := h.As(h.NewKey(`{}`).Key), h.As(h.NewKey(`{}`).Key)
	owner.Create(to(`"custom_alias":"theirs"`))
	for _, rt := range h.server.routes {
		if rt.access == public {
			if rt.path != "/api/v1/openapi.json" && rt.path != wire.SignInPath && rt.operation() != "POST /session" {
				t.Errorf("%s needs no key", rt.path)
			}
			continue
		}
		path := strings.NewReplacer("{code}", "theirs", "{", "", "}", "").Replace(rt.path)
		for _, key := range []string{"", "wrong", testAdminKey + "x", owner.Key + "A"} {
			answer := h.As(key).Do(rt.method, path, `{}`, "Cookie", "key="+testAdminKey, "Origin", "https://evil.example").Want(401)
			if answer.Header.Get("WWW-Authenticate") == "" || answer.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s: headers %v", path, answer.Header)
			}
		}
		if rt.access == adminOnly {
			other.Do(rt.method, path, `{}`).Want(403)
		} else if strings.Contains(rt.path, "{code}") && rt.method == "PUT" {
			// It is a create too, and tells no more than one does.
			other.Do(rt.method, path, to(""), "If-Match", `"7"`).Want(409, "is taken")
		} else if strings.Contains(rt.path, "{code}") && rt.method != "GET" {
			unknown := other.Do(rt.method, strings.Replace(path, "theirs", "unknown", 1), `{}`).Want(404)
			other.Do(rt.method, path, `{}`, "If-Match", `"7"`).Want(404, string(unknown.Body))
		}
	}
	owner.Do("GET", urlsPath+"/theirs", "").Want(200, `"version":1`)
}

func TestRouting(t *testing.T) {
	h := newHarness(t)
	h.Do("GET", urlsPath+"/docs/setup", "").Want(404, "no such link")
	h.Do("GET", urlsPath+"/", "").Want(404, "no such route")
	h.Do("GET", urlsPath+"/%ff", "").Want(404, "no such link")
	if allow := h.Do("OPTIONS", urlsPath, "").Want(405).Header.Get("Allow"); allow != "POST, GET" {
		t.Errorf("Allow: %s", allow)
	}
}

func TestStreams(t *testing.T) {
	abandoned := make(chan struct{})
	h := newHarness(t, func(s *Server) {
		s.add(route{method: "GET", path: "/api/{end}", access: public, handle: func(r *Request) error {
			end := r.param("end")
			return s.stream(r, "text/plain", time.Hour, func(ctx context.Context, w io.Writer) error {
				_, err := io.WriteString(w, "part")
				switch end {
				case "error":
					return errors.New("failed")
				case "panic":
					panic("failed")
				case "never":
					for err == nil {
						_, err = io.WriteString(w, "more")
					}
					<-ctx.Done()
					close(abandoned)
				}
				return err
			})
		}})
	})
	open := func(end string) io.ReadCloser {
		return must(h.Transport.RoundTrip(must(http.NewRequest("GET", h.URL+"/api/"+end, nil)))).Body //nolint:bodyclose // the caller does
	}
	for _, end := range []string{"well", "error", "panic"} {
		body := open(end)
		if got, err := io.ReadAll(body); string(got) != "part" || (err == nil) != (end == "well") {
			t.Errorf("%s: got %q, %v", end, got, err)
		}
		body.Close()
	}
	open("never").Close()
	<-abandoned
}

func FuzzDecode(f *testing.F) {
	f.Add(to(`"tags":["a"],"title":null,"redirect_status":301`))
	f.Add(to(`"domain":"bücher.example"`))
	f.Add(`{"urls":[{},1]}`)
	s := &Server{cfg: Config{Host: "sho.rt", Core: must(core.New(core.Config{})), Destinations: must(validate.NewDestinations([]string{"https"}))}}
	f.Cleanup(s.cfg.Core.Close)
	s.fields = s.linkFields()
	f.Fuzz(func(t *testing.T, body string) {
		var in struct {
			URLs items `json:"urls"`
		}
		_, single := s.draft(&Request{sync: func() error { return nil }}, []byte(body))
		for _, err := range []error{single, decode([]byte(body), &in)} {
			if err != nil && (wire.StatusOf(err) != 400 || len(err.Error()) > 500) {
				t.Fatalf("got %v", err)
			}
		}
	})
}
