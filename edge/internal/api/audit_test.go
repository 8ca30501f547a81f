package api

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/feature"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

func (h *harness) changes() (lines []string) {
	var page wire.ChangePage
	h.Do("GET", wire.AuditPath, "").Want(200).Into(&page)
	for _, c := range slices.Backward(page.Changes) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(c.By.Name, c.Action, c.Target, c.Unsure, c.Detail)))
	}
	return lines
}

func TestChangesAreLoggedAndRefusalsAreNot(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer, func(s *Server) { s.cfg.Features = feature.Known })
	key := h.NewKey(`{"name":"ops","role":"admin","owner":"ann","expires_at":"2100-01-01T00:00:00Z"}`)
	ops, domain, file := h.As(key.Key), wire.DomainPath("a.example"), wire.DomainFilePath("default", "robots.txt")
	ops.Do("POST", wire.DomainsPath, `{"name":"A.example"}`).Want(201)
	ops.Do("POST", wire.DomainsPath, `{"name":"a.example"}`).Want(409)
	ops.Do("PATCH", domain, "{\"owners\": [\n\"bob\"], \"gone_url\": null}").Want(200)
	ops.Do("PATCH", domain, `{"root_url":"nonsense"}`).Want(400)
	ops.Do("PUT", file, "# ours", "Content-Type", "application/octet-stream").Want(204)
	ops.Do("DELETE", file, "").Want(204)
	ops.Do("DELETE", domain, "").Want(204)
	ops.Do("GET", exportPath+"?secrets=true", "").Want(200)
	ops.Create(to(""))
	h.Do("DELETE", keysPath+"/unknown", "").Want(404)
	h.Do("DELETE", keysPath+"/"+key.ID, "").Want(204)
	for range 2 {
		h.adoptKeys(wire.StoredKey{Identity: wire.Identity{ID: "k", Role: "user", Owner: "o"}, Hash: make([]byte, 32), Revoked: true})(204)
	}

	want := []string{
		"admin key.create " + key.ID + ` false admin "ops" of the owner "ann", expires 2100-01-01T00:00:00Z`,
		"ops domain.add a.example false",
		`ops domain.edit a.example false gone_url: null, owners: [ "bob"]`,
		"ops domain.upload default false robots.txt, 6 bytes",
		"ops domain.delete-file default false robots.txt",
		"ops domain.remove a.example false",
		"ops key.export all false the hashes of the keys, and the store's secret",
		"admin key.revoke " + key.ID + " false",
		`admin key.import k false user "" of the owner "o", revoked`,
	}
	if got := h.changes(); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	h.Do("GET", wire.AuditPath+"?cursor=yesterday", "").Want(400, "cursor")
	h.As(h.NewKey(`{}`).Key).Do("GET", wire.AuditPath, "").Want(403)
}

func TestAChangeOfUnknownOutcomeIsLoggedAsSuch(t *testing.T) {
	h := newHarness(t)
	r := &Request{Caller: wire.Identity{ID: "k", Name: "ops", Role: wire.RoleAdmin, Owner: "o"}}
	for _, err := range []error{core.ErrCutOff, errors.New("10.0.0.7 timed out")} {
		if got := h.server.audit(r, err, "key.revoke", "x", ""); !errors.Is(got, err) {
			t.Errorf("%v became %v", err, got)
		}
	}
	testenv.Eventually(t, time.Minute, "the entry", func() bool { return len(h.changes()) > 0 })
	if got := h.changes(); !slices.Equal(got, []string{"ops key.revoke x true"}) {
		t.Errorf("got %q", got)
	}
}
