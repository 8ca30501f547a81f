package api

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/wire"
)

func TestPutCreatesAndReplaces(t *testing.T) {
	h := newHarness(t)
	path := wire.LinkPath("docs/café")
	full := to(`"title":"t","tags":["a","b"],"disabled":true,"max_clicks":5,"password":"sesame","expires_at":` + h.in(time.Hour))
	h.Do("PUT", path, full, "If-Match", "*").Want(412)
	made := h.Do("PUT", path, full, "If-None-Match", "*").Want(201, `"code":"docs/café"`, `"disabled":true`, `"has_password":true`)
	if made.Header.Get("Location") != path {
		t.Errorf("the link is at %s", made.Header.Get("Location"))
	}
	h.Do("PUT", path, full, "If-None-Match", "*").Want(412)
	h.Do("PUT", path, full, "If-None-Match", `"1"`).Want(400)
	h.Do("PUT", path, full).Want(200, `"version":1`)
	h.Do("PUT", path, full, "If-Match", `"2"`).Want(412)
	h.Do("PUT", path, to(`"password":"other"`), "If-Match", `"1"`).Want(200, `"version":2`, `"title":""`, `"tags":[]`, `"disabled":false`, `"expires_at":null`)
	h.Do("PUT", path, to(`"password":"third"`)).Want(200, `"version":3`)
	if link := h.Do("PUT", path, to("")).Want(200, `"version":4`).Link(); link.HasPassword || link.MaxClicks != 0 {
		t.Errorf("got %+v", link)
	}

	soon := to(`"expires_at":` + h.in(time.Minute))
	h.Do("PUT", path, soon).Want(200)
	h.skip.Store(int64(time.Hour))
	h.Do("PUT", path, to("")).Want(200, `"long_url":"https://example.com/"`, `"expires_at":null`)

	h.Do("PUT", path, `{}`).Want(400, `"field":"long_url"`)
	h.Do("PUT", path, to(`"custom_alias":"x"`)).Want(400, "unknown field")
	for _, code := range []string{"api", "a b", "\xff"} {
		h.Do("PUT", wire.LinkPath(code), to("")).Want(400, `"field":"code"`)
	}
	h.Do("DELETE", path, "").Want(204)
	h.Do("PUT", path, to("")).Want(409, "never given out twice")
}

func TestPutKeepsToOwnersAndDomains(t *testing.T) {
	h := newHarness(t)
	h.Do("POST", "/api/v1/domains", `{"name":"a.example","ignore_case":true}`).Want(201)
	ann, bob := h.user("ann"), h.user("bob")
	ann.Do("PUT", urlsPath+"/Sale?domain=a.example", to("")).Want(201, `"code":"sale"`, `"domain":"a.example"`)
	ann.Do("PUT", urlsPath+"/SALE?domain=a.example", to(`"title":"t"`)).Want(200, `"code":"sale"`, `"version":2`)
	bob.Do("PUT", urlsPath+"/sale?domain=a.example", to("")).Want(409)
	bob.Do("PUT", urlsPath+"/sale", to("")).Want(201, `"owner":"bob"`)
	h.Do("PUT", urlsPath+"/sale", to(`"title":"t"`)).Want(200, `"owner":"bob"`)
	bob.Do("PUT", urlsPath+"/sale?domain=b.example", to("")).Want(400, `"field":"domain"`)
}

func TestOfRivalPutsOneCreates(t *testing.T) {
	h := newHarness(t)
	var created atomic.Int32
	var rivals sync.WaitGroup
	for range 8 {
		rivals.Go(func() {
			answer := h.Do("PUT", urlsPath+"/sale", to(""))
			if answer.Status == http.StatusCreated {
				created.Add(1)
			} else if answer.Status != http.StatusOK {
				t.Errorf("got %d %s", answer.Status, answer.Body)
			}
		})
	}
	rivals.Wait()
	if h.Do("GET", urlsPath+"/sale", "").Want(200, `"version":1`); created.Load() != 1 {
		t.Errorf("%d created it", created.Load())
	}
}
