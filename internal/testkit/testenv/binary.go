package testenv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// RaceNodes reports whether the processes that tests start have the race detector: when the test
// has it, or HOPRING_TEST_RACE is set.
func RaceNodes() bool { return Race || os.Getenv("HOPRING_TEST_RACE") != "" }

// Binary returns the path of hopring: HOPRING_TEST_BINARY, or else a build of this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("HOPRING_TEST_BINARY"); path != "" {
		return path, nil
	}
	return Build{Name: "hopring", Race: RaceNodes()}.Run()
})

func init() {
	// With the race detector, every process would wait a second before it exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE"))
}

// plainBcrypt spares bcrypt's cipher, which shares no memory. The race detector would make a hash of
// 60 ms take over a second, and on a busy machine longer than a request may. scripts/test-all has it too.
const plainBcrypt = "-gcflags=golang.org/x/crypto/blowfish=-race=false"

// A Build compiles hopring into the checkout's out/bin.
type Build struct {
	Name string
	// Dir holds the source, and is by default the checkout.
	Dir  string
	Race bool
	// Files maps paths to the source that is compiled in their place.
	Files map[string]string
	// GOROOT is by default that of the go command.
	GOROOT string
}

// Run returns the binary's path. Test processes that want the same build take turns.
func (b Build) Run() (string, error) {
	args := []string{"build", "-buildvcs=false"}
	if b.Race {
		b.Name, args = b.Name+"-race", append(args, "-race", plainBcrypt)
	}
	path := filepath.Join(root, "out", "bin", b.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if b.Files != nil {
		overlay, err := writeOverlay(path+".overlay", b.Files)
		if err != nil {
			return "", err
		}
		args = append(args, "-overlay", overlay)
	}
	program, env := "go", append(os.Environ(), "GOGC=400")
	if b.GOROOT != "" {
		program, env = filepath.Join(b.GOROOT, "bin", "go"), append(env, "GOROOT="+b.GOROOT)
	}
	cmd := exec.Command(program, append(args, "-o", path, "./cmd/hopring")...)
	cmd.Dir, cmd.Env = cmp.Or(b.Dir, root), env
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", b.Name, err, out)
	}
	return path, dependOnSource()
}

func writeOverlay(dir string, files map[string]string) (string, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	replace := map[string]string{}
	for i, path := range slices.Sorted(maps.Keys(files)) {
		replace[path] = filepath.Join(dir, fmt.Sprintf("%d-%s.txt", i, filepath.Base(path)))
		if err := os.WriteFile(replace[path], []byte(files[path]), 0o600); err != nil {
			return "", err
		}
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o600)
}

// dependOnSource opens every directory of the checkout. Go then repeats a test whose result it has
// cached once a file in them changes, although the test does not import that file.
func dependOnSource() error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "out") {
			return fs.SkipDir
		}
		return err
	})
}
