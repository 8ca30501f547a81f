// Package reload keeps a value in step with the files that it is read from.
package reload

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Polling sees renames, symlink swaps and network mounts alike, where change events do not.
const interval = 250 * time.Millisecond

// File holds the latest good value of one or more files.
type File[T any] struct {
	value atomic.Pointer[T]
	parse func(contents ...[]byte) (*T, error)
	paths []string
	tried []os.FileInfo // the files as they were at the last load, good or bad
}

// Open loads one file. Parse may keep its argument, and its error should name the line at fault.
func Open[T any](path string, parse func([]byte) (*T, error)) (*File[T], error) {
	return OpenAll([]string{path}, func(contents ...[]byte) (*T, error) { return parse(contents[0]) })
}

// OpenAll loads files that only make sense together, such as a certificate and its key.
func OpenAll[T any](paths []string, parse func(contents ...[]byte) (*T, error)) (*File[T], error) {
	f := &File[T]{parse: parse, paths: paths}
	f.tried = f.stat()
	if err := f.load(); err != nil {
		return nil, err
	}
	return f, nil
}

// Load returns the value in force, or nil if f is nil.
func (f *File[T]) Load() *T {
	if f == nil {
		return nil
	}
	return f.value.Load()
}

// Watch reloads the value whenever a file changes, until ctx ends. A bad or missing file is logged
// once and leaves the old value in force.
func (f *File[T]) Watch(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for last := f.tried; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A file that is still changing may be half written, so it must hold still for one tick.
		now := f.stat()
		if slices.EqualFunc(now, last, same) && !slices.EqualFunc(now, f.tried, same) {
			f.tried = now
			if err := f.load(); err != nil {
				log.Error("cannot reload a file, so its last good version stays in force", "error", err)
			} else {
				log.Info("reloaded", "file", f.name())
			}
		}
		last = now
	}
}

func (f *File[T]) load() error {
	contents := make([][]byte, len(f.paths))
	for i, path := range f.paths {
		var err error
		if contents[i], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	value, err := f.parse(contents...)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name(), err)
	}
	f.value.Store(value)
	return nil
}

func (f *File[T]) name() string { return strings.Join(f.paths, ", ") }

// stat gives nil for a file that cannot be reached. Loading it reports the cause.
func (f *File[T]) stat() []os.FileInfo {
	infos := make([]os.FileInfo, len(f.paths))
	for i, path := range f.paths {
		infos[i], _ = os.Stat(path)
	}
	return infos
}

func same(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
