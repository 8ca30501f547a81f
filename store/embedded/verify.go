package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"hopring/store"
)

var errDamaged = errors.New("the store is damaged (keep the file, and restore a backup as docs/backup.md describes)")

func damaged(cause any) error { return fmt.Errorf("%w: %v", errDamaged, cause) }

// guard turns what bbolt does on a bad page, a panic or a memory fault, into an error.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(cause)
		}
	}()
	return fn()
}

// verify reads the whole file without writing to it. bbolt trusts its pages, so a write to a
// damaged file could overwrite what is still good.
func verify(path string) error {
	if err := verifyHeaders(path); err != nil {
		return err
	}
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: lockWait})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return errInUse
	} else if err != nil {
		return err
	}
	defer db.Close()
	return guard(func() error {
		return db.View(func(tx *bolt.Tx) error {
			if err := verifyFormat(tx); err != nil {
				return err
			}
			if err := tx.ForEach(verifyBucket); err != nil {
				return err
			}
			// Check runs on a goroutine that guard does not cover, so it comes after every key
			// has proved readable.
			var first error
			for err := range tx.Check() {
				if first == nil {
					first = damaged(err)
				}
			}
			return first
		})
	})
}

// verifyHeaders checks both of bbolt's meta pages. bbolt makes do with either, which would silently
// undo the last commit. A header fits in one sector, so a crash does not tear it.
func verifyHeaders(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	const pageHeader, summed = 16, 56
	var pageSize uint64
	for page := range uint64(2) {
		var meta [summed + 8]byte
		if _, err := f.ReadAt(meta[:], int64(page*pageSize+pageHeader)); errors.Is(err, io.EOF) {
			return damaged(fmt.Sprintf("it is cut short, to %d bytes", info.Size()))
		} else if err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(meta[:summed])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[summed:]) {
			return damaged(fmt.Sprintf("header %d fails its checksum", page))
		}
		pageSize = uint64(binary.NativeEndian.Uint32(meta[8:]))
		if want := pageSize * binary.NativeEndian.Uint64(meta[40:]); uint64(info.Size()) < want {
			return damaged(fmt.Sprintf("it is cut short, to %d of %d bytes", info.Size(), want))
		}
	}
	return nil
}

func verifyFormat(tx *bolt.Tx) error {
	row, err := metaBucket.get(tx, formatKey)
	if errors.Is(err, store.ErrNotFound) {
		return errors.New("it is not a hopring store: choose another --data-dir")
	} else if err != nil {
		return err
	}
	var found uint64
	if _, err := decode(row, &found); err != nil {
		return err
	}
	if found > format {
		return fmt.Errorf("%w: it has format %d and this release reads format %d, so upgrade hopring",
			store.ErrNewerFormat, found, format)
	}
	return nil
}

func verifyBucket(name []byte, b *bolt.Bucket) error {
	if b == nil {
		return damaged(fmt.Sprintf("bucket %q is unreadable", name))
	}
	// Seeking reads the branch pages' keys, which a walk along the leaves does not.
	seeker := b.Cursor()
	var last []byte
	return b.ForEach(func(key, value []byte) error {
		if found, _ := seeker.Seek(key); !bytes.Equal(found, key) || bytes.Compare(last, key) >= 0 {
			return damaged(fmt.Sprintf("bucket %q is out of order", name))
		}
		last = key
		_, err := unseal(key, value)
		return err
	})
}
