package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// socketName is where an open store sends a snapshot of its file to whoever connects.
	socketName = "backup.sock"
	// stallLimit ends a copy that has stopped moving. While one runs, no page can be reused.
	stallLimit = time.Minute
)

// ServeBackups lets Backup, in another process of the same user, copy the store while it is open.
func (s *Store) ServeBackups() error {
	path := socketPath(s.dir)
	// The directory is locked, so a socket here is a dead process's.
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		// Where the system allows it, the socket is private from its first moment.
		return c.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	listener, err := config.Listen(s.closing, "unix", path)
	if err != nil {
		return fmt.Errorf("listen for backups in %s: %w", s.dir.Name(), err)
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return errors.Join(err, listener.Close())
	}
	s.tasks.Go(func() {
		<-s.closing.Done()
		listener.Close()
	})
	s.tasks.Go(func() {
		for s.closing.Err() == nil {
			conn, err := listener.Accept()
			if err == nil {
				s.sendSnapshot(conn)
			} else if s.closing.Err() == nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
			}
		}
	})
	return nil
}

func (s *Store) sendSnapshot(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.closing, func() { conn.Close() })()
	// The receiver finds out for itself that a copy is cut short.
	_, _ = view(s.closing, s, func(tx *bolt.Tx) (int64, error) { return tx.WriteTo(impatient{conn}) })
}

// socketPath avoids, where it can, the limit of about 100 bytes on a socket's path.
func socketPath(dir *os.File) string {
	path := filepath.Join(dir.Name(), socketName)
	if len(path) >= 100 && runtime.GOOS == "linux" {
		return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName)
	}
	return path
}

// impatient applies stallLimit to each read and write.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// Backup copies the store in dir, as it is at one moment, to a new file. The store may be closed,
// or open with ServeBackups. The file appears only once it is whole, checked and on disk.
func Backup(ctx context.Context, dir, file string) error {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("found no store in the --data-dir: %w", err)
	}
	lock, err := lockDir(dir, 0)
	if err == nil {
		defer lock.Close()
		return copyFile(ctx, path, file)
	} else if !errors.Is(err, errInUse) {
		return err
	}

	held, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer held.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socketPath(held))
	if err != nil {
		return fmt.Errorf("the process that holds %s serves no backups (try again if it is starting): %w", dir, err)
	}
	return publish(ctx, impatient{conn}, file)
}

// Restore makes a file from Backup the store in dir, which must not have one. If root calls it, the
// file goes to the directory's owner.
func Restore(ctx context.Context, file, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the --data-dir: %w", err)
	}
	lock, err := lockDir(dir, lockWait)
	if err != nil {
		return fmt.Errorf("restore into %s: %w", dir, err)
	}
	defer lock.Close()
	path := filepath.Join(dir, fileName)
	err = copyFile(ctx, file, path)
	if found, ok := errors.AsType[damage](err); ok {
		return fmt.Errorf("%s is not a whole backup (an export goes in with hopring import): %s", file, string(found))
	} else if err != nil {
		return err
	}
	return bequeath(path)
}

// bequeath gives a file that root has made to the owner of its directory, whose node could not open it
// otherwise. systemd would not: it looks no further than a directory that has the right owner.
func bequeath(file string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	dir, err := os.Stat(filepath.Dir(file))
	if err != nil {
		return err
	}
	if owner, ok := dir.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
		if err := os.Lchown(file, int(owner.Uid), int(owner.Gid)); err != nil {
			return fmt.Errorf("give the store to the owner of the --data-dir: %w", err)
		}
	}
	return nil
}

func copyFile(ctx context.Context, from, to string) error {
	// Checking the source too puts the blame for damage on the right file.
	if err := verify(from); err != nil {
		return fmt.Errorf("read %s: %w", from, err)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	return publish(ctx, source, to)
}

// publish writes a store's file under a temporary name, and names it only if it passes verify. It
// closes source.
func publish(ctx context.Context, source io.ReadCloser, file string) error {
	defer source.Close()
	defer context.AfterFunc(ctx, func() { source.Close() })()
	if err := vacant(file); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, source)
	if err := cmp.Or(ctx.Err(), errors.Join(err, temp.Sync()), temp.Close()); err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	if err := verify(temp.Name()); err != nil {
		return fmt.Errorf("the copy failed its check, perhaps because the node stopped meanwhile: %w", err)
	}
	// A link, unlike a rename, cannot replace a file. Some file systems have no links.
	if os.Link(temp.Name(), file) != nil {
		if err := vacant(file); err != nil {
			return err
		}
		if err := os.Rename(temp.Name(), file); err != nil {
			return err
		}
	}
	return syncDir(filepath.Dir(file))
}

func vacant(file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s: %w, and is never overwritten: move it aside, or choose another name", file, fs.ErrExist)
	}
	return nil
}
