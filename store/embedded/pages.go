package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"math"
)

// bbolt's file layout, version 2.
const (
	pageHeader    = 16 // id, kind, element count, overflow pages
	elementHeader = 16
	bucketHeader  = 16 // root page, sequence
	metaLength    = 64

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
)

var native = binary.NativeEndian

// pageWalker checks a bbolt file through plain reads. bbolt's own Check follows whatever lengths it
// finds in mapped memory, on a goroutine of its own, so one flipped bit can crash the process.
type pageWalker struct {
	file     io.ReaderAt
	pageSize uint64
	used     []bool
}

// A leafVisitor gets each row of a tree in order. The slices are its own only during the call.
type leafVisitor func(key, value []byte, isBucket bool) error

// walkFile gives visit the rows of the root bucket, and then checks that every page is either in a
// tree that was walked or free, and not both.
func (w *pageWalker) walkFile(size int64, visit leafVisitor) error {
	meta, err := w.newestMeta(size)
	if err != nil {
		return err
	}
	w.used = make([]bool, native.Uint64(meta[40:]))
	if err := errors.Join(w.claim(0, 2), w.walkBucket(meta[16:16+bucketHeader], visit)); err != nil {
		return err
	}
	freelist := native.Uint64(meta[32:])
	if freelist == math.MaxUint64 { // bbolt's repair tools leave it to be rebuilt
		return nil
	}
	if err := w.claimFree(freelist); err != nil {
		return err
	}
	for id, used := range w.used {
		if !used {
			return damaged("page %d is lost", id)
		}
	}
	return nil
}

// newestMeta wants both headers whole. bbolt makes do with either, which would silently undo the
// last commit. A header fits in one sector, so a crash does not tear it.
func (w *pageWalker) newestMeta(size int64) (newest []byte, _ error) {
	for id := range uint64(2) {
		meta := make([]byte, metaLength)
		if _, err := w.file.ReadAt(meta, int64(id*w.pageSize+pageHeader)); errors.Is(err, io.EOF) {
			return nil, damaged("it is cut short, to %d bytes", size)
		} else if err != nil {
			return nil, err
		}
		sum := fnv.New64a()
		sum.Write(meta[:metaLength-8])
		w.pageSize = uint64(native.Uint32(meta[8:]))
		if sum.Sum64() != native.Uint64(meta[metaLength-8:]) || w.pageSize < 512 {
			return nil, damaged("header %d fails its checksum", id)
		}
		if pages := native.Uint64(meta[40:]); pages > uint64(size)/w.pageSize {
			return nil, damaged("it is cut short, to %d of %d bytes", size, pages*w.pageSize)
		}
		if newest == nil || native.Uint64(meta[48:]) > native.Uint64(newest[48:]) {
			newest = meta
		}
	}
	return newest, nil
}

func (w *pageWalker) claim(first, pages uint64) error {
	for i := range pages {
		if id := first + i; id >= uint64(len(w.used)) || w.used[id] {
			return damaged("page %d is out of range or used twice", id)
		}
		w.used[first+i] = true
	}
	return nil
}

// read claims a page and its overflow, and returns them in buffer if that is large enough.
func (w *pageWalker) read(id uint64, buffer []byte) ([]byte, error) {
	if err := w.claim(id, 1); err != nil {
		return nil, err
	}
	page := append(buffer[:0], make([]byte, w.pageSize)...)
	if _, err := w.file.ReadAt(page, int64(id*w.pageSize)); err != nil {
		return nil, err
	}
	if native.Uint64(page) != id {
		return nil, damaged("page %d has been overwritten", id)
	}
	overflow := uint64(native.Uint32(page[12:]))
	if err := w.claim(id+1, overflow); err != nil {
		return nil, err
	}
	page = append(page, make([]byte, overflow*w.pageSize)...)
	_, err := w.file.ReadAt(page[w.pageSize:], int64((id+1)*w.pageSize))
	return page, err
}

func (w *pageWalker) claimFree(id uint64) error {
	page, err := w.read(id, nil)
	if err != nil {
		return err
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeader:]
	if count == math.MaxUint16 {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return damaged("the list of free pages is malformed")
	}
	for i := range count {
		if err := w.claim(native.Uint64(ids[8*i:]), 1); err != nil {
			return err
		}
	}
	return nil
}

// walkBucket takes a bucket's value in its parent: a header, and a small bucket's only page.
func (w *pageWalker) walkBucket(value []byte, visit leafVisitor) (err error) {
	page := value[bucketHeader:]
	if root := native.Uint64(value); root != 0 {
		if page, err = w.read(root, nil); err != nil {
			return err
		}
	}
	var last []byte
	return w.walkPage(page, nil, func(key, value []byte, isBucket bool) error {
		if bytes.Compare(last, key) >= 0 {
			return damaged("row %.64q is out of order", key)
		}
		last = append(last[:0], key...)
		return visit(key, value, isBucket)
	})
}

// walkPage walks the tree under page. Unless it is a root, first is the key that it must start with.
func (w *pageWalker) walkPage(page, first []byte, visit leafVisitor) (err error) {
	if len(page) < pageHeader {
		return damaged("a bucket is cut short")
	}
	malformed := func() error { return damaged("page %d is malformed", native.Uint64(page)) }
	kind, count := native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
	next := pageHeader + count*elementHeader // keys and values follow the elements without gaps
	if kind != branchPage && kind != leafPage || next > uint64(len(page)) ||
		count == 0 && (first != nil || len(bytes.Trim(page[pageHeader:], "\x00")) > 0) {
		return malformed()
	}
	var child []byte
	for i := range count {
		at := pageHeader + i*elementHeader
		word := func(n uint64) uint64 { return uint64(native.Uint32(page[at+4*n:])) }
		position, keyLength, valueLength := word(0), word(1), uint64(0)
		if kind == leafPage {
			position, keyLength, valueLength = word(1), word(2), word(3)
		}
		start := at + position
		if start != next || start+keyLength+valueLength > uint64(len(page)) {
			return malformed()
		}
		next += keyLength + valueLength
		key, value := page[start:start+keyLength], page[start+keyLength:next]
		switch {
		case i == 0 && first != nil && !bytes.Equal(key, first):
			err = malformed()
		case kind == leafPage:
			err = visit(key, value, word(0) != 0)
		default:
			if child, err = w.read(native.Uint64(page[at+8:]), child); err == nil {
				err = w.walkPage(child, key, visit)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
