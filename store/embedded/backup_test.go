package embedded

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"hopring/store"
)

func restored(t *testing.T, file string) *Store {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "restored")
	check(t, Restore(t.Context(), file, dir))
	return open(t, dir)
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestBackupDuringWritesHoldsWhatWasAcknowledged(t *testing.T) {
	dir := t.TempDir()
	if runtime.GOOS == "linux" {
		dir = filepath.Join(dir, strings.Repeat("deep/", 30))
	}
	s := open(t, dir)
	check(t, s.ServeBackups())
	fill(t, s, 0, 2000, nil)

	var acknowledged atomic.Int64
	var done atomic.Bool
	var writer errgroup.Group
	acknowledged.Store(2000)
	writer.Go(func() (err error) {
		for err == nil && !done.Load() {
			err = s.Put(t.Context(), testLink(int(acknowledged.Load())))
			acknowledged.Add(1)
		}
		return err
	})
	file, before := filepath.Join(t.TempDir(), "backup"), int(acknowledged.Load())
	err := Backup(t.Context(), dir, file)
	done.Store(true)
	check(t, errors.Join(err, writer.Wait()))
	wantLinks(t, restored(t, file), 0, before)

	for _, private := range []string{file, filepath.Join(dir, socketName)} {
		info, err := os.Stat(private)
		check(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", private, info.Mode())
		}
	}
}

func TestBackupAndRestoreOverwriteNothing(t *testing.T) {
	dir, file := closedStore(t, 10), filepath.Join(t.TempDir(), "backup")
	check(t, Backup(t.Context(), dir, file))
	wantLinks(t, restored(t, file), 0, 10)

	other := closedStore(t, 20)
	untouched(t, file, func() { wantError(t, Backup(t.Context(), other, file), fs.ErrExist) })
	untouched(t, filepath.Join(other, fileName), func() { wantError(t, Restore(t.Context(), file, other), fs.ErrExist) })
}

func TestFailedBackupLeavesNothing(t *testing.T) {
	out := t.TempDir()
	file := filepath.Join(out, "backup")
	wantError(t, Backup(t.Context(), out, file), fs.ErrNotExist)

	dir := closedStore(t, 500)
	whole, err := os.ReadFile(filepath.Join(dir, fileName))
	check(t, err)
	wantError(t, publish(t.Context(), io.NopCloser(strings.NewReader(string(whole[:40<<10]))), file), errDamaged)

	ctx, cancel := context.WithCancel(t.Context())
	stalled, sender := net.Pipe()
	go func() {
		_, _ = sender.Write(whole[:1024])
		cancel()
	}()
	wantError(t, publish(ctx, stalled, file), context.Canceled)

	open(t, dir)
	if err := Backup(t.Context(), dir, file); err == nil || !strings.Contains(err.Error(), "serves no backups") {
		t.Errorf("a backup of a store that does not serve them gave %v", err)
	}
	wantEmpty(t, out)
}

func TestStalledBackupHoldsUpNeitherWritesNorClose(t *testing.T) {
	s := open(t, closedStore(t, 5000))
	check(t, s.ServeBackups())
	conn, err := net.Dial("unix", socketPath(s.dir))
	check(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	check(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), stallLimit/2)
	defer cancel()
	check(t, s.SaveCheckpoint(ctx, make([]byte, 16<<20))) // grows the file several times over
	check(t, s.Close())
	if ctx.Err() != nil {
		t.Error("Close waited for the backup")
	}
	wantError(t, s.Put(t.Context(), testLink(0)), store.ErrRejected)
}
