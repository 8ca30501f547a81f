package saved

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A file's name says whether a clean exit left it, so that can be unsaid without room on the disk.
const (
	periodicName = "hopring.cache"
	exitName     = periodicName + ".exit"
	tempName     = periodicName + ".new"
	lockName     = periodicName + ".lock"
	// rivalName is left by a node that found the lock taken. It may learn what no file here holds.
	rivalName = periodicName + ".rival"
)

// A Dir is where one node keeps its file. It is not safe for concurrent use.
type Dir struct {
	path string
	lock *os.File
}

// OpenDir makes the directory if need be, and keeps other nodes' caches out of it until Close.
func OpenDir(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(path, lockName), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.Join(errors.New("another node keeps its cache there: give each its own"), os.WriteFile(filepath.Join(path, rivalName), nil, 0o600))
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	return &Dir{path, lock}, nil
}

// Close frees the directory.
func (d *Dir) Close() error { return d.lock.Close() }

// Read passes use the file, if there is one.
func (d *Dir) Read(use func(file *io.SectionReader, cleanExit bool) error) error {
	for _, name := range []string{exitName, periodicName} {
		file, err := os.Open(filepath.Join(d.path, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		_, err = os.Lstat(filepath.Join(d.path, rivalName))
		return use(io.NewSectionReader(file, 0, info.Size()), name == exitName && errors.Is(err, fs.ErrNotExist))
	}
	return nil
}

// Spend turns a file from a clean exit into a periodic one. A node must not serve before that, or a
// crash would leave a file that claims to hold all that the node knew.
func (d *Dir) Spend() error {
	if err := d.rename(exitName, periodicName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(filepath.Join(d.path, rivalName))
}

// Write replaces the file whole, or leaves it as it was.
func (d *Dir) Write(cleanExit bool, write func(io.Writer) error) error {
	temp := filepath.Join(d.path, tempName)
	_ = os.Remove(temp) // a crash may have left one
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := d.rename(tempName, periodicName); err != nil || !cleanExit {
		return err
	}
	return d.rename(periodicName, exitName)
}

func (d *Dir) rename(from, to string) error {
	if err := os.Rename(filepath.Join(d.path, from), filepath.Join(d.path, to)); err != nil {
		return err
	}
	dir, err := os.Open(d.path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Remove deletes what a node has saved in a directory.
func Remove(path string) (failure error) {
	for _, name := range []string{exitName, periodicName, tempName} {
		file := filepath.Join(path, name)
		if _, err := os.Lstat(file); err == nil {
			failure = errors.Join(failure, os.Remove(file))
		}
	}
	return failure
}
