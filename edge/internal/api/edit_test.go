package api

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/wire"
)

func TestMergePatch(t *testing.T) {
	h := newHarness(t)
	path := wire.LinkPath(h.Create(to(`"title":"t","tags":["a"],"redirect_status":301,"forward_query":true,"expires_at":"2040-01-01T00:00:00Z"`)).Code)
	h.Do("PATCH", path, `{"disabled":true}`, "Content-Type", "application/merge-patch+json").Want(200,
		`"expires_at":"2040-01-01T00:00:00Z","disabled":true,"redirect_status":301,"title":"t","tags":["a"],"forward_query":true,"version":2`)
	h.Do("PATCH", path, `{"long_url":"https://example.org/a b","tags":["b"]}`).Want(200, `"https://example.org/a%20b"`, `"tags":["b"]`, `"disabled":true`)
	for body, cause := range map[string]string{
		`{"long_url":null}`: "required", `{"code":"x"}`: "unknown field", `{"disabled":"yes"}`: "disabled: must be true or false",
		`{"title":"x","expires_at":"2001-01-01T00:00:00Z"}`: "in the past",
	} {
		h.Do("PATCH", path, body).Want(400, cause)
	}
	h.Do("PATCH", path, `{"disabled":null,"title":null,"tags":null,"redirect_status":null,"forward_query":null,"expires_at":null}`).Want(200,
		`"expires_at":null,"disabled":false,"redirect_status":302,"title":"","tags":[],"forward_query":false,"version":4`)
	h.Do("PATCH", path, `{}`).Want(200, `"version":5`)
	h.Do("PATCH", urlsPath+"/unknown", `{}`).Want(404)
}

func TestIfMatch(t *testing.T) {
	h := newHarness(t)
	path := wire.LinkPath(h.Create(to("")).Code)
	tag := h.Do("GET", path, "").Header.Get("ETag")
	var won, lost atomic.Int32
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			switch h.Do("PATCH", path, fmt.Sprintf(`{"title":"%d"}`, i), "If-Match", tag).Status {
			case 200:
				won.Add(1)
			case 412:
				lost.Add(1)
			}
		})
	}
	if wg.Wait(); won.Load() != 1 || lost.Load() != 9 {
		t.Fatalf("%d edits won and %d lost", won.Load(), lost.Load())
	}
	for _, stale := range []string{tag, `W/"2"`, `""`, `"22"`} {
		h.Do("DELETE", path, "", "If-Match", stale).Want(412, `now \"2\"`)
	}
	for _, fresh := range []string{`"9", "2"`, `3`, `*`} {
		h.Do("PATCH", path, `{}`, "If-Match", fresh).Want(200)
	}
	h.Do("DELETE", path, "", "If-Match", `"5"`).Want(204)
}

func TestDeletionIsFinal(t *testing.T) {
	h := newHarness(t)
	h.Create(to(`"custom_alias":"gone"`))
	const path = urlsPath + "/gone"
	h.Do("DELETE", path, "").Want(204)
	h.Do("DELETE", path, "").Want(204)
	h.Do("GET", path, "").Want(404)
	h.Do("GET", path+"/qr", "").Want(404)
	h.Do("PATCH", path, to(`"expires_at":null`)).Want(404)
	h.Do("POST", urlsPath, to(`"custom_alias":"gone"`)).Want(409)
	h.Do("GET", urlsPath, "").Want(200, `"urls":[]`)
	h.Do("DELETE", urlsPath+"/never", "").Want(404)
}

func TestExpiryAndRevival(t *testing.T) {
	h := newHarness(t)
	for _, alias := range []string{"cleared", "extended", "expired"} {
		h.Create(to(`"custom_alias":"` + alias + `","expires_at":` + h.in(time.Hour)))
	}
	h.Do("PATCH", urlsPath+"/cleared", `{"expires_at":null}`).Want(200)
	h.Do("PATCH", urlsPath+"/extended", `{"expires_at":`+h.in(3*time.Hour)+`}`).Want(200)
	h.skip.Add(int64(2 * time.Hour))
	h.Do("GET", urlsPath+"/cleared", "").Want(200, "example.com")
	h.Do("GET", urlsPath+"/extended", "").Want(200, "example.com")

	const path = urlsPath + "/expired"
	h.Do("GET", path, "").Want(200, `"long_url":""`)
	h.Do("POST", urlsPath, to(`"custom_alias":"expired"`)).Want(409)
	h.Do("PATCH", path, `{"expires_at":`+h.in(time.Hour)+`}`).Want(409, "send long_url too")
	h.Do("PATCH", path, `{"expires_at":null}`).Want(409, "send long_url too")
	h.Do("PATCH", path, to("")).Want(409, "send expires_at too")
	h.Do("PATCH", path, `{"title":"still mine"}`).Want(200, `"long_url":""`)
	h.Do("PATCH", path, to(`"expires_at":`+h.in(time.Hour))).Want(200, "example.com", "still mine")
}

// The checker of the fault run knows an edit in doubt by these words.
func TestAnEditInDoubtSaysSo(t *testing.T) {
	p := new(Server).problem(nil, fmt.Errorf("editing: %w", core.ErrRaced))
	if p.Status != 503 || !strings.Contains(p.Detail, "another edit of the link") {
		t.Errorf("got %v", p)
	}
}
