package api

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hopring/edge/internal/core/codes"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

const importPath, installationPath, exportPath = "/api/v1/import", "/api/v1/import/installation", "/api/v1/export"

func newTransferHarness(t *testing.T) *harness {
	return newHarness(t, func(s *Server) {
		s.Blocked = func(destination []byte) bool { return strings.Contains(string(destination), "evil") }
		s.MountTransfer()
	})
}

// wantImport checks a record's result, such as "409 is taken", in a dry run and then in a real one.
func (h *harness) wantImport(as apitest.Caller, record, want string) wire.ImportResult {
	h.T.Helper()
	var answer wire.ImportResults
	for _, dryRun := range []bool{true, false} {
		before := h.written()
		as.Do(http.MethodPost, importPath, fmt.Sprintf(`{"dry_run":%t,"links":[%s]}`, dryRun, record)).Want(http.StatusOK).Into(&answer)
		got := answer.Results[0]
		status, cause, _ := strings.Cut(want, " ")
		if fmt.Sprint(got.Status) != status || cause != "" && !strings.HasSuffix(got.Error.Detail, cause) {
			h.T.Errorf("%s, dry run %t: got %d %v, want %s", record, dryRun, got.Status, got.Error, want)
		}
		if after := h.written(); dryRun && after != before {
			h.T.Errorf("%s: a dry run took the store from %s to %s", record, before, after)
		}
	}
	return answer.Results[0]
}

// written leaves out generators' claims, which a node makes in the background.
func (h *harness) written() string {
	named := 0
	if err := h.store.ScanBlocks(context.Background(), func(claim store.Claim) error {
		if claim.Named {
			named++
		}
		return nil
	}); err != nil {
		h.T.Fatal(err)
	}
	return fmt.Sprintf("%d links and %d named blocks", h.rows(), named)
}

func TestImportResults(t *testing.T) {
	h := newTransferHarness(t)
	generated := h.Create(to(""))
	permutation := codes.NewPermutation(h.server.cfg.Core.Secret())
	block, _ := permutation.Block([]byte(generated.Code))
	for _, c := range [][2]string{
		{to(`"code":"3xYz9Ab"`), "201"},
		{to(`"code":"3xYz9Ab","title":"changed since"`), "200"},
		{`{"code":"3xYz9Ab","long_url":"https://example.com/else"}`, "409 has another destination"},
		{to(`"code":"3xYz9Ab","disabled":true`), "409 is not disabled"},
		{to(`"code":"3xYz9Ab","owner":"ann"`), "409 has another owner"},
		{to(`"code":"3xYz9Ab","expires_at":"2099-01-01T00:00:00Z"`), "409 has another expiry"},
		{`{"code":"3xYz9Ab","deleted":true}`, "409 is not deleted"},
		{`{"code":"old","expires_at":"2001-01-01T00:00:00Z"}`, "201"},
		{to(`"code":"old","expires_at":"2001-01-01T00:00:00Z"`), "200"},
		{`{"code":"gone","deleted":true}`, "201"},
		{`{"code":"gone","deleted":true}`, "200"},
		{to(`"code":"gone"`), "409 was deleted"},
		{to(`"code":"` + generated.Code + `"`), "200"},
		{to(`"code":"` + permutation.Code(block*codes.BlockSize+codes.BlockSize/2+1) + `"`), "409 is taken"},
		{to(`"title":"a"`), "201"},
		{to(`"title":"a","imported_clicks":5`), "200"},
		{to(`"title":"b"`), "201"},
		{`{"code":"x","long_url":"https://evil.example/"}`, "400 blocklist"},
		{`{"code":"x","long_url":"javascript:alert(1)"}`, "400 never allowed"},
		{`{"code":"x"}`, "400 is required"},
		{to(`"code":"api"`), "400 reserved word"},
		{to(`"created_at":"2999-01-01T00:00:00Z"`), "400 in the future"},
		{to(`"requires":["password"]`), "400 lacks"},
	} {
		h.wantImport(h.Caller, c[0], c[1])
	}
	h.Do(http.MethodPost, importPath, `{"links":[]}`).Want(http.StatusBadRequest, "links: must")
	h.Do(http.MethodPost, importPath, `{"links":7}`).Want(http.StatusBadRequest, "links: must")
}

func TestTransferKeepsUsersApart(t *testing.T) {
	h := newTransferHarness(t)
	ann, bob := h.As(h.NewKey(`{"owner":"ann"}`).Key), h.As(h.NewKey(`{"owner":"bob"}`).Key)
	h.wantImport(ann, to(`"code":"anns"`), "201")
	// Neither a right nor a wrong guess at the destination may show in the answer.
	h.wantImport(bob, to(`"code":"anns","owner":"ann"`), "409 is taken")
	h.wantImport(bob, `{"code":"anns","long_url":"https://example.com/else"}`, "409 is taken")
	if h.wantImport(ann, to(""), "201").ShortURL == h.wantImport(bob, to(`"owner":"ann"`), "201").ShortURL {
		t.Error("two owners share a link")
	}
	h.wantImport(bob, to(`"code":"planted","owner":"ann"`), "201")
	ann.Do(http.MethodGet, wire.LinkPath("planted"), "").Want(http.StatusNotFound)

	for _, format := range []string{"csv", "jsonl"} {
		export := string(bob.Do(http.MethodGet, exportPath+"?format="+format, "").Want(http.StatusOK, "planted").Body)
		if strings.Contains(export, "anns") || strings.Contains(export, "secret") {
			t.Errorf("bob's export has more than his links:\n%s", export)
		}
	}
	secret := h.server.cfg.Core.Secret()
	withSecret := `{"secret":"` + base64.StdEncoding.EncodeToString(secret[:]) + `"`
	bob.Do(http.MethodGet, exportPath+"?secrets=true", "").Want(http.StatusForbidden)
	bob.Do(http.MethodPost, installationPath, withSecret+"}").Want(http.StatusForbidden)
	bob.Do(http.MethodPost, importPath, withSecret+`,"links":[`+to("")+"]}").Want(http.StatusForbidden)
	h.As("").Do(http.MethodGet, exportPath, "").Want(http.StatusUnauthorized)
	h.Do(http.MethodGet, exportPath+"?secrets=true", "").Want(http.StatusOK, withSecret[1:], `"blocks":[`, `"hash":`, `"end":{"links":4,`)
}

func TestAdoptionNeedsAnEmptyStoreOrItsOwnSecret(t *testing.T) {
	h := newTransferHarness(t)
	own, key := h.server.cfg.Core.Secret(), h.NewKey(`{}`)
	adoption := func(secret [32]byte, more string) string {
		return `{"secret":"` + base64.StdEncoding.EncodeToString(secret[:]) + `"` + more + "}"
	}
	h.Do(http.MethodPost, installationPath, adoption([32]byte{1}, `,"dry_run":true`)).Want(http.StatusNoContent)
	if h.server.cfg.Core.Secret() != own {
		t.Fatal("a dry run changed the secret")
	}
	h.Create(to(""))
	h.Do(http.MethodPost, installationPath, adoption([32]byte{1}, `,"dry_run":true`)).Want(http.StatusConflict)
	h.Do(http.MethodPost, installationPath, adoption([32]byte{1}, "")).Want(http.StatusConflict)
	h.Do(http.MethodPost, importPath, adoption([32]byte{1}, `,"links":[`+to("")+"]")).Want(http.StatusConflict)
	h.Do(http.MethodPost, installationPath, `{"secret":"AA=="}`).Want(http.StatusBadRequest, "32 bytes")
	h.Do(http.MethodPost, installationPath, adoption(own, `,"blocks":[99999999999]`)).Want(http.StatusBadRequest, "no block")

	rival := fmt.Sprintf(`,"api_keys":[{"id":%q,"role":"admin","owner":"x","hash":%q,"revoked":`, key.ID, base64.StdEncoding.EncodeToString(own[:]))
	h.Do(http.MethodPost, installationPath, adoption(own, rival+"false}]")).Want(http.StatusNoContent)
	h.As(key.Key).Do(http.MethodGet, "/api/v1/me", "").Want(http.StatusOK, `"user"`)
	h.Do(http.MethodPost, installationPath, adoption(own, rival+"true}]")).Want(http.StatusNoContent)
	h.As(key.Key).Do(http.MethodGet, "/api/v1/me", "").Want(http.StatusUnauthorized)
}
