package webhooks

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestTheStandardsOwnLibraryVerifiesDeliveries(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, port, _ := strings.Cut(testnode.FreeAddr(t), ":")
	verifier := testenv.StartService(t, "webhook-receiver", "RECEIVER_DIR="+dir, "RECEIVER_PORT="+port)
	trust := func(secret string) { check(t, os.WriteFile(filepath.Join(dir, "secret"), []byte(secret), 0o600)) }
	s := newSite(t, testnode.Start(t, allowLoopback...))
	hook := s.hook(verifier.Address, "")
	trust(hook.Secret)

	path := wire.LinkPath(s.Create(`{"long_url":"https://example.com/?a=1&b=2","title":"<茶>"}`).Code)
	s.Do("PATCH", path, `{"title":"\ud83d\ude00"}`).Want(200)
	s.Do("DELETE", path, "").Want(204)
	s.await(hook.ID, "three events to be verified", func(h wire.Webhook) bool { return h.Delivered == 3 })

	log, err := os.ReadFile(filepath.Join(dir, "log"))
	check(t, err)
	var real struct {
		Refusal, Body string
		Headers       map[string]string
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	if check(t, json.Unmarshal([]byte(lines[len(lines)-1]), &real)); len(lines) != 4 || real.Refusal != "" {
		t.Fatalf("the verifier says:\n%s", log)
	}
	id, at := real.Headers["webhook-id"], real.Headers["webhook-timestamp"]
	seconds, _ := strconv.Atoi(at)
	replay := func(id, at, body string, want int, parts ...string) {
		t.Helper()
		s.As("").At(verifier.Address).Do("POST", "/", body, "webhook-id", id, "webhook-timestamp", at, "webhook-signature", real.Headers["webhook-signature"]).Want(want, parts...)
	}
	const refusal = "No matching signature"
	replay(id, at, real.Body, http.StatusNoContent)
	replay(id, at, strings.Replace(real.Body, "link.", "lynk.", 1), http.StatusBadRequest, refusal)
	replay(id+"0", at, real.Body, http.StatusBadRequest, refusal)
	replay(id, strconv.Itoa(seconds-1), real.Body, http.StatusBadRequest, refusal)

	// Only the secret before the present one goes on signing.
	second, third := s.patch(hook.ID, `{"rotate_secret":true}`), s.patch(hook.ID, `{"rotate_secret":true}`)
	for secret, want := range map[string]int{hook.Secret: 400, second.Secret: 204, third.Secret: 204} {
		if trust(secret); s.test(hook.ID).Status != want {
			t.Errorf("a verifier with the secret %s did not answer %d", secret, want)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
