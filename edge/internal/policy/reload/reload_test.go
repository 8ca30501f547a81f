package reload

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func sum(data []byte) (*int, error) {
	total := 0
	err := Lines(data, func(line string) error {
		n, err := strconv.Atoi(line)
		total += n
		return err
	})
	return &total, err
}

func TestWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path, next := filepath.Join(dir, "n"), filepath.Join(dir, "next")
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		write := func(path, text string) { must(os.WriteFile(path, []byte(text), 0o600)) }
		if _, err := Open(path, sum); err == nil {
			t.Fatal("opened a missing file")
		}
		write(path, "1")
		f, err := Open(path, sum)
		must(err)
		log, err := os.Create(filepath.Join(dir, "log"))
		must(err)
		defer log.Close()
		go f.Watch(t.Context(), slog.New(slog.NewTextHandler(log, nil)))
		after := func(ticks time.Duration, step string, want int) {
			t.Helper()
			time.Sleep(ticks * interval)
			synctest.Wait()
			if got := *f.Load(); got != want {
				t.Fatalf("%s: got %d, want %d", step, got, want)
			}
		}

		write(path, "")
		after(1, "half written", 1)
		write(path, "22")
		after(2, "rewritten", 22)
		write(next, "33")
		must(os.Rename(next, path))
		after(2, "renamed over", 33)
		for _, n := range []int{44, 55} {
			target := filepath.Join(dir, strconv.Itoa(n))
			write(target, strconv.Itoa(n))
			must(os.Symlink(target, next))
			must(os.Rename(next, path))
			after(2, "symlink swapped", n)
		}
		write(path, "1\r\n# fine\r\nwrong")
		after(9, "bad", 55)
		if logged, _ := os.ReadFile(log.Name()); strings.Count(string(logged), path+": line 3") != 1 {
			t.Errorf("want the bad line logged once, got:\n%s", logged)
		}
		must(os.Remove(path))
		after(2, "removed", 55)
		write(path, "\xff\xfe6\x00\r\x007\x00")
		after(2, "back, in UTF-16", 13)
	})
}
