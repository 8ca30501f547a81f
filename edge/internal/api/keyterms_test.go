package api

import (
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"hopring/internal/wire"
	"hopring/store"
)

const keysPath, mePath = "/api/v1/keys", "/api/v1/me"

func TestAViewerChangesNothing(t *testing.T) {
	h := newHarness(t, mountAll, func(s *Server) { s.gate.Ring = nil })
	h.As(h.NewKey(`{"owner":"ann"}`).Key).Create(to(`"custom_alias":"x"`))
	for _, terms := range []string{`"owner":"ann"`, `"all_owners":true`} {
		viewer, writes := h.As(h.NewKey(`{"role":"viewer",`+terms+`}`).Key), 0
		for _, rt := range h.server.routes {
			path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(rt.path, "x")
			if rt.harmless && !strings.HasPrefix(path, wire.SessionPath) && path != wire.SignInPath {
				t.Errorf("%s is open to viewers; if it only reads, add it here", rt.operation())
			} else if rt.access == adminOnly {
				viewer.Do(rt.method, path, "").Want(403, "admin's key")
			} else if rt.writes() {
				viewer.Do(rt.method, path, "").Want(403, "only reads")
				writes++
			}
		}
		viewer.Do("GET", exportPath+"?secrets=true", "").Want(403)
		if link := viewer.Do("GET", urlsPath+"/x", "").Want(200).Link(); writes < 5 || link.Version != 1 || h.rows() != 1 {
			t.Errorf("after %d writes there are %d links, and %+v", writes, h.rows(), link)
		}
	}
}

func TestWhoseLinksAViewerSees(t *testing.T) {
	h := newTransferHarness(t)
	h.As(h.NewKey(`{"owner":"ann"}`).Key).Create(to(`"custom_alias":"anns"`))
	h.As(h.NewKey(`{"owner":"bob"}`).Key).Create(to(`"custom_alias":"bobs"`))
	h.Do("PATCH", wire.DomainPath("default"), `{"owners":["ann"]}`).Want(200)
	anns, all := h.As(h.NewKey(`{"role":"viewer","owner":"ann"}`).Key), h.As(h.NewKey(`{"role":"viewer","all_owners":true}`).Key)

	for _, path := range []string{urlsPath, urlsPath + "?domain=default", exportPath} {
		all.Do("GET", path, "").Want(200, `"anns"`, `"bobs"`)
		if got := anns.Do("GET", path, "").Want(200, `"anns"`); strings.Contains(string(got.Body), "bob") {
			t.Errorf("%s shows another owner's link: %s", path, got.Body)
		}
	}
	anns.Do("GET", urlsPath+"/bobs", "").Want(404)
	anns.Do("GET", urlsPath+"?owner=bob", "").Want(403)
	all.Do("GET", urlsPath+"/bobs", "").Want(200)
	all.Do("GET", urlsPath+"?owner=bob", "").Want(200, `"bobs"`)
	all.Do("GET", wire.DomainsPath, "").Want(200, `"name":"default"`, `"owners":[]`)
	all.Do("GET", mePath, "").Want(200, `"role":"viewer"`, `"all_owners":true`)
}

func TestAKeyExpires(t *testing.T) {
	h := newHarness(t)
	at := h.in(time.Hour)
	key := h.NewKey(`{"role":"admin","expires_at":` + at + `}`)
	h.As(key.Key).Do("GET", mePath, "").Want(200, `"expires_at":"`)
	h.skip.Store(int64(time.Hour))
	h.As(key.Key).Do("GET", mePath, "").Want(401, "expired at")
	h.As(key.Key+"A").Do("GET", mePath, "").Want(401, "unknown")
	h.Do("GET", keysPath, "").Want(200, `"expires_at":"`+key.ExpiresAt.Format(time.RFC3339))

	h.Do("POST", keysPath, `{"expires_at":`+at+`}`).Want(400, "expires_at", "future")
	h.Do("POST", keysPath, `{"expires_at":"soon"}`).Want(400, "expires_at", "RFC 3339")
	h.Do("POST", keysPath, `{"expires_at":"0001-01-01T00:00:00Z"}`).Want(400, "expires_at")
	h.Do("POST", keysPath, `{"all_owners":true}`).Want(400, "all_owners", "viewer")
	if never := h.NewKey(`{"expires_at":null}`); !never.ExpiresAt.IsZero() {
		t.Errorf("null expires at %v", never.ExpiresAt)
	}
}

func TestLimitedKeysAreHeldBack(t *testing.T) {
	h, ring := newFeatureHarness(t, "old-1")
	h.NewKey(`{"role":"admin"}`)
	h.Do("POST", keysPath, `{"role":"viewer"}`).Want(409, "limited-keys", "old-1")
	h.Do("POST", keysPath, `{"expires_at":`+h.in(time.Hour)+`}`).Want(409, "limited-keys")
	h.adoptKeys(wire.StoredKey{Identity: wire.Identity{ID: "k", Role: "viewer", Owner: "o"}, Hash: append(make([]byte, sha256.Size), "{}"...)})(409, "limited-keys")
	h.wantInUse()
	ring.lacking.Store(new([]string))
	h.NewKey(`{"role":"viewer"}`)
	h.wantInUse(store.Feature{Name: "limited-keys"})
}

// adoptKeys imports keys, and returns what checks the answer.
func (h *harness) adoptKeys(keys ...wire.StoredKey) func(status int, parts ...string) {
	secret := h.server.cfg.Core.Secret()
	body := must(json.Marshal(wire.Installation{Secret: secret[:], APIKeys: keys}))
	answer := h.Do(http.MethodPost, installationPath, string(body))
	return func(status int, parts ...string) {
		h.T.Helper()
		answer.Want(status, parts...)
	}
}

func TestAnImportTakesAKeyOnlyWithTermsThatItKnows(t *testing.T) {
	h := newTransferHarness(t)
	token := "hr_" + strings.Repeat("0", 24) + "_" + strings.Repeat("A", 26)
	hash := sha256.Sum256([]byte(token))
	key := func(role, terms string) wire.StoredKey {
		return wire.StoredKey{Identity: wire.Identity{ID: token[3:27], Role: role, Owner: "o"}, Hash: append(hash[:], terms...)}
	}
	for _, bad := range []wire.StoredKey{key("viewer", ""), key("user", `{"all_owners":true}`), key("viewer", `{"only_from":"10.0.0.0/8"}`), key("user", "x")} {
		h.adoptKeys(bad)(400, "api_keys")
	}
	h.adoptKeys(key("viewer", `{"all_owners":true,"expires_at":"2100-01-01T00:00:00Z"}`))(204)
	h.As(token).Do("GET", mePath, "").Want(200, `"all_owners":true`, `"expires_at":"2100-01-01T00:00:00Z"`)
	h.wantInUse(store.Feature{Name: "limited-keys"})
}
