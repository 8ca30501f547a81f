package embedded

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"hopring/internal/feature"

	"hopring/store"
)

var errDamaged = errors.New("the store is damaged (keep the file, and restore a backup with `hopring store restore`)")

// damage says what is wrong with a file.
type damage string

func (d damage) Error() string { return errDamaged.Error() + ": " + string(d) }
func (d damage) Unwrap() error { return errDamaged }

func damaged(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// guard turns what bbolt does on a page that goes bad while the store is open, a panic or a memory
// fault, into an error.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("%v", cause)
		}
	}()
	return fn()
}

// verify reads the whole file. bbolt trusts its pages, so a write to a damaged file could overwrite
// what is still good.
func verify(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}

	// A later format may have other rules for rows, so a bad one counts only once the format is known.
	var badRow error
	var found uint64
	var inUse []store.Feature
	w := pageWalker{file: f}
	err = w.walkFile(info.Size(), func(name, header []byte, isBucket bool) error {
		if !isBucket || len(header) < bucketHeader {
			return damaged("bucket %.64q is malformed", name)
		}
		if badRow == nil && native.Uint64(header[8:]) != nameSum(name) {
			badRow = damaged("bucket %.64q fails its checksum", name)
		}
		return w.walkBucket(header, func(key, sealed []byte, isBucket bool) error {
			value, err := unseal(key, sealed)
			if isBucket {
				err = damaged("row %.64q is malformed", key)
			} else if err == nil && string(name) == metaBucket.name && bytes.Equal(key, formatKey) {
				_, err = decode(value, &found)
			} else if err == nil && string(name) == featuresBucket.name {
				var f store.Feature
				f, err = parseFeature(row{key, value})
				inUse = append(inUse, f)
			}
			badRow = cmp.Or(badRow, err)
			return nil
		})
	})
	tooNew := func(cause error) error { return fmt.Errorf("it has format %d, so upgrade hopring: %w", found, cause) }
	switch err = cmp.Or(err, badRow); {
	case found > lockedFormat:
		return tooNew(store.ErrNewerFormat)
	case err != nil: // before the lock, as damage may have hidden the features
		return err
	case found == 0:
		return errors.New("it is not a hopring store")
	case found == lockedFormat:
		if err := feature.Known.Unlocks(inUse); err != nil {
			return tooNew(err)
		}
	}
	return nil
}
