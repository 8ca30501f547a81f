// Package testenv gives tests what they need from the machine: the checkout, the built binary,
// and one rule for a service that is missing.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Missing skips a test that lacks what it names. In CI it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing in CI: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// Root returns the top of the checkout.
func Root() string { return root }

// Found at start-up, before any test changes directory.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Binary returns the path of hopring: HOPRING_TEST_BINARY, or else a build of this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("HOPRING_TEST_BINARY"); path != "" {
		return path, nil
	}
	path := filepath.Join(root, "out", "hopring")
	cmd := exec.Command("go", "build", "-o", path, "./cmd/hopring")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building hopring: %w\n%s", err, out)
	}
	return path, nil
})

// Eventually fails the test unless done turns true within limit.
func Eventually(t testing.TB, limit time.Duration, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", limit, what)
		}
	}
}

// Size returns the number in an environment variable, or usual if it is unset. It lets one test
// serve as both a quick check and a long run.
func Size(t testing.TB, variable string, usual int) int {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return usual
	}
	size, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return size
}
