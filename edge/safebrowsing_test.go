package edge

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testsafebrowsing"
	"hopring/store"
)

func TestWrongSafeBrowsingSettingsAreNamedWithoutTheKey(t *testing.T) {
	for want, cfg := range map[string]SafeBrowsingConfig{
		"--safe-browsing-key has a space":   {Key: "secret\n"},
		"--safe-browsing-rate must":         {Key: "secret", Rate: -1},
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

// The lists never change here, so only the way in which a link came can bring a sweep about.
func TestLinksThatNoNodeScreenedAreSwept(t *testing.T) {
	t.Parallel()
	const phish = "https://phish.example/"
	google := testsafebrowsing.New(t, testsafebrowsing.Settings{Wait: time.Hour, Cache: time.Hour})
	google.List("phish.example/")
	flags := google.Listen()
	// with runs a node for as long as use takes.
	with := func(t *testing.T, cfg Config, use func(*Node) error) (err error) {
		cfg.CacheSize = 4 << 20
		n, err := Start(t.Context(), cfg)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, n.Shutdown(context.Background())) }()
		return use(n)
	}
	add := func(t *testing.T, s store.Store, dir string) error {
		return with(t, Config{Store: s, CacheDir: dir}, func(n *Node) error {
			_, err := n.core.Generate(t.Context(), store.Link{Owner: "owner", LongURL: phish, RedirectStatus: 302})
			return err
		})
	}
	for name, bring := range map[string]func(*testing.T, Config) error{
		"load": func(t *testing.T, cfg Config) error {
			return Load(t.Context(), cfg.Store, func(_ context.Context, s store.Store) error { return add(t, s, "") })
		},
		"reindex": func(t *testing.T, cfg Config) error {
			return errors.Join(add(t, cfg.Store, ""), Reindex(t.Context(), cfg.Store, nil))
		},
		"a run without the key": func(t *testing.T, cfg Config) error { return add(t, cfg.Store, cfg.CacheDir) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := Config{Store: openStore(t), CacheDir: t.TempDir(), SafeBrowsing: SafeBrowsingConfig{Key: testsafebrowsing.Key, URL: flags[len(flags)-1]}}
			until := func(what string, done func(*Node) bool) error {
				return with(t, cfg, func(n *Node) error {
					testenv.Eventually(t, time.Minute, what, func() bool { return done(n) })
					return nil
				})
			}
			err := until("the first sweep", func(n *Node) bool {
				lease, _ := n.core.ReadDocument(t.Context(), "safe-browsing", "lease")
				return regexp.MustCompile(`"growth":[1-9].*"running":false`).Match(lease.Data)
			})
			err = errors.Join(err, bring(t, cfg), until("the verdict", func(n *Node) bool { return n.blocked([]byte(phish)) }))
			if err != nil {
				t.Error(err)
			}
		})
	}
}
