package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// Each script in testdata/api has a node of its own, which made its admin key.
func TestAPICommands(t *testing.T) {
	t.Parallel()
	binary := testenv.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/api",
		Setup: func(env *testscript.Env) error {
			node := testnode.Start(env.T().(testing.TB), "--admin-key", "", "--base-url", "https://sho.rt", "--click-flush", "200ms",
				"--trusted-proxies", "127.0.0.1", "--country-header", "Country", "--latitude-header", "Lat", "--longitude-header", "Lon")
			env.Setenv("hopring", binary)
			env.Setenv("addr", strings.TrimPrefix(node.URL, "http://"))
			env.Setenv("HOPRING_SERVER", node.URL)
			env.Setenv("HOPRING_DATA_DIR", node.DataDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// save NAME keeps the last output in a variable.
			"save": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
			"visit": scriptVisit,
			// counted CODE waits until a link's statistics have a click.
			"counted": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
					var stats wire.Stats
					ts.Check(ts.Exec(binary, "stats", args[0], "--json"))
					if ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &stats)); stats.Clicks > 0 {
						return
					} else if time.Now().After(deadline) {
						ts.Fatalf("no click was counted")
					}
				}
			},
		},
	})
}

// scriptVisit takes a code and perhaps a password, and prints the status and location that a browser gets.
func scriptVisit(ts *testscript.TestScript, _ bool, args []string) {
	method, form := http.MethodGet, ""
	if len(args) > 1 {
		method, form = http.MethodPost, url.Values{"password": {args[1]}}.Encode()
	}
	req, err := http.NewRequestWithContext(context.Background(), method, ts.Getenv("HOPRING_SERVER")+"/"+args[0], strings.NewReader(form))
	ts.Check(err)
	req.Header.Set("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0")
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	ts.Check(err)
	defer resp.Body.Close()
	fmt.Fprintln(ts.Stdout(), resp.StatusCode, resp.Header.Get("Location"))
}

func TestAPIAdminKeyIsMadeOnceAndKept(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--admin-key", "")
	path := filepath.Join(node.DataDir, wire.AdminKeyFile)
	key, err := os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil || len(key) < 26 || info.Mode().Perm() != 0o600 {
		t.Fatalf("got %q, %v, %v", key, info, err)
	}
	node.Stop()
	node.Start()
	node.Stop()
	if again, _ := os.ReadFile(path); string(again) != string(key) {
		t.Error("the key changed at a restart")
	}
	if shown, hints := strings.Count(node.Log(), string(key)), strings.Count(node.Log(), " shorten "); shown != 1 || hints != 2 {
		t.Errorf("two starts showed the key %d times, and how to make a link %d times", shown, hints)
	}
}
