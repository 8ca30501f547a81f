// Package testenv gives tests what they need from the machine: the checkout, the built binary,
// and one rule for what needs more than Go.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// Full skips a test outside make test-all. It is for those that need more than Go, or many seconds.
func Full(t testing.TB) {
	t.Helper()
	if os.Getenv("HOPRING_TEST_ALL") == "" {
		t.Skip("make test-all runs this, and so does HOPRING_TEST_ALL=1")
	}
}

// Missing skips a test that lacks what it names. In CI, make test-all fails for any skipped test.
func Missing(t testing.TB, what string) {
	t.Helper()
	t.Skipf("missing: %s", what)
}

// Program returns the path of the first of names that is installed, for a test of make test-all.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	Full(t)
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0])
	return ""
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
