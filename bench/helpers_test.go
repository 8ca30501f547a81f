package bench_test

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hopring/bench"
	"hopring/edge"
	"hopring/store/embedded"
)

const adminKey = "an-admin-key-for-the-harness-tests"

// startNode starts a real node, and returns a small run against it.
func startNode(t *testing.T) bench.Config {
	t.Helper()
	db, err := embedded.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	node, err := edge.Start(t.Context(), edge.Config{Store: db, OpsListen: "127.0.0.1:0", API: edge.APIConfig{AdminKey: adminKey}})
	check(t, err)
	t.Cleanup(func() { check(t, node.Shutdown(context.Background())) })

	cfg := small(node.Addr())
	cfg.Ops, cfg.Key = []string{node.OpsAddr()}, adminKey
	return cfg
}

func small(targets ...string) bench.Config {
	cfg := bench.DefaultConfig()
	cfg.Targets, cfg.Links, cfg.Connections, cfg.Warmup, cfg.Requests, cfg.Timeout = targets, 50, 8, 0, 400, time.Minute
	return cfg
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, rand.Text()) // a port may be used again
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// tamper puts a proxy before the run's node. fault reports whether it has answered a request itself.
func tamper(t *testing.T, cfg *bench.Config, fault func(http.ResponseWriter, *http.Request) bool) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: cfg.Targets[0]})
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	proxy.Transport = transport
	t.Cleanup(transport.CloseIdleConnections)
	cfg.Targets = []string{serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !fault(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})}
}

// oneLink starts a server that redirects after calling delay, and returns a run against it.
func oneLink(t *testing.T, delay func()) bench.Config {
	cfg := small(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			delay()
		}
		w.Header().Set("Location", "https://example.com/")
		w.WriteHeader(http.StatusFound)
	}))
	cfg.LinksFile, cfg.Requests = file(t, `{"code":"a","long_url":"https://example.com/"}`), 0
	return cfg
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file.jsonl")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func run(t *testing.T, cfg bench.Config) *bench.Report {
	t.Helper()
	report, err := bench.Run(t.Context(), cfg)
	check(t, err)
	return report
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
