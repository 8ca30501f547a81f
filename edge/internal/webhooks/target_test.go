package webhooks

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/outgoing"
)

// It requests nothing.
func FuzzAnOriginHasNoSecret(f *testing.F) {
	for _, seed := range []string{"https://example.com/a?b#c", "HTTP://u:p@example.com:80", "http://[::1%25lo]/", "http://127.0.0.1/", "http://a@b@c\\d", "https://茶.example"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		origin, err := checkURL(text, outgoing.Dialer{})
		if err != nil {
			return
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, text, nil)
		if _, host, _ := strings.Cut(origin, "://"); err != nil || strings.ContainsAny(host, "@/?#") {
			t.Fatalf("%q has the origin %q: %v", text, origin, err)
		}
		if addr, _ := netip.ParseAddr(request.URL.Hostname()); addr.IsLoopback() || addr.IsPrivate() {
			t.Errorf("%q was accepted", text)
		}
	})
}

func TestAFormerSecretSignsForADay(t *testing.T) {
	var hook target
	now := time.Now()
	if hook.rotate(now); len(hook.secrets(now)) != 1 {
		t.Error("a new webhook has a former secret")
	}
	if hook.rotate(now); len(hook.secrets(now.Add(23*time.Hour))) != 2 || len(hook.secrets(now.Add(25*time.Hour))) != 1 {
		t.Error("the former secret does not sign for a day")
	}
}
