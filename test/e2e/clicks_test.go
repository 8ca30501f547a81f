package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const clickAgent = "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0"

func clickCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clickLink(t *testing.T, n *testnode.Node) string {
	t.Helper()
	link, err := n.Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/clicked"})
	clickCheck(t, err)
	return link.Code
}

// click takes pairs of header names and values. A transport follows no redirect.
func click(t *testing.T, n *testnode.Node, method, path string, headers ...string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, n.URL+"/"+path, nil)
	clickCheck(t, err)
	request.Close = true
	request.Header.Set("User-Agent", clickAgent)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := new(http.Transport).RoundTrip(request)
	clickCheck(t, err)
	response.Body.Close()
}

func clickStats(t *testing.T, n *testnode.Node, code string) wire.Stats {
	t.Helper()
	stats, err := n.Client().Stats(t.Context(), code, nil)
	clickCheck(t, err)
	return stats
}

func awaitClicks(t *testing.T, n *testnode.Node, code string, people int64) (stats wire.Stats) {
	t.Helper()
	testenv.Eventually(t, 2*time.Minute, "the clicks to show", func() bool {
		stats = clickStats(t, n, code)
		return stats.Clicks >= people
	})
	if stats.Clicks != people {
		t.Fatalf("%d clicks, want %d", stats.Clicks, people)
	}
	return stats
}

func TestClicksOnOneNode(t *testing.T) {
	t.Parallel()
	geo := filepath.Join(t.TempDir(), "geo.mmdb")
	place := func(country string) {
		clickCheck(t, os.WriteFile(geo, testclicks.GeoDatabase(t, map[string]string{"203.0.113.0/24": country, "127.0.0.0/8": "AQ"}), 0o600))
	}
	place("SE")
	n := testnode.Start(t, "--geoip", geo, "--click-flush", "1h")
	code := clickLink(t, n)
	proxied := []string{"X-Forwarded-For", "203.0.113.9, 10.0.0.5"}
	click(t, n, "GET", code, append(proxied, "X-Country", "GB")...) // both ignored, as no proxy is trusted
	click(t, n, "GET", code+"/?utm_source=x", "Referer", "https://t.co/x")
	click(t, n, "GET", code, "User-Agent", "Slackbot-LinkExpanding 1.0")
	click(t, n, "GET", code, "Sec-Purpose", "prefetch")
	click(t, n, "HEAD", code)
	n.Stop() // only the drain can have flushed these

	n.Args = append(n.Args, "--click-flush", "100ms", "--trusted-proxies", "127.0.0.1,10.0.0.0/8", "--country-header", "X-Country")
	n.Start()
	click(t, n, "GET", code, proxied...)
	click(t, n, "GET", code, append(proxied, "X-Country", "GB")...)
	awaitClicks(t, n, code, 4)
	place("BT")
	testenv.Eventually(t, time.Minute, "the database to reload", func() bool { return strings.Contains(n.Log(), "reloaded") })
	click(t, n, "GET", code, proxied...)
	awaitClicks(t, n, code, 5)

	n.Kill()
	n.Start()
	_, err := n.Client().Edit(t.Context(), code, map[string]any{"disabled": true}, 0)
	clickCheck(t, err)
	click(t, n, "GET", code) // a 410 is no click
	n.Stop()
	n.Start()
	out, err := exec.Command(testenv.Binary(t), "stats", code, "--json", "--server", n.URL, "--key", testnode.AdminKey).Output()
	clickCheck(t, err)
	var stats wire.Stats
	clickCheck(t, json.Unmarshal(out, &stats))
	if stats.Clicks != 5 || stats.BotClicks != 1 || stats.Browsers["Firefox"] != 5 || stats.Referrers["t.co"] != 1 ||
		!maps.Equal(stats.Countries, map[string]int64{"AQ": 2, "SE": 1, "GB": 1, "BT": 1}) {
		t.Errorf("got %s", out)
	}
	out, err = exec.Command(testenv.Binary(t), "stats", "--server", n.URL, "--key", testnode.AdminKey).Output()
	if want := "5       " + code; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %v and %s, want %s", err, out, want)
	}
	for args, want := range map[string]string{
		"--total --tz Asia/Kolkata":               "Asia/Kolkata\nClicks: 5 by people, 1 by bots\nEach day begins at 00:30",
		"--owner admin --domain default --csv":    "total,clicks,5\ntotal,bot_clicks,1\n",
		"--tag none":                              "0 links tagged none, ",
		code + " --csv --interval hour --from 2d": "country,AQ,2\n",
		"--csv": "\n" + code + ",",
	} {
		out, err := exec.Command(testenv.Binary(t), append(strings.Fields("stats "+args), "--server", n.URL, "--key", testnode.AdminKey)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("stats %s: got %v and %s, want %s", args, err, out, want)
		}
	}

	n.Stop()
	files, _ := filepath.Glob(filepath.Join(n.DataDir, "*.db"))
	if len(files) != 1 {
		t.Fatalf("the store is %v", files)
	}
	kept, err := os.ReadFile(files[0])
	clickCheck(t, err)
	if kept = append(kept, n.Log()...); bytes.Contains(kept, []byte("203.0.113")) || bytes.Contains(kept, netip.MustParseAddr("203.0.113.9").AsSlice()) {
		t.Error("a client's address was kept")
	}

	n.Args = append(n.Args, "--no-clicks")
	n.Start()
	if _, err := n.Client().Stats(t.Context(), code, nil); wire.StatusOf(err) != http.StatusNotImplemented {
		t.Errorf("with --no-clicks: %v", err)
	}
}

func TestBadClickFlags(t *testing.T) {
	t.Parallel()
	for _, test := range [][]string{
		{"--geoip", "clicks_test.go"},
		{"--geoip", "no-such-file"},
		{"--country-header", "X-Country"},
		{"--click-retention-days", "-1"},
		{"--clickhouse", "http://127.0.0.1:1"},
		{"--kafka", "broker:port"},
	} {
		n := testnode.New(t, test...)
		if n.Launch(); n.Wait() == 0 || !strings.Contains(n.Log(), test[0]) {
			t.Errorf("%v: %s", test, n.Log())
		}
	}
}
