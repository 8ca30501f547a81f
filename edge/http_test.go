package edge

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"hopring/internal/client"
	"hopring/internal/wire"
	"hopring/store"
)

func TestScriptsOfAllowedOriginsMayFollowLinksAndNoMore(t *testing.T) {
	const allow, app = "Access-Control-Allow-Origin", "https://app.example"
	for _, c := range []struct{ flag, origin, want string }{
		{"", app, ""}, {"*", app, "*"}, {"HTTPS://App.Example:443/", app, app}, {app, "https://other.example", ""},
	} {
		n := startNode(t, Config{AllowOrigins: strings.Fields(c.flag)})
		n.mustCreate(t, "link", store.Link{LongURL: example})
		for path, want := range map[string]string{"/link": c.want, "/unknown": c.want, "/api/v1/openapi.json": "", "/console/": ""} {
			for _, method := range []string{"GET", "OPTIONS"} {
				if got := fetch(method, n.URL()+path, "Origin", c.origin); got.Get(allow) != want || want != "" && method == "OPTIONS" && got.status != 204 {
					t.Errorf("with %q, %s %s from %s: %d %v", c.flag, method, path, c.origin, got.status, got.Header)
				}
			}
		}
		if vary := fetch("GET", n.URL()+"/link").Get("Vary"); (vary == "Origin") != (len(c.flag) > 1) {
			t.Errorf("with %q, Vary is %q", c.flag, vary)
		}
	}
	for _, bad := range []string{"app.example", "https://app.example/path", "https://*.example", "https://u@app.example"} {
		if _, err := checkOrigins([]string{bad}); err == nil {
			t.Errorf("%s is taken for an origin", bad)
		}
	}
}

func TestABaseURLWithAPathWorksBehindEveryProxy(t *testing.T) {
	const key = "a-key-that-is-long-enough"
	for name, rewrite := range map[string]func(*url.URL){
		"keeps":   func(*url.URL) {},
		"strips":  func(u *url.URL) { u.Path, u.RawPath = u.Path[2:], strings.TrimPrefix(u.RawPath, "/s") },
		"decodes": func(u *url.URL) { u.Path, u.RawPath = u.Path[2:], "" },
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t, Config{API: APIConfig{BaseURL: "http://go.example/s/", AdminKey: key}})
			proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host = "http", n.Addr()
				rewrite(r.Out.URL)
			}})
			defer proxy.Close()
			base := proxy.URL + "/s"
			c, _ := client.New(base, key)
			defer c.Close()
			for _, code := range []string{"docs", "docs/a", "docs/stats", "s/deep", "s"} {
				made, err := c.Create(t.Context(), wire.NewLink{LongURL: example + "/" + code, CustomAlias: &code})
				_, errEdit := c.Edit(t.Context(), code, map[string]any{"title": code}, 0)
				read, errGet := c.Get(t.Context(), code)
				stats, errStats := c.Stats(t.Context(), code, nil)
				if err := errors.Join(err, errEdit, errGet, errStats); err != nil || read.Title != code || stats.Code != code || made.ShortURL != "http://go.example/s/"+code {
					t.Fatalf("%s: %v, %+v, the statistics of %q", code, err, read, stats.Code)
				}
				if got := fetch("GET", base+"/"+code); got.Get("Location") != example+"/"+code {
					t.Errorf("a visit to %s: %+v", code, got)
				}
				if code == "docs" {
					if got := fetch("GET", base+"/"); got.Get("Location") != "/s/console/" {
						t.Errorf("the root: %+v", got)
					}
				}
			}
			for path, want := range map[string]string{"/console/": "<html", "/readyz": "ready", "/robots.txt": "/s/api/", "/api/v1/openapi.json": `"url": "/s"`} {
				if got := fetch("GET", base+path); got.status != 200 || !strings.Contains(got.body, want) {
					t.Errorf("%s: %d %.100s", path, got.status, got.body)
				}
			}
			made, _ := c.CreateKey(t.Context(), wire.NewKey{})
			user, _ := client.New(base, made.Key)
			defer user.Close()
			if _, err := user.Create(t.Context(), wire.NewLink{LongURL: example, CustomAlias: new("s/docs")}); wire.StatusOf(err) != 400 {
				t.Errorf("a user's alias that would take the visitors of docs: %v", err)
			}
		})
	}
}

// failingPuts is a store that takes no generated link.
type failingPuts struct{ store.Store }

func (failingPuts) Put(context.Context, store.Link) error { return errors.New("no quorum") }

// failingInserts is a store that cannot take the code "lost".
type failingInserts struct{ store.Store }

func (s failingInserts) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	if link.Code == "lost" {
		return store.Outcome{}, store.ErrRejected
	}
	return s.Store.Insert(ctx, link)
}

func TestTheFailuresInsideAnImportAreCounted(t *testing.T) {
	n := startNode(t, Config{Store: failingInserts{openStore(t)}, OpsListen: "127.0.0.1:0", API: APIConfig{AdminKey: "an-admin-key-for-this-test"}})
	c, _ := client.New(n.URL(), "an-admin-key-for-this-test")
	defer c.Close()
	if _, err := c.Import(t.Context(), wire.ImportBatch{Links: []wire.Record{{Code: "kept", LongURL: example}, {Code: "lost", LongURL: example}}}); err != nil {
		t.Fatal(err)
	}
	n.expectMetrics(t, `responses_total{route="api",status="503"} 1`, `batch_items_total{status="5xx"} 1`, `links_created_total{by="import"} 1`)
}

func (n *Node) expectMetrics(t *testing.T, series ...string) {
	t.Helper()
	metrics := fetch("GET", "http://"+n.OpsAddr()+"/metrics").body
	for _, want := range series {
		if !strings.Contains(metrics, "hopring_"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestTheFailuresInsideABatchAreCounted(t *testing.T) {
	var log bytes.Buffer
	n := startNode(t, Config{
		Store: failingPuts{openStore(t)}, OpsListen: "127.0.0.1:0", API: APIConfig{Anonymous: true}, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	c, _ := client.New(n.URL(), "")
	defer c.Close()
	if _, err := c.CreateBatch(t.Context(), []wire.NewLink{{LongURL: example}, {LongURL: example}, {}, {LongURL: example, CustomAlias: new("a")}}); err != nil {
		t.Fatal(err)
	}
	n.expectMetrics(t,
		`responses_total{route="api",status="503"} 1`, `responses_total{route="api",status="2xx"} 0`,
		`batch_items_total{status="5xx"} 2`, `batch_items_total{status="4xx"} 1`, `batch_items_total{status="2xx"} 1`,
		`links_created_total{by="create"} 1`, `api_duration_seconds_count{operation="POST /batch"} 1`,
		`store_failures_total{operation="put"} 2`, `store_duration_seconds_count{operation="insert"} 1`,
	)
	if err := n.Shutdown(t.Context()); err != nil || !strings.Contains(log.String(), `operation="POST /batch"`) {
		t.Errorf("%v; the log does not name the operation: %s", err, &log)
	}
}
