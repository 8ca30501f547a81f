package api

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/wire"
)

func TestKeys(t *testing.T) {
	h := newHarness(t)
	first, stranger := h.NewKey(`{"name":"ci"}`), h.NewKey(`{"name":null,"role":null,"owner":null}`)
	if first.Role != "user" || first.Owner == "" || first.Owner == stranger.Owner {
		t.Fatalf("got %+v and %+v", first, stranger)
	}
	h.As(first.Key).Do("GET", "/api/v1/me", "").Want(200, first.ID, first.Owner, `"base_url":"https://sho.rt"`)
	path := wire.LinkPath(h.As(first.Key).Create(to("")).Code)

	h.Do("DELETE", "/api/v1/keys/"+first.ID, "").Want(204)
	h.Do("DELETE", "/api/v1/keys/"+first.ID, "").Want(204)
	h.As(first.Key).Do("GET", path, "").Want(401)
	h.As(h.NewKey(`{"owner":"`+first.Owner+`"}`).Key).Do("GET", path, "").Want(200)

	admin := h.As(h.NewKey(`{"role":"admin"}`).Key)
	admin.Do("PATCH", path, `{"disabled":true}`).Want(200, first.Owner)
	if list := admin.Do("GET", "/api/v1/keys", "").Want(200, `"revoked":true`, stranger.ID); bytes.Contains(list.Body, []byte("hr_")) {
		t.Errorf("the list shows a secret: %s", list.Body)
	}
	for _, id := range []string{"admin", "%ff", strings.Repeat("0", 24)} {
		h.Do("DELETE", "/api/v1/keys/"+id, "").Want(404)
	}
	for field, value := range map[string]string{"role": "root", "owner": " x", "name": `\u001b`, "key": "mine"} {
		h.Do("POST", "/api/v1/keys", fmt.Sprintf(`{%q:"%s"}`, field, value)).Want(400, `"field":"`+field+`"`)
	}
}

func TestAnonymousCreation(t *testing.T) {
	h := newHarness(t, func(s *Server) { s.cfg.Anonymous = true })
	nobody := h.As("")
	path := wire.LinkPath(nobody.Create(to("")).Code)
	h.Do("GET", path, "").Want(200, `"owner":"anonymous"`)
	nobody.Do("GET", path, "").Want(401)
	nobody.Do("DELETE", path, "").Want(401)
	nobody.Do("POST", urlsPath, to(`"strategy":"hash"`)).Want(400, "needs a key")
	nobody.Do("POST", urlsPath, to(""), "Sec-Fetch-Site", "cross-site").Want(403)
	h.As("wrong").Do("POST", urlsPath, to("")).Want(401)
}

// charges records what the rate limiter is asked, and refuses while refuse is set.
type charges struct {
	asked  []string
	refuse bool
}

func (c *charges) install(s *Server) {
	s.Limit = func(r *Request, class Class, cost int) error {
		if c.asked = append(c.asked, fmt.Sprint(r.Caller.ID, " ", class, " ", cost)); !c.refuse {
			return nil
		}
		p := wire.Problemf(429, "slow down")
		p.RetryAfter = 1500 * time.Millisecond
		return p
	}
}

func TestRateLimitsAreCharged(t *testing.T) {
	var c charges
	h := newHarness(t, c.install)
	h.Create(to(""))
	h.batch(to(""), to(""), "1")
	h.Do("POST", "/api/v1/batch", "junk").Want(400)
	h.As("wrong").Do("GET", urlsPath, "").Want(401)
	if want := []string{"admin create 1", "admin create 3", "admin create 1", " login 1"}; !slices.Equal(c.asked, want) {
		t.Errorf("charged %q, want %q", c.asked, want)
	}
	c.refuse = true
	h.As("wrong").Do("GET", urlsPath, "").Want(429)
	if got := h.Do("POST", "/api/v1/batch", `{"urls":[`+to("")+`]}`).Want(429).Header.Get("Retry-After"); got != "2" || h.rows() != 3 {
		t.Errorf("Retry-After is %q, and %d links are stored", got, h.rows())
	}
}

func TestShortAdminKeyIsLockedOut(t *testing.T) {
	c := charges{refuse: true}
	h := newHarness(t, c.install, func(s *Server) { s.cfg.AdminKey = "short" })
	h.As("short").Do("GET", "/api/v1/me", "").Want(429)
	if !slices.Equal(c.asked, []string{" login 0"}) {
		t.Errorf("the key was compared before the lockout: %q", c.asked)
	}
}
