package edge

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testsafebrowsing"
)

func TestWrongSafeBrowsingSettingsAreNamedWithoutTheKey(t *testing.T) {
	for want, cfg := range map[string]SafeBrowsingConfig{
		"--safe-browsing-key has a space":   {Key: "secret\n"},
		"--safe-browsing-url needs":         {URL: "https://lists.example"},
		"--safe-browsing-url must be a pla": {Key: "secret", URL: "lists.example/?key=secret"},
	} {
		_, err := Config{Store: openStore(t), SafeBrowsing: cfg}.withDefaults()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v gives %v", cfg, err)
		}
	}
}

func TestARefusedSafeBrowsingKeyIsNeitherLoggedNorCompared(t *testing.T) {
	out, err := os.Create(fileOf(t, ""))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { out.Close() })
	flags := testsafebrowsing.New(t, testsafebrowsing.Settings{}).Listen()
	n := startNode(t, Config{
		SafeBrowsing: SafeBrowsingConfig{Key: "a-wrong-key", URL: flags[len(flags)-1] + "/v5/"},
		Logger:       slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	var log []byte
	testenv.Eventually(t, time.Minute, "the refusal", func() bool {
		log, _ = os.ReadFile(out.Name())
		return strings.Contains(string(log), "400 Bad Request; check --safe-browsing-key")
	})
	if compared := n.sharedSettings().Values["safe-browsing-key"]; strings.Contains(string(log), "a-wrong-key") || compared != "true" {
		t.Errorf("nodes compare %q, and the log has:\n%s", compared, log)
	}
}
