package edge

import (
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/cluster"
	"hopring/store/embedded"

	"hopring/internal/testkit/testenv"
)

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func openWithGrace(t *testing.T, grace time.Duration) *embedded.Store {
	s, err := embedded.OpenWithGrace(t.TempDir(), grace)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// settingsOf starts a node on the usual settings, and only then gives it the settings of clicks,
// certificates, regions, signing in and Safe Browsing, which would need services.
func settingsOf(t *testing.T, change func(*Config)) map[string]string {
	cfg := Config{
		API: APIConfig{AdminKey: "key", BaseURL: "https://go.example"}, RootURL: "https://example.com/",
		Policy: PolicyConfig{
			TrustedProxies: []string{"10.0.0.0/8", "192.0.2.1"},
			Limits:         fileOf(t, "create key 60/1m\nread key 5/s"), Blocklist: fileOf(t, "a.example\nb.example"),
		},
	}
	change(&cfg)
	clicks, https, regions, oidc := cfg.Clicks, cfg.HTTPS, cfg.Cluster.Regions, cfg.API.OIDC
	cfg.Clicks, cfg.HTTPS, cfg.Cluster.Regions, cfg.API.OIDC = ClicksConfig{Off: true}, HTTPSConfig{}, nil, OIDCConfig{}
	safeBrowsing := cfg.SafeBrowsing
	cfg.SafeBrowsing = SafeBrowsingConfig{}
	n := startNode(t, cfg)
	probe := Node{cfg: n.cfg, core: n.core, policy: n.policy}
	probe.cfg.SafeBrowsing = safeBrowsing
	probe.cfg.Clicks, probe.cfg.HTTPS, probe.cfg.API.OIDC = clicks, https, oidc
	probe.cluster.regions, _ = cluster.ParseRegions(regions, "")
	return probe.sharedSettings().Values
}

func TestEachSharedSettingDiffersAlone(t *testing.T) {
	usual := settingsOf(t, func(*Config) {})
	changes := map[string]func(*Config){
		"admin-key":            func(c *Config) { c.API.AdminKey = "Key" },
		"base-url":             func(c *Config) { c.API.BaseURL = "http://go.example" },
		"root-url":             func(c *Config) { c.RootURL = "" },
		"allow-anonymous":      func(c *Config) { c.API.Anonymous = true },
		"read-only":            func(c *Config) { c.API.ReadOnly = true },
		"history-retention":    func(c *Config) { c.HistoryRetention = -1 },
		"events-retention":     func(c *Config) { c.Events.Retention = time.Hour },
		"events-max":           func(c *Config) { c.Events.Max = 1 },
		"expired-grace":        func(c *Config) { c.Store = openWithGrace(t, time.Hour) },
		"regions":              func(c *Config) { c.Cluster.Regions = []string{"eu=edge:7946"} },
		"allow-scheme":         func(c *Config) { c.API.Schemes = []string{"https"} },
		"allow-origin":         func(c *Config) { c.AllowOrigins = []string{"*"} },
		"https-listen":         func(c *Config) { c.HTTPS.Listen = ":443" },
		"acme-directory":       func(c *Config) { c.HTTPS.Directory = "https://ca.example/" },
		"acme-email":           func(c *Config) { c.HTTPS.Email = "ops@example.com" },
		"trusted-proxies":      func(c *Config) { c.Policy.TrustedProxies = []string{"10.0.0.0/8"} },
		"limits":               func(c *Config) { c.Policy.Limits = fileOf(t, "create key 61/1m\nread key 5/s") },
		"blocklist":            func(c *Config) { c.Policy.Blocklist = fileOf(t, "a.example\nc.example") },
		"safe-browsing-key":    func(c *Config) { c.SafeBrowsing.Key = "key" },
		"safe-browsing-url":    func(c *Config) { c.SafeBrowsing.URL = "https://lists.example" },
		"no-clicks":            func(c *Config) { c.Clicks.Off = true },
		"click-retention-days": func(c *Config) { c.Clicks.Retention = 30 * 24 * time.Hour },
		"country-header":       func(c *Config) { c.Clicks.CountryHeader = "CF-IPCountry" },
		"latitude-header":      func(c *Config) { c.Clicks.LatitudeHeader = "CF-IPLatitude" },
		"longitude-header":     func(c *Config) { c.Clicks.LongitudeHeader = "CF-IPLongitude" },
		"geoip":                func(c *Config) { c.Clicks.GeoIP = "countries.mmdb" },
		"kafka":                func(c *Config) { c.Clicks.Kafka.Brokers = []string{"kafka"} },
		"kafka-topic":          func(c *Config) { c.Clicks.Kafka.Topic = "other" },
		"clickhouse":           func(c *Config) { c.Clicks.ClickHouse = "clickhouse" },
		"oidc-issuer":          func(c *Config) { c.API.OIDC.Issuer = "https://login.example" },
		"oidc-client-id":       func(c *Config) { c.API.OIDC.ClientID = "id" },
		"oidc-client-secret":   func(c *Config) { c.API.OIDC.ClientSecret = "secret" },
		"oidc-console-url":     func(c *Config) { c.API.OIDC.ConsoleURLs = []string{"https://go.example/console/"} },
		"oidc-scopes":          func(c *Config) { c.API.OIDC.Scopes = []string{"roles"} },
		"oidc-role-claim":      func(c *Config) { c.API.OIDC.RoleClaim = "roles" },
		"oidc-owner-claim":     func(c *Config) { c.API.OIDC.OwnerClaim = "sub" },
		"oidc-session":         func(c *Config) { c.API.OIDC.Session = time.Hour },
		"oidc-admins":          func(c *Config) { c.API.OIDC.Admins = []string{"staff"} },
		"oidc-users":           func(c *Config) { c.API.OIDC.Users = []string{"staff"} },
		"oidc-viewers":         func(c *Config) { c.API.OIDC.Viewers = []string{"staff"} },
	}
	manual, err := os.ReadFile("../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "## Keep the settings alike")
	section, _, _ = strings.Cut(section, "\n## ")
	for name := range usual {
		if changes[name] == nil || !strings.Contains(section, "`--"+name+"`") {
			t.Fatalf("--%s needs a case here, and a place in docs/operations.md", name)
		}
		changed := settingsOf(t, changes[name])
		maps.DeleteFunc(changed, func(name, value string) bool { return usual[name] == value })
		if got := slices.Collect(maps.Keys(changed)); !slices.Equal(got, []string{name}) {
			t.Errorf("changing --%s changes %q", name, got)
		}
	}
}

func TestASpellingIsNoDifference(t *testing.T) {
	usual, respelled := settingsOf(t, func(*Config) {}), settingsOf(t, func(c *Config) {
		c.API.BaseURL, c.RootURL, c.API.Schemes = "https://GO.example/", "https://example.com", []string{"HTTPS://", " http", "https"}
		c.Policy = PolicyConfig{
			TrustedProxies: []string{"192.0.2.1/32", " 10.1.2.3/8"},
			Limits:         fileOf(t, "# ours\r\nread  key 5/sec\r\ncreate key 60/60s\r\n"),
			Blocklist:      fileOf(t, "\ufeff0.0.0.0 B.example a.example # both\r\na.example\r\n"),
		}
		c.Clicks.Kafka.Topic, c.CacheSize = "hopring-clicks", 2<<20
	})
	if !maps.Equal(usual, respelled) {
		t.Errorf("%q became %q", usual, respelled)
	}
}

func TestAReloadedBlocklistIsComparedAsItIsNow(t *testing.T) {
	shared, log := openStore(t), fileOf(t, "")
	out, err := os.OpenFile(log, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { out.Close() })
	start := func(name string, join ...string) *Node {
		return startNode(t, Config{
			Store: shared, Logger: slog.New(slog.NewTextHandler(out, nil)), Policy: PolicyConfig{Blocklist: fileOf(t, "a.example")},
			Cluster: ClusterConfig{Name: name, Listen: "127.0.0.1:0", Secret: "a secret for this test", Join: join},
		})
	}
	a := start("a")
	b := start("b", a.ClusterAddr())
	block := func(n *Node, want string) {
		t.Helper()
		if err := os.WriteFile(n.cfg.Policy.Blocklist, []byte("a.example\nevil.example"), 0o600); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, time.Minute, want, func() bool {
			got, _ := json.Marshal(a.cluster.Status().DifferingSettings)
			return string(got) == want
		})
	}
	block(b, `[{"name":"blocklist","groups":[["a"],["b"]],"odd":[]}]`)
	block(a, `[]`)
	if text, _ := os.ReadFile(log); !regexp.MustCompile(`(?s)WARN[^\n]*setting=--blocklist.*INFO[^\n]*setting=--blocklist`).Match(text) {
		t.Errorf("the log has:\n%s", text)
	}
}
