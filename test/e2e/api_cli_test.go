package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
			node := testnode.Start(env.T().(testing.TB), "--admin-key", "", "--base-url", "https://sho.rt")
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
		},
	})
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
