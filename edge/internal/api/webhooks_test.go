package api

import (
	"testing"
	"time"

	"hopring/edge/internal/webhooks"
	"hopring/internal/wire"
)

// test/e2e/webhooks has the routes, and what becomes of a webhook whose grant has ended.
func TestAGrantEndsWithItsKeyOrItsOwnersSessions(t *testing.T) {
	h := newSSOHarness(t)
	now := h.server.cfg.Core.Now
	brief := webhooks.Grant{KeyID: h.NewKey(`{"expires_at":` + h.in(time.Hour) + `}`).ID}
	ann := webhooks.Grant{KeyID: "sso-1", SignedIn: "ann@example.com", At: now()}
	want := func(stands bool, grants ...webhooks.Grant) {
		t.Helper()
		for _, g := range grants {
			if must(h.server.GrantStands(t.Context(), g)) != stands {
				t.Errorf("whether %+v stands should be %t", g, stands)
			}
		}
	}
	want(true, brief, ann, webhooks.Grant{KeyID: "admin"})
	want(false, webhooks.Grant{KeyID: "0123456789abcdef01234567"})

	h.skip.Store(int64(24 * time.Hour))
	want(false, brief)
	want(true, ann)

	h.Do("DELETE", wire.SessionsPath+"?owner=ann@example.com", "").Want(204)
	want(false, ann)
	ann.At = now().Add(time.Second)
	want(true, ann)
}
